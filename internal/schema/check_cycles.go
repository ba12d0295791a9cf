package schema

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// Cycle is the declarations that lead from a type back to itself.
type Cycle []*api.Decl

// Cut returns the declaration at which the generator cuts the cycle.
func (c Cycle) Cut() *api.Decl { return c[len(c)-1] }

// cutSchema returns the JSON type that is left where the cycle is cut, and whether unknown fields are kept there.
func (c Cycle) cutSchema() (jsonType string, preserved bool) {
	d := c.Cut()
	return cmp.Or(api.MarkedType(d.Markers, d.LeafKeyword(markers.Type)), d.Expr.Leaf().RefType), d.Markers.Has(d.LeafKeyword(markers.PreserveUnknown))
}

func (c Cycle) installs() bool {
	d := c.Cut()
	if d.Target().Object().Underlying() == types.Typ[types.Invalid] { // Go itself refuses it, and the generator never returns
		return false
	}
	jsonType, preserved := c.cutSchema()
	return jsonType != "array" && (jsonType != "" || preserved || d.Field != nil && d.Field.Inline())
}

// culprit returns the declaration to change: the last that is a pointer, list or map, and the author's if possible.
func (c Cycle) culprit() *api.Decl {
	for _, d := range slices.Backward(c) {
		if _, pointer := d.Written().(*ast.StarExpr); (pointer || d.Expr.Elem != nil) && d.Pkg.Own == c.Cut().Pkg.Own {
			return d
		}
	}
	return c.Cut()
}

type cycleSearch struct {
	compiler *compiler
	done     map[*api.Type]bool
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

func (s *cycleSearch) found(cycle Cycle) {
	c := s.compiler
	switch {
	case slices.ContainsFunc(cycle, func(d *api.Decl) bool { return d.Target() == nil }):
		// The placeholder for an earlier cycle has broken this one too.
	case cycle.installs():
		c.Cycles = append(c.Cycles, cycle)
	default:
		d := cycle.culprit()
		c.usePlaceholder(d, d.Expr.Leaf())
		c.record(Recursion{at(d.PlaceOf(d.Expr.Leaf().Syntax)), cycle})
	}
}

func (c *compiler) checkCycles() {
	done := map[*api.Type]bool{}
	for _, kind := range c.Kinds {
		for _, version := range kind.Versions {
			// The generator does not count a kind as entered until it meets the kind again, so neither does this.
			search := cycleSearch{compiler: c, done: done, entered: map[*api.Type]int{}}
			search.follow(version.Type)
		}
	}
}
