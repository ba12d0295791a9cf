package server

import (
	"cmp"
	"fmt"
	"slices"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/refusal"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

func structuralSchema() rules.Rule {
	return rules.Rule{
		Name: "structural-schema", Group: rules.Server, Severity: report.Error,
		Summary: "The schema is not structural.",
		Details: "The server needs a type on every node, a schema for the items of every list, and no `default`, `nullable` or " +
			"extension inside `allOf`, which is where controller-gen puts a keyword that is set on both a field and its type.",
		Bad:  "// +kubebuilder:validation:Schemaless\nOptions string `json:\"options\"`",
		Good: "// +kubebuilder:validation:Schemaless\n// +kubebuilder:validation:Type=string\nOptions string `json:\"options\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for r := range refusal.Each(p, apiserver.Structure, apiserver.Other) {
				candidates, f := explainNonStructural(r)
				refusal.Report(p, r, candidates, f)
			}
		}),
	}
}

func explainNonStructural(r refusal.Refusal) (markers.List, rules.Finding) {
	n, name := r.Node, r.Node.EditableDecl().Name
	f := rules.Finding{
		Message: fmt.Sprintf("the server refuses the schema of %s: %s: %s", name, cmp.Or(r.Keyword, "it"), r.Message()),
		Hint:    "remove the marker that sets this, or change the type",
	}
	switch r.Reason {
	case apiserver.PreservesUnknownFields:
		f.Message = "the option deprecatedV1beta1CompatibilityPreserveUnknownFields=true sets spec.preserveUnknownFields, with which the server refuses to create the CRD of " + name
		f.Hint = "drop the option, and mark the fields that must keep unknown content " + markers.PreserveLine
		return nil, f
	case apiserver.BadEmbeddedResource:
		f.Message = fmt.Sprintf("%s cannot be an embedded resource: its %s %s", name, r.Keyword, r.Detail)
		f.Hint = "use runtime.RawExtension, or a struct with fields or " + markers.PreserveLine
		return n.Markers(markers.EmbeddedResource), f
	case apiserver.MapTypeOnNonObject:
		f.Message, f.Hint = name+" is not an object, so it cannot have a mapType or structType", "remove the marker"
		return n.Markers(markers.StructType, markers.MapType), f
	case apiserver.MissingType:
		f.Message = name + " has no type in the schema, which the server refuses"
		f.Hint = "add " + markers.PreserveLine + " to accept any value, or name the type with " + markers.TypeMarkerText("<type>")
		if n.Field != nil {
			f.Fix = edit.Unsafe("makes the CRD accept any value for "+name, edit.AddMarkers(&n.Field.Decl, markers.PreserveLine))
		}
		return n.Markers(markers.Schemaless, markers.Type), f
	case apiserver.UnknownType:
		return n.Markers(markers.Type), explainUnknownType(r)
	case apiserver.MissingItems:
		f.Message = name + " is a list with no schema for its items, which the server refuses"
		f.Hint = "remove " + markers.TypeMarkerText("array") + "; a schemaless list can only have " + markers.PreserveLine
	case apiserver.FieldsBesideMap:
		f.Message = name + " has both named fields and an inlined map, which the server refuses"
		f.Hint = "give the map a JSON name"
	case apiserver.InsideJunctor:
		f.Hint = "set this keyword in one place only: on the field, on its type, or on one of the inlined structs"
		return n.Markers(markers.KeywordOf(r.LastKeywordPart())), f
	case apiserver.NotAllowedAtRoot:
		f.Message = "with the status subresource, the server allows only a few constraints on the kind itself, and this is not one of them"
		f.Hint = "move the marker to the spec's type, or express it as an XValidation rule"
		return n.Markers(markers.MinProperties, markers.MaxProperties, markers.StructType, markers.MapType, markers.EmbeddedResource, markers.Type, markers.IntOrString), f
	}
	return n.Markers(markers.Type, markers.IntOrString, markers.EmbeddedResource, markers.Nullable, markers.Schemaless), f
}

func explainUnknownType(r refusal.Refusal) rules.Finding {
	valid := []string{"string", "integer", "number", "boolean", "object", "array"}
	f := rules.Finding{Message: fmt.Sprintf("%q is not a JSON type", r.Node.Schema.Type), Hint: "use " + report.Series(valid, "or")}
	aliases := map[string]string{"int": "integer", "int32": "integer", "int64": "integer", "bool": "boolean", "float": "number", "float64": "number"}
	if meant := cmp.Or(aliases[r.Node.Schema.Type], suggest.Closest(r.Node.Schema.Type, valid)); meant != "" {
		if m := r.Node.Markers(markers.Type).Get(markers.Type, markers.Type.OnItems()); m != nil {
			f.Hint, f.Fix = "use "+m.Head()+"="+meant, edit.Safe(edit.RewriteMarker(m, m.Head()+"="+meant))
		}
	}
	return f
}

func pattern() rules.Rule {
	return rules.Rule{
		Name: "pattern", Group: rules.Server, Severity: report.Error,
		Summary: "A pattern is not a valid regular expression.",
		Details: "The server uses Go's RE2 syntax, which has no lookahead, lookbehind or backreferences, and repeats at most 1000 times.",
		Bad:     "// +kubebuilder:validation:Pattern=`^(?!test)[a-z]+$`\nSerial string `json:\"serial\"`",
		Good: "// +kubebuilder:validation:Pattern=`^[a-z]+$`\n// +kubebuilder:validation:XValidation:rule=\"!self.startsWith('test')\"\n" +
			"Serial string `json:\"serial\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for r := range refusal.Each(p, apiserver.Pattern) {
				f := rules.Finding{Message: "the pattern is not valid RE2: " + r.Cause, Hint: "correct it; go doc regexp/syntax lists what the server understands"}
				if r.Reason == apiserver.Lookaround {
					f.Hint = "RE2 cannot look ahead or behind; move that part into an XValidation rule, such as rule=\"!self.startsWith('x')\""
				}
				refusal.Report(p, r, slices.DeleteFunc(r.Node.Markers(markers.Pattern), func(m *markers.Marker) bool {
					return m.Value != crdmarkers.Pattern(r.Value)
				}), f)
			}
		}),
	}
}

func uniqueItems() rules.Rule {
	return rules.Rule{
		Name: "unique-items", Group: rules.Server, Severity: report.Error,
		Summary: "A list has `UniqueItems=true`.",
		Details: "The generator knows the marker, but no CRD may use it, because the check takes quadratic time.",
		Bad:     "// +kubebuilder:validation:UniqueItems=true\nTags []string `json:\"tags,omitempty\"`",
		Good:    "// +listType=set\nTags []string `json:\"tags,omitempty\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for r := range refusal.Each(p, apiserver.UniqueItems) {
				written := r.Node.Markers(markers.UniqueItems)
				f := rules.Finding{Message: "the server refuses uniqueItems in a CRD", Hint: "remove it, and use +listType=map with a +listMapKey to keep the items unique"}
				if r.Node.HasScalarItems() {
					f.Hint = "use +listType=set, which keeps the items unique"
				}
				switch m, merge := written.Get(markers.UniqueItems), r.Node.Schema.XListType; {
				case m == nil:
				case merge != nil && *merge != "atomic":
					f.Hint, f.Fix = "remove it; the listType keeps the items unique already", edit.Safe(edit.RemoveMarkers(m))
				case merge == nil && r.Node.HasScalarItems():
					f.Fix = edit.Safe(edit.RewriteMarker(m, "+listType=set"))
				}
				refusal.Report(p, r, written, f)
			}
		}),
	}
}
