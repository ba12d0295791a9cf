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

// This file and the other explore*.go files hold the search behind the rule optional-deref. The search is a
// path-sensitive, interprocedural analysis of SSA code. It looks for a path from an entry function, such as Reconcile, to
// a dereference of a pointer field of the API object, where nothing earlier on that path has checked or set the field.
//
// Paths. A pathCursor is one path through the control-flow graph, and the point that the path has reached. The explorer
// keeps a stack of cursors, so the search is depth-first. At a branch the path forks, unless its facts already decide
// the condition. The body of a loop over a slice or map is visited once, and one item stands for all items.
//
// Call graph. The search enters a callee in the user's own code (explore_calls.go) if the callee is passed a part of the
// object, or is a function literal. It is context-sensitive: each chain of calls gets its own frame, so the call graph is
// unfolded into a tree. Recursive calls are not entered. explore_locations.go traces a value back through parameters and
// results to a location, so that w.Spec.Size in a caller and spec.Size in its helper have the same key.
//
// Structs. If the object, or a pointer into it, is stored in a field of the user's own struct, a later load of that field has
// the same location (explore_structs.go). A callee that is passed such a struct is entered too.
//
// Facts. Each path carries facts (explore_facts.go), which say whether a value is "set": true, not nil, not zero or not
// empty. A fact is either a constant, or says that one value is set exactly when another is, or is not. For example:
//
//	ok := w.Spec.Size != nil // the term for ok is "w.Spec.Size is set"
//	if ok {                  // this branch adds the fact that w.Spec.Size is set
//		use(*w.Spec.Size)    // so this dereference is not reported
//	}
//
// When a part of the object is assigned, or is passed to code that the search cannot follow, that part and all below it
// are marked unknown. An unknown pointer is never reported, because it may have been checked or set.
//
// Cache. The number of paths doubles with each branch. Each frame therefore caches, for each point where a path can
// resume, the intersection of the facts of all paths that have arrived there. A path that has all of the cached facts is
// dropped. Any other path shrinks the cache entry, so the number of visits to a point is linear in the number of facts.
// Dropping a path can lose a finding, but cannot cause a false one.
//
// Bound. The number of frames can still grow exponentially with the depth of the call graph, so the work for each entry
// function is bounded by searchBound. A search that reaches the bound stops, and the rule tells the user so.
//
// The main loop is findNilDereferences, and the transfer function for one instruction is explorer.step.

// searchBound limits the time and the memory of the search from one entry function. Each instruction that is
// visited, and each fact that is copied or compared, costs 1. A frame costs frameCost, because it stays in memory until
// the search ends. Stopping early can lose findings, but never adds a false one.
const (
	searchBound = 5_000_000
	frameCost   = 500
)

// explorer is the state of the search from one entry function. The search looks for a path to a dereference of a pointer
// field of the API object, where nothing earlier on the path has checked or set that field.
type explorer struct {
	*operator.Model
	searchEntry
	found func(pointer location, at ssa.Instruction)
	// kept maps a field of the user's own struct to the part of the object that is stored in it.
	kept    map[*types.Var]location
	pending []pathCursor
	frames  int
	// spent is the cost of the search so far, which is compared with searchBound.
	spent int
}

// searchEntry is where a search starts.
type searchEntry struct {
	function *ssa.Function
	// fetchesObject means that the function reads the object through a client, as Reconcile does. Otherwise the object is a
	// parameter, as in a webhook.
	fetchesObject bool
	// source, if it is set, is the only parameter that holds the object.
	source *ssa.Parameter
}

// frame is a function in one calling context. A helper that is reached through two chains of calls has two frames.
type frame struct {
	function *ssa.Function
	// prefix starts the key of every value of this frame, such as "1:4:". It begins with the caller's prefix, so the
	// facts of a frame and of all its callees can be deleted by prefix.
	prefix string
	caller *frame
	call   ssa.CallInstruction
	// factCache holds, for each instruction at which paths resume, the facts common to all paths that have arrived there.
	factCache map[ssa.Instruction]facts
	callees   map[callKey]*frame
	roots     map[ssa.Value]location
}

type callKey struct {
	call   ssa.CallInstruction
	callee *ssa.Function
}

// pathCursor is one path through the code: the instruction that the path has reached, and the facts that hold there.
type pathCursor struct {
	*frame
	block *ssa.BasicBlock
	index int
	facts facts
	// viaBackEdge means that block is the header of a loop over a collection, and that the path has returned to it from
	// the loop's body.
	viaBackEdge bool
}

// findNilDereferences searches the paths from the entry function, and calls the found callback for each dereference of a pointer
// field that may be nil. It returns false if it reached searchBound before it had searched every path.
func findNilDereferences(m *operator.Model, entry searchEntry, found func(location, ssa.Instruction)) (isComplete bool) {
	x := &explorer{Model: m, searchEntry: entry, found: found, kept: map[*types.Var]location{}}
	x.pending = []pathCursor{{frame: x.newFrame(entry.function, nil, nil), block: entry.function.Blocks[0], facts: facts{}}}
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

func (x *explorer) isExhausted() bool { return x.spent > searchBound }

func (x *explorer) cloneFacts(known facts) facts {
	x.spent += len(known)
	return maps.Clone(known)
}

// enqueue adds a path to the pending ones, unless the path has every fact that is cached for its next instruction. Each
// path that is added shrinks the cache entry, so the number of visits is linear rather than exponential. A path that has
// finished a loop's body is always added, so that it can leave the loop.
func (x *explorer) enqueue(c pathCursor) {
	first := c.block.Instrs[c.index]
	factCache, visited := c.factCache[first]
	if visited {
		before := len(factCache)
		x.spent += before
		maps.DeleteFunc(factCache, func(key string, t presenceTerm) bool {
			own, known := c.facts[key]
			return !known || own != t
		})
		if len(factCache) == before && !c.viaBackEdge {
			return
		}
	} else {
		c.factCache[first] = x.cloneFacts(c.facts)
	}
	x.pending = append(x.pending, c)
}

// step applies one instruction to the facts of a path. It returns false if the path does not continue with the next
// instruction, because the program exits or the path has entered a callee.
func (x *explorer) step(c pathCursor, instruction ssa.Instruction) bool {
	switch at := instruction.(type) {
	case *ssa.FieldAddr:
		x.checkDereference(c, at.X, at)
	case *ssa.UnOp:
		if at.Op == token.MUL {
			x.checkDereference(c, at.X, at)
		}
	case *ssa.BinOp:
		// A comparison of two conditions, such as (a == nil) != (b == nil), relates them in a way that facts cannot
		// express, so both become unknown.
		if _, isTest := at.X.(*ssa.BinOp); isTest && types.Identical(at.X.Type().Underlying(), types.Typ[types.Bool]) {
			c.facts.markUnknown(x.termOf(c, at.X).key)
			c.facts.markUnknown(x.termOf(c, at.Y).key)
		}
	case *ssa.Alloc:
		if variable := x.locate(c.frame, at); !variable.inObject && !isStruct(at.Type().Underlying().(*types.Pointer).Elem()) {
			c.facts[variable.key] = never()
		}
	case *ssa.Store:
		x.checkDereference(c, at.Addr, at)
		x.applyStore(c, at)
	case *ssa.MakeClosure:
		x.markCapturesUnknown(c, at)
	case *ssa.MakeInterface:
		if !flow.IsAny(at.Type()) { // its methods may then be called where the search does not follow
			x.markKeptUnknown(c, at.X)
		}
	case *ssa.Call, *ssa.Go:
		return x.followCall(c, at.(ssa.CallInstruction))
	case *ssa.Defer:
		c.facts[c.deferKey(at)] = always()
	case *ssa.RunDefers:
		for deferred := range flow.Instructions[*ssa.Defer](c.function) {
			if c.facts[c.deferKey(deferred)].isAlways() {
				x.followCall(c, deferred)
			}
		}
	case *ssa.Jump:
		x.jump(c, c.block.Succs[0])
	case *ssa.If:
		x.followBranches(c, at)
	case *ssa.Return:
		x.returnToCaller(c, at)
	}
	return true
}

// checkDereference calls x.found if pointer is a field of the object that may be nil. It then records that the field is set,
// because the code that follows would not run otherwise.
func (x *explorer) checkDereference(c pathCursor, pointer ssa.Value, at ssa.Instruction) {
	if p := x.locate(c.frame, pointer); p.isPointerField(pointer) && !c.facts.resolve(p.key).isAlways() && !c.facts.isUnknown(p.key) {
		c.facts[p.key] = always()
		// The objects that a controller reads are often created by code, which sets the union member that the
		// discriminator names.
		isUnionMember := x.fetchesObject && x.isGuardedByDiscriminator(c.frame, at.Block(), p)
		// Past the bound, locate stops following calls, so it may have missed that a nil check was about this pointer.
		if !isUnionMember && !x.isExhausted() {
			x.found(p, at)
		}
	}
}

// isGuardedByDiscriminator reports whether block, or a call that leads to it, runs only after a sibling field of p was
// compared with a string constant. An example is the use of spec.S3 inside `if spec.Type == "S3"`.
func (x *explorer) isGuardedByDiscriminator(f *frame, block *ssa.BasicBlock, p location) bool {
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
	return f.caller != nil && x.isGuardedByDiscriminator(f.caller, f.call.Block(), p)
}

func (x *explorer) applyStore(c pathCursor, store *ssa.Store) {
	target, value := x.locate(c.frame, store.Addr), x.locate(c.frame, store.Val)
	switch {
	case target.key == value.key: // the variable is only an alias of the stored value
	case target.inObject:
		c.facts.markUnknown(target.key)
		if _, isKept := x.kept[x.Flow.AccessPathOf(store.Addr).LastField()]; isKept && value.inObject { // the field holds either object
			c.facts.markUnknown(value.key)
		}
	case value.inObject && x.canKeep(store):
		x.kept[x.Flow.AccessPathOf(store.Addr).LastField()] = value
	default:
		c.facts.bind(target.key, x.termOf(c, store.Val))
		// A part of the object is stored elsewhere. Code that loads it from there may check or set any field in it.
		if _, isBasic := store.Val.Type().Underlying().(*types.Basic); !isBasic && !flow.IsAny(store.Val.Type()) && value.inObject {
			c.facts.markUnknown(value.key)
		}
		if _, isVariable := store.Addr.(*ssa.Alloc); !isVariable {
			x.markKeptUnknown(c, store.Val)
		}
	}
}

// followBranches continues a path on each side of an if that the facts allow, and records the outcome of the condition there.
func (x *explorer) followBranches(c pathCursor, test *ssa.If) {
	condition := x.termOf(c, test.Cond)
	if list := rangedCollection(test); list != nil {
		// One item stands for all items, so the loop's body runs once, or not at all if the collection is empty.
		if condition = x.termOf(c, list); c.viaBackEdge {
			condition = never()
		}
	}
	// The side on which a pointer is nil is pushed last, so that it is searched first.
	for _, holds := range []bool{!condition.negated, condition.negated} {
		if condition.isConstant() && condition.isAlways() != holds {
			continue
		}
		path, next := c, c.block.Succs[1]
		if holds {
			next = c.block.Succs[0]
		}
		if !condition.isConstant() {
			path.facts = x.cloneFacts(c.facts)
			path.facts[condition.key] = constantTerm(holds != condition.negated)
		}
		if failure, isThatError := errorTestedBy(test.Cond); failure != nil && holds == isThatError {
			path.facts = x.cloneFacts(path.facts)
			x.markSourcesOfErrorUnknown(path, failure)
		}
		x.jump(path, next)
	}
}

// rangedCollection returns the slice or map that a loop iterates over, if test is that loop's condition. Otherwise it
// returns nil.
func rangedCollection(test *ssa.If) ssa.Value {
	if !slices.ContainsFunc(test.Block().Preds, test.Block().Dominates) {
		return nil
	}
	switch condition := test.Cond.(type) {
	case *ssa.BinOp:
		if length := flow.AsBuiltinCall(condition.Y, "len"); length != nil && condition.Op == token.LSS {
			return length.Call.Args[0]
		}
	case *ssa.Extract:
		if next, ok := condition.Tuple.(*ssa.Next); ok {
			return next.Iter.(*ssa.Range).X
		}
	}
	return nil
}

// jump moves a path to the block next, and gives each phi node there the value of the edge that the path took.
func (x *explorer) jump(c pathCursor, next *ssa.BasicBlock) {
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
	x.enqueue(pathCursor{frame: c.frame, block: next, facts: c.facts, viaBackEdge: next.Dominates(c.block) && test != nil && rangedCollection(test) != nil})
}

func isStruct(t types.Type) bool {
	_, ok := t.Underlying().(*types.Struct)
	return ok
}
