package schema

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/api"
)

// The user cannot fix a fault in a dependency. This file reports each such fault at the user's own code that uses the
// dependency's type.

// attributeToUses records a FaultyDependencyType for each declaration in the user's own code whose type comes from a
// dependency and contains faults.
func (c *compiler) attributeToUses() {
	inside := map[*api.Type][]Fault{}
	for _, d := range c.Decls {
		target := d.ReferencedType()
		if !d.Pkg.Own || target == nil || target.Pkg.Own {
			continue
		}
		if _, known := inside[target]; !known {
			inside[target] = c.faultsInside(target)
		}
		if e := d.Expr.Leaf(); len(inside[target]) > 0 || conflictsWithoutMarker(d) {
			c.usePlaceholder(d, e)
			c.recordFault(FaultyDependencyType{at(d.PlaceOf(e.Syntax)), e, inside[target]})
		}
	}
}

// attributeToVersions records a FaultyDependencyVersion for each version of a kind that a dependency declares with
// faults. Such versions exist because the generator collects a kind's versions from every loaded package of the same
// API group.
func (c *compiler) attributeToVersions() {
	for _, kind := range c.Kinds {
		for _, v := range kind.Versions {
			if v.Type.Pkg.Own {
				continue
			}
			if inside := c.faultsInside(v.Type); len(inside) > 0 {
				c.recordFault(FaultyDependencyVersion{at(kind.MainVersion().Type.Place()), v, inside})
			}
		}
	}
	// A workaround must never go unreported, even if none of the faults could be traced to the user's own code.
	if len(c.Faults) == 0 && len(c.Replaced) > 0 {
		first := c.Position(c.Replaced[0])
		c.recordFault(UnclassifiedFailure{at(c.Kinds[0].MainVersion().Type.Place()), fmt.Sprintf("it cannot handle %s:%d", first.File, first.Line)})
	}
}

// faultsInside returns the faults in dependencies that lie in the given type or in any type that it contains.
func (c *compiler) faultsInside(root *api.Type) []Fault {
	if len(c.dependencyFaults) == 0 {
		return nil
	}
	reached, packages := map[*api.Type]bool{root: true}, map[*api.Package]bool{}
	for queue := []*api.Type{root}; len(queue) > 0; queue = queue[1:] {
		packages[queue[0].Pkg] = true
		for _, d := range queue[0].DeclAndFieldDecls() {
			if e := d.Expr.Leaf(); e != nil && e.Shape == api.Named && !reached[e.Type] {
				reached[e.Type] = true
				queue = append(queue, e.Type)
			}
		}
	}
	return lists.Filter(c.dependencyFaults, func(f Fault) bool {
		if _, stopsPackage := f.(UnparsedMarker); stopsPackage {
			return packages[f.Place().Pkg]
		}
		return f.Place().Decl != nil && reached[f.Place().Decl.Owner()]
	})
}
