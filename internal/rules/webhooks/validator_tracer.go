package webhooks

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/model/operator"
)

// validatorTracer holds the functions of a validator whose errors reach the user: its Validate methods, and the helpers whose
// errors those methods pass on.
type validatorTracer struct {
	*syntaxPass
	name      string
	functions []*ast.FuncDecl
	// derived holds the variables whose value depends on the submitted object.
	derived map[types.Object]bool
}

// traceSubmittedObject follows the submitted object through assignments and calls. It adds to v.derived and v.functions until it reaches
// a fixed point.
func (v *validatorTracer) traceSubmittedObject() {
	for _, entry := range v.functions {
		signature := v.signature(entry)
		if v.isKind(signature.Recv().Type()) {
			v.derived[signature.Recv()] = true
		}
		for param := range signature.Params().Variables() {
			v.markDerived(param)
		}
	}
	for known := -1; known != len(v.derived)+len(v.functions); {
		known = len(v.derived) + len(v.functions)
		for _, function := range v.functions {
			ast.PreorderStack(function.Body, nil, func(node ast.Node, stack []ast.Node) bool {
				v.traceNode(function, node, stack)
				return true
			})
		}
	}
}

func (v *validatorTracer) markDerived(variable types.Object) {
	if variable != nil && !operator.IsContext(variable.Type()) && !isErrorOrErrorSlice(variable.Type()) {
		v.derived[variable] = true
	}
}

func (v *validatorTracer) traceNode(function *ast.FuncDecl, node ast.Node, stack []ast.Node) {
	switch node := node.(type) {
	case *ast.AssignStmt:
		targets := node.Lhs
		if _, asserts := node.Rhs[0].(*ast.TypeAssertExpr); asserts {
			targets = targets[:1] // the ok of an assertion says nothing about a field
		} else if call, ok := node.Rhs[0].(*ast.CallExpr); ok && v.mayCallExternalSystem(call) {
			return
		}
		if slices.ContainsFunc(node.Rhs, func(e ast.Expr) bool { return v.usesSubmittedObject(e) }) || v.isConditionalOnObject(stack) {
			for _, target := range targets {
				if index, ok := target.(*ast.IndexExpr); ok {
					target = index.X
				}
				v.markDerived(v.objectOfIdent(target))
			}
		}
	case *ast.RangeStmt:
		if v.usesSubmittedObject(node.X) {
			v.markDerived(v.objectOfIdent(node.Key))
			v.markDerived(v.objectOfIdent(node.Value))
		}
	case *ast.CallExpr:
		v.traceCall(function, node, stack)
	}
}

// mayCallExternalSystem reports whether call takes a context or calls a function variable. Its result may then come from
// another system, rather than from the submitted object.
func (v *validatorTracer) mayCallExternalSystem(call *ast.CallExpr) bool {
	_, isClosure := v.objectOfIdent(call.Fun).(*types.Var)
	return isClosure || len(call.Args) > 0 && operator.IsContext(v.typeOf(call.Args[0]))
}

func (v *validatorTracer) traceCall(caller *ast.FuncDecl, call *ast.CallExpr, stack []ast.Node) {
	helper := v.localCallee(call)
	if helper == nil {
		return
	}
	signature := v.signature(helper)
	results := signature.Results()
	if results.Len() == 0 || !isErrorOrErrorSlice(results.At(results.Len()-1).Type()) || v.consumesError(caller, stack) {
		return
	}
	if !slices.Contains(v.functions, helper) {
		v.functions = append(v.functions, helper)
	}
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && signature.Recv() != nil && v.usesSubmittedObject(method.X) {
		v.markDerived(signature.Recv())
	}
	for i, arg := range call.Args[:min(len(call.Args), signature.Params().Len())] {
		if v.usesSubmittedObject(arg) {
			v.markDerived(signature.Params().At(i))
		}
	}
}

// consumesError reports whether the error of a call is never returned unchanged. That is so if the error is only compared,
// turned into text, or wrapped in a field.Error or an API status error. stack holds the nodes that enclose the call.
func (v *validatorTracer) consumesError(function *ast.FuncDecl, stack []ast.Node) bool {
	var assignment *ast.AssignStmt
	switch parent := stack[len(stack)-1].(type) {
	case *ast.CallExpr:
		return v.consumesArguments(parent)
	case *ast.SelectorExpr, *ast.RangeStmt:
		return true
	case *ast.AssignStmt:
		assignment = parent
	default:
		return false
	}
	failure, passedOn := v.objectOfIdent(assignment.Lhs[len(assignment.Lhs)-1]), false
	if failure == nil || failure.Pos() < function.Body.Pos() {
		return false // the error is stored in a field or a named result
	}
	end := cmp.Or(v.nextAssignment(failure, assignment, stack), function.End())
	ast.PreorderStack(function.Body, nil, func(node ast.Node, stack []ast.Node) bool {
		if ident, ok := node.(*ast.Ident); ok && v.TypesInfo.Uses[ident] == failure && assignment.End() <= ident.Pos() && ident.Pos() < end {
			switch parent := stack[len(stack)-1].(type) {
			case *ast.BinaryExpr, *ast.SelectorExpr:
			case *ast.CallExpr:
				passedOn = passedOn || !v.consumesArguments(parent)
			case *ast.AssignStmt:
				passedOn = passedOn || slices.Contains(parent.Rhs, ast.Expr(ident))
			default:
				passedOn = true
			}
		}
		return true
	})
	return !passedOn
}

// consumesArguments reports whether a call turns an error into text, a field.Error or an API status error, or only tests or logs it.
func (v *validatorTracer) consumesArguments(call *ast.CallExpr) bool {
	_, givesTextOrBool := v.typeOf(call).Underlying().(*types.Basic)
	logs := v.isCallTo(call, "github.com/go-logr/logr")
	return givesTextOrBool || logs || v.isCallTo(call, fieldPackage) || v.isCallTo(call, "k8s.io/apimachinery/pkg/api/errors") && strings.HasPrefix(v.callee(call).Name(), "New")
}

// nextAssignment returns the end of the first statement that always overwrites a variable after an assignment, or token.NoPos.
func (v *validatorTracer) nextAssignment(variable types.Object, after *ast.AssignStmt, stack []ast.Node) token.Pos {
	for _, outer := range slices.Backward(stack) {
		block, ok := outer.(*ast.BlockStmt)
		if !ok {
			continue
		}
		for _, statement := range block.List {
			next, ok := statement.(*ast.AssignStmt)
			if ok && next.Pos() > after.Pos() && slices.ContainsFunc(next.Lhs, func(e ast.Expr) bool { return v.objectOfIdent(e) == variable }) {
				return next.End()
			}
		}
	}
	return token.NoPos
}

func (v *validatorTracer) usesSubmittedObject(node ast.Node) bool {
	for ident := range nodesOfType[*ast.Ident](node) {
		if v.derived[v.TypesInfo.Uses[ident]] {
			return true
		}
	}
	return false
}

// isConditionalOnObject reports whether the innermost if or switch in stack tests a value that is derived from the
// submitted object. stack holds the nodes that enclose the node in question.
func (v *validatorTracer) isConditionalOnObject(stack []ast.Node) bool {
	for _, node := range slices.Backward(stack) {
		switch node := node.(type) {
		case *ast.IfStmt:
			if test, ok := node.Cond.(*ast.BinaryExpr); ok && v.isNil(test.Y) && test.Op == token.EQL {
				if v.isKind(v.typeOf(test.X)) || types.IsInterface(v.typeOf(test.X)) {
					return false // this tests that the whole object is missing, not one of its fields
				}
			}
			return v.usesSubmittedObject(node.Cond)
		case *ast.CaseClause:
			if slices.ContainsFunc(node.List, func(e ast.Expr) bool { return v.usesSubmittedObject(e) }) {
				return true
			}
		case *ast.SwitchStmt:
			return node.Tag != nil && v.usesSubmittedObject(node.Tag)
		case *ast.TypeSwitchStmt:
			return false
		}
	}
	return false
}

func isErrorOrErrorSlice(t types.Type) bool {
	if list, ok := t.(*types.Slice); ok {
		t = list.Elem()
	}
	failure := types.Universe.Lookup("error").Type()
	return t != types.Typ[types.Invalid] && types.Implements(t, failure.Underlying().(*types.Interface))
}

// bareErrors returns the calls that create a plain error with which the validator rejects an object.
func (v *validatorTracer) bareErrors() (found []*ast.CallExpr) {
	for _, function := range v.functions {
		ast.PreorderStack(function.Body, nil, func(node ast.Node, stack []ast.Node) bool {
			call, ok := node.(*ast.CallExpr)
			if !ok || !v.createsBareError(call) || v.consumesError(function, stack) {
				return true
			}
			// A final return after a test of the object is a rejection too, as in `if valid(w) { return nil }; return err`.
			isLast := len(stack) == 2 && len(function.Body.List) > 1 && v.usesSubmittedObject(function.Body.List[len(function.Body.List)-2])
			if v.isConditionalOnObject(stack) || isLast {
				found = append(found, call)
			}
			return true
		})
	}
	return found
}
