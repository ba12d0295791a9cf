package schema

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/model/api"
)

// A fault in a dependency cannot be mended there. This file moves each to the author's code that brings it in.

// attributeToUses records a fault for each of the author's declarations that names a type with faults inside.
func (c *compiler) attributeToUses() {
	inside := map[*api.Type][]Fault{}
	for _, d := range c.Decls {
		target := d.Target()
		if !d.Pkg.Own || target == nil || target.Pkg.Own {
			continue
		}
		if _, known := inside[target]; !known {
			inside[target] = c.faultsInside(target)
		}
		if e := d.Expr.Leaf(); len(inside[target]) > 0 || conflictsWithoutMarker(d) {
			c.usePlaceholder(d, e)
			c.record(ForeignType{at(d.PlaceOf(e.Syntax)), e, inside[target]})
		}
	}
}

// attributeToVersions does the same for a version of a kind, which the generator takes from any package of its group.
func (c *compiler) attributeToVersions() {
	for _, kind := range c.Kinds {
		for _, v := range kind.Versions {
			if v.Type.Pkg.Own {
				continue
			}
			if inside := c.faultsInside(v.Type); len(inside) > 0 {
				c.record(ForeignVersion{at(kind.Main().Type.Place()), v, inside})
			}
		}
	}
	if len(c.Faults) == 0 && len(c.Replaced) > 0 {
		first := c.Position(c.Replaced[0])
		c.record(Unexplained{at(c.Kinds[0].Main().Type.Place()), fmt.Sprintf("it cannot handle %s:%d", first.File, first.Line)})
	}
}

// faultsInside returns the faults of dependencies in a type and in all that it reaches.
func (c *compiler) faultsInside(root *api.Type) []Fault {
	if len(c.foreign) == 0 {
		return nil
	}
	reached, packages := map[*api.Type]bool{root: true}, map[*api.Package]bool{}
	for queue := []*api.Type{root}; len(queue) > 0; queue = queue[1:] {
		packages[queue[0].Pkg] = true
		for _, d := range queue[0].Parts() {
			if e := d.Expr.Leaf(); e != nil && e.Shape == api.Named && !reached[e.Type] {
				reached[e.Type] = true
				queue = append(queue, e.Type)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(c.foreign), func(f Fault) bool {
		if _, stopsPackage := f.(UnparsedMarker); stopsPackage {
			return !packages[f.Place().Pkg]
		}
		return f.Place().Decl == nil || !reached[f.Place().Decl.Owner()]
	})
}
