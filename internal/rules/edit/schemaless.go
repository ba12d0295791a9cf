package edit

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
)

// schemalessMarkers returns the marker lines that let a field keep a Go type for which controller-gen cannot generate a
// schema. jsonType is the JSON type that those lines declare, or "" if they declare none.
func schemalessMarkers(f *api.Field) (lines []string, jsonType string) {
	goType := api.Deref(f.GoType())
	jsonType = api.WireType(goType)
	switch {
	case api.IsNamed(goType, "time", "Time"):
		return []string{markers.SchemalessLine, markers.TypeMarkerText("string"), markers.Format.MarkerText() + "=date-time"}, "string"
	case api.MarshalMethodOf(goType) != api.Plain, jsonType == "array", jsonType == "":
		// The type is left open. That includes lists: the API server demands a schema for the items of an array, so a
		// schemaless field cannot declare type=array.
		return []string{markers.SchemalessLine, markers.PreserveLine}, ""
	case jsonType == "object":
		return []string{markers.SchemalessLine, markers.TypeMarkerText(jsonType), markers.PreserveLine}, jsonType
	}
	return []string{markers.SchemalessLine, markers.TypeMarkerText(jsonType)}, jsonType
}

// worksWithoutSchema reports whether a marker with the keyword still works on a field that is marked Schemaless. The
// schema of such a field holds only jsonType, or no type at all if jsonType is "".
func worksWithoutSchema(keyword markers.Keyword, jsonType string) bool {
	_, onItems := keyword.CutItemsPrefix()
	switch {
	case onItems || keyword == markers.Type:
		return false
	case keyword == markers.CEL:
		return jsonType != "" && jsonType != "object"
	case keyword == markers.Immutable:
		return jsonType != ""
	}
	return keyword.AcceptedJSONTypes() == nil || slices.Contains(keyword.AcceptedJSONTypes(), jsonType)
}

// MakeSchemaless returns the edits that mark a field Schemaless and remove its markers that need a schema. removed is
// the number of markers that the edits remove.
func MakeSchemaless(f *api.Field) (edits Edits, removed int) {
	lines, jsonType := schemalessMarkers(f)
	lost := lists.Filter(f.Markers, func(m *markers.Marker) bool {
		return m.Name != "" && !slices.Contains(lines, m.Text) && !worksWithoutSchema(m.Keyword, jsonType)
	})
	if jsonType == "number" {
		// controller-gen does not look at the named type of a schemaless field, so copy the type's constraints to the
		// field.
		for _, t := range f.Expr.NamedTypeChain() {
			for _, m := range t.Markers.AllActive(markers.Minimum, markers.Maximum, markers.ExclusiveMinimum, markers.ExclusiveMaximum, markers.MultipleOf, markers.Enum, markers.CEL) {
				if m.Keyword == markers.CEL || !f.Markers.Has(m.Keyword) {
					lines = append(lines, m.Text)
				}
			}
		}
	}
	return slices.Concat(RemoveMarkers(lost...), AddMarkers(&f.Decl, lines...)), len(lost)
}

// SchemalessFix returns the fix for a declaration for which controller-gen cannot generate a usable schema. The fix
// marks the field Schemaless or, if d is a type, every field that uses the type. It does not change any Go type.
func SchemalessFix(d *api.Decl) *Fix {
	fields := []*api.Field{d.Field}
	if d.Type != nil {
		fields = d.Type.ReferringFields()
	}
	var edits Edits
	var names []string
	dropped := ""
	for _, f := range fields {
		part, removed := MakeSchemaless(f)
		edits, names = append(edits, part...), append(names, f.Name)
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
	return Unsafe(effect, edits)
}

// SchemalessHint describes the fix of SchemalessFix in words. The text can follow "or" at the end of a hint.
func SchemalessHint(d *api.Decl) string {
	if d.Field == nil {
		return "mark the fields that use " + d.Name + " " + markers.SchemalessLine
	}
	lines, _ := schemalessMarkers(d.Field)
	return "keep the Go type and add these markers:\n// " + strings.Join(lines, "\n// ")
}
