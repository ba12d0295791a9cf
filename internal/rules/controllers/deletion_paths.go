package controllers

import (
	"cmp"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// This file holds the search behind late-finalizer. It walks the paths of one function for an object that is being deleted,
// once for an object that has the finalizer and once for one that lacks it. A test of the deletion timestamp, or of the
// finalizer, then has only one outcome. A path ends where it depends on something else that may stand for such a test.

// deletionPaths is the search in one function.
type deletionPaths struct {
	*operator.Model
	uses map[ssa.Instruction]finalizerUse
}

// deletionPath is one path, with what it has done to the finalizer.
type deletionPath struct {
	block        *ssa.BasicBlock
	hasFinalizer bool
	// removal is the instruction that has removed the finalizer, or nil. isAdded means that it has been added and not removed since.
	removal ssa.Instruction
	isAdded bool
	// lastUse is the latest use of the finalizer, and lastResult what that returned.
	lastUse    ssa.Instruction
	lastResult bool
}

// search returns a path on which an instruction adds a finalizer that is then saved, or left for the caller to save.
func (d deletionPaths) search(add ssa.Instruction) (deletionPath, bool) {
	object, entry := d.uses[add].object, add.Parent().Blocks[0]
	testsObject := slices.ContainsFunc(slices.Collect(flow.Instructions[*ssa.If](add.Parent())), func(test *ssa.If) bool {
		tested, _, isTest := deletionTest(d.Model, test.Cond)
		return isTest && d.Flow.AccessPathOf(tested).Is(object)
	})
	seen := map[deletionPath]bool{}
	// The object that has the finalizer is searched first, since a path that removes it is the better finding.
	for pending := []deletionPath{{block: entry}, {block: entry, hasFinalizer: true}}; testsObject && len(pending) > 0; {
		path := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[path] {
			continue
		}
		seen[path] = true
		isSaved, goesOn := d.runBlock(&path, add)
		if isSaved {
			return path, true
		}
		for _, next := range d.successors(path, object) {
			if goesOn && !next.Dominates(path.block) { // the next iteration of a loop is usually about another object
				successor := path
				successor.block = next
				pending = append(pending, successor)
			}
		}
	}
	return deletionPath{}, false
}

// runBlock applies the instructions of a path's block to it.
func (d deletionPaths) runBlock(path *deletionPath, add ssa.Instruction) (isSaved, goesOn bool) {
	added := d.uses[add]
	for _, instruction := range path.block.Instrs {
		call, isCall := instruction.(*ssa.Call)
		if isCall && d.mayTestDeletion(call, added.object) {
			return false, false
		}
		if use, isUse := d.uses[instruction]; isUse && use.name == added.name && use.object.Is(added.object) {
			path.apply(instruction, use.action, instruction == add)
		}
		_, returns := instruction.(*ssa.Return)
		if path.isAdded && (returns || isCall && takesContext(call)) {
			return true, false
		}
	}
	return false, true
}

func (p *deletionPath) apply(instruction ssa.Instruction, action string, isSearched bool) {
	p.lastUse, p.lastResult = instruction, p.hasFinalizer
	switch {
	case action == addsFinalizer:
		p.lastResult, p.isAdded, p.hasFinalizer = !p.hasFinalizer, isSearched && !p.hasFinalizer, true
	case action == removesFinalizer && p.hasFinalizer:
		p.hasFinalizer, p.isAdded, p.removal = false, false, instruction
	}
}

func (d deletionPaths) successors(path deletionPath, object flow.AccessPath) []*ssa.BasicBlock {
	test, ok := path.block.Instrs[len(path.block.Instrs)-1].(*ssa.If)
	if !ok {
		return path.block.Succs
	}
	branch := func(holds bool) []*ssa.BasicBlock {
		if holds {
			return path.block.Succs[:1]
		}
		return path.block.Succs[1:]
	}
	if tested, holdsIfDeleting, isTest := deletionTest(d.Model, test.Cond); isTest && d.Flow.AccessPathOf(tested).Is(object) {
		return branch(holdsIfDeleting)
	} else if isTest {
		return nil // the other object may be a copy
	}
	condition, isNegated := withoutNegation(test.Cond)
	if call, ok := condition.(*ssa.Call); ok && flow.IsCallTo(call, operator.Runtime, addsFinalizer, removesFinalizer, findsFinalizer) {
		if path.lastUse != ssa.Instruction(call) {
			return nil
		}
		return branch(path.lastResult != isNegated)
	}
	if comparison, ok := condition.(*ssa.BinOp); ok && !flow.IsError(comparison.X.Type()) {
		condition = comparison.X
	}
	_, isMerged := condition.(*ssa.Phi)
	_, isVariable := flow.LoadedFrom(condition).(*ssa.Alloc)
	if isMerged || isVariable || readsFinalizers(condition) { // such as a flag that the branch for deletion sets
		return nil
	}
	return path.block.Succs
}

// readsFinalizers reports whether a condition looks at an object's list of finalizers in a way of its own.
func readsFinalizers(condition ssa.Value) bool {
	call, ok := condition.(*ssa.Call)
	return ok && slices.ContainsFunc(call.Call.Args, func(v ssa.Value) bool { return metadataName(v) == "Finalizers" })
}

func withoutNegation(condition ssa.Value) (_ ssa.Value, isNegated bool) {
	if negation, ok := condition.(*ssa.UnOp); ok && negation.Op == token.NOT {
		return negation.X, true
	}
	return condition, false
}

// deletionTest returns the object whose deletion timestamp a condition tests, itself or in a helper that does nothing else.
func deletionTest(m *operator.Model, condition ssa.Value) (object ssa.Value, holdsIfDeleting, isTest bool) {
	condition, isNegated := withoutNegation(condition)
	var timestamp ssa.Value
	switch c := condition.(type) {
	case *ssa.Call:
		if flow.CalledName(c) == "IsZero" && flow.Receiver(c) != nil {
			timestamp = flow.Receiver(c)
		} else if object, holds, isTest := deletionTestInHelper(m, c); isTest {
			return object, holds != isNegated, true
		}
	case *ssa.BinOp:
		if flow.IsNil(c.Y) {
			timestamp, holdsIfDeleting = c.X, c.Op == token.NEQ
		}
	}
	if timestamp == nil || metadataName(timestamp) != "DeletionTimestamp" {
		return nil, false, false
	}
	object = operator.ObjectOfMetadata(timestamp)
	return object, holdsIfDeleting != isNegated, object != nil
}

func deletionTestInHelper(m *operator.Model, call *ssa.Call) (object ssa.Value, holdsIfDeleting, isTest bool) {
	helper := m.Flow.Callee(call)
	if helper == nil || len(helper.Blocks) != 1 {
		return nil, false, false
	}
	exit, returns := helper.Blocks[0].Instrs[len(helper.Blocks[0].Instrs)-1].(*ssa.Return)
	if !returns || len(exit.Results) != 1 {
		return nil, false, false
	}
	// A helper of a helper is not followed, which also rules out recursion.
	result, _ := withoutNegation(exit.Results[0])
	if inner, ok := result.(*ssa.Call); ok && m.Flow.Callee(inner) != nil {
		return nil, false, false
	}
	tested, holdsIfDeleting, isTest := deletionTest(m, exit.Results[0])
	parameter, isParameter := tested.(*ssa.Parameter)
	if !isTest || !isParameter {
		return nil, false, false
	}
	return flow.ArgumentFor(call, parameter), holdsIfDeleting, true
}

// metadataName returns the name of the field that a value is read from, directly or with its getter.
func metadataName(v ssa.Value) string {
	switch v := cmp.Or(flow.LoadedFrom(v), v).(type) {
	case *ssa.Call:
		return strings.TrimPrefix(flow.CalledName(v), "Get")
	case *ssa.FieldAddr:
		if field := flow.FieldAt(v); field != nil {
			return field.Name()
		}
	}
	return ""
}

// mayTestDeletion reports whether a call is given the object, and may tell the caller in an unknown way that it is being deleted.
func (d deletionPaths) mayTestDeletion(call *ssa.Call, object flow.AccessPath) bool {
	isGiven := slices.ContainsFunc(call.Call.Args, func(v ssa.Value) bool { return d.Flow.AccessPathOf(v).Contains(object) })
	_, _, isUnderstood := deletionTest(d.Model, call)
	if !isGiven || isUnderstood || isFrameworkCall(call) {
		return false
	}
	results := call.Call.Signature().Results()
	if results.Len() == 1 && types.Identical(results.At(0).Type(), types.Typ[types.Bool]) {
		return true
	}
	for _, function := range d.Flow.StaticallyReachable([]*ssa.Function{d.Flow.Callee(call)}) {
		for instruction := range flow.Instructions[ssa.Instruction](function) {
			if value, ok := instruction.(ssa.Value); ok && metadataName(value) == "DeletionTimestamp" {
				return true
			}
		}
	}
	return false
}
