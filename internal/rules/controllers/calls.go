package controllers

import (
	"go/ast"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/crdlint/crdlint/internal/api"
)

// within yields the nodes of one type below a root.
func within[N ast.Node](root ast.Node) iter.Seq[N] {
	return func(yield func(N) bool) {
		for node := range ast.Preorder(root) {
			if typed, ok := node.(N); ok && !yield(typed) {
				return
			}
		}
	}
}

// callee returns the function or method that a call names, or nil.
func (p *pass) callee(call *ast.CallExpr) *types.Func {
	function, _ := typeutil.Callee(p.TypesInfo, call).(*types.Func)
	return function
}

// local returns the declaration of the function that a call names, if it is in this package.
func (p *pass) local(call *ast.CallExpr) *ast.FuncDecl {
	if function := p.callee(call); function != nil {
		return p.bodies[function.Origin()]
	}
	return nil
}

// calls reports whether a call names a function of a package: any, or one of those given.
func (p *pass) calls(call *ast.CallExpr, path string, names ...string) bool {
	function := p.callee(call)
	return function != nil && function.Pkg() != nil && function.Pkg().Path() == path && (names == nil || slices.Contains(names, function.Name()))
}

func (p *pass) isBuiltin(call *ast.CallExpr, name string) bool {
	builtin, ok := typeutil.Callee(p.TypesInfo, call).(*types.Builtin)
	return ok && builtin.Name() == name
}

// methods returns the methods with one of the names. Webhooks are known by these names alone, which is all that the
// releases of controller-runtime, and projects' own interfaces, have in common.
func (p *pass) methods(names ...string) []*ast.FuncDecl {
	return slices.DeleteFunc(slices.Clone(p.functions), func(f *ast.FuncDecl) bool { return f.Recv == nil || !slices.Contains(names, f.Name.Name) })
}

// reachable returns the functions, and all that they call in this package.
func (p *pass) reachable(functions []*ast.FuncDecl) []*ast.FuncDecl {
	found := slices.Clone(functions)
	for i := 0; i < len(found); i++ {
		for call := range within[*ast.CallExpr](found[i].Body) {
			if target := p.local(call); target != nil && !slices.Contains(found, target) {
				found = append(found, target)
			}
		}
	}
	return found
}

func (p *pass) signature(function *ast.FuncDecl) *types.Signature {
	return p.TypesInfo.Defs[function.Name].(*types.Func).Signature()
}

// typeOf never returns nil, even in code that does not compile.
func (p *pass) typeOf(e ast.Expr) types.Type {
	if t := p.TypesInfo.TypeOf(e); t != nil {
		return t
	}
	return types.Typ[types.Invalid]
}

// variable returns what an identifier names, or nil for any other expression.
func (p *pass) variable(e ast.Expr) types.Object {
	if ident, ok := ast.Unparen(e).(*ast.Ident); ok {
		return p.TypesInfo.ObjectOf(ident)
	}
	return nil
}

func (p *pass) isNil(e ast.Expr) bool { return p.TypesInfo.Types[e].IsNil() }

func isContext(t types.Type) bool { return api.IsNamed(t, "context", "Context") }

// typeName returns the name of a type, less its pointers, or "".
func typeName(t types.Type) string {
	if named, ok := types.Unalias(api.Deref(t)).(*types.Named); ok {
		return named.Obj().Name()
	}
	return ""
}
