package conventions

import (
	"go/types"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

const primitivesSection = "Primitive types"

// innermostScalar returns the scalar Go type inside a field's lists, maps and named types, such as int for [][]int. It
// returns nil if there is no scalar, or if the scalar is inside a type from a dependency.
func innermostScalar(f *api.Field) types.Type {
	for n := range editableNodes(f) {
		if e := n.Expr.Resolved(); e != nil && e.Shape == api.Scalar && !slices.ContainsFunc(n.Expr.NamedTypeChain(), func(t *api.Type) bool { return !t.Pkg.Own }) {
			return e.Go
		}
	}
	return nil
}

func integerSize() rules.Rule {
	return conventionRule(rules.Rule{
		Name:    "integer-size",
		Summary: "An integer is neither `int32` nor `int64`.",
		Details: "The size of `int` depends on the machine, and many languages have no small or unsigned integers.",
		Bad:     "Size int `json:\"size\"`", Good: "Size int32 `json:\"size\"`",
	}, primitivesSection, func(p *rules.Pass, f *api.Field) {
		if t := innermostScalar(f); t != nil && api.WireType(t) == "integer" && !api.IsBasic(t, types.Int32, types.Int64) {
			p.Report(f.PlaceOf(f.TypeSyntax()), rules.Finding{Message: f.Name + " holds the integer type " + t.String(), Hint: "use int32, or int64 if it needs the range, with a Minimum and Maximum"})
		}
	})
}

func noBool() rules.Rule {
	return conventionRule(rules.Rule{
		Name: "no-bool", Group: rules.Contested,
		Summary: "A field is a boolean.",
		Details: "Two choices often become three, and a boolean cannot gain a third value.",
		Bad:     "Encrypted bool `json:\"encrypted\"`",
		Good:    "// +kubebuilder:validation:Enum=None;AES256\nEncryption string `json:\"encryption\"`",
	}, primitivesSection, func(p *rules.Pass, f *api.Field) {
		if t := innermostScalar(f); t != nil && api.IsBasic(t, types.Bool) {
			p.Report(f.PlaceOf(f.TypeSyntax()), rules.Finding{Message: f.Name + " holds a boolean, which can never gain a third value", Hint: "use a string with an enum of the choices"})
		}
	})
}

func noDuration() rules.Rule {
	return conventionRule(rules.Rule{
		Name:    "no-duration",
		Summary: "A field is a `Duration`.",
		Details: "Clients in other languages would have to copy Go's syntax for durations.",
		Bad:     "Timeout *metav1.Duration `json:\"timeout,omitempty\"`", Good: "TimeoutSeconds *int32 `json:\"timeoutSeconds,omitempty\"`",
	}, "Units", func(p *rules.Pass, f *api.Field) {
		for n := range editableNodes(f) {
			if n.Expr.Is(api.MetaV1, "Duration") || n.Expr.Is("time", "Duration") {
				p.Report(f.PlaceOf(f.TypeSyntax()), rules.Finding{Message: f.Name + " holds a Go duration", Hint: "use an integer with its unit in the name, such as " + f.JSONName + "Seconds"})
			}
		}
	})
}

func isStatusConditions(f *api.Field) bool {
	return f.JSONName == "conditions" && isStatusOrItsChild(f)
}

func standardConditions() rules.Rule {
	const field = "Conditions []metav1.Condition `json:\"conditions,omitempty\"`"
	return conventionRule(rules.Rule{
		Name:    "standard-conditions",
		Summary: "The conditions of a status are not `[]metav1.Condition`, merged by type.",
		Details: "Tools such as `kubectl wait` expect that shape, and several controllers can then each own a condition.",
		Bad:     example.KindWithStatus("status,omitzero", field, markers.StatusLine),
		Good:    example.KindWithStatus("status,omitzero", "// +listType=map\n// +listMapKey=type\n"+field, markers.StatusLine),
	}, "Typical status properties", func(p *rules.Pass, f *api.Field) {
		if !isStatusConditions(f) {
			return
		}
		switch items, schema := f.Node.Items(), f.Node.Schema; {
		case items == nil || !items.Expr.Is(api.MetaV1, "Condition"):
			p.Report(f.PlaceOf(f.TypeSyntax()), rules.Finding{Message: f.Name + " is not a list of metav1.Condition", Hint: "use []metav1.Condition, with +listType=map and +listMapKey=type"})
		case !slices.Equal(schema.XListMapKeys, []string{"type"}):
			lines := []string{"+listType=map", "+listMapKey=type"}
			others := slices.DeleteFunc(f.Markers.AllIncludingInactive(markers.ListType, markers.ListMapKey), func(m *markers.Marker) bool { return slices.Contains(lines, m.Text) })
			finding := rules.Finding{Message: f.Name + " is not merged by type", Hint: "mark it " + strings.Join(lines, " and ")}
			if f.Expr.Shape == api.List {
				finding.Fix = edit.Unsafe("makes the server refuse two conditions of one type", edit.RemoveMarkers(others...), edit.AddMarkers(&f.Decl, lines...))
			}
			p.Report(f.Place(), finding)
		}
	})
}

func listKind() rules.Rule {
	const listText = "type WidgetList struct {\n\tmetav1.TypeMeta `json:\",inline\"`\n\tmetav1.ListMeta `json:\"metadata,omitempty\"`\n\tItems           []Widget `json:\"items\"`\n}"
	return rules.Rule{
		Name: "list-kind", Group: rules.Conventions, Severity: report.Warning,
		Summary: "A kind has no List type.",
		Details: "Go clients and informers cannot list or watch a kind without one." + conventionsCitation("Lists and Simple kinds"),
		Bad:     example.Kind(), Good: example.Kind() + "\n\n" + listText,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for v := range walk.Versions(p) {
				name := v.Type.Name + "List"
				switch list := v.Type.Pkg.Lookup(name); {
				case list == nil:
					p.Report(v.Type.Place(), rules.Finding{
						Message: v.Type.Name + " has no List type, so Go clients cannot list or watch it",
						Hint:    "add:\n// +kubebuilder:object:root=true\n" + strings.ReplaceAll(listText, "Widget", v.Type.Name),
					})
				case list.AllFields != nil && (!list.EmbedsMetaV1("ListMeta") || !slices.ContainsFunc(list.AllFields, func(f *api.Field) bool { return f.Tag.Name == "items" })):
					p.Report(list.Place(), rules.Finding{Message: name + " lacks ListMeta or items", Hint: "write it as:\n" + strings.ReplaceAll(listText, "Widget", v.Type.Name)})
				}
			}
		}),
	}
}
