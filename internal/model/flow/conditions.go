package flow

import (
	"fmt"
	"go/token"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// IsAlwaysReached reports whether a program gets from its main function to a call, unless there is an error on the way.
func (p *Program) IsAlwaysReached(call ssa.CallInstruction) bool {
	seen := map[*ssa.Function]bool{}
	for pending := []ssa.CallInstruction{call}; len(pending) > 0; pending = pending[1:] {
		function := pending[0].Parent()
		switch {
		case IsConditional(pending[0].Block()) || seen[function]:
		case function.Name() == "main":
			return true
		default:
			seen[function], pending = true, append(pending, p.callers[function]...)
		}
	}
	return false
}

// IsConditional reports whether a block runs only in one branch of a test, other than a test of an error.
func IsConditional(block *ssa.BasicBlock) bool { return ConditionsOf(block) != nil }

// ConditionsOf returns the conditions of the tests in one of whose branches a block is. It leaves out tests of an error.
func ConditionsOf(block *ssa.BasicBlock) (conditions []ssa.Value) {
	for ; block.Idom() != nil; block = block.Idom() {
		test, ok := block.Idom().Instrs[len(block.Idom().Instrs)-1].(*ssa.If)
		if !ok || len(block.Preds) > 1 {
			continue
		}
		if comparison, isComparison := test.Cond.(*ssa.BinOp); !isComparison || !IsError(comparison.X.Type()) {
			conditions = append(conditions, test.Cond)
		}
	}
	return conditions
}

// Switches returns a name for each variable or call, such as os.Getenv("A"), that decides whether a call or one of its callers
// runs. Two tests of the same thing give the same name.
func (p *Program) Switches(call ssa.CallInstruction) (names []string) {
	seen := map[*ssa.Function]bool{}
	for pending := []ssa.CallInstruction{call}; len(pending) > 0; pending = pending[1:] {
		for _, condition := range ConditionsOf(pending[0].Block()) {
			names = append(names, p.nameOfSwitch(condition))
		}
		if function := pending[0].Parent(); !seen[function] {
			seen[function], pending = true, append(pending, p.callers[function]...)
		}
	}
	return names
}

func (p *Program) nameOfSwitch(v ssa.Value) string {
	switch v := v.(type) {
	case *ssa.Const:
		return v.String()
	case *ssa.BinOp:
		return p.nameOfSwitch(v.X) + " " + p.nameOfSwitch(v.Y)
	case *ssa.UnOp:
		if v.Op == token.NOT {
			return p.nameOfSwitch(v.X)
		}
	case *ssa.Call:
		return fmt.Sprint(CalledName(v), lists.Map(v.Call.Args, p.nameOfSwitch))
	}
	path := p.AccessPathOf(v)
	return fmt.Sprintf("%p%s", path.Root, path.StepsText())
}
