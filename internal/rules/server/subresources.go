package server

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/refusal"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// rejectedMarker returns the marker that produced the list entry that the server rejects, such as a version's third
// printer column. The result has one element, or is nil if there is no such marker.
func rejectedMarker(r refusal.Refusal, keyword markers.Keyword) markers.List {
	all := r.Version.Type.Markers.AllActive(keyword)
	if r.Index < len(all) {
		return all[r.Index : r.Index+1]
	}
	return nil
}

func printerColumn() rules.Rule {
	return rules.Rule{
		Name: "printer-column", Group: rules.Server, Severity: report.Error,
		Summary: "The server refuses a printer column.",
		Details: "A column needs a name, a path that starts with a dot, and the type `string`, `integer`, `number`, `boolean` or `date`.",
		Bad:     example.KindWithColumn("type=text,JSONPath=`.spec.color`"),
		Good:    example.KindWithColumn("type=string,JSONPath=`.spec.color`"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for r := range refusal.Each(p, apiserver.Column) {
				written := rejectedMarker(r, markers.PrintColumn)
				f := rules.Finding{Message: fmt.Sprintf("the server refuses the column's %s: %s", r.LastKeywordPart(), r.Message()), Hint: "set " + r.LastKeywordPart() + " to a value that the server accepts"}
				meant := map[string]string{"int": "integer", "int32": "integer", "int64": "integer", "bool": "boolean", "float": "number"}[r.Value]
				switch r.LastKeywordPart() {
				case "JSONPath":
					f.Hint, meant = "start the path with a dot, as in JSONPath=`.spec.size`", "."+strings.TrimPrefix(r.Value, "$.")
				case "type":
					f.Hint = "use type=string, which can show any value, or integer, number, boolean or date"
					meant = cmp.Or(meant, suggest.Closest(r.Value, []string{"string", "integer", "number", "boolean", "date"}))
					if meant != "" {
						f.Hint = "use type=" + meant
					}
				}
				if m := written.Get(markers.PrintColumn); m != nil && meant != "" && r.Value != "" && !strings.ContainsAny(r.Value, "{'") {
					before, after, _ := strings.Cut(m.Text, r.LastKeywordPart()+"=")
					f.Fix = edit.Safe(edit.RewriteMarker(m, before+r.LastKeywordPart()+"="+strings.Replace(after, r.Value, meant, 1)))
				}
				refusal.Report(p, r, written, f)
			}
		}),
	}
}

func scaleSubresource() rules.Rule {
	return rules.Rule{
		Name: "scale-subresource", Group: rules.Server, Severity: report.Error,
		Summary: "The server refuses a path of the scale subresource.",
		Details: "`specpath` must lie under `.spec`, `statuspath` under `.status`, and `selectorpath` under either.",
		Bad:     example.KindWithScale(".replicas"),
		Good:    example.KindWithScale(".spec.replicas"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for r := range refusal.Each(p, apiserver.Scale) {
				refusal.Report(p, r, r.Version.Type.Markers.AllActive(markers.Scale), rules.Finding{
					Message: fmt.Sprintf("the server refuses the scale subresource's %s: %s", r.LastKeywordPart(), r.Message()),
					Hint:    "write the paths as in specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector",
				})
			}
		}),
	}
}

func selectableField() rules.Rule {
	return rules.Rule{
		Name: "selectable-field", Group: rules.Server, Severity: report.Error,
		Summary: "The server refuses a selectable field.",
		Details: "A version may have eight, each a distinct path to a string, integer or boolean outside the metadata and outside any list.",
		Bad:     example.Kind("+kubebuilder:selectablefield:JSONPath=`.spec.colour`"),
		Good:    example.Kind("+kubebuilder:selectablefield:JSONPath=`.spec.color`"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for r := range refusal.Each(p, apiserver.Selectable) {
				refusal.Report(p, r, rejectedMarker(r, markers.SelectableField), rules.Finding{
					Message: "the server refuses the selectable field: " + r.Message(),
					Hint:    "name at most eight distinct string, integer or boolean fields by their JSON names, as in JSONPath=`.spec.color`",
				})
			}
		}),
	}
}
