package schema

import (
	"go/ast"
	"go/token"
	"go/types"
	"strconv"

	"github.com/crdlint/crdlint/internal/api"
)

// standInName is the type that takes the place of one that was set aside. No Go type can have this name.
const standInName = "set-aside"

// patchSyntax rewrites the syntax trees so that the generator meets none of the faults found so far.
// The model keeps the original nodes, for positions.
func patchSyntax(a *api.API) {
	for _, d := range a.Decls {
		if !d.Patched() {
			continue
		}
		if d.Type != nil {
			d.Type.Spec.Type = patchExpr(d.Pkg, d.Expr)
			continue
		}
		f := d.Field
		if d.Expr != nil {
			f.Syntax.Type = patchExpr(d.Pkg, d.Expr)
		}
		if f.Guessed {
			name := f.JSONName + ",omitempty"
			if f.Dropped() {
				name = "-"
			}
			f.Syntax.Tag = &ast.BasicLit{ValuePos: d.Written().End(), Kind: token.STRING, Value: strconv.Quote("json:" + strconv.Quote(name))}
		}
	}
}

func patchExpr(pkg *api.Package, e *api.Expr) ast.Expr {
	if e.Aside {
		ident := &ast.Ident{NamePos: e.Syntax.Pos(), Name: standInName}
		name := types.NewTypeName(ident.NamePos, pkg.Package.Types, standInName, nil)
		types.NewNamed(name, types.NewStruct(nil, nil), nil)
		pkg.TypesInfo.Uses[ident] = name
		return ident
	}
	switch syntax := e.Syntax.(type) {
	case *ast.ArrayType:
		if e.Elem != nil {
			// The pointer keeps a list of *byte from turning into a string.
			return &ast.ArrayType{Lbrack: syntax.Lbrack, Len: syntax.Len, Elt: &ast.StarExpr{Star: syntax.Elt.Pos(), X: patchExpr(pkg, e.Elem)}}
		}
	case *ast.MapType:
		return &ast.MapType{Map: syntax.Map, Key: syntax.Key, Value: patchExpr(pkg, e.Elem)}
	}
	return e.Syntax
}
