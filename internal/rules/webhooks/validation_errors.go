package webhooks

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

const (
	validationErrorsName = "validation-errors"
	fieldPackage         = "k8s.io/apimachinery/pkg/util/validation/field"
	invalidHint          = "return apierrors.NewInvalid(groupKind, name, errs)"
)

func validationErrors() rules.Rule {
	const example = "func (w *Widget) ValidateCreate() error {\n\tvar errs field.ErrorList\n\tif w.Spec.Color == \"black\" {\n" +
		"\t\terrs = append(errs, field.Forbidden(field.NewPath(\"spec\", \"color\"), \"black is out of stock\"))\n\t}\n\treturn %s\n}"
	return rules.Rule{
		Name: validationErrorsName, Group: rules.Controllers, Severity: report.Warning,
		Summary: "A validator drops its list of errors.",
		Details: "The objects that those errors are about are then admitted. The rule reports a `field.ErrorList` that a call returns and that is ignored, and a variable " +
			"that is filled and of which at most the length is used. For the advice to return such a list at all, enable `bare-errors`.",
		Hardening: "a list that is replaced by another error, so that the object is rejected without the details.",
		Bad:       fmt.Sprintf(example, "nil"), Good: fmt.Sprintf(example, "errs.ToAggregate()"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, pkg := range p.Code.CheckedPackages() {
				syntax := newSyntaxPass(p, pkg)
				validating := syntax.reachableInPackage(syntax.methods("ValidateCreate", "ValidateUpdate", "ValidateDelete"))
				for _, function := range validating {
					syntax.reportDroppedErrorLists(function)
				}
				dismissPlainErrors(syntax, validating)
			}
		}),
	}
}

// dismissPlainErrors keeps a comment that suppresses this rule at a plain error from being called unused. Such a comment now
// applies to bare-errors, which may be off.
func dismissPlainErrors(p *syntaxPass, functions []*ast.FuncDecl) {
	for _, function := range functions {
		for call := range nodesOfType[*ast.CallExpr](function.Body) {
			if p.createsBareError(call) {
				p.base.Dismiss(call.Fun)
			}
		}
	}
}

func isErrorList(t types.Type) bool {
	list, ok := t.Underlying().(*types.Slice)
	return ok && api.IsNamed(api.Deref(list.Elem()), fieldPackage, "Error")
}

// reportDroppedErrorLists reports each field.ErrorList whose errors never reach the user: the ignored result of a call, or a
// local variable that is assigned from a call and of which at most the length is used.
func (p *syntaxPass) reportDroppedErrorLists(function *ast.FuncDecl) {
	const effect = " is dropped, so the user never sees its errors"
	filled, read, rejects := map[types.Object]*ast.Ident{}, map[types.Object]bool{}, map[types.Object]bool{}
	ast.PreorderStack(function.Body, nil, func(node ast.Node, stack []ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			_, ignored := stack[len(stack)-1].(*ast.ExprStmt)
			if assignment, ok := stack[len(stack)-1].(*ast.AssignStmt); ok {
				ignored = len(assignment.Lhs) == 1 && types.ExprString(assignment.Lhs[0]) == "_"
			}
			switch name := types.ExprString(node.Fun); {
			case !ignored:
			case isErrorList(p.typeOf(node)):
				p.base.Report(node.Fun, rules.Finding{Message: "the list that " + name + " returns" + effect, Hint: "append it to the other errors, and " + invalidHint})
			case p.isCallTo(node, fieldPackage, "ToAggregate"), p.isCallTo(node, "k8s.io/apimachinery/pkg/api/errors", "NewInvalid"):
				p.base.Report(node.Fun, rules.Finding{Message: "the result of " + name + effect, Hint: "return it"})
			}
		case *ast.Ident:
			variable, ok := p.TypesInfo.ObjectOf(node).(*types.Var)
			if !ok || !isErrorList(variable.Type()) || !isLocalTo(function.Body, variable) {
				break
			}
			if assignment, ok := stack[len(stack)-1].(*ast.AssignStmt); ok && slices.Contains(assignment.Lhs, ast.Expr(node)) {
				if _, isCall := assignment.Rhs[0].(*ast.CallExpr); isCall && filled[variable] == nil {
					filled[variable] = node
				}
			} else if p.TypesInfo.Uses[node] != nil && !p.ignoresContents(variable, stack) {
				read[variable] = true
			}
			rejects[variable] = rejects[variable] || p.decidesRejection(node, stack)
		}
		return true
	})
	for variable, first := range filled {
		if !read[variable] {
			p.base.Report(first, rules.Finding{Message: "the list " + variable.Name() + effect, Hint: invalidHint + " unless the list is empty", Hardening: rejects[variable]})
		}
	}
}

// decidesRejection reports whether a use of a list is in the condition of an if statement that ends by returning an error.
func (p *syntaxPass) decidesRejection(use *ast.Ident, stack []ast.Node) bool {
	return slices.ContainsFunc(stack, func(outer ast.Node) bool {
		test, ok := outer.(*ast.IfStmt)
		if !ok || use.Pos() < test.Cond.Pos() || test.Cond.End() < use.End() || len(test.Body.List) == 0 {
			return false
		}
		exit, ok := test.Body.List[len(test.Body.List)-1].(*ast.ReturnStmt)
		return ok && len(exit.Results) > 0 && !p.isNil(exit.Results[len(exit.Results)-1])
	})
}

// ignoresContents reports whether a use of an error list does nothing with the errors in it. That is so for len(list),
// a comparison with nil, `_ = list` and `list = append(list, ...)`. The stack holds the nodes that enclose the use.
func (p *syntaxPass) ignoresContents(list types.Object, stack []ast.Node) bool {
	switch parent := stack[len(stack)-1].(type) {
	case *ast.BinaryExpr:
		return true
	case *ast.AssignStmt:
		return types.ExprString(parent.Lhs[0]) == "_"
	case *ast.CallExpr:
		assignment, ok := stack[len(stack)-2].(*ast.AssignStmt)
		return p.isBuiltin(parent, "len") || p.isBuiltin(parent, "append") && ok && p.objectOfIdent(assignment.Lhs[0]) == list
	}
	return false
}

func isLocalTo(body *ast.BlockStmt, variable *types.Var) bool {
	return !variable.IsField() && body.Pos() <= variable.Pos() && variable.Pos() <= body.End()
}
