package breaking

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

const newVersion = "or make the change in a new version of the API"

// The keywords of a schema that have long names.
const (
	PreserveUnknown = "x-kubernetes-preserve-unknown-fields"
	Validations     = "x-kubernetes-validations"
	ListType        = "x-kubernetes-list-type"
	ListMapKeys     = "x-kubernetes-list-map-keys"
	MapType         = "x-kubernetes-map-type"
)

// Declared is the keyword of a field that comes or goes. Required is that of a field too, but its parent has it.
const (
	Declared = "field"
	Required = "required"
)

// pair is one node in an old schema and a new one.
type pair struct {
	Dialect
	old, now *schemapath.Schema
	path     schemapath.Path
	// keptByList and keepsByList say whether the node is an item of a list whose marker keeps unknown fields, then and now.
	keptByList, keepsByList bool
	// prunedAbove means that the loss of unknown fields has been reported for a node above.
	prunedAbove bool
	changes     *[]Change
}

func compareSchemas(old, now *schemapath.Schema, dialect Dialect) []Change {
	var changes []Change
	pair{Dialect: dialect, old: old, now: now, changes: &changes}.compare()
	return changes
}

func (p pair) add(reason Reason, delta Delta, what, hint string) *Change {
	*p.changes = append(*p.changes, Change{Reason: reason, Path: p.path, InSchema: true, Delta: delta, Field: delta.Keyword, What: what, Hint: hint})
	return &(*p.changes)[len(*p.changes)-1]
}

// fieldIn returns the field of a keyword in the new node, or in the first member of its allOf that is meant.
func (p pair) fieldIn(keyword string, isMeant func(*schemapath.Schema) bool) string {
	for i := range p.now.AllOf {
		if isMeant(&p.now.AllOf[i]) {
			return fmt.Sprintf("allOf[%d].%s", i, keyword)
		}
	}
	return keyword
}

func (p pair) kept() bool  { return p.keptByList || schemapath.KeepsUnknown(p.old) }
func (p pair) keeps() bool { return p.keepsByList || schemapath.KeepsUnknown(p.now) }

func (p pair) below(step schemapath.Step) pair {
	isItem := step.Edge == schemapath.Items
	p.keptByList, p.keepsByList = isItem && p.kept(), isItem && p.keeps()
	p.old, p.now, p.path = step.In(p.old), step.In(p.now), p.path.Join(step)
	return p
}

func (p pair) compare() {
	if before, after := typeOf(p.old), typeOf(p.now); before != after {
		p.add(TypeChanged, Delta{"type", before, after}, fmt.Sprintf("has changed from %s to %s, so stored objects, manifests and clients no longer agree on it", before, after),
			"keep the type, and add a field with a new name, "+newVersion)
		return
	}
	switch {
	case p.old.Nullable && !p.now.Nullable:
		p.add(NullableRemoved, Delta{"nullable", "true", "false"}, "is no longer nullable, so a null in it is dropped or refused", "keep "+p.pick("+nullable", "nullable: true"))
	case !p.old.Nullable && p.now.Nullable && p.old.Default != nil:
		p.add(NullableAdded, Delta{"nullable", "false", "true"}, "is now nullable, so a null in it is stored as it is, and no longer becomes the default "+asJSON(p.old.Default),
			"remove "+p.pick("+nullable", "nullable: true")+", or check that clients cope with a null there")
	}
	if hasFields := p.now.Type != "array" && !schemapath.IsScalar(p.now); hasFields && p.kept() && !p.keeps() && !p.prunedAbove {
		p.add(PruningEnabled, Delta{PreserveUnknown, "true", "false"}, "no longer keeps unknown fields, so the server drops them, from stored objects too",
			"keep them with "+p.pick("+kubebuilder:pruning:PreserveUnknownFields", PreserveUnknown+": true"))
		p.prunedAbove = true
	}
	p.compareDefault()
	p.compareEnum()
	if !p.sparesEnum() {
		p.compareBounds()
		p.compareTexts()
	}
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
		p.add(DefaultChanged, Delta{"default", "", after}, "has gained the default "+after+effect+", stored ones too", "apply the default in the controller, "+newVersion)
	case p.now.Default == nil:
		p.add(DefaultChanged, Delta{"default", before, ""}, "has lost its default "+before+effect, "keep the default, "+newVersion)
	case before != after:
		p.add(DefaultChanged, Delta{"default", before, after}, "has changed its default from "+before+" to "+after+effect, "keep the default, "+newVersion)
	}
}

func (p pair) compareMerging() {
	or := func(value *string, fallback string) string {
		if value == nil {
			return fallback
		}
		return *value
	}
	strategy := func(s *schemapath.Schema) string {
		if listType := or(s.XListType, "atomic"); listType != "map" {
			return listType
		}
		return "map keyed by " + report.Series(slices.Sorted(slices.Values(s.XListMapKeys)), "and")
	}
	const ownership = ", so server-side apply gives its managers other fields, which can drop values or cause conflicts"
	delta, name := Delta{ListType, strategy(p.old), strategy(p.now)}, p.pick("listType=", "list type ")
	switch before, after := name+delta.Before, name+delta.After; {
	case before == after:
	case delta.After == "atomic":
		p.add(MergeChanged, delta, "has changed from "+before+" to "+after+ownership, "keep "+before+" if several managers write to the list")
	default:
		if or(p.old.XListType, "") == or(p.now.XListType, "") {
			delta.Keyword = ListMapKeys
		}
		p.add(ListKeysChanged, delta, "has changed from "+before+" to "+after+", so lists with items that now count as duplicates are refused, and others merge differently",
			"keep "+before+", "+newVersion).Mention = strings.Join(without(p.now.XListMapKeys, p.old.XListMapKeys), "")
	}
	if before, after := or(p.old.XMapType, "granular"), or(p.now.XMapType, "granular"); before != after {
		p.add(MergeChanged, Delta{MapType, before, after}, "has changed from "+before+" to "+after+ownership, "keep it "+before+" if several managers write to it")
	}
}

func (p pair) compareFields() {
	// The server knows these fields of a resource, whatever its schema says.
	implicit := func(name string) bool {
		return (len(p.path) == 0 || p.old.XEmbeddedResource && p.now.XEmbeddedResource) && (name == "apiVersion" || name == "kind" || name == "metadata")
	}
	for _, name := range without(requiredOf(p.now), requiredOf(p.old)) {
		if len(p.path) > 0 || !implicit(name) {
			p.addRequired(name)
		}
	}
	for step := range schemapath.Children(p.old) {
		switch child := p.below(step); {
		case implicit(step.Name):
		case child.now == nil && p.keeps():
			child.add(OtherChange, Delta{Declared, typeOf(child.old), ""},
				"is no longer declared; the server still keeps it, but neither checks nor defaults it, and a client built from the new types may drop it",
				"keep the field, documented as deprecated, if anything still reads it")
		case child.now == nil:
			child.add(FieldRemoved, Delta{Declared, typeOf(child.old), ""}, "was removed, so manifests that set it are refused, and stored values are pruned", "keep the field, documented as deprecated, "+newVersion)
		default:
			child.compare()
		}
	}
	_, isEnum := enumOf(p.now)
	for step, child := range schemapath.Children(p.now) {
		switch field := p.below(step); {
		case field.old != nil || implicit(step.Name):
		case p.kept() && !p.prunedAbove:
			field.add(OtherChange, Delta{Declared, "", typeOf(child)}, "is now declared, as "+typeOf(child)+", where any value used to be kept, so stored values may be refused or pruned",
				"check that no stored object has another value there")
		case child.Default != nil && (isEnum || schemapath.Tightest(p.now, "maxProperties").Exists()):
			field.add(OtherChange, Delta{"default", "", asJSON(child.Default)}, "is new, and its default counts against its parent's maxProperties or enum, so valid objects may now be refused",
				"leave out the default, or allow for it in the parent")
		}
	}
}

func requiredOf(s *schemapath.Schema) (names []string) {
	for part := range schemapath.Parts(s) {
		names = append(names, part.Required...)
	}
	return names
}

func (p pair) addRequired(name string) {
	field, delta := p.below(schemapath.Step{Name: name}), Delta{Required, "false", "true"}
	what, hint := "is now required", p.pick("mark it +optional", "take it out of required")
	if field.old == nil {
		what = "is new and required"
	}
	var found *Change
	if field.now != nil && field.now.Default != nil {
		found = field.add(OtherChange, delta, what+"; the server fills in its default, but tools that validate offline refuse manifests without it", hint)
	} else {
		found = field.add(RequiredAdded, delta, what+", so manifests and clients that leave it out are refused", hint+", "+newVersion)
	}
	found.Field = p.fieldIn(Required, func(part *schemapath.Schema) bool { return slices.Contains(part.Required, name) })
	if i := slices.Index(p.now.Required, name); i >= 0 {
		found.Field = fmt.Sprintf("%s[%d]", Required, i)
	}
}

// compareRest reports the keywords that nothing else has looked at.
func (p pair) compareRest() {
	before, after := unclassified(p.old), unclassified(p.now)
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if before[name] != after[name] {
			p.add(OtherChange, Delta{name, before[name], after[name]}, fmt.Sprintf("has changed its %s from %s to %s", name, cmp.Or(before[name], "nothing"), cmp.Or(after[name], "nothing")),
				"check that stored objects and manifests are still valid")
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
