package webhooks

import (
	"go/ast"
	"go/constant"
	"go/types"
	"iter"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/rules"
)

// syntaxPass holds the syntax trees and type information of one package, for the rules validation-errors and bare-errors.
type syntaxPass struct {
	*load.Package
	base *rules.CodePass
	// functions holds the package's hand-written functions that have a body, in source order. bodies maps the types.Func
	// of each to its declaration.
	functions []*ast.FuncDecl
	bodies    map[*types.Func]*ast.FuncDecl
}

func newSyntaxPass(base *rules.CodePass, pkg *load.Package) *syntaxPass {
	p := &syntaxPass{Package: pkg, base: base, bodies: map[*types.Func]*ast.FuncDecl{}}
	for _, file := range pkg.Syntax {
		if ast.IsGenerated(file) {
			continue
		}
		for _, decl := range file.Decls {
			if function, ok := decl.(*ast.FuncDecl); ok && function.Body != nil {
				p.functions, p.bodies[pkg.TypesInfo.Defs[function.Name].(*types.Func)] = append(p.functions, function), function
			}
		}
	}
	return p
}

func (p *syntaxPass) isKind(t types.Type) bool { return p.base.Code.KindOf(t) != nil }

// nodesOfType yields the nodes of type N in the tree under root.
func nodesOfType[N ast.Node](root ast.Node) iter.Seq[N] {
	return func(yield func(N) bool) {
		for node := range ast.Preorder(root) {
			if typed, ok := node.(N); ok && !yield(typed) {
				return
			}
		}
	}
}

// callee returns the function or method that a call names, or nil.
func (p *syntaxPass) callee(call *ast.CallExpr) *types.Func {
	function, _ := typeutil.Callee(p.TypesInfo, call).(*types.Func)
	return function
}

// localCallee returns the declaration of the function that a call names, if it is in this package.
func (p *syntaxPass) localCallee(call *ast.CallExpr) *ast.FuncDecl {
	if function := p.callee(call); function != nil {
		return p.bodies[function.Origin()]
	}
	return nil
}

// isCallTo reports whether call is to a function of the package with this import path. If names are given, the function must
// have one of them.
func (p *syntaxPass) isCallTo(call *ast.CallExpr, path string, names ...string) bool {
	function := p.callee(call)
	return function != nil && function.Pkg() != nil && function.Pkg().Path() == path && (names == nil || slices.Contains(names, function.Name()))
}

func (p *syntaxPass) isBuiltin(call *ast.CallExpr, name string) bool {
	builtin, ok := typeutil.Callee(p.TypesInfo, call).(*types.Builtin)
	return ok && builtin.Name() == name
}

// methods returns the package's methods that have one of names. Webhooks are recognized by method name alone, because the
// signatures differ between releases of controller-runtime, and in projects' own interfaces.
func (p *syntaxPass) methods(names ...string) []*ast.FuncDecl {
	return lists.Filter(p.functions, func(f *ast.FuncDecl) bool { return f.Recv != nil && slices.Contains(names, f.Name.Name) })
}

// reachableInPackage returns the functions, and all that they call in this package.
func (p *syntaxPass) reachableInPackage(functions []*ast.FuncDecl) []*ast.FuncDecl {
	found := slices.Clone(functions)
	for i := 0; i < len(found); i++ {
		for call := range nodesOfType[*ast.CallExpr](found[i].Body) {
			if target := p.localCallee(call); target != nil && !slices.Contains(found, target) {
				found = append(found, target)
			}
		}
	}
	return found
}

func (p *syntaxPass) signature(function *ast.FuncDecl) *types.Signature {
	return p.TypesInfo.Defs[function.Name].(*types.Func).Signature()
}

// typeOf returns the type of e. If e has no type, it returns the invalid type rather than nil.
func (p *syntaxPass) typeOf(e ast.Expr) types.Type {
	if t := p.TypesInfo.TypeOf(e); t != nil {
		return t
	}
	return types.Typ[types.Invalid]
}

// objectOfIdent returns what an identifier names, or nil for any other expression.
func (p *syntaxPass) objectOfIdent(e ast.Expr) types.Object {
	if ident, ok := ast.Unparen(e).(*ast.Ident); ok {
		return p.TypesInfo.ObjectOf(ident)
	}
	return nil
}

func (p *syntaxPass) isNil(e ast.Expr) bool { return p.TypesInfo.Types[e].IsNil() }

// createsBareError reports whether call creates a plain error, as errors.New does. An error that wraps another, or that prints a
// type with %T, does not count.
func (p *syntaxPass) createsBareError(call *ast.CallExpr) bool {
	if !p.isCallTo(call, "errors", "New") && !p.isCallTo(call, "fmt", "Errorf") && !p.isCallTo(call, "github.com/pkg/errors", "New", "Errorf") || len(call.Args) == 0 {
		return false
	}
	if format := p.TypesInfo.Types[call.Args[0]].Value; format != nil && format.Kind() == constant.String && strings.Contains(constant.StringVal(format), "%T") {
		return false
	}
	for _, arg := range call.Args {
		for e := range nodesOfType[ast.Expr](arg) {
			if isErrorOrErrorSlice(p.typeOf(e)) {
				return false
			}
		}
	}
	return true
}
