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

// searchBudget bounds the time and the memory of the search from one entry, which can grow exponentially with the depth of
// calls. Each instruction that is visited, and each fact that is copied or compared, counts as one. A frame counts as
// frameCost, since it is kept until the search ends. To stop early can only cost findings.
const (
	searchBudget = 5_000_000
	frameCost    = 500
)

// explorer looks for a way through a function, and all that it calls, to a pointer of the submitted object that nothing
// on that way has tested or set.
type explorer struct {
	*operator.Model
	// fetches means that the object is not passed in, but read through a client.
	fetches bool
	found   func(pointer part, at ssa.Instruction)
	pending []cursor
	frames  int
	// spent is the part of searchBudget that is used up.
	spent int
}

// frame is a function, as called through one chain of calls.
type frame struct {
	function *ssa.Function
	// prefix starts the keys of its values. It starts with the prefix of its caller.
	prefix string
	caller *frame
	call   ssa.CallInstruction
	// shared holds what all the ways that have come to an instruction agree on.
	shared   map[ssa.Instruction]facts
	children map[callKey]*frame
	roots    map[ssa.Value]part
}

type callKey struct {
	call   ssa.CallInstruction
	callee *ssa.Function
}

// cursor is one way through the code, and how far it has got.
type cursor struct {
	*frame
	block *ssa.BasicBlock
	index int
	facts facts
	// looped means that it has come to its block by going round a loop.
	looped bool
}

// explore reports whether it has searched every path, rather than run out of budget.
func explore(m *operator.Model, entry *ssa.Function, fetches bool, found func(part, ssa.Instruction)) (isComplete bool) {
	x := &explorer{Model: m, fetches: fetches, found: found}
	x.pending = []cursor{{frame: x.newFrame(entry, nil, nil), block: entry.Blocks[0], facts: facts{}}}
	for len(x.pending) > 0 {
		c := x.pending[len(x.pending)-1]
		x.pending = x.pending[:len(x.pending)-1]
		for _, instruction := range c.block.Instrs[c.index:] {
			if x.spent++; x.isExhausted() {
				return false
			}
			if !x.step(c, instruction) {
				break
			}
		}
	}
	return !x.isExhausted()
}

func (x *explorer) isExhausted() bool { return x.spent > searchBudget }

func (x *explorer) copyOf(known facts) facts {
	x.spent += len(known)
	return maps.Clone(known)
}

// resume queues a way, unless earlier ones have been there with all that it knows. That keeps their number linear.
func (x *explorer) resume(c cursor) {
	first := c.block.Instrs[c.index]
	shared, visited := c.shared[first]
	if visited {
		before := len(shared)
		x.spent += before
		maps.DeleteFunc(shared, func(key string, t term) bool {
			own, known := c.facts[key]
			return !known || own != t
		})
		if len(shared) == before && !c.looped {
			return
		}
	} else {
		c.shared[first] = x.copyOf(c.facts)
	}
	x.pending = append(x.pending, c)
}

// step reports whether the way goes on with the next instruction.
func (x *explorer) step(c cursor, instruction ssa.Instruction) bool {
	switch at := instruction.(type) {
	case *ssa.FieldAddr:
		x.dereference(c, at.X, at)
	case *ssa.UnOp:
		if at.Op == token.MUL {
			x.dereference(c, at.X, at)
		}
	case *ssa.BinOp:
		// One test against another, as for both or neither, ties them in a way that facts cannot hold.
		if _, isTest := at.X.(*ssa.BinOp); isTest && types.Identical(at.X.Type().Underlying(), types.Typ[types.Bool]) {
			c.facts.hide(x.termOf(c, at.X).key)
			c.facts.hide(x.termOf(c, at.Y).key)
		}
	case *ssa.Alloc:
		if variable := x.locate(c.frame, at); !variable.submitted && !isStruct(at.Type().Underlying().(*types.Pointer).Elem()) {
			c.facts[variable.key] = never()
		}
	case *ssa.Store:
		x.dereference(c, at.Addr, at)
		x.store(c, at)
	case *ssa.MakeClosure:
		x.capture(c, at)
	case *ssa.Call, *ssa.Go:
		return x.call(c, at.(ssa.CallInstruction))
	case *ssa.Defer:
		c.facts[c.deferKey(at)] = always()
	case *ssa.RunDefers:
		for deferred := range flow.Instructions[*ssa.Defer](c.function) {
			if c.facts[c.deferKey(deferred)].isAlways() {
				x.call(c, deferred)
			}
		}
	case *ssa.Jump:
		x.jump(c, c.block.Succs[0])
	case *ssa.If:
		x.branch(c, at)
	case *ssa.Return:
		x.leave(c, at)
	}
	return true
}

// dereference tells of a pointer that may be nil. The code after it runs only if it was not.
func (x *explorer) dereference(c cursor, pointer ssa.Value, at ssa.Instruction) {
	if p := x.locate(c.frame, pointer); p.isPointerField(pointer) && !c.facts.resolve(p.key).isAlways() && !c.facts.hides(p.key) {
		c.facts[p.key] = always()
		// A controller's objects are often made by code, which sets the member of a union that it names.
		isUnionMember := x.fetches && x.isSelected(c.frame, at.Block(), p)
		// Once the budget is used up, locate may have missed that a test was about this pointer.
		if !isUnionMember && !x.isExhausted() {
			x.found(p, at)
		}
	}
}

// isSelected reports whether a block of a frame, or a call that leads there, lies behind a test of a string beside a part.
func (x *explorer) isSelected(f *frame, block *ssa.BasicBlock, p part) bool {
	parent := func(key string) string { return key[:strings.LastIndexByte(key, '.')+1] }
	for ; block.Idom() != nil; block = block.Idom() {
		test, ok := block.Idom().Instrs[len(block.Idom().Instrs)-1].(*ssa.If)
		if !ok || len(block.Preds) > 1 {
			continue
		}
		if comparison, ok := test.Cond.(*ssa.BinOp); ok {
			if _, isText := flow.ConstantText(comparison.Y); isText && parent(x.locate(f, comparison.X).key) == parent(p.key) {
				return true
			}
		}
	}
	return f.caller != nil && x.isSelected(f.caller, f.call.Block(), p)
}

func (x *explorer) store(c cursor, store *ssa.Store) {
	target, value := x.locate(c.frame, store.Addr), x.locate(c.frame, store.Val)
	switch {
	case target.key == value.key: // a variable that is only another name
	case target.submitted:
		c.facts.hide(target.key)
	default:
		c.facts.bind(target.key, x.termOf(c, store.Val))
		// Whoever reads it from there may test or set anything in it.
		if _, isBasic := store.Val.Type().Underlying().(*types.Basic); !isBasic && !flow.IsAny(store.Val.Type()) && value.submitted {
			c.facts.hide(value.key)
		}
	}
}

// capture gives up on what a function literal holds, if it may run where the search does not follow it.
func (x *explorer) capture(c cursor, closure *ssa.MakeClosure) {
	for _, variable := range closure.Bindings {
		if p := x.locate(c.frame, variable); p.submitted && !x.isFollowed(closure) {
			c.facts.hide(p.key)
		}
	}
}

func (x *explorer) isFollowed(function ssa.Value) bool {
	return !slices.ContainsFunc(*function.Referrers(), func(user ssa.Instruction) bool {
		if named, ok := user.(*ssa.ChangeType); ok {
			return !x.isFollowed(named)
		}
		call, ok := user.(ssa.CallInstruction)
		return !ok || call.Common().Value != function && x.Flow.Callee(call) != nil
	})
}

func (x *explorer) branch(c cursor, test *ssa.If) {
	condition := x.termOf(c, test.Cond)
	if list := rangedOver(test); list != nil {
		// One item stands for all, so such a loop has one round, or none if its list is empty.
		if condition = x.termOf(c, list); c.looped {
			condition = never()
		}
	}
	// The side on which a pointer is nil is queued last, and so is taken first.
	for _, holds := range []bool{!condition.negated, condition.negated} {
		if condition.isConstant() && condition.isAlways() != holds {
			continue
		}
		way, next := c, c.block.Succs[1]
		if holds {
			next = c.block.Succs[0]
		}
		if !condition.isConstant() {
			way.facts = x.copyOf(c.facts)
			way.facts[condition.key] = constantly(holds != condition.negated)
		}
		x.jump(way, next)
	}
}

// rangedOver returns the list or map whose loop a test is the head of, or nil.
func rangedOver(test *ssa.If) ssa.Value {
	if !slices.ContainsFunc(test.Block().Preds, test.Block().Dominates) {
		return nil
	}
	switch condition := test.Cond.(type) {
	case *ssa.BinOp:
		if length := flow.Builtin(condition.Y, "len"); length != nil && condition.Op == token.LSS {
			return length.Call.Args[0]
		}
	case *ssa.Extract:
		if next, ok := condition.Tuple.(*ssa.Next); ok {
			return next.Iter.(*ssa.Range).X
		}
	}
	return nil
}

func (x *explorer) jump(c cursor, next *ssa.BasicBlock) {
	edge, chosen := slices.Index(next.Preds, c.block), facts{}
	for _, instruction := range next.Instrs {
		if phi, ok := instruction.(*ssa.Phi); ok {
			chosen[c.keyOf(phi)] = x.termOf(c, phi.Edges[edge])
		}
	}
	for key, t := range chosen {
		c.facts.bind(key, t)
	}
	test, _ := next.Instrs[len(next.Instrs)-1].(*ssa.If)
	x.resume(cursor{frame: c.frame, block: next, facts: c.facts, looped: next.Dominates(c.block) && test != nil && rangedOver(test) != nil})
}

// call follows a call if it can, and reports whether the way goes on after it at once. A go or defer statement starts a
// way of its own, which ends with that call.
func (x *explorer) call(c cursor, call ssa.CallInstruction) bool {
	if flow.Calls(call, "os", "Exit") || strings.HasPrefix(flow.Name(call), "Fatal") {
		return false
	}
	callee := x.Flow.Callee(call)
	// The values of a generic function have other types, and a copy counts as its original.
	if callee == nil || c.isRunning(callee) || callee.TypeParams() != nil || flow.Name(call) == "DeepCopy" {
		x.handOver(c, call)
		callee = x.literalIn(call)
	}
	if callee == nil || c.isRunning(callee) || !x.concerns(c, call, callee) {
		return true
	}
	_, waits := call.(*ssa.Call)
	way := cursor{frame: x.child(c.frame, call, callee), block: callee.Blocks[0], facts: c.facts}
	if !waits {
		way.facts = x.copyOf(c.facts)
	}
	x.resume(way)
	return !waits
}

// concerns reports whether a callee can get at the object.
func (x *explorer) concerns(c cursor, call ssa.CallInstruction, callee *ssa.Function) bool {
	return callee.Parent() != nil || slices.ContainsFunc(call.Common().Args, func(v ssa.Value) bool { return x.locate(c.frame, v).submitted })
}

// literalIn returns the function literal that a call is given to run, or nil.
func (x *explorer) literalIn(call ssa.CallInstruction) *ssa.Function {
	for _, argument := range call.Common().Args {
		if function := x.Flow.FunctionOf(argument); function != nil && function.Parent() != nil {
			return function
		}
	}
	return nil
}

// handOver notes that code out of sight may have tested or set anything in what it is given.
func (x *explorer) handOver(c cursor, call ssa.CallInstruction) {
	if _, isBuiltin := call.Common().Value.(*ssa.Builtin); isBuiltin || flow.Name(call) == "DeepCopy" {
		return
	}
	results := call.Common().Signature().Results()
	// A function that answers yes or no, such as reflect.DeepEqual, may be the nil check.
	decides := results.Len() == 1 && results.At(0).Type() == types.Typ[types.Bool] || flow.Calls(call, "reflect")
	given := slices.Clone(call.Common().Args)
	if call.Common().IsInvoke() && !isFrameworkCall(call) {
		given = append(given, call.Common().Value)
	}
	for _, argument := range given {
		onlyShown := flow.IsAny(argument.Type()) && !decides || types.IsInterface(argument.Type()) && !flow.IsAny(argument.Type()) && isFrameworkCall(call)
		if p := x.locate(c.frame, argument); p.submitted && !onlyShown {
			c.facts.hide(p.key)
		}
	}
}

func (x *explorer) leave(c cursor, exit *ssa.Return) {
	call, waits := c.call.(*ssa.Call)
	if !waits {
		return
	}
	if x.Flow.Callee(call) == c.function {
		for i, result := range exit.Results {
			c.facts.bind(c.caller.resultKey(call, i), x.returned(c, result))
		}
	}
	// This also drops what the function has learned of the results of its own calls, which would otherwise pile up.
	x.spent += len(c.facts)
	maps.DeleteFunc(c.facts, func(key string, _ term) bool { return strings.HasPrefix(key, c.prefix) })
	x.resume(cursor{frame: c.caller, block: call.Block(), index: slices.Index(call.Block().Instrs, ssa.Instruction(call)) + 1, facts: c.facts})
}

func (f *frame) isRunning(function *ssa.Function) bool {
	return f != nil && (f.function == function || f.caller.isRunning(function))
}

func isStruct(t types.Type) bool {
	_, ok := t.Underlying().(*types.Struct)
	return ok
}
