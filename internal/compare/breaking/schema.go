package breaking

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/compare/inclusion"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
)

const newVersion = "or make the change in a new version of the API"

// These are the values of Change.Keyword that other packages test for.
const (
	PreserveUnknown = string(compare.PreserveUnknown)
	Validations     = string(compare.Validations)
	ListType        = string(compare.ListType)
	ListMapKeys     = "x-kubernetes-list-map-keys"
	MapType         = string(compare.MapType)
	// Declared means that a field was added or removed.
	Declared = string(compare.Field)
	Required = string(compare.Required)
)

// nodeClassifier classifies one difference in a schema.
type nodeClassifier struct {
	Dialect
	compare.Difference
	*compare.Node

	changes *[]Change
}

// classifyInSchema returns the harmful changes that a difference in a schema amounts to.
func classifyInSchema(d compare.Difference, dialect Dialect) (changes []Change) {
	if !IsIrrelevant(d) {
		nodeClassifier{Dialect: dialect, Difference: d, Node: d.Node, changes: &changes}.classify()
	}
	return changes
}

// IsIrrelevant reports whether a difference in a schema should be ignored. That is so inside a value whose type has changed, because
// only the type change is reported. It is also so in the apiVersion, kind and metadata of a resource, which the server
// handles regardless of the schema.
func IsIrrelevant(d compare.Difference) bool {
	for n := range d.Owner().Ancestry() {
		isTheTypeChange := n == d.Node && d.Keyword == compare.Type
		if isServerField(n) || n.TypeDiffers() && !isTheTypeChange {
			return true
		}
	}
	// Making these fields required matters in an embedded resource. At the root the server requires them anyway.
	return isServerField(d.Node) && (d.Keyword == compare.Field || len(d.Node.Path) == 1)
}

func isServerField(n *compare.Node) bool {
	if n.Parent == nil || !compare.IsServerField(n.Step().Name) {
		return false
	}
	return n.Parent.Parent == nil || n.Parent.Old.XEmbeddedResource && n.Parent.New.XEmbeddedResource
}

func (p nodeClassifier) add(reason Reason, delta Delta, what, hint string) *Change {
	// Only the controller writes the status, and it is upgraded together with the CRD.
	affectsOnlyWriters := slices.Contains([]Reason{BoundTightened, EnumNarrowed, PatternChanged, FormatChanged, CelChanged, ListKeysChanged, MergeChanged, DefaultChanged}, reason)
	*p.changes = append(*p.changes, Change{
		Reason: reason, Path: p.Path, InSchema: true, Delta: delta, Field: delta.Keyword, What: what, Hint: hint, Hardening: affectsOnlyWriters && p.isInStatus(),
	})
	return &(*p.changes)[len(*p.changes)-1]
}

func (p nodeClassifier) isInStatus() bool { return len(p.Path) > 0 && p.Path[0].Name == "status" }

func (p nodeClassifier) delta() Delta { return Delta{string(p.Keyword), p.Before(), p.After()} }

// keywordPath returns the YAML path of a keyword, relative to the new schema node. The result is "allOf[i].keyword" for the
// first member of allOf that satisfies isMeant, and just the keyword if no member does.
func (p nodeClassifier) keywordPath(keyword string, isMeant func(*schemapath.Schema) bool) string {
	for i, part := range p.Owner().New.AllOf {
		if isMeant(&part) {
			return fmt.Sprintf("allOf[%d].%s", i, keyword)
		}
	}
	return keyword
}

func (p nodeClassifier) classify() {
	switch p.Keyword {
	case compare.Type:
		effect := "stored objects, manifests and clients no longer agree on it"
		acceptsAnyValue := p.New.Type == "" && !p.New.XIntOrString
		if acceptsAnyValue || p.New.XIntOrString && (p.Old.Type == "string" || p.Old.Type == "integer") {
			effect = "old clients cannot read an object that has a value of another type"
		}
		p.add(TypeChanged, p.delta(), fmt.Sprintf("has changed from %s to %s, so %s", p.Before(), p.After(), effect), "keep the type, and add a field with a new name, "+newVersion)
	case compare.Nullable:
		p.classifyNullable()
	case compare.PreserveUnknown:
		if startsPruning(p.Node) && !startsPruningAtOrAbove(p.Parent) {
			p.add(PruningEnabled, Delta{PreserveUnknown, "true", "false"}, "no longer keeps unknown fields, so the server drops them, from stored objects too",
				"keep them with "+p.pick("+kubebuilder:pruning:PreserveUnknownFields", PreserveUnknown+": true"))
		}
	case compare.Default:
		p.classifyDefault()
	case compare.Enum:
		p.classifyEnum()
	case compare.Minimum, compare.Maximum, compare.MinLength, compare.MaxLength, compare.MinItems, compare.MaxItems,
		compare.MinProperties, compare.MaxProperties, compare.MultipleOf, compare.Pattern, compare.Format:
		if !p.oldEnumFitsNewConstraints() {
			p.classifyValueConstraint()
		}
	case compare.Validations:
		p.classifyRules()
	case compare.ListType:
		p.classifyListType()
	case compare.MapType:
		before, after := cmp.Or(p.Before(), "granular"), cmp.Or(p.After(), "granular")
		p.add(MergeChanged, Delta{MapType, before, after}, "has changed from "+before+" to "+after+ownershipEffect, "keep it "+before+" if several managers write to it")
	case compare.Required:
		p.classifyRequired()
	case compare.Field:
		p.classifyField()
	default:
		p.add(OtherChange, p.delta(), fmt.Sprintf("has changed its %s from %s to %s", p.Keyword, cmp.Or(p.Before(), "nothing"), cmp.Or(p.After(), "nothing")),
			"check that stored objects and manifests are still valid")
	}
}

func (p nodeClassifier) classifyValueConstraint() {
	switch p.Keyword {
	case compare.Pattern:
		p.classifyPatternOrFormat(PatternChanged, func(s *schemapath.Schema) string { return s.Pattern })
	case compare.Format:
		p.classifyPatternOrFormat(FormatChanged, func(s *schemapath.Schema) string { return s.Format })
	case compare.MultipleOf:
		for part := range schemapath.SelfAndAllOf(p.New) {
			if part.MultipleOf != nil {
				p.classifyMultipleOf(*part.MultipleOf)
			}
		}
	default:
		p.classifyBound()
	}
}

func (p nodeClassifier) classifyNullable() {
	if p.Old.Nullable {
		p.add(NullableRemoved, Delta{"nullable", "true", "false"}, "is no longer nullable, so a null in it is dropped or refused", "keep "+p.pick("+nullable", "nullable: true"))
	} else if p.Old.Default != nil {
		p.add(NullableAdded, Delta{"nullable", "false", "true"}, "is now nullable, so a null in it is stored as it is, and no longer becomes the default "+compare.CanonicalJSON(p.Old.Default),
			"remove "+p.pick("+nullable", "nullable: true")+", or check that clients cope with a null there")
	}
}

// startsPruning reports whether a node can have fields, and no longer keeps the unknown ones.
func startsPruning(n *compare.Node) bool {
	hasFields := n.New.Type != "array" && !schemapath.IsScalar(n.New)
	return hasFields && n.KeptUnknown() && !n.KeepsUnknown()
}

func startsPruningAtOrAbove(n *compare.Node) bool {
	return n != nil && (startsPruning(n) || startsPruningAtOrAbove(n.Parent))
}

func (p nodeClassifier) classifyDefault() {
	switch before, after := p.Before(), p.After(); {
	case before == "" && p.Parent != nil && schemapath.Requires(p.Parent.Old, p.Step().Name):
		// No old object leaves it out.
	case before == "":
		p.add(DefaultChanged, p.delta(), "has gained the default "+after+", so objects that leave it out get that value, stored ones too",
			"unless the controller has always assumed that value, apply the default there, "+newVersion).OnlyZeroDefault = p.isHarmlessZero(after)
	case after == "":
		p.add(DefaultChanged, p.delta(), "has lost its default "+before+", so objects that leave it out no longer get that value",
			"unless the controller assumes that value, keep the default, "+newVersion).OnlyZeroDefault = p.isHarmlessZero(before)
	default:
		p.add(DefaultChanged, p.delta(), "has changed its default from "+before+" to "+after+", so objects that leave it out change their meaning", "keep the default, "+newVersion)
	}
}

// isHarmlessZero reports whether a default is the zero value, and whether the constraints above the field accept every old object
// both with and without it.
func (p nodeClassifier) isHarmlessZero(value string) bool {
	if !slices.Contains([]string{`""`, "0", "false", "[]", "{}"}, value) || p.Parent == nil {
		return false
	}
	parent := p.Parent.New
	bringsInDefaults := slices.ContainsFunc(schemapath.PropertyNames(p.New), func(name string) bool { return p.New.Properties[name].Default != nil })
	isCounted := parent.MaxProperties != nil || parent.MinProperties != nil || parent.Enum != nil || parent.OneOf != nil || parent.AnyOf != nil || parent.Not != nil
	if bringsInDefaults || isCounted || p.New.Default == nil && schemapath.Requires(parent, p.Step().Name) {
		return false
	}
	for above := range p.Parent.Ancestry() {
		for _, rule := range above.New.XValidations {
			if celexpr.MayMentionField(rule.Rule, p.Step().Name) && !inclusion.Rule(above, rule) {
				return false
			}
		}
	}
	return true
}

const ownershipEffect = ", so server-side apply gives its managers other fields, which can drop values or cause conflicts"

func (p nodeClassifier) classifyListType() {
	delta, name := Delta{ListType, cmp.Or(p.Before(), "atomic"), cmp.Or(p.After(), "atomic")}, p.pick("listType=", "list type ")
	before, after := name+delta.Before, name+delta.After
	if delta.After == "atomic" {
		p.add(MergeChanged, delta, "has changed from "+before+" to "+after+ownershipEffect, "keep "+before+" if several managers write to the list")
		return
	}
	if p.Old.XListMapKeys != nil && p.New.XListMapKeys != nil {
		delta.Keyword = ListMapKeys
	}
	found := p.add(ListKeysChanged, delta, "has changed from "+before+" to "+after+", so lists with items that now count as duplicates are refused, and others merge differently",
		"keep "+before+", "+newVersion)
	found.MarkerText = strings.Join(lists.Without(p.New.XListMapKeys, p.Old.XListMapKeys), "")
}

func (p nodeClassifier) classifyField() {
	parent := p.Parent
	_, parentIsEnum := enumOf(parent.New)
	switch {
	case p.New == nil && parent.KeepsUnknown():
		p.add(OtherChange, p.delta(), "is no longer declared; the server still keeps it, but neither checks nor defaults it, and a client built from the new types may drop it",
			"keep the field, documented as deprecated, if anything still reads it")
	case p.New == nil && p.isInStatus():
		// A deprecated field of a status is usually no longer written.
		p.add(FieldRemoved, p.delta(), "was removed, so clients and scripts that read it get nothing", "keep the field, documented as deprecated, "+newVersion).
			Hardening = strings.Contains(strings.ToLower(p.Old.Description), "deprecated")
	case p.New == nil:
		p.add(FieldRemoved, p.delta(), "was removed, so manifests that set it are refused, and stored values are pruned", "keep the field, documented as deprecated, "+newVersion)
	case parent.KeptUnknown() && !startsPruningAtOrAbove(parent):
		p.add(OtherChange, p.delta(), "is now declared, as "+p.After()+", where any value used to be kept, so stored values may be refused or pruned",
			"check that no stored object has another value there")
	case p.New.Default != nil && (parentIsEnum || schemapath.TightestBound(parent.New, compare.MaxProperties).Exists()):
		p.add(OtherChange, Delta{"default", "", compare.CanonicalJSON(p.New.Default)}, "is new, and its default counts against its parent's maxProperties or enum, so valid objects may now be refused",
			"leave out the default, or allow for it in the parent")
	}
}

func (p nodeClassifier) classifyRequired() {
	if p.Added == nil {
		return
	}
	name, delta := p.Step().Name, Delta{Required, "false", "true"}
	what, hint := "is now required", p.pick("mark it +optional", "take it out of required")
	if p.Old == nil {
		what = "is new and required"
	}
	var found *Change
	if p.New != nil && p.New.Default != nil {
		found = p.add(OtherChange, delta, what+"; the server fills in its default, but tools that validate offline refuse manifests without it", hint)
		found.Hardening = true
	} else {
		found = p.add(RequiredAdded, delta, what+", so manifests and clients that leave it out are refused", hint+", "+newVersion)
		// An object without a spec did nothing if the spec has required fields.
		found.Hardening = len(p.Path) == 1 && name == "spec" && p.Old != nil && p.Old.Required != nil
	}
	found.Field = p.keywordPath(Required, func(part *schemapath.Schema) bool { return slices.Contains(part.Required, name) })
	if i := slices.Index(p.Parent.New.Required, name); i >= 0 {
		found.Field = fmt.Sprintf("%s[%d]", Required, i)
	}
}
