package webhooks

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// This file tells a handler that does something from one that a scaffold has left.

// hasEffect reports whether a handler does anything. Scaffolded ones only log.
func (s servedWebhook) hasEffect(code *flow.Program) bool {
	if s.handler == nil {
		return true
	}
	if !s.mutating {
		return slices.ContainsFunc([]string{"ValidateCreate", "ValidateUpdate", "ValidateDelete"}, func(name string) bool {
			method := code.Method(s.handler, name)
			return method == nil || canReject(code, method, nil) && !isStub(method)
		})
	}
	method := code.Method(s.handler, "Default")
	return method == nil || slices.ContainsFunc(code.StaticallyReachable([]*ssa.Function{method}), changesAnObject)
}

// changesAnObject reports whether a function writes to a field or a map, or calls a setter.
func changesAnObject(function *ssa.Function) bool {
	for instruction := range flow.Instructions[ssa.Instruction](function) {
		switch instruction := instruction.(type) {
		case *ssa.Store:
			if _, isField := instruction.Addr.(*ssa.FieldAddr); isField {
				return true
			}
		case *ssa.MapUpdate:
			return true
		case *ssa.Call:
			if name := flow.CalledName(instruction); strings.HasPrefix(name, "Set") || strings.HasPrefix(name, "Add") {
				return true
			}
		}
	}
	return false
}

// canReject reports whether a validator's method can return an error or a warning, other than for a failed type
// assertion. callStack holds the functions that are being checked, to end recursion.
func canReject(code *flow.Program, method *ssa.Function, callStack []*ssa.Function) bool {
	if slices.Contains(callStack, method) {
		return false
	}
	for exit := range flow.Instructions[*ssa.Return](method) {
		if exit.Block() == method.Recover || followsFailedAssertion(exit.Block()) {
			continue
		}
		for _, result := range exit.Results {
			if !isAlwaysEmpty(code, result, append(callStack, method)) {
				return true
			}
		}
	}
	return false
}

// delegatesToInterface reports whether method calls a method of the same name through an interface. It then leaves the
// decision to another validator, which cannot be analyzed.
func delegatesToInterface(code *flow.Program, method *ssa.Function) bool {
	for _, function := range code.StaticallyReachable([]*ssa.Function{method}) {
		for call := range flow.Instructions[ssa.CallInstruction](function) {
			if call.Common().IsInvoke() && flow.CalledName(call) == method.Name() {
				return true
			}
		}
	}
	return false
}

var stubWording = regexp.MustCompile(`(?i)implement|support|called|unexpected`)

// isStub reports whether method has no branches and uses wording such as "not implemented", so is not meant to be called.
func isStub(method *ssa.Function) bool {
	if len(method.Blocks) > 1 {
		return false
	}
	for instruction := range flow.Instructions[ssa.Instruction](method) {
		for _, operand := range instruction.Operands(nil) {
			text, _ := flow.ConstantText(*operand)
			if global, ok := (*operand).(*ssa.Global); ok {
				text = global.Name()
			}
			if stubWording.MatchString(text) {
				return true
			}
		}
	}
	return false
}

func isAlwaysEmpty(code *flow.Program, result ssa.Value, callStack []*ssa.Function) bool {
	switch v := result.(type) {
	case *ssa.Const:
		return true
	case *ssa.Slice:
		_, isLiteral := v.X.(*ssa.Alloc)
		return isLiteral && code.ItemStores(v) == nil
	case *ssa.Extract:
		return isAlwaysEmpty(code, v.Tuple, callStack)
	case *ssa.Call:
		helper := code.Callee(v)
		return helper != nil && !canReject(code, helper, callStack) || flow.IsCallTo(v, operator.Runtime, "RequestFromContext")
	}
	return false
}

// followsFailedAssertion reports whether block is reached only when a type assertion has failed.
func followsFailedAssertion(block *ssa.BasicBlock) bool {
	for ; block.Idom() != nil; block = block.Idom() {
		test, ok := block.Idom().Instrs[len(block.Idom().Instrs)-1].(*ssa.If)
		if !ok || len(block.Preds) != 1 || block.Idom().Succs[1] != block {
			continue
		}
		if outcome, ok := test.Cond.(*ssa.Extract); ok {
			if _, isAssertion := outcome.Tuple.(*ssa.TypeAssert); isAssertion {
				return true
			}
		}
	}
	return false
}

func (s servedWebhook) effectIfUncalled() string {
	if s.mutating {
		return "objects do not get its defaults"
	}
	return "objects that it would reject are accepted"
}
