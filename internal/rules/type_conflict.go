package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
)

func typeConflict() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "type-conflict", Group: report.Generator, Severity: report.Error,
			Summary: "One value is given two JSON types.",
			Details: "controller-gen stops with `conflicting types in allOf`, and names no line. The causes are a named slice or map " +
				"that is written as something else (a named `[]byte` is a string), a `Type` marker that contradicts a named type, " +
				"and fields of different types that share a name through inlining.",
			Bad:  "type WidgetSpec struct {\n\tFirmware Image `json:\"firmware,omitempty\"`\n}\n\ntype Image []byte",
			Good: "type WidgetSpec struct {\n\t// +kubebuilder:validation:Type=string\n\tFirmware Image `json:\"firmware,omitempty\"`\n}\n\ntype Image []byte",
		},
		Source: func(p *Pass) {
			for _, t := range p.Types {
				checkTextType(p, t)
			}
			for _, d := range p.Decls {
				checkReference(p, d)
			}
			for _, t := range p.Types {
				checkInlinedNames(p, t)
			}
		},
		Schema: func(p *Pass) {
			for _, failure := range p.Failures {
				if isTypeConflict(failure) {
					p.Report(failure.At.Place(), Finding{
						Message: fmt.Sprintf("a value inside %s has two JSON types (%s)", failure.At.Name, failure.Message),
						Hint:    "look for fields that share a JSON name through inlined structs, and rename one of them",
					})
				}
			}
		},
	}
}

func checkTextType(p *Pass, t *api.Type) {
	marked := api.MarkedType(t.Markers, markers.Type)
	if marked == "" || marked == "string" || t.BuiltIn != nil || t.Encoding() != api.MarshalsText {
		return
	}
	all := t.Markers.All(markers.Type)
	p.Report(p.PlaceOf(all[len(all)-1]), Finding{
		Message: fmt.Sprintf("%s is marked as %s, but its MarshalText makes it a string", t.Name, aType(marked)),
		Hint:    "remove the marker",
		Fix:     safe(p.remove(all...)),
	})
	for _, m := range all {
		m.Withheld = true
	}
}

func isTypeConflict(failure schema.Failure) bool {
	return strings.HasPrefix(failure.Message, "conflicting types in allOf")
}

// leafKeyword returns the keyword that reaches the innermost element of a declaration, or "" if no marker can.
func leafKeyword(d *api.Decl, keyword markers.Keyword) markers.Keyword {
	switch {
	case d.Expr.Elem == nil:
		return keyword
	case d.Expr.Shape == api.List && d.Expr.Elem.Elem == nil:
		return keyword.OnItems()
	}
	return ""
}

// clashesUnmarked reports whether a declaration names a slice or map type whose schema says that it is something else.
func clashesUnmarked(d *api.Decl) bool {
	if d.Target() == nil || d.Markers.Has(leafKeyword(d, markers.Type)) {
		return false
	}
	e := d.Expr.Leaf()
	return e.RefType != "" && e.JSONType() != "" && e.RefType != e.JSONType()
}

func checkReference(p *Pass, d *api.Decl) {
	target := d.Target()
	if target == nil {
		return
	}
	e, keyword := d.Expr.Leaf(), leafKeyword(d, markers.Type)
	actual := e.JSONType()
	if m := d.Markers.Get(keyword); m != nil && actual != "" && api.MarkedType(d.Markers, keyword) != actual && m.Argument() != `""` {
		e.Aside = true
		p.Report(p.PlaceOf(m), Finding{
			Message: fmt.Sprintf("this marker says %s, but the schema of %s says %s", api.MarkedType(d.Markers, keyword), e, actual),
			Hint:    fmt.Sprintf("remove the marker; or, to replace the schema of %s, add %s to the field", e, schemalessMarker),
		})
		return
	}
	if !clashesUnmarked(d) || d.Pkg.Own && !target.Pkg.Own { // foreign-type has better advice
		return
	}
	e.Aside = true
	f := Finding{
		Message: fmt.Sprintf("%s uses %s, which the generator takes both for %s and for %s", d.Name, e, aType(e.RefType), aType(actual)),
		Hint:    "write the type out here, or " + keepByMarkers(d),
		Fix:     p.giveUpSchema(d),
	}
	if keyword != "" {
		needed := keyword.Marker() + "=" + actual
		f.Hint, f.Fix = "settle it with "+needed, safe(p.add(d, needed))
	}
	p.Report(d.PlaceOf(e.Syntax), f)
}

func checkInlinedNames(p *Pass, t *api.Type) {
	for first, second := range sameNames(t) {
		if first.Field.Struct == second.Field.Struct {
			continue // the later one replaces the earlier
		}
		typeOf := func(f *api.Field) string { return cmp.Or(api.MarkedType(f.Markers, markers.Type), f.Expr.JSONType()) }
		a, b := typeOf(first.Field), typeOf(second.Field)
		if a == "" || b == "" || a == b {
			continue
		}
		if len(first.Through) < len(second.Through) {
			first, second, a, b = second, first, b, a
		}
		culprit := outermost(second)
		if culprit.Expr != nil {
			culprit.Expr.Aside = true
		}
		for _, m := range culprit.Markers.All(markers.Type) {
			m.Withheld = true
		}
		p.Report(culprit.Place(), Finding{
			Message: fmt.Sprintf("%q is %s in %s and %s in %s, and the generator cannot merge the two",
				first.Field.JSONName, aType(b), second.Field.Struct.Name, aType(a), first.Field.Struct.Name),
			Hint:    "give one of the fields another JSON name",
			Related: p.see(first.Field.Place(), "the other field"),
		})
	}
}
