package constraints

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func constraintType() rules.Rule {
	return rules.Rule{
		Name: "constraint-type", Group: rules.Silent, Severity: report.Warning,
		Summary: "An enum, format or type does not match the field's JSON type.",
		Details: "The generator accepts these markers on anything. On a list they describe the list and not its items, and unquoted enum values are numbers or booleans.",
		Bad:     "// +kubebuilder:validation:Enum=Round;Square\nShapes []string `json:\"shapes,omitempty\"`",
		Good:    "// +kubebuilder:validation:items:Enum=Round;Square\nShapes []string `json:\"shapes,omitempty\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for m, n := range walk.MarkersWithNodes(p, markers.Enum) {
				checkEnumType(p, m, n)
			}
			for m, n := range walk.MarkersWithNodes(p, markers.Format) {
				if n.Schema.Type == "array" && m.AppliedToEmptySchema().Format != "" {
					p.Report(p.PlaceOf(m), explainMarkerOnList(p, m, n, "a format on a list checks nothing; it does not reach the items"))
				}
			}
			for m, n := range walk.MarkersWithNodes(p, markers.Type) {
				checkTypeMarker(p, m, n)
			}
		}),
	}
}

// explainMarkerOnList returns the finding for a marker that is on a list but was meant for the list's items. Where
// possible, the hint and the fix change the marker to its items: form.
func explainMarkerOnList(p *rules.Pass, m *markers.Marker, list *api.Node, message string) rules.Finding {
	d := p.DeclOf(m)
	_, onItems := m.Keyword.CutItemsPrefix()
	isList := d.Expr != nil && d.Expr.Shape == api.List && list.Items() != nil
	if onItems || !isList || !schemapath.IsScalar(list.Items().Schema) {
		return rules.Finding{Message: message, Hint: "remove the marker, or move it to a named type for the innermost values"}
	}
	text := m.Keyword.OnItems().MarkerText() + "=" + m.Argument()
	return rules.Finding{Message: message, Hint: "use " + text, Fix: edit.Unsafe("applies the marker to each item", edit.RewriteMarker(m, text))}
}

// jsonTypeOfRaw returns the JSON type of a value that is given as JSON text.
func jsonTypeOfRaw(raw string) string {
	switch {
	case raw == "true" || raw == "false":
		return "boolean"
	case strings.HasPrefix(raw, `"`):
		return "string"
	case strings.HasPrefix(raw, "["):
		return "array"
	case strings.HasPrefix(raw, "{"):
		return "object"
	case strings.ContainsAny(raw, ".eE"):
		return "number"
	}
	return "integer"
}

func checkEnumType(p *rules.Pass, m *markers.Marker, n *api.Node) {
	effect, actual := m.AppliedToEmptySchema(), n.Schema.Type
	if effect == nil || actual == "" || n.Schema.XIntOrString {
		return
	}
	values := schemapath.RawValues(effect.Enum)
	wrong := lists.Filter(values, func(raw string) bool {
		fits := jsonTypeOfRaw(raw) == actual || jsonTypeOfRaw(raw) == "integer" && actual == "number"
		return !fits
	})
	switch {
	case len(wrong) == 0:
	case actual == "array" || actual == "object":
		var container any = map[string]any{"a": solver.Decode([]byte(wrong[0]))}
		if actual == "array" {
			container = []any{solver.Decode([]byte(wrong[0]))}
		}
		p.ReportIfProven(p.PlaceOf(m), p.Prover.At(n).ExampleRejected(container), explainMarkerOnList(p, m, n, fmt.Sprintf("this enum is for the whole of %s, not for what it holds, so the server refuses every value", phrase.TypeWithArticle(actual))))
	default:
		f := rules.Finding{
			Message: fmt.Sprintf("the enum value %s is %s, but the field is %s, so the server refuses it", wrong[0], phrase.TypeWithArticle(jsonTypeOfRaw(wrong[0])), phrase.TypeWithArticle(actual)),
			Hint:    "write the values as the field's type, without quotes",
		}
		// Quote the values as the marker spells them, not as they were parsed: 1.0 and 1 are the same number but
		// different strings.
		if words := strings.Split(strings.Trim(m.Argument(), "{}"), ";"); actual == "string" {
			f.Hint = "put each value in double quotes"
			if len(words) == len(values) {
				for i, word := range words {
					if jsonTypeOfRaw(values[i]) != "string" {
						words[i] = strconv.Quote(strings.TrimSpace(word))
					}
				}
				text := m.Head() + "=" + strings.Join(words, ";")
				f.Hint, f.Fix = "use "+text, edit.Unsafe("makes the CRD accept these values", edit.RewriteMarker(m, text))
			}
		}
		p.ReportIfProven(p.PlaceOf(m), p.Prover.At(n).ExampleRejected(solver.Decode([]byte(wrong[0]))), f)
	}
}

// checkTypeMarker reports a Type marker that names a different JSON type from the one that Go writes.
func checkTypeMarker(p *rules.Pass, m *markers.Marker, n *api.Node) {
	d := p.DeclOf(m)
	goType := d.GoType()
	if d.Type != nil {
		goType = d.Type.DeclaredGoType()
	}
	if _, onItems := m.Keyword.CutItemsPrefix(); onItems {
		goType = d.Expr.Elem.Go
	}
	marked, wire := api.MarkedType(d.Markers, m.Keyword), api.WireType(goType)
	known := slices.Contains([]string{"string", "integer", "number", "boolean", "object", "array"}, marked)
	agrees := marked == wire || marked == "integer" && wire == "number"
	if !known || wire == "" || agrees {
		return
	}
	hasCustomEncoding := d.Field != nil && (d.Field.Tag.Has("string") || api.HasCustomJSON(d.Field.Struct.DeclaredGoType()))
	takesEffect := !d.HasPlaceholderOrGuessedName() && d.Markers.Get(m.Keyword) == m
	if hasCustomEncoding || api.HasCustomJSON(goType) || !takesEffect {
		return
	}
	f := rules.Finding{
		Message: fmt.Sprintf("the schema says that this is %s, but Go writes %s, so the server refuses objects from Go", phrase.TypeWithArticle(marked), phrase.TypeWithArticle(wire)),
		Hint:    "remove the marker, or change the Go type",
		Fix:     edit.Unsafe("removes the marker, so the CRD accepts what Go writes instead", edit.RemoveMarkers(m)),
	}
	proof := p.Prover.At(n).ExampleRejected(solver.Zero(&schemapath.Schema{Type: wire}))
	if wire == "number" {
		proof = p.Prover.At(n).ExampleRejected(1.5)
	}
	if marked == "number" && wire == "integer" {
		proof = p.Prover.At(n).RoundTrip(1.5).ExampleIf(prover.Unreadable)
		f.Message = "the schema accepts fractions here, which Go cannot decode into an integer, so one such object stops every client that lists them"
	}
	if d.Markers.Has(markers.Schemaless) && (wire != "array" || !schemapath.KeepsUnknown(n.Schema)) {
		f.Fix = nil
	}
	p.ReportIfProven(p.PlaceOf(m), proof, f)
}
