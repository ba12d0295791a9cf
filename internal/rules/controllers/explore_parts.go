package controllers

import (
	"fmt"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// part is a place, as seen across calls.
type part struct {
	// key names it in facts.
	key string
	// submitted means that it lies in the user's object, and steps then lead to it.
	submitted bool
	steps     []flow.Step
}

// isPointerField reports whether a value at the part is a pointer in the object, and not its address or its target.
func (p part) isPointerField(v ssa.Value) bool {
	return p.endsInPointer() && types.Identical(p.steps[len(p.steps)-1].Field.Type(), v.Type())
}

func (p part) endsInPointer() bool {
	if !p.submitted || len(p.steps) == 0 || p.steps[len(p.steps)-1].Field == nil {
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
		shared: map[ssa.Instruction]facts{}, children: map[callKey]*frame{}, roots: map[ssa.Value]part{},
	}
}

func (x *explorer) child(f *frame, call ssa.CallInstruction, callee *ssa.Function) *frame {
	key := callKey{call, callee}
	if f.children[key] == nil {
		f.children[key] = x.newFrame(callee, f, call)
	}
	return f.children[key]
}

func (f *frame) keyOf(v ssa.Value) string { return f.prefix + v.Name() }

func (f *frame) resultKey(call *ssa.Call, index int) string {
	return fmt.Sprint(f.keyOf(call), "#", index)
}

func (f *frame) deferKey(deferred *ssa.Defer) string {
	return fmt.Sprint(f.prefix, "defer ", deferred.Pos())
}

// locate returns the part that a value of a frame is.
func (x *explorer) locate(f *frame, v ssa.Value) part {
	place := x.Flow.PlaceOf(v)
	// A function literal uses the variables of a function further up.
	for f != nil && f.function != place.Root.Parent() {
		f = f.caller
	}
	if f == nil {
		return part{key: fmt.Sprintf("%p%s", place.Root, place.Path())}
	}
	root, known := f.roots[place.Root]
	if !known {
		root = part{key: f.keyOf(place.Root)}
		f.roots[place.Root] = root // for a value that is made from itself
		if origin := x.originOf(f, place.Root); origin.key != "" {
			root = origin
		}
		f.roots[place.Root] = root
	}
	return part{root.key + place.Path(), root.submitted, slices.Concat(root.steps, place.Steps)}
}

// originOf returns the part that a parameter, a copy or a result stands for, or the zero part.
func (x *explorer) originOf(f *frame, root ssa.Value) part {
	if x.fetches && x.isFetched(root) {
		return part{key: "object " + f.keyOf(root), submitted: true}
	}
	switch v := root.(type) {
	case *ssa.Parameter:
		index := slices.Index(f.function.Params, v)
		if f.caller == nil {
			isObject := x.KindOf(v.Type()) != nil || index > 0 && !x.fetches && !operator.IsContext(v.Type())
			return part{key: f.keyOf(v), submitted: isObject}
		}
		if x.Flow.Callee(f.call) == f.function {
			return x.locate(f.caller, f.call.Common().Args[index])
		}
	case *ssa.Alloc:
		if value := x.Flow.OnlyValue(v); value != nil {
			return x.common(f, []ssa.Value{value})
		}
	case *ssa.Phi:
		return x.common(f, v.Edges)
	case *ssa.Call:
		return x.resultOf(f, v, 0)
	case *ssa.Extract:
		if call, ok := v.Tuple.(*ssa.Call); ok {
			return x.resultOf(f, call, v.Index)
		}
	}
	return part{}
}

// isFetched reports whether a client reads an object or a list into a variable.
func (x *explorer) isFetched(root ssa.Value) bool {
	if _, isVariable := root.(*ssa.Alloc); !isVariable || !isStruct(root.Type().Underlying().(*types.Pointer).Elem()) {
		return false
	}
	for call := range flow.Instructions[*ssa.Call](root.Parent()) {
		if r, ok := x.RequestOf(call); ok && r.Object != nil && (r.Verb == operator.Get || r.Verb == operator.List) && x.Flow.PlaceOf(r.Object).Is(flow.Place{Root: root}) {
			return true
		}
	}
	return false
}

func (x *explorer) resultOf(f *frame, call *ssa.Call, index int) part {
	if receiver := flow.Receiver(call); receiver != nil && flow.Name(call) == "DeepCopy" {
		return x.common(f, []ssa.Value{receiver})
	}
	callee := x.Flow.Callee(call)
	if callee == nil || x.isExhausted() || f.isRunning(callee) || !x.concerns(cursor{frame: f}, call, callee) {
		return part{}
	}
	var results []ssa.Value
	for exit := range flow.Instructions[*ssa.Return](callee) {
		if !flow.IsNil(exit.Results[index]) {
			results = append(results, exit.Results[index])
		}
	}
	return x.common(x.child(f, call, callee), results)
}

// common returns the part of the object that some values all are, or the zero part.
func (x *explorer) common(f *frame, values []ssa.Value) (all part) {
	for i, v := range values {
		p := x.locate(f, v)
		if !p.submitted || i > 0 && p.key != all.key {
			return part{}
		}
		all = p
	}
	return all
}
