package rules

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
)

func recursiveType() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "recursive-type", Group: report.Generator, Severity: report.Error,
			Summary: "A type contains itself.",
			Details: "A CRD's schema is a finite tree. controller-gen cuts the cycle with an empty schema, which the server refuses.",
			Bad:     "type WidgetSpec struct {\n\tParts []WidgetSpec `json:\"parts,omitempty\"`\n}",
			Good: "type WidgetSpec struct {\n\t// +kubebuilder:validation:Schemaless\n\t// +kubebuilder:pruning:PreserveUnknownFields\n" +
				"\tParts []WidgetSpec `json:\"parts,omitempty\"`\n}",
		},
		Source: func(p *Pass) {
			done := map[*api.Type]bool{}
			for _, kind := range p.Kinds {
				for _, version := range kind.Versions {
					// The generator does not count a kind as entered until it meets the kind again, so neither does this.
					search := cycleSearch{pass: p, done: done, entered: map[*api.Type]int{}}
					search.follow(version.Type)
				}
			}
		},
	}
}

// cycle is the declarations that lead from a type back to itself. The generator cuts the last.
type cycle []*api.Decl

func (c cycle) cut() *api.Decl { return c[len(c)-1] }

func (c cycle) String() string {
	names := make([]string, len(c))
	for i, d := range c {
		names[i] = d.QualifiedName()
	}
	return strings.Join(append(shorten(names, 8), c[0].Owner().Name), " -> ")
}

// cutSchema returns the JSON type that is left where the cycle is cut, and whether unknown fields are kept there.
func (c cycle) cutSchema() (jsonType string, preserved bool) {
	d := c.cut()
	return cmp.Or(api.MarkedType(d.Markers, leafKeyword(d, markers.Type)), d.Expr.Leaf().RefType), d.Markers.Has(leafKeyword(d, markers.PreserveUnknown))
}

func (c cycle) installs() bool {
	d := c.cut()
	if d.Target().Object().Underlying() == types.Typ[types.Invalid] { // Go itself refuses it, and the generator never returns
		return false
	}
	jsonType, preserved := c.cutSchema()
	return jsonType != "array" && (jsonType != "" || preserved || d.Field != nil && d.Field.Inline())
}

// culprit returns the declaration to change: the last that is a pointer, list or map, and the author's if possible.
func (c cycle) culprit() *api.Decl {
	for _, d := range slices.Backward(c) {
		if _, pointer := d.Written().(*ast.StarExpr); (pointer || d.Expr.Elem != nil) && d.Pkg.Own == c.cut().Pkg.Own {
			return d
		}
	}
	return c.cut()
}

type cycleSearch struct {
	pass *Pass
	done map[*api.Type]bool
	// entered holds the types on the current path, each with the length that the path had on entering it.
	entered map[*api.Type]int
	path    []*api.Decl
}

func (s *cycleSearch) follow(t *api.Type) {
	for _, d := range t.Parts() {
		target := d.Target()
		if target == nil || s.done[target] {
			continue
		}
		s.path = append(s.path, d)
		if start, onPath := s.entered[target]; onPath {
			s.found(slices.Clone(s.path[start:]))
		} else {
			s.entered[target] = len(s.path)
			s.follow(target)
			delete(s.entered, target)
			s.done[target] = true
		}
		s.path = s.path[:len(s.path)-1]
	}
}

func (s *cycleSearch) found(c cycle) {
	p := s.pass
	if slices.ContainsFunc(c, func(d *api.Decl) bool { return d.Target() == nil }) {
		return // an earlier finding has broken this cycle too
	}
	if c.installs() {
		p.cycles = append(p.cycles, c)
		return
	}
	d := c.culprit()
	d.Expr.Leaf().Aside = true
	p.Report(d.PlaceOf(d.Expr.Leaf().Syntax), Finding{
		Message: c[0].Owner().Name + " contains itself, which a schema cannot: " + c.String(),
		Hint:    "refer to the inner value by name instead, or " + keepByMarkers(d),
		Fix:     p.giveUpSchema(d),
	})
}
