package breaking

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

const newVersion = "or make the change in a new version of the API"

// pair is one node in an old schema and a new one.
type pair struct {
	old, now *schemapath.Schema
	path     schemapath.Path
	// prunedAbove means that the loss of unknown fields has been reported for a node above.
	prunedAbove bool
	changes     *[]Change
}

func compareSchemas(old, now *schemapath.Schema) []Change {
	var changes []Change
	pair{old: old, now: now, changes: &changes}.compare()
	return changes
}

func (p pair) add(reason Reason, what, hint string, keywords ...markers.Keyword) *Change {
	*p.changes = append(*p.changes, Change{Reason: reason, Path: p.path, InSchema: true, Keywords: keywords, What: what, Hint: hint})
	return &(*p.changes)[len(*p.changes)-1]
}

func (p pair) below(step schemapath.Step) pair {
	p.old, p.now, p.path = step.In(p.old), step.In(p.now), p.path.Join(step)
	return p
}

func (p pair) compare() {
	if before, after := typeOf(p.old), typeOf(p.now); before != after {
		p.add(TypeChanged, fmt.Sprintf("has changed from %s to %s, so stored objects, manifests and clients no longer agree on it", before, after),
			"keep the type, and add a field with a new name, "+newVersion, markers.Type, markers.Schemaless)
		return
	}
	if p.old.Nullable && !p.now.Nullable {
		p.add(NullableRemoved, "is no longer nullable, so a null in it is dropped or refused", "keep +nullable")
	}
	if schemapath.KeepsUnknown(p.old) && !schemapath.KeepsUnknown(p.now) && !p.prunedAbove {
		p.add(PruningEnabled, "no longer keeps unknown fields, so the server drops them, from stored objects too", "keep them with +kubebuilder:pruning:PreserveUnknownFields")
		p.prunedAbove = true
	}
	p.compareDefault()
	p.compareBounds()
	p.compareEnum()
	p.compareTexts()
	p.compareRules()
	p.compareMerging()
	p.compareRest()
	p.compareFields()
}

func typeOf(s *schemapath.Schema) string {
	switch {
	case s.XIntOrString:
		return "int-or-string"
	case s.Type == "object" && s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		return "map"
	case s.Type == "array":
		return "list"
	case s.Type != "":
		return s.Type
	case len(s.Properties) > 0:
		return "object"
	}
	return "any value"
}

// asJSON writes a value so that equal values look the same, however their JSON was spelled.
func asJSON[T any](value T) string {
	var plain any
	encoded, _ := json.Marshal(value) // the types of a CRD always encode
	_ = json.Unmarshal(encoded, &plain)
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(plain)
	return strings.TrimSpace(out.String())
}

func (p pair) compareDefault() {
	if p.old.Default == nil && p.now.Default == nil {
		return
	}
	const effect = ", so objects that leave it out change their meaning"
	switch before, after := asJSON(p.old.Default), asJSON(p.now.Default); {
	case p.old.Default == nil:
		p.add(DefaultChanged, "has gained the default "+after+effect+", stored ones too", "apply the default in the controller, "+newVersion, markers.Default)
	case p.now.Default == nil:
		p.add(DefaultChanged, "has lost its default "+before+effect, "keep the default, "+newVersion)
	case before != after:
		p.add(DefaultChanged, "has changed its default from "+before+" to "+after+effect, "keep the default, "+newVersion, markers.Default)
	}
}

func (p pair) compareMerging() {
	or := func(value *string, fallback string) string {
		if value == nil {
			return fallback
		}
		return *value
	}
	describe := func(s *schemapath.Schema) string {
		if listType := or(s.XListType, "atomic"); listType != "map" {
			return "listType=" + listType
		}
		return "listType=map keyed by " + report.Series(slices.Sorted(slices.Values(s.XListMapKeys)), "and")
	}
	const ownership = ", so server-side apply gives its managers other fields, which can drop values or cause conflicts"
	switch before, after := describe(p.old), describe(p.now); {
	case before == after:
	case after == "listType=atomic":
		p.add(MergeChanged, "has changed from "+before+" to "+after+ownership, "keep "+before+" if several managers write to the list", markers.ListType)
	default:
		keyword := markers.ListType
		if or(p.old.XListType, "") == or(p.now.XListType, "") {
			keyword = markers.ListMapKey
		}
		p.add(ListKeysChanged, "has changed from "+before+" to "+after+", so lists with items that now count as duplicates are refused, and others merge differently",
			"keep "+before+", "+newVersion, keyword).Mention = strings.Join(without(p.now.XListMapKeys, p.old.XListMapKeys), "")
	}
	if before, after := or(p.old.XMapType, "granular"), or(p.now.XMapType, "granular"); before != after {
		p.add(MergeChanged, "has changed from "+before+" to "+after+ownership, "keep it "+before+" if several managers write to it", markers.MapType, markers.StructType)
	}
}

func (p pair) compareFields() {
	// The server knows these fields of a resource, whatever its schema says.
	implicit := func(name string) bool {
		return (len(p.path) == 0 || p.old.XEmbeddedResource && p.now.XEmbeddedResource) && (name == "apiVersion" || name == "kind" || name == "metadata")
	}
	required := func(s *schemapath.Schema) (names []string) {
		for part := range schemapath.Parts(s) {
			names = append(names, part.Required...)
		}
		return names
	}
	for _, name := range without(required(p.now), required(p.old)) {
		field := p.below(schemapath.Step{Name: name})
		if len(p.path) == 0 && implicit(name) {
			continue
		}
		what := "is now required"
		if field.old == nil {
			what = "is new and required"
		}
		if field.now != nil && field.now.Default != nil {
			field.add(OtherChange, what+"; the server fills in its default, but tools that validate offline refuse manifests without it", "mark it +optional", markers.Required)
			continue
		}
		field.add(RequiredAdded, what+", so manifests and clients that leave it out are refused", "mark it +optional, "+newVersion, markers.Required)
	}
	for step := range schemapath.Children(p.old) {
		switch child := p.below(step); {
		case implicit(step.Name):
		case child.now == nil:
			child.add(FieldRemoved, "was removed, so manifests that set it are refused, and stored values are pruned", "keep the field, documented as deprecated, "+newVersion)
		default:
			child.compare()
		}
	}
	if !schemapath.KeepsUnknown(p.old) || p.prunedAbove {
		return
	}
	for step, child := range schemapath.Children(p.now) {
		if field := p.below(step); field.old == nil && !implicit(step.Name) {
			field.add(OtherChange, "is now declared, as "+typeOf(child)+", where any value used to be kept, so stored values may be refused or pruned",
				"check that no stored object has another value there")
		}
	}
}

// compareRest reports the keywords that nothing else has looked at.
func (p pair) compareRest() {
	before, after := unclassified(p.old), unclassified(p.now)
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if before[name] != after[name] {
			p.add(OtherChange, fmt.Sprintf("has changed its %s from %s to %s", name, cmp.Or(before[name], "nothing"), cmp.Or(after[name], "nothing")),
				"check that stored objects and manifests are still valid", markers.EmbeddedResource)
		}
	}
}

func unclassified(s *schemapath.Schema) map[string]string {
	var rest map[string]string
	for part := range schemapath.Parts(s) {
		left := *part
		left.Description, left.Title, left.Example, left.ExternalDocs = "", "", nil, nil
		left.Type, left.Nullable, left.Default, left.XPreserveUnknownFields, left.XIntOrString = "", false, nil, nil, false
		left.Minimum, left.Maximum, left.ExclusiveMinimum, left.ExclusiveMaximum, left.MultipleOf = nil, nil, false, false, nil
		left.MinLength, left.MaxLength, left.MinItems, left.MaxItems, left.MinProperties, left.MaxProperties = nil, nil, nil, nil, nil, nil
		left.Enum, left.Pattern, left.Format, left.XValidations, left.Required, left.AllOf = nil, "", "", nil, nil, nil
		left.XListType, left.XListMapKeys, left.XMapType = nil, nil, nil
		if part == s {
			left.Properties, left.Items = nil, nil
		}
		if typeOf(s) == "map" {
			left.AdditionalProperties = nil
		}
		if s.XIntOrString {
			left.AnyOf = nil
		}
		if reflect.ValueOf(left).IsZero() {
			continue
		}
		var keywords map[string]json.RawMessage
		_ = json.Unmarshal([]byte(asJSON(left)), &keywords) // it was just encoded
		if rest == nil {
			rest = map[string]string{}
		}
		for name, value := range keywords {
			rest[name] += string(value)
		}
	}
	return rest
}
