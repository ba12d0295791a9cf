package webhooks

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

const (
	fieldPackage = "k8s.io/apimachinery/pkg/util/validation/field"
	invalidHint  = "return apierrors.NewInvalid(groupKind, name, errs)"
)

func validationErrors() rules.Rule {
	const example = "func (w *Widget) ValidateCreate() error {\n\tif w.Spec.Color == \"black\" {\n\t\t%s\n\t}\n\treturn nil\n}"
	return rules.Rule{
		Name: "validation-errors", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A validator rejects a field with a bare error, or drops its list of errors.",
		Details: "A `field.ErrorList` in `apierrors.NewInvalid` shows all problems at once, and lets `kubectl edit` point at them. " +
			"Wrapped errors, errors about a failed type assertion, and plain errors from `ValidateDelete` are not reported.",
		Bad: fmt.Sprintf(example, `return errors.New("black is out of stock")`),
		Good: fmt.Sprintf(example, "errs := field.ErrorList{field.Forbidden(field.NewPath(\"spec\", \"color\"), \"black is out of stock\")}\n"+
			"\t\treturn apierrors.NewInvalid(w.GroupVersionKind().GroupKind(), w.Name, errs)"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, pkg := range p.Code.CheckedPackages() {
				checkValidators(newSyntaxPass(p, pkg))
			}
		}),
	}
}

func checkValidators(p *syntaxPass) {
	v := &validatorTracer{syntaxPass: p, derived: map[types.Object]bool{}, functions: p.methods("ValidateCreate", "ValidateUpdate")}
	for _, function := range p.reachableInPackage(p.methods("ValidateCreate", "ValidateUpdate", "ValidateDelete")) {
		p.reportDroppedErrorLists(function)
	}
	v.traceSubmittedObject()
	for _, function := range v.functions {
		v.reportBareErrors(function)
	}
}

// validatorTracer holds the functions of a package whose errors reach the user: the Validate methods, and the helpers whose
// errors those methods pass on.
type validatorTracer struct {
	*syntaxPass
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
		v.traceCall(function, node, stack[len(stack)-1])
	}
}

// mayCallExternalSystem reports whether call takes a context or calls a function variable. Its result may then come from
// another system, rather than from the submitted object.
func (v *validatorTracer) mayCallExternalSystem(call *ast.CallExpr) bool {
	_, isClosure := v.objectOfIdent(call.Fun).(*types.Var)
	return isClosure || len(call.Args) > 0 && operator.IsContext(v.typeOf(call.Args[0]))
}

func (v *validatorTracer) traceCall(caller *ast.FuncDecl, call *ast.CallExpr, parent ast.Node) {
	helper := v.localCallee(call)
	if helper == nil {
		return
	}
	signature := v.signature(helper)
	results := signature.Results()
	if results.Len() == 0 || !isErrorOrErrorSlice(results.At(results.Len()-1).Type()) || v.consumesError(caller, parent) {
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

// consumesError reports whether the error that statement assigns or passes is never returned unchanged. That is so if the
// error is only compared, turned into text, or wrapped in a field.Error or an API status error.
func (v *validatorTracer) consumesError(function *ast.FuncDecl, statement ast.Node) bool {
	structured := func(call *ast.CallExpr) bool {
		return v.isCallTo(call, fieldPackage) || v.isCallTo(call, "k8s.io/apimachinery/pkg/api/errors") && strings.HasPrefix(v.callee(call).Name(), "New")
	}
	if call, ok := statement.(*ast.CallExpr); ok {
		return structured(call)
	}
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok {
		return false
	}
	failure, passedOn := v.objectOfIdent(assignment.Lhs[len(assignment.Lhs)-1]), false
	if failure == nil || failure.Pos() < function.Body.Pos() {
		return false // the error is stored in a field or a named result
	}
	ast.PreorderStack(function.Body, nil, func(node ast.Node, stack []ast.Node) bool {
		if ident, ok := node.(*ast.Ident); ok && v.TypesInfo.Uses[ident] == failure {
			switch parent := stack[len(stack)-1].(type) {
			case *ast.BinaryExpr, *ast.SelectorExpr:
			case *ast.CallExpr:
				passedOn = passedOn || !structured(parent)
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

func (v *validatorTracer) reportBareErrors(function *ast.FuncDecl) {
	ast.PreorderStack(function.Body, nil, func(node ast.Node, stack []ast.Node) bool {
		call, ok := node.(*ast.CallExpr)
		if !ok || !v.createsBareError(call) || v.consumesError(function, stack[len(stack)-1]) {
			return true
		}
		// A final return after a test of the object is a rejection too, as in `if valid(w) { return nil }; return err`.
		isLast := len(stack) == 2 && len(function.Body.List) > 1 && v.usesSubmittedObject(function.Body.List[len(function.Body.List)-2])
		if v.isConditionalOnObject(stack) || isLast {
			v.report(call.Fun, "this rejection is a bare error, so the user learns of one problem at a time, and no client can tell which field is meant",
				"collect each problem in a field.ErrorList, as field.Invalid(path, value, why), and "+invalidHint)
		}
		return true
	})
}

// createsBareError reports whether call creates a plain error, as errors.New does. An error that wraps another, or that prints a
// type with %T, does not count.
func (v *validatorTracer) createsBareError(call *ast.CallExpr) bool {
	if !v.isCallTo(call, "errors", "New") && !v.isCallTo(call, "fmt", "Errorf") && !v.isCallTo(call, "github.com/pkg/errors", "New", "Errorf") || len(call.Args) == 0 {
		return false
	}
	if format := v.TypesInfo.Types[call.Args[0]].Value; format != nil && format.Kind() == constant.String && strings.Contains(constant.StringVal(format), "%T") {
		return false
	}
	for _, arg := range call.Args {
		for e := range nodesOfType[ast.Expr](arg) {
			if isErrorOrErrorSlice(v.typeOf(e)) {
				return false
			}
		}
	}
	return true
}
