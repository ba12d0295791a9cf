package flow

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// AccessPath is a root value and the fields and items that are selected from it, such as w.Status.Conditions.
// Pointers are ignored, so x, &x and *x are the same place. Indexes are ignored too, so all items of a slice or map are
// the same place.
type AccessPath struct {
	Root  ssa.Value
	Steps []Step
}

// Step selects a field of a struct. If Field is nil, it selects an item of a slice, array or map.
type Step struct {
	Struct types.Type
	Field  *types.Var
	Tag    string
}

// StepsText returns the steps as text, each with a leading dot, as in ".Status.Conditions.[]".
func (p AccessPath) StepsText() string {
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

// Append returns a copy of the access path with more steps appended.
func (p AccessPath) Append(steps ...Step) AccessPath {
	return AccessPath{p.Root, slices.Concat(p.Steps, steps)}
}

// Contains reports whether another access path is this one, or a part of it.
func (p AccessPath) Contains(other AccessPath) bool {
	return p.Root == other.Root && len(p.Steps) <= len(other.Steps) &&
		slices.EqualFunc(p.Steps, other.Steps[:len(p.Steps)], func(a, b Step) bool { return a.Field == b.Field })
}

// Is reports whether two access paths are the same.
func (p AccessPath) Is(other AccessPath) bool {
	return len(p.Steps) == len(other.Steps) && p.Contains(other)
}

// AccessPathOf returns the access path of a value. It follows the value back through field selections, indexing, conversions
// and the variables that closures capture.
func (p *Program) AccessPathOf(v ssa.Value) AccessPath {
	var steps []Step
	// seen prevents an endless loop on a variable that is assigned a part of itself, as in n = n.Next.
	for seen := map[*ssa.Alloc]bool{}; ; {
		whole, step := p.stepTowardRoot(v)
		if variable, ok := v.(*ssa.Alloc); ok && !seen[variable] {
			seen[variable], whole = true, p.aliasOf(variable)
		}
		if whole == nil {
			slices.Reverse(steps)
			return AccessPath{v, steps}
		}
		v, steps = whole, append(steps, step...)
	}
}

// LastField returns the field that the path ends in, or nil.
func (p AccessPath) LastField() *types.Var {
	if len(p.Steps) == 0 {
		return nil
	}
	return p.Steps[len(p.Steps)-1].Field
}

// ThroughStruct returns the same place as a path that starts with a pointer in a struct, but from the value that was put
// there. After p := &pass{widget: w}, or p := newPass(w), it turns p.widget.Status into w.Status. It returns any other path
// as it is, and also one whose field may be assigned again later.
func (p *Program) ThroughStruct(path AccessPath) AccessPath {
	if len(path.Steps) == 0 || !p.IsFixedPointer(path.Steps[0].Field) {
		return path
	}
	constructor, isCall := path.Root.(*ssa.Call)
	stores := lists.Filter(p.stores[storeLocation{field: path.Steps[0].Field}], func(store *ssa.Store) bool {
		return p.AccessPathOf(store.Addr).Root == path.Root || isCall && store.Parent() == p.Callee(constructor)
	})
	if len(stores) != 1 {
		return path
	}
	kept := p.AccessPathOf(stores[0].Val)
	if !isCall {
		return kept.Append(path.Steps[1:]...)
	}
	if parameter, ok := kept.Root.(*ssa.Parameter); ok && p.Callee(constructor) == parameter.Parent() {
		return p.AccessPathOf(ArgumentFor(constructor, parameter)).Append(kept.Steps...).Append(path.Steps[1:]...)
	}
	return path
}

// IsFixedPointer reports whether a field, which may be nil, is a pointer that is assigned only where its struct is created.
func (p *Program) IsFixedPointer(field *types.Var) bool {
	if field == nil {
		return false
	}
	_, isPointer := field.Type().Underlying().(*types.Pointer)
	return isPointer && !slices.ContainsFunc(p.stores[storeLocation{field: field}], func(store *ssa.Store) bool {
		_, isNew := store.Addr.(*ssa.FieldAddr).X.(*ssa.Alloc)
		return !isNew
	})
}

// stepTowardRoot takes one step towards the root of v's access path. For x.f it returns x and the step to f. For *x or a
// conversion of x, it returns x and no step. It returns nil if v is a root.
func (p *Program) stepTowardRoot(v ssa.Value) (whole ssa.Value, step []Step) {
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
		return LoadedFrom(v), nil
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
	return ConvertedFrom(v), nil
}

// ConvertedFrom returns the operand of v if v is a type assertion or a conversion that keeps the value as it is, such as a
// conversion to an interface. Otherwise it returns nil.
func ConvertedFrom(v ssa.Value) ssa.Value {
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
	for types.IsInterface(v.Type()) && ConvertedFrom(v) != nil {
		v = ConvertedFrom(v)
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

// FieldAt returns the field that a value is the address of, or nil.
func FieldAt(address ssa.Value) *types.Var {
	if field, ok := address.(*ssa.FieldAddr); ok {
		return FieldStep(field.X.Type(), field.Field).Field
	}
	return nil
}

// bindingOf returns the variable of the enclosing function that a closure's free variable refers to, or nil.
func (p *Program) bindingOf(free *ssa.FreeVar) ssa.Value {
	closure := p.closures[free.Parent()]
	if closure == nil {
		return nil
	}
	return closure.Bindings[slices.Index(free.Parent().FreeVars, free)]
}

// aliasOf returns a value that is the same place as a variable, or nil. For a pointer, interface or function variable that
// is assigned once, that is the assigned value. For the temporary in which go/ssa builds a composite literal, it is the
// variable that the literal initialises, provided that nothing else assigns that variable.
func (p *Program) aliasOf(variable *ssa.Alloc) ssa.Value {
	if holdsReference(variable) {
		return p.OnlyAssignedValue(variable)
	}
	if variable.Comment != "complit" {
		return nil
	}
	for _, user := range *variable.Referrers() {
		if load, ok := user.(*ssa.UnOp); ok && len(*load.Referrers()) == 1 {
			if store, ok := (*load.Referrers())[0].(*ssa.Store); ok && len(p.Stores(store.Addr)) == 1 && p.storeLocationAt(store.Addr).variable != nil {
				return store.Addr
			}
		}
	}
	return nil
}

// holdsReference reports whether a variable is a pointer, an interface or a function. Such a variable refers to the same
// object as the value assigned to it, whereas a struct or a bool is a copy.
func holdsReference(variable *ssa.Alloc) bool {
	switch variable.Type().Underlying().(*types.Pointer).Elem().Underlying().(type) {
	case *types.Pointer, *types.Interface, *types.Signature:
		return true
	}
	return false
}

// OnlyAssignedValue returns the value that is assigned to a variable if there is exactly one assignment, and otherwise nil.
func (p *Program) OnlyAssignedValue(variable *ssa.Alloc) ssa.Value {
	if stores := p.stores[storeLocation{variable: variable}]; len(stores) == 1 {
		return stores[0].Val
	}
	return nil
}
