package kinds

import (
	"fmt"
	"slices"
	"strings"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func columnPath() rules.Rule {
	return rules.Rule{
		Name: "column-path", Group: rules.Silent, Severity: report.Warning,
		Summary: "A printer column's path leads nowhere, or to another type.",
		Details: "The server does not check the path against the schema, so `kubectl get` shows a blank column.",
		Bad:     example.KindWithColumn("type=string,JSONPath=`.spec.colour`"),
		Good:    example.KindWithColumn("type=string,JSONPath=`.spec.color`"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for v := range walk.Versions(p) {
				for _, m := range v.Type.Markers.AllActive(markers.PrintColumn) {
					checkColumn(p, v, m)
				}
			}
		}),
	}
}

func checkColumn(p *rules.Pass, v *api.Version, m *markers.Marker) {
	column := m.Value.(crdmarkers.PrintColumn)
	if !strings.HasPrefix(column.JSONPath, ".") {
		return // the server rejects such a path, which printer-column reports
	}
	found, err := schemapath.FollowJSONPath(column.JSONPath, v.Root.Schema)
	compatibleTypes := map[string][]string{"integer": {"integer", "number"}, "number": {"integer", "number"}, "boolean": {"boolean"}, "date": {"string"}}[column.Type]
	switch {
	case err != nil:
		p.Report(p.PlaceOf(m), rules.Finding{
			Message: fmt.Sprintf("the column's path does not parse (%v), so kubectl get loses the custom columns", err),
			Hint:    "write it as in JSONPath=`.status.conditions[?(@.type==\"Ready\")].status`",
		})
	case found.Missing != "":
		reportMissingField(p, v, m, column.JSONPath, found, "the column "+column.Name+" is always blank")
	case !found.Unknown && compatibleTypes != nil && found.Schema.Type != "" && !slices.Contains(compatibleTypes, found.Schema.Type):
		p.Report(p.PlaceOf(m), rules.Finding{
			Message: fmt.Sprintf("%s is %s, but the column %s has type=%s, so it is always blank", column.JSONPath, phrase.TypeWithArticle(found.Schema.Type), column.Name, column.Type),
			Hint:    "use type=string, which can show any value",
		})
	}
}

// reportMissingField reports that path, in the marker m, names a field that the schema lacks. It reports nothing if that
// part of the schema is incomplete or guessed because of a fault.
func reportMissingField(p *rules.Pass, v *api.Version, m *markers.Marker, path string, found schemapath.JSONPathMatch, consequence string) {
	if n := v.Root.Descend(found.Path); n.LostTypeToFault() || slices.ContainsFunc(n.Decls(), func(d *api.Decl) bool {
		return d.Type != nil && slices.ContainsFunc(d.Type.Fields, func(f *api.Field) bool { return f.Guessed })
	}) {
		return
	}
	names := schemapath.PropertyNames(found.Schema)
	f := rules.Finding{
		Message: fmt.Sprintf("%s leads nowhere, since .%s has no field %q, so %s", path, found.Path, found.Missing, consequence),
		Hint:    "correct the path, or remove the marker",
	}
	switch meant := suggest.Closest(found.Missing, names); {
	case found.Missing == "[]":
		f.Message = fmt.Sprintf("%s leads nowhere, since .%s is not a list, so %s", path, found.Path, consequence)
	case found.Schema.Type == "array":
		f.Hint = fmt.Sprintf(".%s is a list, so pick items with [0], [*] or a filter", found.Path)
	case meant != "" && strings.Contains(m.Text, path):
		before, after, _ := strings.Cut(path, "."+found.Missing)
		f.Hint = "use " + before + "." + meant + after
		f.Fix = edit.Unsafe("points the path at "+meant, edit.RewriteMarker(m, strings.Replace(m.Text, path, before+"."+meant+after, 1)))
	case names != nil:
		f.Hint = "use the JSON name of a field there: " + report.Series(phrase.ShortenList(names, 8), "or")
	}
	p.Report(p.PlaceOf(m), f)
}

func scalePath() rules.Rule {
	return rules.Rule{
		Name: "scale-path", Group: rules.Silent, Severity: report.Warning,
		Summary: "A path of the scale subresource leads nowhere, to another type, or through a struct that may be absent.",
		Details: "The replica paths must lead to integers and the selector path to a string. With another type, the server refuses every object that sets the field. " +
			"If the spec path lies under an optional struct with no default, the server cannot read the scale of an object without that struct.",
		Hardening: "an optional struct in a kind that has a mutating webhook, which may fill it in.",
		Bad:       example.KindWithScale(".spec.replica"),
		Good:      example.KindWithScale(".spec.replicas"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for v := range walk.Versions(p) {
				if m := v.Type.Markers.Get(markers.Scale); m != nil {
					scale := m.Value.(crdmarkers.SubresourceScale)
					checkScalePath(p, v, m, scale.SpecPath, "integer")
					checkSpecPathIsAlwaysThere(p, v, m, scale.SpecPath)
					checkScalePath(p, v, m, scale.StatusPath, "integer")
					if scale.SelectorPath != nil {
						checkScalePath(p, v, m, *scale.SelectorPath, "string")
					}
				}
			}
		}),
	}
}

func checkScalePath(p *rules.Pass, v *api.Version, m *markers.Marker, path, wanted string) {
	if !strings.HasPrefix(path, ".spec.") && !strings.HasPrefix(path, ".status.") {
		return // the server rejects such a path, which scale-subresource reports
	}
	found := schemapath.JSONPathMatch{Schema: v.Root.Schema}
	for _, name := range schemapath.SplitJSONPath(path) {
		found = found.Field(name)
	}
	if found.Missing != "" {
		reportMissingField(p, v, m, path, found, "kubectl scale and autoscalers do not work")
	} else if !found.Unknown && found.Schema.Type != "" && found.Schema.Type != wanted {
		hint := "point it at an integer field"
		if wanted == "string" {
			hint = "point it at a string field of the status, in which the controller writes the selector as text"
		}
		field := p.Prover.At(v.Root.Descend(found.Path))
		p.ReportIfProven(p.PlaceOf(m), field.ExampleSampleRejected(), rules.Finding{
			Message: fmt.Sprintf("the scale subresource needs %s at %s, which is %s, so the server refuses every object that sets it", phrase.TypeWithArticle(wanted), path, phrase.TypeWithArticle(found.Schema.Type)),
			Hint:    hint,
		})
	}
}

// checkSpecPathIsAlwaysThere reports an optional struct between the spec and the number of replicas.
func checkSpecPathIsAlwaysThere(p *rules.Pass, v *api.Version, m *markers.Marker, specPath string) {
	path := schemapath.Path(lists.Map(schemapath.SplitJSONPath(specPath), func(name string) schemapath.Step { return schemapath.Step{Name: name} }))
	replicas := v.Root.Descend(path)
	if len(path) < 3 || len(replicas.Path()) < len(path) || replicas.Schema.Type != "integer" {
		return
	}
	for n := replicas.Parent; len(n.Path()) > 1; n = n.Parent {
		if !schemapath.MayBeAbsent(n.Parent.Schema, n.Step) {
			continue
		}
		field := p.Prover.At(n)
		sent, stored, ok := field.StoreValue(solver.Absent)
		if !ok || solver.Get(stored, path) != solver.Absent {
			continue
		}
		example := field.Showing(n.Parent.Path()).NewExample().UserSends("a user stores", sent).Example()
		p.ReportIfProven(p.PlaceOf(m), example, rules.Finding{
			Message:   fmt.Sprintf("%s lies under %s, which is optional and has no default, so an autoscaler cannot read the scale of an object without it", specPath, n.Path()),
			Hint:      fmt.Sprintf("give %s the default {} and %s a default of its own, or make them required", n.Step.Name, replicas.Step.Name),
			Related:   p.RelatedAt(n.EditableDecl().Place(), "optional, with no default"),
			Hardening: p.Usage.HasMutatingWebhook(v.Kind),
		})
		return
	}
}
