package rules

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
)

// Markers that several repairs add.
const (
	schemalessMarker = "+kubebuilder:validation:Schemaless"
	preserveMarker   = "+kubebuilder:pruning:PreserveUnknownFields"
)

func typeMarker(jsonType string) string { return markers.Type.Marker() + "=" + jsonType }

// schemalessMarkers returns the markers that let a field keep a Go type for which the generator has no schema.
func schemalessMarkers(f *api.Field) (lines []string, jsonType string) {
	goType := api.Deref(f.GoType())
	switch jsonType = api.WireType(goType); {
	case api.IsNamed(goType, "time", "Time"):
		return []string{schemalessMarker, typeMarker("string"), markers.Format.Marker() + "=date-time"}, "string"
	case api.EncodingOf(goType) != api.Plain, jsonType == "array", jsonType == "":
		// A list must have a schema for its items, so one without cannot even say that it is a list.
		return []string{schemalessMarker, preserveMarker}, ""
	case jsonType == "object":
		return []string{schemalessMarker, typeMarker(jsonType), preserveMarker}, jsonType
	}
	return []string{schemalessMarker, typeMarker(jsonType)}, jsonType
}

// makeSchemaless adds those markers, and removes the ones that would then fail.
func (p *Pass) makeSchemaless(f *api.Field) (repair edits, removed int) {
	lines, jsonType := schemalessMarkers(f)
	lost := slices.DeleteFunc(slices.Clone(f.Markers), func(m *markers.Marker) bool {
		if m.Name == "" || slices.Contains(lines, m.Text) {
			return true
		}
		_, onItems := m.Keyword.Base()
		wanted := m.Keyword.Types()
		return !onItems && m.Keyword != markers.Type && (wanted == nil || slices.Contains(wanted, jsonType)) &&
			(m.Keyword != markers.CEL || jsonType != "" && jsonType != "object") && (m.Keyword != markers.Immutable || jsonType != "")
	})
	if jsonType == "number" {
		// The generator no longer looks at the named type, so its constraints have to move to the field.
		for _, t := range f.Expr.Chain() {
			for _, m := range t.Markers.All(markers.Minimum, markers.Maximum, markers.ExclusiveMinimum, markers.ExclusiveMaximum, markers.MultipleOf, markers.Enum, markers.CEL) {
				if m.Keyword == markers.CEL || !f.Markers.Has(m.Keyword) {
					lines = append(lines, m.Text)
				}
			}
		}
	}
	return slices.Concat(p.remove(lost...), p.add(&f.Decl, lines...)), len(lost)
}

// giveUpSchema returns the repair, by markers alone, of the fields that use a declaration with no schema.
func (p *Pass) giveUpSchema(d *api.Decl) *report.Fix {
	fields := []*api.Field{d.Field}
	if d.Type != nil {
		fields = d.Type.Users()
	}
	var repair edits
	var names []string
	dropped := ""
	for _, f := range fields {
		part, removed := p.makeSchemaless(f)
		repair, names = append(repair, part...), append(names, f.Name)
		if removed > 0 {
			dropped = ", and drops the markers that need a schema"
		}
	}
	effect := "marks " + report.Series(names, "and") + " schemaless, which gives up validation of the content" + dropped
	if len(fields) == 1 && dropped == "" {
		if _, jsonType := schemalessMarkers(fields[0]); jsonType != "" && jsonType != "object" {
			effect = "marks " + names[0] + " as a schemaless " + jsonType + ", so the CRD accepts any " + jsonType + " that its own markers allow"
		}
	}
	return unsafe(effect, repair)
}

// keepByMarkers words the repair of giveUpSchema, to follow "or".
func keepByMarkers(d *api.Decl) string {
	if d.Field == nil {
		return "mark the fields that use " + d.Name + " " + schemalessMarker
	}
	lines, _ := schemalessMarkers(d.Field)
	return "keep the Go type and add these markers:\n// " + strings.Join(lines, "\n// ")
}

// aType names a JSON type with its article.
func aType(jsonType string) string {
	switch jsonType {
	case "":
		return "a value of no one type"
	case "array":
		return "a list"
	case "integer", "object":
		return "an " + jsonType
	}
	return "a " + jsonType
}
