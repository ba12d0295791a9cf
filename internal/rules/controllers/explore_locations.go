package controllers

import (
	"fmt"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// location is a variable, or a field or item inside one. Unlike a flow.AccessPath, a location is the same in a caller and in
// the functions that the caller passes it to.
type location struct {
	// key identifies the location in facts.
	key string
	// inObject means that the location is the API object or lies inside it. steps are then the fields and items that lead
	// from the object to the location.
	inObject bool
	steps    []flow.Step
}

// isPointerField reports whether v, a value at this location, is the value of a pointer field of the object. The field's
// address and the value that the field points to have the same location, but other types.
func (p location) isPointerField(v ssa.Value) bool {
	return p.endsInPointer() && types.Identical(p.steps[len(p.steps)-1].Field.Type(), v.Type())
}

func (p location) endsInPointer() bool {
	if !p.inObject || len(p.steps) == 0 || p.steps[len(p.steps)-1].Field == nil {
		return false
	}
	_, isPointer := p.steps[len(p.steps)-1].Field.Type().Underlying().(*types.Pointer)
	return isPointer
}

func (x *explorer) newFrame(function *ssa.Function, caller *frame, call ssa.CallInstruction) *frame {
	x.frames++
	x.spent += frameCost
	prefix := fmt.Sprint(x.frames, ":")
	if caller != nil {
		prefix = caller.prefix + prefix
	}
	return &frame{
		function: function, prefix: prefix, caller: caller, call: call,
		factCache: map[ssa.Instruction]facts{}, callees: map[callKey]*frame{}, roots: map[ssa.Value]location{},
	}
}

func (x *explorer) calleeFrame(f *frame, call ssa.CallInstruction, callee *ssa.Function) *frame {
	key := callKey{call, callee}
	if f.callees[key] == nil {
		f.callees[key] = x.newFrame(callee, f, call)
	}
	return f.callees[key]
}

func (f *frame) keyOf(v ssa.Value) string { return f.prefix + v.Name() }

func (f *frame) resultKey(call *ssa.Call, index int) string {
	return fmt.Sprint(f.keyOf(call), "#", index)
}

func (f *frame) deferKey(deferred *ssa.Defer) string {
	return fmt.Sprint(f.prefix, "defer ", deferred.Pos())
}

// locate returns the location of the value v of the frame f.
func (x *explorer) locate(f *frame, v ssa.Value) location {
	place := x.Flow.AccessPathOf(v)
	if kept, isKept := x.locateKept(place); isKept {
		return kept
	}
	// A variable that a function literal captures belongs to a frame further up the stack.
	for f != nil && f.function != place.Root.Parent() {
		f = f.caller
	}
	if f == nil {
		return location{key: fmt.Sprintf("%p%s", place.Root, place.StepsText())}
	}
	root, known := f.roots[place.Root]
	if !known {
		root = location{key: f.keyOf(place.Root)}
		f.roots[place.Root] = root // ends the recursion if the value depends on itself, as in a loop
		if origin := x.aliasedLocation(f, place.Root); origin.key != "" {
			root = origin
		}
		f.roots[place.Root] = root
	}
	return location{root.key + place.StepsText(), root.inObject, slices.Concat(root.steps, place.Steps)}
}

// aliasedLocation returns the location that root is an alias of: the argument for a parameter, the original for a copy, or the
// returned value for a call. For the API object itself, it returns a new location. Otherwise it returns the zero
// location.
func (x *explorer) aliasedLocation(f *frame, root ssa.Value) location {
	if x.fetchesObject && x.isFetched(root) {
		return location{key: "object " + f.keyOf(root), inObject: true}
	}
	switch v := root.(type) {
	case *ssa.Parameter:
		index := slices.Index(f.function.Params, v)
		if f.caller == nil {
			isObject := x.KindOf(v.Type()) != nil || index > 0 && !x.fetchesObject && !operator.IsContext(v.Type())
			return location{key: f.keyOf(v), inObject: v == x.source || isObject && x.source == nil}
		}
		if x.Flow.Callee(f.call) == f.function {
			return x.locate(f.caller, f.call.Common().Args[index])
		}
	case *ssa.Alloc:
		if value := x.Flow.OnlyAssignedValue(v); value != nil {
			return x.commonLocation(f, []ssa.Value{value})
		}
	case *ssa.Phi:
		return x.commonLocation(f, v.Edges)
	case *ssa.Call:
		return x.resultLocation(f, v, 0)
	case *ssa.Extract:
		if call, ok := v.Tuple.(*ssa.Call); ok {
			return x.resultLocation(f, call, v.Index)
		}
	}
	return location{}
}

// isFetched reports whether root is a variable that is filled by a client's Get or List.
func (x *explorer) isFetched(root ssa.Value) bool {
	if _, isVariable := root.(*ssa.Alloc); !isVariable || !isStruct(root.Type().Underlying().(*types.Pointer).Elem()) {
		return false
	}
	return x.Fetches(root.Parent(), flow.AccessPath{Root: root}) != nil
}

// resultLocation returns the location in the object that a call always returns as its result number index, apart from nil. It
// returns the zero location if there is none.
func (x *explorer) resultLocation(f *frame, call *ssa.Call, index int) location {
	if receiver := flow.Receiver(call); receiver != nil && flow.CalledName(call) == "DeepCopy" {
		return x.commonLocation(f, []ssa.Value{receiver})
	}
	callee := x.Flow.Callee(call)
	if callee == nil || x.isExhausted() || f.isOnStack(callee) || !x.mayAccessObject(pathCursor{frame: f}, call, callee) {
		return location{}
	}
	var results []ssa.Value
	for exit := range flow.Instructions[*ssa.Return](callee) {
		if !flow.IsNil(exit.Results[index]) {
			results = append(results, exit.Results[index])
		}
	}
	return x.commonLocation(x.calleeFrame(f, call, callee), results)
}

// commonLocation returns the location of values if they all have the same one and it lies in the object. Otherwise it
// returns the zero location.
func (x *explorer) commonLocation(f *frame, values []ssa.Value) (all location) {
	for i, v := range values {
		p := x.locate(f, v)
		if !p.inObject || i > 0 && p.key != all.key {
			return location{}
		}
		all = p
	}
	return all
}
