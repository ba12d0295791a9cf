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

// ClosingDecl returns the declaration that closes the cycle. The generator stops expanding the recursive type there.
func (c Cycle) ClosingDecl() *api.Decl { return c[len(c)-1] }

// cutSchema describes the schema that the generator leaves at c.ClosingDecl(): its JSON type, and whether it preserves
// unknown fields.
func (c Cycle) cutSchema() (jsonType string, preserved bool) {
	d := c.ClosingDecl()
	return cmp.Or(api.MarkedType(d.Markers, d.LeafKeyword(markers.Type)), d.Expr.Leaf().RefType), d.Markers.Has(d.LeafKeyword(markers.PreserveUnknown))
}

// serverAccepts reports whether the API server accepts a CRD that contains this cycle.
func (c Cycle) serverAccepts() bool {
	d := c.ClosingDecl()
	// Go rejects a type such as `type T struct{ Next T }`, and the generator would loop forever on it.
	if d.ReferencedType().DeclaredGoType().Underlying() == types.Typ[types.Invalid] {
		return false
	}
	jsonType, preserved := c.cutSchema()
	return jsonType != "array" && (jsonType != "" || preserved || d.Field != nil && d.Field.Inline())
}

// declToChange returns the declaration at which to report the cycle: the last one whose type is a pointer, list or map. If
// the cycle closes in the user's own code, the result is in the user's own code too.
func (c Cycle) declToChange() *api.Decl {
	for _, d := range slices.Backward(c) {
		if _, pointer := d.TypeSyntax().(*ast.StarExpr); (pointer || d.Expr.Elem != nil) && d.Pkg.Own == c.ClosingDecl().Pkg.Own {
			return d
		}
	}
	return c.ClosingDecl()
}

// cycleSearch is a depth-first search for recursive types.
type cycleSearch struct {
	compiler *compiler
	done     map[*api.Type]bool
	// entered maps each type on the current path to the length that path had when the search entered the type.
	entered map[*api.Type]int
	path    []*api.Decl
}

func (s *cycleSearch) follow(t *api.Type) {
	for _, d := range t.DeclAndFieldDecls() {
		target := d.ReferencedType()
		if target == nil || s.done[target] {
			continue
		}
		s.path = append(s.path, d)
		if start, onPath := s.entered[target]; onPath {
			s.recordCycle(slices.Clone(s.path[start:]))
		} else {
			s.entered[target] = len(s.path)
			s.follow(target)
			delete(s.entered, target)
			s.done[target] = true
		}
		s.path = s.path[:len(s.path)-1]
	}
}

func (s *cycleSearch) recordCycle(cycle Cycle) {
	c := s.compiler
	switch {
	case slices.ContainsFunc(cycle, func(d *api.Decl) bool { return d.ReferencedType() == nil }):
		// This cycle shares a declaration with an earlier cycle, whose placeholder has already broken both.
	case cycle.serverAccepts():
		c.Cycles = append(c.Cycles, cycle)
	default:
		d := cycle.declToChange()
		c.usePlaceholder(d, d.Expr.Leaf())
		c.recordFault(Recursion{at(d.PlaceOf(d.Expr.Leaf().Syntax)), cycle})
	}
}

func (c *compiler) checkCycles() {
	done := map[*api.Type]bool{}
	for _, kind := range c.Kinds {
		for _, version := range kind.Versions {
			// The generator notices recursion through a kind's root type only when it meets that type a second time. To cut
			// the cycle at the same place, the search starts without the root type in entered.
			search := cycleSearch{compiler: c, done: done, entered: map[*api.Type]int{}}
			search.follow(version.Type)
		}
	}
}
