package controllers

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/report"
)

const (
	fieldPackage = "k8s.io/apimachinery/pkg/util/validation/field"
	invalidHint  = "return apierrors.NewInvalid(groupKind, name, errs)"
)

func validationErrors() rule {
	const example = "func (w *Widget) ValidateCreate() error {\n\tif w.Spec.Color == \"black\" {\n\t\t%s\n\t}\n\treturn nil\n}"
	return rule{
		Rule: report.Rule{
			Name: "validation-errors", Group: report.Controllers, Severity: report.Warning,
			Summary: "A validator rejects a field with a bare error, or drops its list of errors.",
			Details: "A `field.ErrorList` in `apierrors.NewInvalid` shows all faults at once, and lets `kubectl edit` point at them. " +
				"Wrapped failures, failed type assertions and refusals to delete are not reported.",
			Bad: fmt.Sprintf(example, `return errors.New("black is out of stock")`),
			Good: fmt.Sprintf(example, "errs := field.ErrorList{field.Forbidden(field.NewPath(\"spec\", \"color\"), \"black is out of stock\")}\n"+
				"\t\treturn apierrors.NewInvalid(w.GroupVersionKind().GroupKind(), w.Name, errs)"),
		},
		check: func(p *pass) {
			v := &validators{pass: p, derived: map[types.Object]bool{}, functions: p.methods("ValidateCreate", "ValidateUpdate")}
			for _, function := range p.reachable(p.methods("ValidateCreate", "ValidateUpdate", "ValidateDelete")) {
				v.reportDroppedLists(function)
			}
			v.trace()
			for _, function := range v.functions {
				v.reportBareErrors(function)
			}
		},
	}
}

// validators is the functions whose errors reach the user.
type validators struct {
	*pass
	functions []*ast.FuncDecl
	// derived holds the variables whose value depends on the submitted object.
	derived map[types.Object]bool
}

// trace follows the submitted object through variables and calls, until it finds nothing more.
func (v *validators) trace() {
	for _, entry := range v.functions {
		signature := v.signature(entry)
		if _, isKind := v.kindOf(signature.Recv().Type()); isKind {
			v.derived[signature.Recv()] = true
		}
		for param := range signature.Params().Variables() {
			v.derive(param)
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

func (v *validators) derive(variable types.Object) {
	if variable != nil && !isContext(variable.Type()) && !isError(variable.Type()) {
		v.derived[variable] = true
	}
}

func (v *validators) traceNode(function *ast.FuncDecl, node ast.Node, stack []ast.Node) {
	switch node := node.(type) {
	case *ast.AssignStmt:
		targets := node.Lhs
		if _, asserts := node.Rhs[0].(*ast.TypeAssertExpr); asserts {
			targets = targets[:1] // the ok of an assertion says nothing about a field
		} else if call, ok := node.Rhs[0].(*ast.CallExpr); ok && v.asksElsewhere(call) {
			return
		}
		if slices.ContainsFunc(node.Rhs, func(e ast.Expr) bool { return v.mentions(e) }) || v.decidedByObject(stack) {
			for _, target := range targets {
				if index, ok := target.(*ast.IndexExpr); ok {
					target = index.X
				}
				v.derive(v.variable(target))
			}
		}
	case *ast.RangeStmt:
		if v.mentions(node.X) {
			v.derive(v.variable(node.Key))
			v.derive(v.variable(node.Value))
		}
	case *ast.CallExpr:
		v.traceCall(function, node, stack[len(stack)-1])
	}
}

// asksElsewhere reports whether a call may return the answer of another system: it takes a context, or is to a closure.
func (v *validators) asksElsewhere(call *ast.CallExpr) bool {
	_, isClosure := v.variable(call.Fun).(*types.Var)
	return isClosure || len(call.Args) > 0 && isContext(v.typeOf(call.Args[0]))
}

func (v *validators) traceCall(caller *ast.FuncDecl, call *ast.CallExpr, parent ast.Node) {
	helper := v.local(call)
	if helper == nil {
		return
	}
	signature := v.signature(helper)
	results := signature.Results()
	if results.Len() == 0 || !isError(results.At(results.Len()-1).Type()) || v.becomesFieldError(caller, parent) {
		return
	}
	if !slices.Contains(v.functions, helper) {
		v.functions = append(v.functions, helper)
	}
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && signature.Recv() != nil && v.mentions(method.X) {
		v.derive(signature.Recv())
	}
	for i, arg := range call.Args[:min(len(call.Args), signature.Params().Len())] {
		if v.mentions(arg) {
			v.derive(signature.Params().At(i))
		}
	}
}

// becomesFieldError reports whether the error that a statement assigns is put in a field error or a status error.
func (v *validators) becomesFieldError(function *ast.FuncDecl, statement ast.Node) bool {
	structured := func(call *ast.CallExpr) bool {
		return v.calls(call, fieldPackage) || v.calls(call, "k8s.io/apimachinery/pkg/api/errors") && strings.HasPrefix(v.callee(call).Name(), "New")
	}
	if call, ok := statement.(*ast.CallExpr); ok {
		return structured(call)
	}
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok {
		return false
	}
	failure := v.variable(assignment.Lhs[len(assignment.Lhs)-1])
	for call := range within[*ast.CallExpr](function.Body) {
		for ident := range within[*ast.Ident](call) {
			if failure != nil && v.TypesInfo.Uses[ident] == failure && structured(call) {
				return true
			}
		}
	}
	return false
}

func (v *validators) mentions(node ast.Node) bool {
	for ident := range within[*ast.Ident](node) {
		if v.derived[v.TypesInfo.Uses[ident]] {
			return true
		}
	}
	return false
}

// decidedByObject reports whether the innermost condition around a node looks at the submitted object.
func (v *validators) decidedByObject(stack []ast.Node) bool {
	for _, node := range slices.Backward(stack) {
		switch node := node.(type) {
		case *ast.IfStmt:
			if test, ok := node.Cond.(*ast.BinaryExpr); ok && v.isNil(test.Y) && test.Op == token.EQL {
				if _, isKind := v.kindOf(v.typeOf(test.X)); isKind || types.IsInterface(v.typeOf(test.X)) {
					return false // there is no object at all
				}
			}
			return v.mentions(node.Cond)
		case *ast.CaseClause:
			if slices.ContainsFunc(node.List, func(e ast.Expr) bool { return v.mentions(e) }) {
				return true
			}
		case *ast.SwitchStmt:
			return node.Tag != nil && v.mentions(node.Tag)
		case *ast.TypeSwitchStmt:
			return false
		}
	}
	return false
}

func isError(t types.Type) bool {
	if list, ok := t.(*types.Slice); ok {
		t = list.Elem()
	}
	failure := types.Universe.Lookup("error").Type()
	return t != types.Typ[types.Invalid] && types.Implements(t, failure.Underlying().(*types.Interface))
}

func (v *validators) reportBareErrors(function *ast.FuncDecl) {
	ast.PreorderStack(function.Body, nil, func(node ast.Node, stack []ast.Node) bool {
		call, ok := node.(*ast.CallExpr)
		if !ok || !v.isBare(call) || v.becomesFieldError(function, stack[len(stack)-1]) {
			return true
		}
		// The last return of a function is what is left once its tests have accepted all that is valid.
		isLast := len(stack) == 2 && len(function.Body.List) > 1 && v.mentions(function.Body.List[len(function.Body.List)-2])
		if v.decidedByObject(stack) || isLast {
			v.report(call.Fun, "this rejection is a bare error, so the user learns of one fault at a time, and no client can tell which field is meant",
				"collect each fault in a field.ErrorList, as field.Invalid(path, value, why), and "+invalidHint)
		}
		return true
	})
}

func (v *validators) isBare(call *ast.CallExpr) bool {
	if !v.calls(call, "errors", "New") && !v.calls(call, "fmt", "Errorf") && !v.calls(call, "github.com/pkg/errors", "New", "Errorf") || len(call.Args) == 0 {
		return false
	}
	if format := v.TypesInfo.Types[call.Args[0]].Value; format != nil && format.Kind() == constant.String && strings.Contains(constant.StringVal(format), "%T") {
		return false
	}
	for _, arg := range call.Args {
		for e := range within[ast.Expr](arg) {
			if isError(v.typeOf(e)) {
				return false
			}
		}
	}
	return true
}

func isErrorList(t types.Type) bool {
	list, ok := t.Underlying().(*types.Slice)
	return ok && api.IsNamed(api.Deref(list.Elem()), fieldPackage, "Error")
}

// reportDroppedLists reports the lists that are filled or returned by a call, and then at most counted.
func (v *validators) reportDroppedLists(function *ast.FuncDecl) {
	const effect = " is dropped, so the user never sees its errors"
	filled, read := map[types.Object]*ast.Ident{}, map[types.Object]bool{}
	ast.PreorderStack(function.Body, nil, func(node ast.Node, stack []ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			_, ignored := stack[len(stack)-1].(*ast.ExprStmt)
			if assignment, ok := stack[len(stack)-1].(*ast.AssignStmt); ok {
				ignored = len(assignment.Lhs) == 1 && types.ExprString(assignment.Lhs[0]) == "_"
			}
			if ignored && isErrorList(v.typeOf(node)) {
				v.report(node.Fun, "the list that "+types.ExprString(node.Fun)+" returns"+effect, "append it to the other errors, and "+invalidHint)
			}
		case *ast.Ident:
			variable, ok := v.TypesInfo.ObjectOf(node).(*types.Var)
			if !ok || !isErrorList(variable.Type()) || variable.IsField() || variable.Pos() < function.Body.Pos() || variable.Pos() > function.Body.End() {
				break
			}
			if assignment, ok := stack[len(stack)-1].(*ast.AssignStmt); ok && slices.Contains(assignment.Lhs, ast.Expr(node)) {
				if _, isCall := assignment.Rhs[0].(*ast.CallExpr); isCall && filled[variable] == nil {
					filled[variable] = node
				}
			} else if v.TypesInfo.Uses[node] != nil && !v.onlyCounts(variable, stack) {
				read[variable] = true
			}
		}
		return true
	})
	for variable, first := range filled {
		if !read[variable] {
			v.report(first, "the list "+variable.Name()+effect, invalidHint+" unless the list is empty")
		}
	}
}

// onlyCounts reports whether a use of a list leaves its errors unseen: it is counted, blanked, or appended to itself.
func (v *validators) onlyCounts(list types.Object, stack []ast.Node) bool {
	switch parent := stack[len(stack)-1].(type) {
	case *ast.BinaryExpr:
		return true
	case *ast.AssignStmt:
		return types.ExprString(parent.Lhs[0]) == "_"
	case *ast.CallExpr:
		assignment, ok := stack[len(stack)-2].(*ast.AssignStmt)
		return v.isBuiltin(parent, "len") || v.isBuiltin(parent, "append") && ok && v.variable(assignment.Lhs[0]) == list
	}
	return false
}
