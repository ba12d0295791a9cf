package flow

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// Place is a part of some value, such as w.Status.Conditions. It is the same for that part, its address and what it
// points to, and all items of a list or map are one place.
type Place struct {
	Root  ssa.Value
	Steps []Step
}

// Step leads to a field of a struct, or, if it has none, to an item.
type Step struct {
	Struct types.Type
	Field  *types.Var
	Tag    string
}

// Path spells the steps, as in .Status.Conditions.[] with a dot before each.
func (p Place) Path() string {
	var path strings.Builder
	for _, step := range p.Steps {
		if step.Field == nil {
			path.WriteString(".[]")
		} else {
			path.WriteString("." + step.Field.Name())
		}
	}
	return path.String()
}

// Then returns the place some steps further.
func (p Place) Then(steps ...Step) Place { return Place{p.Root, slices.Concat(p.Steps, steps)} }

// Contains reports whether another place is this one, or a part of it.
func (p Place) Contains(other Place) bool {
	return p.Root == other.Root && len(p.Steps) <= len(other.Steps) &&
		slices.EqualFunc(p.Steps, other.Steps[:len(p.Steps)], func(a, b Step) bool { return a.Field == b.Field })
}

// Is reports whether two places are the same.
func (p Place) Is(other Place) bool { return len(p.Steps) == len(other.Steps) && p.Contains(other) }

// PlaceOf follows a value back through fields, items, conversions and the variables of enclosing functions.
func (p *Program) PlaceOf(v ssa.Value) Place {
	var steps []Step
	// A variable may be set from a part of itself.
	for seen := map[*ssa.Alloc]bool{}; ; {
		whole, step := p.partOf(v)
		if variable, ok := v.(*ssa.Alloc); ok && !seen[variable] {
			seen[variable], whole = true, p.otherName(variable)
		}
		if whole == nil {
			slices.Reverse(steps)
			return Place{v, steps}
		}
		v, steps = whole, append(steps, step...)
	}
}

// partOf returns the value that another is, or is a part of, or nil.
func (p *Program) partOf(v ssa.Value) (whole ssa.Value, step []Step) {
	switch v := v.(type) {
	case *ssa.FieldAddr:
		return v.X, []Step{FieldStep(v.X.Type(), v.Field)}
	case *ssa.Field:
		return v.X, []Step{FieldStep(v.X.Type(), v.Field)}
	case *ssa.IndexAddr:
		return v.X, []Step{{}}
	case *ssa.Index:
		return v.X, []Step{{}}
	case *ssa.Lookup:
		return v.X, []Step{{}}
	case *ssa.Slice:
		return v.X, nil
	case *ssa.UnOp:
		return Loaded(v), nil
	case *ssa.FreeVar:
		return p.bindingOf(v), nil
	case *ssa.Extract:
		if next, ok := v.Tuple.(*ssa.Next); ok && v.Index == 2 {
			return next.Iter.(*ssa.Range).X, []Step{{}}
		}
		if lookup, ok := v.Tuple.(*ssa.Lookup); ok && v.Index == 0 {
			return lookup, nil
		}
	}
	return Converted(v), nil
}

// Converted returns the value that another is under a different type, or nil.
func Converted(v ssa.Value) ssa.Value {
	switch v := v.(type) {
	case *ssa.MakeInterface:
		return v.X
	case *ssa.ChangeInterface:
		return v.X
	case *ssa.ChangeType:
		return v.X
	case *ssa.TypeAssert:
		return v.X
	case *ssa.Extract:
		if assertion, ok := v.Tuple.(*ssa.TypeAssert); ok && v.Index == 0 {
			return assertion.X
		}
	}
	return nil
}

// Concrete returns a value as it was before it was put in an interface.
func Concrete(v ssa.Value) ssa.Value {
	for types.IsInterface(v.Type()) && Converted(v) != nil {
		v = Converted(v)
	}
	return v
}

// FieldStep returns the step to a field of a struct, or of a pointer to one.
func FieldStep(t types.Type, index int) Step {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	fields, ok := t.Underlying().(*types.Struct)
	if !ok { // a type parameter
		return Step{}
	}
	return Step{Struct: t, Field: fields.Field(index), Tag: fields.Tag(index)}
}

func (p *Program) bindingOf(free *ssa.FreeVar) ssa.Value {
	closure := p.closures[free.Parent()]
	if closure == nil {
		return nil
	}
	return closure.Bindings[slices.Index(free.Parent().FreeVars, free)]
}

// otherName returns the one reference that a variable is set to, or the variable that a literal starts, or nil.
func (p *Program) otherName(variable *ssa.Alloc) ssa.Value {
	if holdsReference(variable) {
		return p.OnlyValue(variable)
	}
	if variable.Comment != "complit" {
		return nil
	}
	for _, user := range *variable.Referrers() {
		if load, ok := user.(*ssa.UnOp); ok && len(*load.Referrers()) == 1 {
			if store, ok := (*load.Referrers())[0].(*ssa.Store); ok && len(p.Stores(store.Addr)) == 1 && p.cellAt(store.Addr).variable != nil {
				return store.Addr
			}
		}
	}
	return nil
}

// holdsReference reports whether a variable shares what is put in it, unlike a struct or a flag, which is a copy.
func holdsReference(variable *ssa.Alloc) bool {
	switch variable.Type().Underlying().(*types.Pointer).Elem().Underlying().(type) {
	case *types.Pointer, *types.Interface, *types.Signature:
		return true
	}
	return false
}

// OnlyValue returns what a variable is set to, if that happens in just one place, or else nil.
func (p *Program) OnlyValue(variable *ssa.Alloc) ssa.Value {
	if stores := p.stores[cell{variable: variable}]; len(stores) == 1 {
		return stores[0].Val
	}
	return nil
}
