package flow

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// Reachable returns the entries and all the functions that they may run, in source order. Once a value is converted to an
// interface other than any, all the methods of its type count as reachable.
func (p *Program) Reachable(entries []*ssa.Function) []*ssa.Function {
	return (&reachability{Program: p, follows: allMethods}).from(entries)
}

// ReachableAvoiding is like Reachable, for a run that never enters some functions. It also leaves out a method of one of the
// user's own interfaces if no function of that run calls it.
func (p *Program) ReachableAvoiding(entries, avoided []*ssa.Function) []*ssa.Function {
	return (&reachability{Program: p, follows: calledMethods, avoided: avoided}).from(entries)
}

// StaticallyReachable is like Reachable, but leaves out the methods that can only be called through an interface.
func (p *Program) StaticallyReachable(entries []*ssa.Function) []*ssa.Function {
	return (&reachability{Program: p, follows: noMethods}).from(entries)
}

// methodChoice says which methods of a value count as reachable once it is converted to an interface.
type methodChoice int

const (
	noMethods methodChoice = iota
	calledMethods
	allMethods
)

// reachability is the state of one search of the call graph.
type reachability struct {
	*Program
	follows methodChoice
	avoided []*ssa.Function
	reached map[*ssa.Function]bool
	// waiting holds the methods of converted values that no reached function has been seen to call yet.
	waiting []boxedMethod
}

type boxedMethod struct {
	boxed  *ssa.MakeInterface
	method *types.Func
}

func (r *reachability) from(entries []*ssa.Function) []*ssa.Function {
	r.reached = map[*ssa.Function]bool{}
	for _, entry := range entries {
		r.reach(entry)
	}
	for before := 0; len(r.reached) > before; {
		before = len(r.reached)
		waiting := r.waiting
		r.waiting = nil
		for _, m := range waiting {
			r.reachIfCalled(m)
		}
	}
	return lists.Filter(r.Functions, func(f *ssa.Function) bool { return r.reached[f] })
}

func (r *reachability) reach(function *ssa.Function) {
	if function == nil || r.reached[function] || slices.Contains(r.avoided, function) {
		return
	}
	r.reached[function] = true
	for instruction := range Instructions[ssa.Instruction](function) {
		for _, operand := range instruction.Operands(nil) {
			if named, ok := (*operand).(*ssa.Function); ok {
				r.reach(r.sourceFunction(named))
			}
		}
		if boxed, ok := instruction.(*ssa.MakeInterface); ok && r.follows != noMethods && !IsAny(boxed.Type()) {
			for method := range r.ssa.MethodSets.MethodSet(boxed.X.Type()).Methods() {
				r.reachIfCalled(boxedMethod{boxed, method.Obj().(*types.Func)})
			}
		}
	}
}

func (r *reachability) reachIfCalled(m boxedMethod) {
	switch function := r.functionForObject(m.method); {
	case function == nil || r.reached[function]:
	case r.follows == allMethods || r.mayBeCalled(m):
		r.reach(function)
	default:
		r.waiting = append(r.waiting, m)
	}
}

// mayBeCalled reports whether a dependency, or a function that has been reached, may call a method through an interface.
func (r *reachability) mayBeCalled(m boxedMethod) bool {
	declared, _, _ := types.LookupFieldOrMethod(m.boxed.Type(), false, m.method.Pkg(), m.method.Name())
	isOwn := func(pkg *types.Package) bool {
		return r.ssa.Package(pkg) != nil && r.inFunctions[r.ssa.Package(pkg).Func("init")]
	}
	if declared == nil || !isOwn(declared.Pkg()) || r.methodsUsedIndirectly[m.method.Name()] {
		return true
	}
	return slices.ContainsFunc(r.invokes[m.method.Name()], func(call ssa.CallInstruction) bool {
		called, ok := call.Common().Value.Type().Underlying().(*types.Interface)
		// Implements cannot tell for an interface with type parameters.
		named, isNamed := types.Unalias(call.Common().Value.Type()).(*types.Named)
		return r.reached[call.Parent()] && (!ok || !isNamed || named.TypeArgs() != nil || types.Implements(m.boxed.X.Type(), called))
	})
}
