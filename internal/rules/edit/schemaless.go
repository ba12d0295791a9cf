package edit

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
)

// schemalessMarkers returns the markers that let a field keep a Go type for which the generator has no schema.
func schemalessMarkers(f *api.Field) (lines []string, jsonType string) {
	goType := api.Deref(f.GoType())
	jsonType = api.WireType(goType)
	switch {
	case api.IsNamed(goType, "time", "Time"):
		return []string{markers.SchemalessLine, markers.TypeLine("string"), markers.Format.Marker() + "=date-time"}, "string"
	case api.EncodingOf(goType) != api.Plain, jsonType == "array", jsonType == "":
		// A list must have a schema for its items, so one without cannot even say that it is a list.
		return []string{markers.SchemalessLine, markers.PreserveLine}, ""
	case jsonType == "object":
		return []string{markers.SchemalessLine, markers.TypeLine(jsonType), markers.PreserveLine}, jsonType
	}
	return []string{markers.SchemalessLine, markers.TypeLine(jsonType)}, jsonType
}

// worksWithoutSchema reports whether a marker still applies to a schemaless field that has at most a JSON type.
func worksWithoutSchema(keyword markers.Keyword, jsonType string) bool {
	_, onItems := keyword.Base()
	switch {
	case onItems || keyword == markers.Type:
		return false
	case keyword == markers.CEL:
		return jsonType != "" && jsonType != "object"
	case keyword == markers.Immutable:
		return jsonType != ""
	}
	return keyword.Types() == nil || slices.Contains(keyword.Types(), jsonType)
}

// MakeSchemaless adds the markers that let a field do without a schema, and removes the ones that would then fail.
func MakeSchemaless(f *api.Field) (repair Edits, removed int) {
	lines, jsonType := schemalessMarkers(f)
	lost := slices.DeleteFunc(slices.Clone(f.Markers), func(m *markers.Marker) bool {
		return m.Name == "" || slices.Contains(lines, m.Text) || worksWithoutSchema(m.Keyword, jsonType)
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
	return slices.Concat(Remove(lost...), Add(&f.Decl, lines...)), len(lost)
}

// GiveUpSchema returns the repair, by markers alone, of the fields that use a declaration with no schema.
func GiveUpSchema(d *api.Decl) *Fix {
	fields := []*api.Field{d.Field}
	if d.Type != nil {
		fields = d.Type.Users()
	}
	var repair Edits
	var names []string
	dropped := ""
	for _, f := range fields {
		part, removed := MakeSchemaless(f)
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
	return Unsafe(effect, repair)
}

// KeepByMarkers words the repair of GiveUpSchema, to follow "or".
func KeepByMarkers(d *api.Decl) string {
	if d.Field == nil {
		return "mark the fields that use " + d.Name + " " + markers.SchemalessLine
	}
	lines, _ := schemalessMarkers(d.Field)
	return "keep the Go type and add these markers:\n// " + strings.Join(lines, "\n// ")
}
