package api

import (
	"iter"
	"slices"
)

// Property is a field that has a JSON name in a struct.
type Property struct {
	Field *Field
	// Through holds the inline fields that bring it into the struct, outermost first.
	Through []*Field
}

// Properties returns the named fields of a struct, with those of the structs that it inlines. Names may repeat.
func (t *Type) Properties() []Property {
	var all []Property
	seen := map[*Type]bool{}
	var collect func(*Type, []*Field)
	collect = func(t *Type, through []*Field) {
		if t == nil || seen[t] {
			return
		}
		seen[t] = true
		for _, f := range t.Fields {
			if f.Inline() {
				collect(f.Expr.Struct(), append(slices.Clip(through), f))
			} else if !f.Dropped() {
				all = append(all, Property{Field: f, Through: through})
			}
		}
	}
	collect(t, nil)
	return all
}

// Outermost returns the field of the struct itself that is, or brings in, the property.
func (p Property) Outermost() *Field {
	if len(p.Through) > 0 {
		return p.Through[0]
	}
	return p.Field
}

// Property returns the field with a JSON name. Of several, it returns the last, whose schema is the one that is kept.
func (t *Type) Property(name string) (Property, bool) {
	if t == nil {
		return Property{}, false
	}
	p, ok := t.properties()[name]
	return p, ok
}

func (t *Type) indexProperties() map[string]Property {
	byName := map[string]Property{}
	for _, p := range t.Properties() {
		if old, ok := byName[p.Field.JSONName]; !ok || len(p.Through) <= len(old.Through) {
			byName[p.Field.JSONName] = p
		}
	}
	return byName
}

// SameNames yields the pairs of a struct's properties that share a JSON name, and that meet in this struct rather
// than in one that it inlines.
func (t *Type) SameNames() iter.Seq2[Property, Property] {
	return func(yield func(Property, Property) bool) {
		byName := map[string]Property{}
		for _, property := range t.Properties() {
			first, seen := byName[property.Field.JSONName]
			if !seen {
				byName[property.Field.JSONName] = property
			} else if first.Outermost() != property.Outermost() && !yield(first, property) {
				return
			}
		}
	}
}
