package flow

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// cell is where values are stored: a variable, the items of an array, or a field of every struct of a type.
type cell struct {
	variable, array ssa.Value
	field           *types.Var
}

func (p *Program) cellAt(address ssa.Value) cell {
	switch address := address.(type) {
	case *ssa.Alloc, *ssa.Global:
		return cell{variable: address}
	case *ssa.FreeVar:
		return p.cellAt(p.bindingOf(address))
	case *ssa.FieldAddr:
		return cell{field: FieldStep(address.X.Type(), address.Field).Field}
	case *ssa.IndexAddr:
		return cell{array: arrayOf(address.X)}
	}
	return cell{}
}

// arrayOf returns the array behind a slice literal or variadic arguments, or nil.
func arrayOf(list ssa.Value) ssa.Value {
	if slice, ok := list.(*ssa.Slice); ok {
		list = slice.X
	}
	if _, ok := list.(*ssa.Alloc); ok {
		return list
	}
	return nil
}

// Stores returns all that write to a variable, or to a field in any struct of its type.
func (p *Program) Stores(address ssa.Value) []*ssa.Store { return p.stores[p.cellAt(address)] }

// Items returns the stores that fill a slice literal or variadic arguments.
func (p *Program) Items(list ssa.Value) []*ssa.Store { return p.stores[cell{array: arrayOf(list)}] }

// Source is a value that another may have come from.
type Source struct {
	Value ssa.Value
	// At is the call, store or return that passed it on, or nil if it is the value itself.
	At ssa.Instruction
	// Screened means that something on the way may keep it back: a test of it, or another assignment.
	Screened bool
}

// Sources follows a value back through variables, fields, parameters and results, as far as is in sight, or up to a
// value that is final. It does not tell one caller of a function from another.
func (p *Program) Sources(v ssa.Value, final func(ssa.Value) bool) (found []Source) {
	seen := map[Source]bool{}
	var follow func(Source)
	follow = func(s Source) {
		if seen[s] {
			return
		}
		seen[s] = true
		var earlier []Source
		if final == nil || !final(s.Value) {
			earlier = p.before(s)
		}
		if earlier == nil {
			found = append(found, s)
		}
		for _, next := range earlier {
			next.Screened = next.Screened || s.Screened || IsCompared(s.Value)
			follow(next)
		}
	}
	follow(Source{Value: v})
	return found
}

// before takes one step back.
func (p *Program) before(s Source) (earlier []Source) {
	if same := Converted(s.Value); same != nil {
		return []Source{{Value: same, At: s.At}}
	}
	switch v := s.Value.(type) {
	case *ssa.Phi:
		for _, edge := range v.Edges {
			earlier = append(earlier, Source{Value: edge, At: s.At, Screened: true})
		}
	case *ssa.Parameter:
		for _, call := range p.callers[v.Parent()] {
			earlier = append(earlier, Source{Value: call.Common().Args[slices.Index(v.Parent().Params, v)], At: call})
		}
	case *ssa.UnOp:
		return stored(p.Stores(Loaded(v)))
	case *ssa.Field:
		return stored(p.stores[cell{field: FieldStep(v.X.Type(), v.Field).Field}])
	case *ssa.Call:
		return p.results(v, 0)
	case *ssa.Extract:
		if call, ok := v.Tuple.(*ssa.Call); ok {
			return p.results(call, v.Index)
		}
	}
	return earlier
}

func stored(stores []*ssa.Store) (values []Source) {
	for _, store := range stores {
		values = append(values, Source{Value: store.Val, At: store, Screened: len(stores) > 1})
	}
	return values
}

func (p *Program) results(call *ssa.Call, index int) (values []Source) {
	callee := p.Callee(call)
	if callee == nil {
		return nil
	}
	for exit := range Instructions[*ssa.Return](callee) {
		// Another result may say that this one is not to be used.
		values = append(values, Source{Value: exit.Results[index], At: exit, Screened: len(exit.Results) > 1})
	}
	return values
}

// IsCompared reports whether a value is tested for equality.
func IsCompared(v ssa.Value) bool {
	return v.Referrers() != nil && slices.ContainsFunc(*v.Referrers(), func(user ssa.Instruction) bool {
		test, ok := user.(*ssa.BinOp)
		return ok && (test.Op == token.EQL || test.Op == token.NEQ)
	})
}

// Text returns the one string that a value can be.
func (p *Program) Text(v ssa.Value) (text string, known bool) {
	for i, source := range p.Sources(v, nil) {
		value, ok := ConstantText(source.Value)
		if !ok || i > 0 && value != text {
			return "", false
		}
		text, known = value, true
	}
	return text, known
}

// ConstantText returns the value of a string constant.
func ConstantText(v ssa.Value) (string, bool) {
	fixed, ok := v.(*ssa.Const)
	if !ok || fixed.Value == nil || fixed.Value.Kind() != constant.String {
		return "", false
	}
	return constant.StringVal(fixed.Value), true
}

// FieldStores returns the stores to a field of one struct variable.
func FieldStores(variable ssa.Value, name string) (stores []*ssa.Store) {
	for _, user := range *variable.Referrers() {
		address, ok := user.(*ssa.FieldAddr)
		if !ok {
			continue
		}
		if field := FieldStep(variable.Type(), address.Field).Field; field == nil || field.Name() != name {
			continue
		}
		for _, use := range *address.Referrers() {
			if store, ok := use.(*ssa.Store); ok && store.Addr == address {
				stores = append(stores, store)
			}
		}
	}
	return stores
}
