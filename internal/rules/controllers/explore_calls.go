package controllers

import (
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// This file holds the part of the search in explore.go that handles calls: which callees it enters, how it returns from
// them, and what it assumes about those that it does not enter.

// followCall enters the callee if it can, and reports whether the path continues directly with the next instruction. After an
// ordinary call is entered, returnToCaller continues the path instead. A go or defer statement forks a separate path,
// which ends when the callee returns.
func (x *explorer) followCall(c pathCursor, call ssa.CallInstruction) bool {
	if flow.IsCallTo(call, "os", "Exit") || strings.HasPrefix(flow.CalledName(call), "Fatal") {
		return false
	}
	callee := x.Flow.Callee(call)
	// A generic function is not entered, because its values have type parameters for types. DeepCopy is not entered,
	// because a copy is treated as the original.
	if callee == nil || c.isOnStack(callee) || callee.TypeParams() != nil || flow.CalledName(call) == "DeepCopy" {
		x.markArgumentsUnknown(c, call)
		callee = x.functionLiteralArgument(call)
	}
	if callee == nil || c.isOnStack(callee) || !x.mayAccessObject(c, call, callee) {
		return true
	}
	_, isSynchronous := call.(*ssa.Call)
	path := pathCursor{frame: x.calleeFrame(c.frame, call, callee), block: callee.Blocks[0], facts: c.facts}
	if !isSynchronous {
		path.facts = x.cloneFacts(c.facts)
	}
	x.enqueue(path)
	return !isSynchronous
}

// mayAccessObject reports whether callee is passed a part of the object, is a function literal, which may capture one, or
// fetches the object for the entry function.
func (x *explorer) mayAccessObject(c pathCursor, call ssa.CallInstruction, callee *ssa.Function) bool {
	return callee.Parent() != nil || c.caller == nil && x.fetchesObject && x.fetchesAndKeeps(callee) || slices.ContainsFunc(call.Common().Args, func(v ssa.Value) bool {
		return x.locate(c.frame, v).inObject || x.keptIn(v) != nil
	})
}

// functionLiteralArgument returns the first argument of call that is a function literal, or nil.
func (x *explorer) functionLiteralArgument(call ssa.CallInstruction) *ssa.Function {
	for _, argument := range call.Common().Args {
		if function := x.Flow.FunctionOf(argument); function != nil && function.Parent() != nil {
			return function
		}
	}
	return nil
}

// markArgumentsUnknown handles a call that the search does not enter. The callee may check or set any field of the parts
// of the object that it is passed, so those parts become unknown. Arguments that are only read, as by a logger, are
// exempt.
func (x *explorer) markArgumentsUnknown(c pathCursor, call ssa.CallInstruction) {
	if _, isBuiltin := call.Common().Value.(*ssa.Builtin); isBuiltin || flow.CalledName(call) == "DeepCopy" {
		return
	}
	results := call.Common().Signature().Results()
	// A function that returns a bool, such as reflect.DeepEqual, may itself be the nil check.
	mayBeNilCheck := results.Len() == 1 && results.At(0).Type() == types.Typ[types.Bool] || flow.IsCallTo(call, "reflect")
	given := slices.Clone(call.Common().Args)
	if call.Common().IsInvoke() && !isFrameworkCall(call) {
		given = append(given, call.Common().Value)
	}
	for _, argument := range given {
		isAny := flow.IsAny(argument.Type())
		isOtherInterface := types.IsInterface(argument.Type()) && !isAny
		isOnlyRead := (isAny && !mayBeNilCheck) || (isOtherInterface && isFrameworkCall(call))
		if p := x.locate(c.frame, argument); p.inObject && !isOnlyRead {
			c.facts.markUnknown(p.key)
		}
		if !isOnlyRead {
			x.markKeptUnknown(c, argument)
		}
	}
}

// errorTestedBy returns the error whose identity a condition tests, as errors.Is(err, ErrDown) and err == ErrDown do, or nil.
// isThatError is the outcome of the condition if the error is the one that it looks for.
func errorTestedBy(condition ssa.Value) (failure ssa.Value, isThatError bool) {
	switch test := condition.(type) {
	case *ssa.Call:
		if len(test.Call.Args) > 0 && flow.IsError(test.Call.Args[0].Type()) {
			return test.Call.Args[0], true
		}
	case *ssa.BinOp:
		if flow.IsError(test.X.Type()) && !flow.IsNil(test.X) && !flow.IsNil(test.Y) {
			return test.X, test.Op == token.EQL
		}
	case *ssa.Extract:
		if assertion, ok := test.Tuple.(*ssa.TypeAssert); ok && flow.IsError(assertion.X.Type()) {
			return assertion.X, true
		}
	}
	return nil, false
}

// markSourcesOfErrorUnknown handles a branch for one particular error. The callee may return that error only where a field is
// set, which facts cannot express. So the parts of the object that the callee was given become unknown.
func (x *explorer) markSourcesOfErrorUnknown(c pathCursor, failure ssa.Value) {
	for _, source := range x.Flow.Sources(failure, func(v ssa.Value) bool { return operator.ProducingCall(v) != nil }) {
		if call := operator.ProducingCall(source.Value); call != nil && x.Flow.Callee(call) != nil {
			x.markArgumentsUnknown(c, call)
		}
	}
}

// returnToCaller binds the results of a function to its call, and continues the path after that call. The path ends
// instead if the function is the entry, or was started by go or defer.
func (x *explorer) returnToCaller(c pathCursor, exit *ssa.Return) {
	call, isSynchronous := c.call.(*ssa.Call)
	if !isSynchronous {
		return
	}
	if x.Flow.Callee(call) == c.function {
		for i, result := range exit.Results {
			c.facts.bind(c.caller.resultKey(call, i), x.termOfResult(c, result))
		}
	}
	// Delete the facts about the callee's local values. They include the results of its own calls, which would pile up.
	x.spent += len(c.facts)
	maps.DeleteFunc(c.facts, func(key string, _ presenceTerm) bool { return strings.HasPrefix(key, c.prefix) })
	x.enqueue(pathCursor{frame: c.caller, block: call.Block(), index: slices.Index(call.Block().Instrs, ssa.Instruction(call)) + 1, facts: c.facts})
}

func (f *frame) isOnStack(function *ssa.Function) bool {
	return f != nil && (f.function == function || f.caller.isOnStack(function))
}

// markCapturesUnknown marks as unknown the parts of the object that a closure captures, if the closure may be called from somewhere
// that the search does not follow.
func (x *explorer) markCapturesUnknown(c pathCursor, closure *ssa.MakeClosure) {
	for _, variable := range closure.Bindings {
		if p := x.locate(c.frame, variable); p.inObject && !x.seesEveryCallOf(closure) {
			c.facts.markUnknown(p.key)
		}
		if x.keptIn(variable) != nil && (closure.Fn.(*ssa.Function).Parent() == nil || !x.seesEveryCallOf(closure)) { // the first is a method value
			x.markKeptUnknown(c, variable)
		}
	}
}

// seesEveryCallOf reports whether the search sees every call of a closure. That is so if the closure is only called directly,
// or passed to a function whose body is not available, which the search treats as calling the closure.
func (x *explorer) seesEveryCallOf(function ssa.Value) bool {
	return !slices.ContainsFunc(*function.Referrers(), func(user ssa.Instruction) bool {
		if named, ok := user.(*ssa.ChangeType); ok {
			return !x.seesEveryCallOf(named)
		}
		call, ok := user.(ssa.CallInstruction)
		return !ok || call.Common().Value != function && x.Flow.Callee(call) != nil
	})
}
