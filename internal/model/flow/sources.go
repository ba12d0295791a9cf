package flow

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// storeLocation identifies a location that values are stored to. At most one field is set: a variable, an array (all its items
// together), or a struct field (that field in every value of the struct type).
type storeLocation struct {
	variable, array ssa.Value
	field           *types.Var
}

func (p *Program) storeLocationAt(address ssa.Value) storeLocation {
	switch address := address.(type) {
	case *ssa.Alloc, *ssa.Global:
		return storeLocation{variable: address}
	case *ssa.FreeVar:
		return p.storeLocationAt(p.bindingOf(address))
	case *ssa.FieldAddr:
		return storeLocation{field: FieldAt(address)}
	case *ssa.IndexAddr:
		return storeLocation{array: arrayOf(address.X)}
	}
	return storeLocation{}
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

// Stores returns all the stores to an address. For the address of a field, it returns the stores to that field in every
// value of the struct type.
func (p *Program) Stores(address ssa.Value) []*ssa.Store { return p.stores[p.storeLocationAt(address)] }

// ItemStores returns the stores that fill a slice literal or variadic arguments.
func (p *Program) ItemStores(list ssa.Value) []*ssa.Store {
	return p.stores[storeLocation{array: arrayOf(list)}]
}

// Source is a possible origin of a value, as found by Program.Sources.
type Source struct {
	Value ssa.Value
	// At is the call, store or return that passes Value on, or nil if there is no such instruction on the way.
	At ssa.Instruction
	// MayBeFiltered means that Value might never arrive at the value that was asked about. On the way, it is compared with
	// something, is one of several values assigned to a variable, or is returned with other results such as an error.
	MayBeFiltered bool
}

// Sources returns the values that v may come from. It follows v backwards through variables, fields, parameters and
// results, within p.Functions. It stops early at any value that the final callback, if not nil, accepts. The analysis is
// context-insensitive: a parameter has the arguments of all callers as its sources.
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
			earlier = p.predecessors(s)
		}
		if earlier == nil {
			found = append(found, s)
		}
		for _, next := range earlier {
			next.MayBeFiltered = next.MayBeFiltered || s.MayBeFiltered || IsCompared(s.Value)
			follow(next)
		}
	}
	follow(Source{Value: v})
	return found
}

// predecessors returns the values that flow directly into s.Value, or nil if none are known.
func (p *Program) predecessors(s Source) (earlier []Source) {
	if same := ConvertedFrom(s.Value); same != nil {
		return []Source{{Value: same, At: s.At}}
	}
	switch v := s.Value.(type) {
	case *ssa.Phi:
		for _, edge := range v.Edges {
			earlier = append(earlier, Source{Value: edge, At: s.At, MayBeFiltered: true})
		}
	case *ssa.Parameter:
		for _, call := range p.callers[v.Parent()] {
			earlier = append(earlier, Source{Value: ArgumentFor(call, v), At: call})
		}
	case *ssa.UnOp:
		return storedSources(p.Stores(LoadedFrom(v)))
	case *ssa.Field:
		return storedSources(p.stores[storeLocation{field: FieldStep(v.X.Type(), v.Field).Field}])
	case *ssa.Call:
		return p.returnedSources(v, 0)
	case *ssa.Extract:
		if call, ok := v.Tuple.(*ssa.Call); ok {
			return p.returnedSources(call, v.Index)
		}
	}
	return earlier
}

func storedSources(stores []*ssa.Store) (values []Source) {
	for _, store := range stores {
		values = append(values, Source{Value: store.Val, At: store, MayBeFiltered: len(stores) > 1})
	}
	return values
}

func (p *Program) returnedSources(call *ssa.Call, index int) (values []Source) {
	callee := p.Callee(call)
	if callee == nil {
		return nil
	}
	for exit := range Instructions[*ssa.Return](callee) {
		// Another result, such as an error or an ok, may tell the caller not to use this result.
		values = append(values, Source{Value: exit.Results[index], At: exit, MayBeFiltered: len(exit.Results) > 1})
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

// ResolveString returns the string that v holds, if all its Sources are the same string constant.
func (p *Program) ResolveString(v ssa.Value) (text string, known bool) {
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

// FieldStores returns the stores to the named field of one struct variable. Unlike Stores, it ignores other values of the
// type.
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
