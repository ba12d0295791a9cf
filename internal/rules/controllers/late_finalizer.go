package controllers

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func lateFinalizer() rules.Rule {
	const example = "func finalize(ctx context.Context, c client.Client, w *Widget) error {\n\tif !w.DeletionTimestamp.IsZero() {\n" +
		"\t\tcontrollerutil.RemoveFinalizer(w, \"example.com/scrub\")\n%s\t}\n\tcontrollerutil.AddFinalizer(w, \"example.com/scrub\")\n\treturn c.Update(ctx, w)\n}"
	return rules.Rule{
		Name: "late-finalizer", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A finalizer is added on a path where the object is being deleted.",
		Details: "The server accepts no new finalizer on an object that has a deletion timestamp, so the write fails, and the reconcile is retried until the object is gone. " +
			"The rule looks at `AddFinalizer` in a function that itself tests the timestamp. It is silent if a helper on the way tests it too.",
		Hardening: "a path that does not remove the finalizer first. The write then fails only while something else holds the deletion up, such as another finalizer.",
		Bad:       fmt.Sprintf(example, ""), Good: fmt.Sprintf(example, "\t\treturn c.Update(ctx, w)\n"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, function := range p.Code.OwnFunctions() {
				for call := range flow.Instructions[*ssa.Call](function) {
					if flow.IsCallTo(call, operator.Runtime, "AddFinalizer") {
						checkFinalizer(p, call)
					}
				}
			}
		}),
	}
}

// deletionPaths searches the paths of one function on which an object is being deleted.
type deletionPaths struct {
	*operator.Model
	object flow.AccessPath
	add    *ssa.Call
}

func checkFinalizer(p *rules.CodePass, add *ssa.Call) {
	d := deletionPaths{p.Code, p.Code.Flow.AccessPathOf(add.Call.Args[0]), add}
	tests := slices.Collect(flow.Instructions[*ssa.If](add.Parent()))
	i := slices.IndexFunc(tests, func(test *ssa.If) bool { return d.branchIfDeleting(test) != nil })
	if i < 0 {
		return
	}
	reached := d.reachableFrom(add.Parent().Blocks[0].Instrs[0])
	if !slices.Contains(reached, ssa.Instruction(add)) {
		return
	}
	f := rules.Finding{
		Message: "this can add a finalizer to an object that is being deleted, which the server rejects", Hardening: true,
		Hint:    "add it only if the deletion timestamp is zero",
		Related: p.Code.RelatedAt(p.Code.InstructionSpan(conditionOf(tests[i])), "the deletion is tested here"),
	}
	for _, instruction := range reached {
		if remove, ok := instruction.(*ssa.Call); ok && d.removesSameFinalizer(remove) && slices.Contains(d.reachableFrom(remove), ssa.Instruction(add)) {
			f = rules.Finding{
				Message: "this adds the finalizer again right after it was removed from an object that is being deleted, so the write fails",
				Hint:    "return at the end of the branch for deletion", Related: p.Code.RelatedAt(p.Code.CallSpan(remove), "it is removed here"),
			}
		}
	}
	p.Report(p.Code.CallSpan(add), f)
}

func conditionOf(test *ssa.If) ssa.Instruction {
	if condition, ok := test.Cond.(ssa.Instruction); ok {
		return condition
	}
	return test
}

func (d deletionPaths) removesSameFinalizer(call *ssa.Call) bool {
	if !flow.IsCallTo(call, operator.Runtime, "RemoveFinalizer") || !d.Flow.AccessPathOf(call.Call.Args[0]).Is(d.object) {
		return false
	}
	removed, isKnown := d.Flow.ResolveString(call.Call.Args[1])
	added, _ := d.Flow.ResolveString(d.add.Call.Args[1])
	return isKnown && removed == added || call.Call.Args[1] == d.add.Call.Args[1]
}

// reachableFrom returns the instructions that can run from the start on, while the object is being deleted. A path ends where
// it depends on something that may stand for the deletion.
func (d deletionPaths) reachableFrom(start ssa.Instruction) (reached []ssa.Instruction) {
	seen := map[*ssa.BasicBlock]bool{}
	var walk func(instructions []ssa.Instruction)
	walk = func(instructions []ssa.Instruction) {
		for _, instruction := range instructions {
			if call, ok := instruction.(*ssa.Call); ok && d.mayTestDeletion(call) {
				return
			}
			reached = append(reached, instruction)
		}
		for _, next := range d.successors(instructions[0].Block()) {
			// The next iteration of a loop is usually about another object.
			if !seen[next] && !next.Dominates(instructions[0].Block()) {
				seen[next] = true
				walk(next.Instrs)
			}
		}
	}
	walk(start.Block().Instrs[slices.Index(start.Block().Instrs, start):])
	return reached
}

func (d deletionPaths) successors(block *ssa.BasicBlock) []*ssa.BasicBlock {
	test, ok := block.Instrs[len(block.Instrs)-1].(*ssa.If)
	if !ok {
		return block.Succs
	}
	if next := d.branchIfDeleting(test); next != nil {
		return []*ssa.BasicBlock{next}
	}
	condition := test.Cond
	if comparison, ok := condition.(*ssa.BinOp); ok && !flow.IsError(comparison.X.Type()) {
		condition = comparison.X
	}
	_, isMerged := condition.(*ssa.Phi)
	_, isVariable := flow.LoadedFrom(condition).(*ssa.Alloc)
	if isMerged || isVariable { // such as a flag that the branch for deletion sets
		return nil
	}
	return block.Succs
}

// branchIfDeleting returns the block that follows a test of the object's deletion timestamp if that is set. It returns nil
// for any other test.
func (d deletionPaths) branchIfDeleting(test *ssa.If) *ssa.BasicBlock {
	condition, holdsIfDeleting := test.Cond, true
	if negation, ok := condition.(*ssa.UnOp); ok && negation.Op == token.NOT {
		condition, holdsIfDeleting = negation.X, false
	}
	var timestamp ssa.Value
	switch c := condition.(type) {
	case *ssa.Call:
		if flow.CalledName(c) == "IsZero" {
			timestamp, holdsIfDeleting = flow.Receiver(c), !holdsIfDeleting
		}
	case *ssa.BinOp:
		if flow.IsNil(c.Y) {
			timestamp, holdsIfDeleting = c.X, holdsIfDeleting == (c.Op == token.NEQ)
		}
	}
	switch {
	case timestamp == nil || !readsDeletionTimestamp(cmp.Or(flow.LoadedFrom(timestamp), timestamp)):
		return nil
	case operator.ObjectOfMetadata(timestamp) == nil || !d.Flow.AccessPathOf(operator.ObjectOfMetadata(timestamp)).Is(d.object):
		return nil
	case holdsIfDeleting:
		return test.Block().Succs[0]
	}
	return test.Block().Succs[1]
}

func readsDeletionTimestamp(v ssa.Value) bool {
	var name string
	switch v := v.(type) {
	case *ssa.Call:
		name = flow.CalledName(v)
	case *ssa.FieldAddr:
		if field := flow.FieldStep(v.X.Type(), v.Field).Field; field != nil {
			name = field.Name()
		}
	}
	return name == "DeletionTimestamp" || name == "GetDeletionTimestamp"
}

// mayTestDeletion reports whether a call is given the object, and may tell the caller that it is being deleted.
func (d deletionPaths) mayTestDeletion(call *ssa.Call) bool {
	isGiven := slices.ContainsFunc(call.Call.Args, func(v ssa.Value) bool { return d.Flow.AccessPathOf(v).Contains(d.object) })
	results := call.Call.Signature().Results()
	if !isGiven || results.Len() == 0 || isFrameworkCall(call) {
		return false
	}
	callee := d.Flow.Callee(call)
	if callee == nil {
		return types.Identical(results.At(0).Type(), types.Typ[types.Bool])
	}
	for _, function := range d.Flow.StaticallyReachable([]*ssa.Function{callee}) {
		for instruction := range flow.Instructions[ssa.Instruction](function) {
			if value, ok := instruction.(ssa.Value); ok && readsDeletionTimestamp(value) {
				return true
			}
		}
	}
	return false
}
