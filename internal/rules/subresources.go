package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/suggest"
)

// nth returns the marker behind one entry of a version's list, such as its third printer column.
func nth(r refusal, keyword markers.Keyword) markers.List {
	all := r.version.Type.Markers.All(keyword)
	if r.Index < len(all) {
		return all[r.Index : r.Index+1]
	}
	return nil
}

func splitPath(jsonPath string) []string {
	return strings.Split(strings.TrimPrefix(jsonPath, "."), ".")
}

func columnExample(arguments string) string {
	return report.ExampleKind("+kubebuilder:printcolumn:name=Color," + arguments)
}

func printerColumn() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "printer-column", Group: report.Server, Severity: report.Error,
			Summary: "The server refuses a printer column.",
			Details: "A column needs a name, a path that starts with a dot, and the type `string`, `integer`, `number`, `boolean` or `date`.",
			Bad:     columnExample("type=text,JSONPath=`.spec.color`"),
			Good:    columnExample("type=string,JSONPath=`.spec.color`"),
		},
		Check: func(p *Pass) {
			for r := range p.refusals(apiserver.Column) {
				written := nth(r, markers.PrintColumn)
				f := Finding{Message: fmt.Sprintf("the server refuses the column's %s: %s", r.Part(), r.Message()), Hint: "set " + r.Part() + " to a value that it takes"}
				meant := map[string]string{"int": "integer", "int32": "integer", "int64": "integer", "bool": "boolean", "float": "number"}[r.Value]
				switch r.Part() {
				case "JSONPath":
					f.Hint, meant = "start the path with a dot, as in JSONPath=`.spec.size`", "."+strings.TrimPrefix(r.Value, "$.")
				case "type":
					f.Hint = "use type=string, which can show any value, or integer, number, boolean or date"
					if meant = cmp.Or(meant, suggest.Closest(r.Value, []string{"string", "integer", "number", "boolean", "date"})); meant != "" {
						f.Hint = "use type=" + meant
					}
				}
				if m := written.Get(markers.PrintColumn); m != nil && meant != "" && r.Value != "" && !strings.ContainsAny(r.Value, "{'") {
					before, after, _ := strings.Cut(m.Text, r.Part()+"=")
					f.Fix = safe(p.rewrite(m, before+r.Part()+"="+strings.Replace(after, r.Value, meant, 1)))
				}
				p.refuse(r, written, f)
			}
		},
	}
}

func scaleExample(specPath string) string {
	return report.ExampleKindWith("Spec   Count `json:\"spec\"`\n\tStatus Count `json:\"status,omitempty\"`",
		statusMarker, "+kubebuilder:subresource:scale:specpath="+specPath+",statuspath=.status.replicas") +
		"\n\ntype Count struct {\n\tReplicas int32 `json:\"replicas\"`\n}"
}

func scaleSubresource() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "scale-subresource", Group: report.Server, Severity: report.Error,
			Summary: "The server refuses a path of the scale subresource.",
			Details: "`specpath` must lie under `.spec`, `statuspath` under `.status`, and `selectorpath` under either.",
			Bad:     scaleExample(".replicas"),
			Good:    scaleExample(".spec.replicas"),
		},
		Check: func(p *Pass) {
			for r := range p.refusals(apiserver.Scale) {
				p.refuse(r, r.version.Type.Markers.All(markers.Scale), Finding{
					Message: fmt.Sprintf("the server refuses the scale subresource's %s: %s", r.Part(), r.Message()),
					Hint:    "write the paths as in specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector",
				})
			}
		},
	}
}

func selectableField() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "selectable-field", Group: report.Server, Severity: report.Error,
			Summary: "The server refuses a selectable field.",
			Details: "A version may have eight, each a distinct path to a string, integer or boolean outside the metadata and outside any list.",
			Bad:     report.ExampleKind("+kubebuilder:selectablefield:JSONPath=`.spec.colour`"),
			Good:    report.ExampleKind("+kubebuilder:selectablefield:JSONPath=`.spec.color`"),
		},
		Check: func(p *Pass) {
			for r := range p.refusals(apiserver.Selectable) {
				p.refuse(r, nth(r, markers.SelectableField), Finding{
					Message: "the server refuses the selectable field: " + r.Message(),
					Hint:    "name at most eight distinct string, integer or boolean fields by their JSON names, as in JSONPath=`.spec.color`",
				})
			}
		},
	}
}
