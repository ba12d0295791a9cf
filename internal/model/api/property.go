package api

import (
	"iter"
	"slices"
)

// Property is a field that has a JSON name in a struct.
type Property struct {
	Field *Field
	// Through holds the inline fields that lead from the struct to Field, outermost first. It is empty for a direct field.
	Through []*Field
}

// Properties returns the fields of a struct that have a JSON name, including the fields of the structs that it inlines.
// The same JSON name may occur more than once.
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
			} else if !f.DroppedFromSchema() {
				all = append(all, Property{Field: f, Through: through})
			}
		}
	}
	collect(t, nil)
	return all
}

// OutermostField returns the struct's direct field for the property: the first inline field in Through, or else Field itself.
func (p Property) OutermostField() *Field {
	if len(p.Through) > 0 {
		return p.Through[0]
	}
	return p.Field
}

// Property returns the field with a JSON name. If several fields have the name, it returns the field whose schema
// controller-gen keeps: the least deeply inlined one, and among those the last.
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

// DuplicateJSONNames yields the pairs of a struct's properties that have the same JSON name. It skips a pair that comes
// from a single inlined struct, since that pair is yielded for the inlined struct.
func (t *Type) DuplicateJSONNames() iter.Seq2[Property, Property] {
	return func(yield func(Property, Property) bool) {
		byName := map[string]Property{}
		for _, property := range t.Properties() {
			first, seen := byName[property.Field.JSONName]
			if !seen {
				byName[property.Field.JSONName] = property
			} else if first.OutermostField() != property.OutermostField() && !yield(first, property) {
				return
			}
		}
	}
}
