package conventions

import (
	"fmt"
	"regexp"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/schemapath"
)

const optionalSection = "Optional vs. Required"

func explicitOptionality() rules.Rule {
	const field = "Color string `json:\"color,omitempty\"`"
	return conventionRule(rules.Rule{
		Name:    "explicit-optionality",
		Summary: "A field is marked neither `+optional` nor `+required`.",
		Details: "Without a marker `omitempty` decides, so an edit of the tag silently changes what the CRD accepts.",
		Bad:     field, Good: "// +optional\n" + field,
	}, optionalSection, func(p *rules.Pass, f *api.Field) {
		if f.Markers.AllIncludingInactive(markers.Optional, markers.Required) != nil || p.Markers.HasNearMiss(f.Markers, markers.Optional, markers.Required) {
			return
		}
		today := "optional"
		if f.Required() {
			today = "required"
		}
		finding := rules.Finding{Message: f.Name + " is marked neither optional nor required", Hint: "add +" + today + ", which is what it is today"}
		// Offer no fix that adds +required to a pointer, a status field or a field with a default. Such a field is
		// probably required by accident, and the marker would make that look intended.
		if !f.Required() || !f.Pointer() && !isStatusOrItsChild(f) && !f.Markers.Has(markers.Default) {
			finding.Fix = edit.Safe(edit.AddMarkers(&f.Decl, "+"+today))
		}
		p.Report(f.Place(), finding)
	})
}

// isStatusOrItsChild reports whether a field is the status of a kind, or directly inside it.
func isStatusOrItsChild(f *api.Field) bool {
	path := f.Node.Path()
	return len(path) <= 2 && path[0].Name == "status"
}

func optionalOmitempty() rules.Rule {
	return conventionRule(rules.Rule{
		Name:    "optional-omitempty",
		Summary: "Go writes an optional field even when it is unset.",
		Details: "An optional field needs `omitempty`. On a struct that is not a pointer, only `omitzero` has an effect.",
		Bad:     "// +optional\nSize *int32 `json:\"size\"`", Good: "// +optional\nSize *int32 `json:\"size,omitempty\"`",
	}, optionalSection, func(p *rules.Pass, f *api.Field) {
		option := "omitempty"
		if f.IsStructValue() {
			option = "omitzero"
		}
		if !f.Required() && !f.Tag.Has(option) && !f.Tag.Has("omitzero") {
			p.Report(f.TagPlace(), rules.Finding{
				Message: f.Name + " is optional, but Go writes it even when it is unset",
				Hint:    "add " + option + " to its tag",
				Fix:     edit.Unsafe("makes Go leave the field out while it is empty", edit.SetJSONTag(f, f.Tag.Value+","+option)),
			})
		}
	})
}

// validZeroJSON returns the zero value, as JSON, of a scalar field that is not a pointer. valid is true only if the schema
// is certain to accept that value.
func validZeroJSON(f *api.Field) (zero string, valid bool) {
	schema := f.Node.Schema
	zero = map[string]string{"string": `""`, "integer": "0", "number": "0", "boolean": "false"}[schema.Type]
	if e := f.Expr.Resolved(); f.Pointer() || zero == "" || e == nil || e.Shape != api.Scalar {
		return "", false
	}
	return zero, !schemaOrAllOfSatisfies(schema, func(s *schemapath.Schema) bool {
		matches, _ := regexp.MatchString(s.Pattern, "") // the pattern rule reports one that does not compile
		isZero := func(value apiextensionsv1.JSON) bool { return string(value.Raw) == zero }
		rejectsEmpty := !matches || s.Format != "" && schema.Type == "string" || s.MinLength != nil && *s.MinLength > 0
		onlyPositive := s.Minimum != nil && (*s.Minimum > 0 || *s.Minimum == 0 && s.ExclusiveMinimum)
		onlyNegative := s.Maximum != nil && (*s.Maximum < 0 || *s.Maximum == 0 && s.ExclusiveMaximum)
		notListed := s.Enum != nil && !slices.ContainsFunc(s.Enum, isZero)
		return rejectsEmpty || onlyPositive || onlyNegative || notListed || s.XValidations != nil
	})
}

// pointerOrBoundHint returns the hint for a field whose zero value Go cannot tell from unset: make the field a pointer
// or, for a string or integer, forbid the zero value.
func pointerOrBoundHint(f *api.Field) string {
	hint := "make it a pointer"
	if bound := map[string]markers.Keyword{"string": markers.MinLength, "integer": markers.Minimum}[f.Node.Schema.Type]; bound != "" {
		hint += ", or rule out the zero value with " + bound.MarkerText() + "=1"
	}
	return hint
}

func optionalPointer() rules.Rule {
	return conventionRule(rules.Rule{
		Name:    "optional-pointer",
		Summary: "An optional field whose zero value is valid is not a pointer.",
		Details: "Go then cannot tell that value from an absent one, and drops it or replaces it with the default.",
		Bad:     "// +optional\nSize int32 `json:\"size,omitempty\"`", Good: "// +optional\nSize *int32 `json:\"size,omitempty\"`",
	}, optionalSection, func(p *rules.Pass, f *api.Field) {
		if zero, valid := validZeroJSON(f); valid && !f.Required() {
			p.Report(f.Place(), rules.Finding{Message: fmt.Sprintf("%s is optional and %s is valid, but Go cannot tell %[2]s from unset", f.Name, zero), Hint: pointerOrBoundHint(f)})
		}
	})
}

func requiredOmitempty() rules.Rule {
	return conventionRule(rules.Rule{
		Name:    "required-omitempty",
		Summary: "Go leaves out a valid zero value of a required field.",
		Details: "With `omitempty` on a field that is not a pointer, a Go client cannot send the zero value, and the server refuses the object for lacking the field.",
		Bad:     "// +required\nSize int32 `json:\"size,omitempty\"`", Good: "// +required\nSize *int32 `json:\"size,omitempty\"`",
	}, optionalSection, func(p *rules.Pass, f *api.Field) {
		if zero, valid := validZeroJSON(f); valid && f.Required() && f.Tag.OmitsEmptyOrZero() {
			p.Report(f.Place(), rules.Finding{
				Message: fmt.Sprintf("%s is required and %s is valid, but Go leaves %[2]s out, and the server then refuses the object", f.Name, zero),
				Hint:    pointerOrBoundHint(f),
			})
		}
	})
}

func requiredDefault() rules.Rule {
	const field = "\n// +kubebuilder:default=red\nColor string `json:\"color,omitempty\"`"
	return conventionRule(rules.Rule{
		Name:    "required-default",
		Summary: "A field is both required and defaulted.",
		Details: "The server applies defaults first, so users may leave the field out, while the schema tells them and their tools that they may not.",
		Bad:     "// +required" + field, Good: "// +optional" + field,
	}, "Defaulting", func(p *rules.Pass, f *api.Field) {
		if f.Required() && f.Markers.Has(markers.Default) {
			p.Report(f.Place(), rules.Finding{Message: f.Name + " is required, but has a default", Hint: "mark it +optional, or remove the default", Fix: edit.MarkOptional(f)})
		}
	})
}

func optionalStatus() rules.Rule {
	const field = "\nReplicas *int32 `json:\"replicas,omitempty\"`"
	return conventionRule(rules.Rule{
		Name:    "optional-status",
		Summary: "A field of the status is required.",
		Details: "Controllers fill in a status piece by piece, and a patch of one field fails while a required one is missing.",
		Bad:     example.KindWithStatus("status,omitzero", "// +required"+field, markers.StatusLine),
		Good:    example.KindWithStatus("status,omitzero", "// +optional"+field, markers.StatusLine),
	}, "Spec and Status", func(p *rules.Pass, f *api.Field) {
		// Skip a struct that is also used outside the status, because the field may have to be required there.
		outsideStatus := func(n *api.Node) bool { return n.Path()[0].Name != "status" }
		if f.Required() && isStatusOrItsChild(f) && f.Node.Parent.Parent != nil && !slices.ContainsFunc(p.Uses(&f.Decl), outsideStatus) {
			p.Report(f.Place(), rules.Finding{Message: f.Name + " is required, so no part of the status can be written without it", Hint: "mark it +optional", Fix: edit.MarkOptional(f)})
		}
	})
}

func nestedDefault() rules.Rule {
	const rest = "Retry Retry `json:\"retry,omitzero\"`\n\ntype Retry struct {\n\t// +kubebuilder:default=3\n\tLimit *int32 `json:\"limit,omitempty\"`\n}"
	return conventionRule(rules.Rule{
		Name:    "nested-default",
		Summary: "A default does not apply while its parent, an optional struct that is not a pointer, is absent.",
		Details: "The server defaults only inside objects that are present. Go code then sees a struct whose field is zero, not its default.",
		Bad:     rest, Good: "// +kubebuilder:default={}\n" + rest,
	}, "Defaulting", func(p *rules.Pass, f *api.Field) {
		schema := f.Node.Schema
		mayStayAbsent := !f.Required() && schema.Default == nil
		isStructValue := !f.Pointer() && f.Expr.Struct() != nil
		if !mayStayAbsent || !isStructValue || f.Node.Path()[0].Name == "status" {
			return
		}
		names := schemapath.PropertyNames(schema)
		i := slices.IndexFunc(names, func(name string) bool { return schema.Properties[name].Default != nil })
		if i < 0 {
			return
		}
		finding := rules.Finding{Message: fmt.Sprintf("the default of %s.%s does not apply while %[1]s is absent", f.JSONName, names[i]), Hint: "make it a pointer, or give it a default"}
		if schema.Required == nil && schema.XValidations == nil && schema.MinProperties == nil {
			finding.Hint = "add +kubebuilder:default={}, or make it a pointer"
			finding.Fix = edit.Unsafe("makes the server fill in the nested defaults", edit.AddMarkers(&f.Decl, "+kubebuilder:default={}"))
		}
		p.Report(f.Place(), finding)
	})
}

func noNullable() rules.Rule {
	const field = "Size *int32 `json:\"size,omitempty\"`"
	return conventionRule(rules.Rule{
		Name:    "no-nullable",
		Summary: "A field is `+nullable`.",
		Details: "In a merge patch null means delete, and Go reads it as absent, so a stored null does not survive.",
		Bad:     "// +nullable\n" + field, Good: field,
	}, "Nullable", func(p *rules.Pass, f *api.Field) {
		for _, m := range f.Node.Markers(markers.Nullable) {
			p.ReportOnce(p.PlaceOf(m), rules.Finding{
				Message: p.DeclOf(m).Name + " is nullable, though patches and Go clients cannot keep a null",
				Hint:    "remove the marker, and let the field be absent instead",
				Fix:     edit.Unsafe("makes the server drop or refuse a null there", edit.RemoveMarkers(m)),
			})
		}
	})
}
