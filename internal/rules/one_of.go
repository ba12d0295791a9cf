package rules

import (
	"fmt"
	"slices"
	"strings"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/suggest"
)

func oneOf() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "one-of", Group: report.Generator, Severity: report.Error,
			Summary: "A OneOf marker names a required, nested or unknown field.",
			Details: "`ExactlyOneOf`, `AtMostOneOf` and `AtLeastOneOf` choose among the optional fields of the struct that they are on.",
			Bad:     "// +kubebuilder:validation:ExactlyOneOf=file;url\ntype WidgetSpec struct {\n\tFile string `json:\"file\"`\n\tURL  string `json:\"url,omitempty\"`\n}",
			Good:    "// +kubebuilder:validation:ExactlyOneOf=file;url\ntype WidgetSpec struct {\n\tFile string `json:\"file,omitempty\"`\n\tURL  string `json:\"url,omitempty\"`\n}",
		},
		Source: func(p *Pass) {
			for _, t := range p.Types {
				if t.Expr != nil && t.Expr.Shape == api.Struct {
					for _, m := range t.Markers.All(markers.ExactlyOneOf, markers.AtMostOneOf, markers.AtLeastOneOf) {
						checkOneOf(p, t, m)
					}
				}
			}
		},
	}
}

func checkOneOf(p *Pass, t *api.Type, m *markers.Marker) {
	var names []string
	switch value := m.Value.(type) {
	case crdmarkers.ExactlyOneOf:
		names = value
	case crdmarkers.AtMostOneOf:
		names = value
	case crdmarkers.AtLeastOneOf:
		names = value
	}
	if i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, ".") }); i >= 0 {
		m.Withheld = true
		p.Report(p.PlaceOf(m), Finding{
			Message: fmt.Sprintf("%s cannot name the nested field %s", m.Head(), names[i]),
			Hint:    "name fields of " + t.Name + " itself, or write an XValidation rule with has()",
		})
		return
	}
	var known []string
	for _, property := range t.Properties() {
		known = append(known, property.Field.JSONName)
	}
	// A name that CEL has to escape may be written escaped, and a field with no tag has no name yet.
	if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(known, name) && !strings.Contains(name, "__") }); i >= 0 &&
		t.Version == nil && !slices.ContainsFunc(t.Fields, func(f *api.Field) bool { return f.Patched() || f.Inline() }) {
		m.Withheld = true
		p.Report(p.PlaceOf(m), Finding{
			Message: fmt.Sprintf("%s has no field with the JSON name %q, so the server refuses the rule that %s makes", t.Name, names[i], m.Head()),
			Hint:    suggest.Or(names[i], known, "name its fields by their JSON names: "+report.Series(shorten(known, 8), "or")),
		})
		return
	}
	var required []string
	var related []report.Related
	var repair edits
	for _, f := range t.Fields {
		if f.Required() && slices.Contains(names, f.Tag.Name) {
			required, related = append(required, f.Tag.Name), append(related, p.Related(f.Place(), f.Name+" is required"))
			repair = append(repair, p.makeOptional(f)...)
		}
	}
	if required != nil {
		m.Withheld = true
		p.Report(p.PlaceOf(m), Finding{
			Message: fmt.Sprintf("%s chooses among optional fields, but the schema requires %s", m.Head(), report.Series(required, "and")),
			Hint:    "give each field of the choice omitempty and +optional",
			Related: related,
			Fix:     unsafe("makes "+report.Series(required, "and")+" optional, and Go then omits empty values", repair),
		})
	}
}

// makeOptional marks a field optional, and lets Go omit it.
func (p *Pass) makeOptional(f *api.Field) edits {
	repair := slices.Concat(p.remove(f.Markers.All(markers.Required)...), p.add(&f.Decl, "+optional"))
	if !f.Tag.Omits() {
		repair = append(repair, p.retag(f, f.Tag.Value+",omitempty")...)
	}
	return repair
}
