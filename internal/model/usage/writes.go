package usage

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/model/api"
)

// This file finds the code that writes objects, fields and constants.

// WritesBack reports whether Go code reads objects of a kind and writes all of them back: with Update, as to add a finalizer,
// or in a mutating webhook. A patch does not count, since it sends only what has changed.
func (x *Index) WritesBack(kind *api.Kind) bool {
	return x.HasMutatingWebhook(kind) || slices.ContainsFunc(kind.Versions, func(v *api.Version) bool {
		for f := range x.filesWith(v.Type.Pkg, "Update(") {
			for function := range f.functions() {
				if f.updates(function, v.Type.Name) {
					return true
				}
			}
		}
		return false
	})
}

var updateFunction = regexp.MustCompile(`^(?:|CreateOr|Retry\w*)Update$`)

// updates reports whether a function passes an object of a kind to Update, or to a helper such as CreateOrUpdate. The object is a
// variable that is declared with that type. In a function that names the kind, it may also be one whose type is not shown.
func (f file) updates(function *ast.FuncDecl, kind string) bool {
	for node := range ast.Preorder(function.Body) {
		call, ok := node.(*ast.CallExpr)
		if !ok || !updateFunction.MatchString(methodName(call)) || isStatusWrite(call) {
			continue
		}
		for i, argument := range call.Args {
			declared := declaredType(function, strings.TrimPrefix(types.ExprString(argument), "&"))
			isObjectOfUpdate := i == 1 && methodName(call) == "Update"
			if declared != nil && f.mentions(declared, kind) || declared == nil && isObjectOfUpdate && f.mentions(function, kind) {
				return true
			}
		}
	}
	return false
}

func methodName(call *ast.CallExpr) string {
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		return selector.Sel.Name
	}
	return ""
}

func isStatusWrite(call *ast.CallExpr) bool {
	called := types.ExprString(call.Fun)
	return strings.Contains(called, ".Status().") || strings.HasSuffix(called, ".UpdateStatus")
}

// declaredType returns the type that a function's source gives to a variable, or nil.
func declaredType(function *ast.FuncDecl, variable string) ast.Expr {
	isVariable := func(name *ast.Ident) bool { return name.Name == variable }
	for node := range ast.Preorder(function) {
		switch node := node.(type) {
		case *ast.Field:
			if slices.ContainsFunc(node.Names, isVariable) {
				return node.Type
			}
		case *ast.ValueSpec:
			if slices.ContainsFunc(node.Names, isVariable) && node.Type != nil {
				return node.Type
			}
		case *ast.AssignStmt:
			if literal := literalIn(node.Rhs[0]); node.Tok == token.DEFINE && literal != nil && types.ExprString(node.Lhs[0]) == variable {
				return literal.Type
			}
		}
	}
	return nil
}

// literalIn returns the composite literal in T{} or &T{}, or nil.
func literalIn(e ast.Expr) *ast.CompositeLit {
	if address, ok := e.(*ast.UnaryExpr); ok {
		e = address.X
	}
	literal, _ := e.(*ast.CompositeLit)
	return literal
}

// Builds reports whether code outside the API's packages has a literal of a struct, as it does to create an object.
func (x *Index) Builds(t *api.Type) bool {
	for f := range x.filesWith(t.Pkg, "."+t.Name+"{") {
		for node := range ast.Preorder(f.File) {
			if literal, ok := node.(*ast.CompositeLit); ok && f.isOutsideAPI() && f.isName(literal.Type, t.Name) {
				return true
			}
		}
	}
	return false
}

// UsesConstant reports whether a function names a constant of a package.
func (x *Index) UsesConstant(pkg *api.Package, name string) bool {
	for f := range x.filesWith(pkg, name) {
		for function := range f.functions() {
			if f.mentions(function.Body, name) {
				return true
			}
		}
	}
	return false
}

// Clears reports whether code sets a field to nil or to the empty string.
func (x *Index) Clears(field *api.Field) bool {
	for f := range x.filesWith(field.Pkg, "."+field.Name) {
		for node := range ast.Preorder(f.File) {
			if value := assignedValue(node, field); value != nil && isNilOrEmptyString(value) {
				return true
			}
		}
	}
	return false
}

// assignedValue returns the value that a statement such as x.Field = value assigns to a field, or nil for any other node.
func assignedValue(node ast.Node, field *api.Field) ast.Expr {
	assignment, ok := node.(*ast.AssignStmt)
	if !ok {
		return nil
	}
	for i, target := range assignment.Lhs {
		if selector, ok := target.(*ast.SelectorExpr); ok && selector.Sel.Name == field.Name {
			return assignment.Rhs[min(i, len(assignment.Rhs)-1)]
		}
	}
	return nil
}

func isNilOrEmptyString(e ast.Expr) bool {
	text := types.ExprString(e)
	return text == "nil" || text == `""`
}

// AlwaysFills reports whether some function sets a field of the status on every path, and does not write the status before that.
// Setting it only where it is still unset counts as on every path.
func (x *Index) AlwaysFills(field *api.Field) bool {
	for f := range x.filesWith(field.Pkg, field.Name) {
		for function := range f.functions() {
			if f.fills(function.Body.List, field) {
				return true
			}
		}
	}
	return false
}

func (f file) fills(statements []ast.Stmt, field *api.Field) bool {
	for _, statement := range statements {
		if value := assignedValue(statement, field); value != nil && !isNilOrEmptyString(value) {
			return true
		}
		switch statement := statement.(type) {
		case *ast.IfStmt:
			if strings.Contains(types.ExprString(statement.Cond), "."+field.Name) && f.fills(statement.Body.List, field) {
				return true
			}
		case *ast.AssignStmt, *ast.ReturnStmt, *ast.DeclStmt:
			if f.hasLiteralWith(statement, field) {
				return true
			}
		}
		for node := range ast.Preorder(statement) {
			if call, ok := node.(*ast.CallExpr); ok && isStatusWrite(call) {
				return false
			}
		}
	}
	return false
}

// hasLiteralWith reports whether a statement has a literal of the field's struct that sets the field.
func (f file) hasLiteralWith(statement ast.Stmt, field *api.Field) bool {
	setsField := func(element ast.Expr) bool {
		pair, ok := element.(*ast.KeyValueExpr)
		return ok && types.ExprString(pair.Key) == field.Name && !isNilOrEmptyString(pair.Value)
	}
	for node := range ast.Preorder(statement) {
		if literal, ok := node.(*ast.CompositeLit); ok && f.isName(literal.Type, field.Struct.Name) && slices.ContainsFunc(literal.Elts, setsField) {
			return true
		}
	}
	return false
}
