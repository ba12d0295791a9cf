package schema

import (
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// checkConflicts predicts where the generator would stop with "conflicting types in allOf", for which it names no line.
func (c *compiler) checkConflicts() {
	for _, t := range c.Types {
		c.checkTextType(t)
	}
	for _, d := range c.Decls {
		c.checkReference(d)
	}
	for _, t := range c.Types {
		c.checkInlinedNames(t)
	}
}

func (c *compiler) checkTextType(t *api.Type) {
	marked := api.MarkedType(t.Markers, markers.Type)
	if marked == "" || marked == "string" || t.BuiltIn != nil || t.Encoding() != api.MarshalsText {
		return
	}
	all := t.Markers.All(markers.Type)
	c.withhold(all...)
	c.record(TextTypeConflict{c.atMarker(all[len(all)-1]), all, marked})
}

// conflictsWithoutMarker reports whether a declaration names a slice or map type whose schema says that it is something else.
func conflictsWithoutMarker(d *api.Decl) bool {
	if d.Target() == nil || d.Markers.Has(d.LeafKeyword(markers.Type)) {
		return false
	}
	e := d.Expr.Leaf()
	return e.RefType != "" && e.JSONType() != "" && e.RefType != e.JSONType()
}

func (c *compiler) checkReference(d *api.Decl) {
	target := d.Target()
	if target == nil {
		return
	}
	e, keyword := d.Expr.Leaf(), d.LeafKeyword(markers.Type)
	actual, marked := e.JSONType(), api.MarkedType(d.Markers, keyword)
	switch {
	case marked != "" && actual != "" && marked != actual:
		c.usePlaceholder(d, e)
		c.record(MarkedTypeConflict{c.atMarker(d.Markers.Get(keyword)), e, marked, actual})
	case d.Pkg.Own && !target.Pkg.Own:
		// attributeToUses makes that a ForeignType, for which there is better advice.
	case conflictsWithoutMarker(d):
		c.usePlaceholder(d, e)
		c.record(NamedTypeConflict{at(d.PlaceOf(e.Syntax)), e, actual})
	}
}

func (c *compiler) checkInlinedNames(t *api.Type) {
	for other, own := range t.SameNames() {
		if other.Field.Struct == own.Field.Struct {
			continue // the later one replaces the earlier
		}
		if len(other.Through) < len(own.Through) {
			other, own = own, other
		}
		ownType, otherType := jsonTypeOf(own.Field), jsonTypeOf(other.Field)
		if ownType == "" || otherType == "" || ownType == otherType {
			continue
		}
		culprit := own.Outermost()
		if culprit.Expr != nil {
			c.usePlaceholder(&culprit.Decl, culprit.Expr)
		}
		c.withhold(culprit.Markers.All(markers.Type)...)
		c.record(InlinedNameConflict{at(culprit.Place()), own.Field, other.Field, ownType, otherType})
	}
}
