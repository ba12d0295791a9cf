package controllers

import (
	"fmt"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func lateFinalizer() rules.Rule {
	const example = "func finalize(ctx context.Context, c client.Client, w *Widget) error {\n\tif !w.DeletionTimestamp.IsZero() {\n" +
		"\t\tcontrollerutil.RemoveFinalizer(w, \"example.com/scrub\")\n\t\tif err := c.Update(ctx, w); err != nil {\n\t\t\treturn err\n\t\t}\n%s\t}\n\tcontrollerutil.AddFinalizer(w, \"example.com/scrub\")\n\treturn c.Update(ctx, w)\n}"
	return rules.Rule{
		Name: "late-finalizer", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A finalizer is added on a path where the object is being deleted.",
		Details: "The server accepts no new finalizer on an object that has a deletion timestamp, so the write fails, and the reconcile is retried until the object is gone. " +
			"The rule looks at a function that tests the timestamp, and at the helpers that it calls to add or remove the finalizer. It is silent if a flag or a larger helper " +
			"on the way may stand for that test.",
		Hardening: rules.AllFindings,
		Bad:       fmt.Sprintf(example, ""), Good: fmt.Sprintf(example, "\t\treturn nil\n"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, function := range p.Code.OwnFunctions() {
				checkFinalizers(p, function)
			}
		}),
	}
}

// finalizerUse is an instruction that adds, removes or looks for a finalizer, itself or in a helper.
type finalizerUse struct {
	// action is the name of the function of controllerutil that does it, such as AddFinalizer.
	action string
	object flow.AccessPath
	name   string
}

const addsFinalizer, removesFinalizer, findsFinalizer = "AddFinalizer", "RemoveFinalizer", "ContainsFinalizer"

// finalizerUseAt returns what an instruction does with a finalizer whose name is a constant.
func finalizerUseAt(m *operator.Model, instruction ssa.Instruction) (use finalizerUse, found bool) {
	switch at := instruction.(type) {
	case *ssa.Store:
		appended, path := flow.AsBuiltinCall(at.Val, "append"), m.Flow.AccessPathOf(at.Addr)
		if appended == nil || path.LastField() == nil || path.LastField().Name() != "Finalizers" || operator.ObjectOfMetadata(at.Addr) == nil {
			return use, false
		}
		if items := m.Flow.ItemStores(appended.Call.Args[1]); len(items) == 1 {
			name, isKnown := m.Flow.ResolveString(items[0].Val)
			return finalizerUse{addsFinalizer, m.Flow.AccessPathOf(operator.ObjectOfMetadata(at.Addr)), name}, isKnown
		}
	case *ssa.Call:
		if flow.IsCallTo(at, operator.Runtime, addsFinalizer, removesFinalizer, findsFinalizer) {
			name, isKnown := m.Flow.ResolveString(at.Call.Args[1])
			return finalizerUse{flow.CalledName(at), m.Flow.AccessPathOf(at.Call.Args[0]), name}, isKnown
		}
	}
	return use, false
}

// finalizerUseInHelper returns the one change that a called function makes to the finalizers of a parameter.
func finalizerUseInHelper(m *operator.Model, instruction ssa.Instruction) (use finalizerUse, found bool) {
	call, ok := instruction.(*ssa.Call)
	if !ok || m.Flow.Callee(call) == nil {
		return use, false
	}
	helper := m.Flow.Callee(call)
	for inner := range flow.Instructions[ssa.Instruction](helper) {
		change, isUse := finalizerUseAt(m, inner)
		if !isUse || change.action == findsFinalizer {
			continue
		}
		parameter, isParameter := change.object.Root.(*ssa.Parameter)
		if found || !isParameter {
			return use, false
		}
		change.object = m.Flow.AccessPathOf(flow.ArgumentFor(call, parameter)).Append(change.object.Steps...)
		use, found = change, true
	}
	return use, found
}

func checkFinalizers(p *rules.CodePass, function *ssa.Function) {
	if !slices.ContainsFunc(slices.Collect(flow.Instructions[*ssa.If](function)), func(test *ssa.If) bool {
		_, _, isTest := deletionTest(p.Code, test.Cond)
		return isTest
	}) {
		return
	}
	d := deletionPaths{Model: p.Code, uses: map[ssa.Instruction]finalizerUse{}}
	for instruction := range flow.Instructions[ssa.Instruction](function) {
		if use, ok := finalizerUseAt(p.Code, instruction); ok {
			d.uses[instruction] = use
		} else if use, ok := finalizerUseInHelper(p.Code, instruction); ok {
			d.uses[instruction] = use
		}
	}
	for add, use := range d.uses {
		if use.action != addsFinalizer {
			continue
		}
		switch path, isFound := d.search(add); {
		case !isFound:
		case path.removal != nil:
			p.Report(p.Code.InstructionSpan(add), rules.Finding{
				Message: "this adds the finalizer again right after it was removed from an object that is being deleted, so the write fails",
				Hint:    "return at the end of the branch for deletion", Related: p.Code.RelatedAt(p.Code.InstructionSpan(path.removal), "it is removed here"), Hardening: true,
			})
		default:
			p.Report(p.Code.InstructionSpan(add), rules.Finding{
				Message: "this can add a finalizer to an object that is being deleted, which the server rejects",
				Hint:    "add it only if the deletion timestamp is zero", Hardening: true,
			})
		}
	}
}
