package schema

import (
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// checkConflicts finds the declarations on which controller-gen would fail with "conflicting types in allOf". That error
// names no line, so crdlint has to predict it.
func (c *compiler) checkConflicts() {
	for _, t := range c.Types {
		c.checkTextType(t)
	}
	for _, d := range c.Decls {
		c.checkNamedTypeUse(d)
	}
	for _, t := range c.Types {
		c.checkInlinedNames(t)
	}
}

func (c *compiler) checkTextType(t *api.Type) {
	marked := api.MarkedType(t.Markers, markers.Type)
	if marked == "" || marked == "string" || t.BuiltIn != nil || t.MarshalMethod() != api.MarshalsText {
		return
	}
	all := t.Markers.AllActive(markers.Type)
	c.hideMarkers(all...)
	c.recordFault(TextTypeConflict{c.atMarker(all[len(all)-1]), all, marked})
}

// conflictsWithoutMarker reports whether d uses a named slice or map type whose own schema has another JSON type, such as a
// slice type that is marked as a string. The generator writes "array" or "object" where the type is used, and the two
// conflict.
func conflictsWithoutMarker(d *api.Decl) bool {
	if d.ReferencedType() == nil || d.Markers.Has(d.LeafKeyword(markers.Type)) {
		return false
	}
	e := d.Expr.Leaf()
	return e.RefType != "" && e.JSONType() != "" && e.RefType != e.JSONType()
}

func (c *compiler) checkNamedTypeUse(d *api.Decl) {
	target := d.ReferencedType()
	if target == nil {
		return
	}
	e, keyword := d.Expr.Leaf(), d.LeafKeyword(markers.Type)
	actual, marked := e.JSONType(), api.MarkedType(d.Markers, keyword)
	switch {
	case marked != "" && actual != "" && marked != actual:
		c.usePlaceholder(d, e)
		c.recordFault(MarkedTypeConflict{c.atMarker(d.Markers.Get(keyword)), e, marked, actual})
	case d.Pkg.Own && !target.Pkg.Own:
		// The user's code uses a dependency's type. attributeToUses reports the conflict as a FaultyDependencyType,
		// which has a better hint.
	case conflictsWithoutMarker(d):
		c.usePlaceholder(d, e)
		c.recordFault(NamedTypeConflict{at(d.PlaceOf(e.Syntax)), e, actual})
	}
}

// checkInlinedNames finds two fields of different JSON types that get the same JSON name in t because a struct is inlined.
func (c *compiler) checkInlinedNames(t *api.Type) {
	for other, own := range t.DuplicateJSONNames() {
		if other.Field.Struct == own.Field.Struct {
			continue // within one struct, the later field replaces the earlier one without a conflict
		}
		if len(other.Through) < len(own.Through) {
			other, own = own, other
		}
		ownType, otherType := jsonTypeOf(own.Field), jsonTypeOf(other.Field)
		if ownType == "" || otherType == "" || ownType == otherType {
			continue
		}
		toChange := own.OutermostField()
		if toChange.Expr != nil {
			c.usePlaceholder(&toChange.Decl, toChange.Expr)
		}
		c.hideMarkers(toChange.Markers.AllActive(markers.Type)...)
		c.recordFault(InlinedNameConflict{at(toChange.Place()), own.Field, other.Field, ownType, otherType})
	}
}
