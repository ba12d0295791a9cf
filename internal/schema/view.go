package schema

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
)

// placeholderName names the type that replaces any type that the generator cannot handle. It is not a valid Go identifier,
// so it cannot collide with a real type.
const placeholderName = "crdlint-placeholder"

// generatorView holds the packages that controller-tools is given. It shares syntax trees with the loaded program and never modifies
// them: a declaration that needs a placeholder or a guessed JSON name is copied first.
type generatorView struct {
	packages map[*load.Package]*loader.Package
	// copies maps a file, type spec or field of the program to its modified copy in the view.
	copies map[ast.Node]ast.Node
}

func newView(model *api.API) (*generatorView, error) {
	v := &generatorView{packages: map[*load.Package]*loader.Package{}, copies: map[ast.Node]ast.Node{}}
	for _, source := range model.Program.Packages {
		pkg, err := newLoaderPackage(model.Program.Fset, &packages.Package{
			ID: source.PkgPath, PkgPath: source.PkgPath, Name: source.Name, Fset: model.Program.Fset,
			Types: source.Types, TypesInfo: source.TypesInfo, Syntax: []*ast.File{},
		})
		if err != nil {
			return nil, err
		}
		v.packages[source] = pkg
	}
	for source, pkg := range v.packages {
		for path, imported := range source.Imports {
			pkg.Imports()[path] = v.packages[imported]
		}
	}
	return v, nil
}

func (v *generatorView) loaderPackage(pkg *api.Package) *loader.Package {
	return v.packages[pkg.Package]
}

// copyOrOriginal returns the view's copy of a file, type spec or field, or the original if it was not copied.
func (v *generatorView) copyOrOriginal(original ast.Node) ast.Node {
	if copied := v.copies[original]; copied != nil {
		return copied
	}
	return original
}

// addSyntax fills the view's packages with their constants and types. To save time, it leaves out a struct unless some kind
// uses a type of that name. It compares names without packages because the generator looks up some types that way.
func (v *generatorView) addSyntax(model *api.API) {
	reached := map[string]bool{}
	for _, t := range model.Types {
		reached[t.Name] = true
	}
	for _, pkg := range model.Packages {
		shown := v.loaderPackage(pkg)
		for _, file := range pkg.Syntax {
			copied := new(*file)
			copied.Imports = nil // the generator would only use them to type-check again
			copied.Decls = lists.Filter(file.Decls, func(decl ast.Decl) bool {
				general, ok := decl.(*ast.GenDecl)
				return ok && general.Tok == token.CONST
			})
			v.copies[file], shown.Syntax = copied, append(shown.Syntax, copied)
		}
		for _, t := range pkg.Types {
			if _, isStruct := t.Spec.Type.(*ast.StructType); reached[t.Name] || !isStruct {
				decl, file := new(*t.GenDecl), v.copies[t.File].(*ast.File)
				decl.Specs = []ast.Spec{v.rewriteTypeSpec(t)}
				file.Decls = append(file.Decls, decl)
			}
		}
	}
}

func (v *generatorView) rewriteTypeSpec(t *api.Type) *ast.TypeSpec {
	if !slices.ContainsFunc(t.DeclAndFieldDecls(), (*api.Decl).HasPlaceholderOrGuessedName) {
		return t.Spec
	}
	spec := new(*t.Spec)
	v.copies[t.Spec] = spec
	if t.HasPlaceholderOrGuessedName() {
		spec.Type = v.rewriteTypeExpr(t.Pkg, t.Expr)
		return spec
	}
	for _, f := range t.Fields {
		if f.HasPlaceholderOrGuessedName() {
			v.copies[f.Syntax] = v.rewriteField(f)
		}
	}
	structType := new(*t.Spec.Type.(*ast.StructType))
	structType.Fields = new(*structType.Fields)
	structType.Fields.List = slices.Clone(structType.Fields.List)
	for i, field := range structType.Fields.List {
		structType.Fields.List[i] = v.copyOrOriginal(field).(*ast.Field)
	}
	spec.Type = structType
	return spec
}

func (v *generatorView) rewriteField(f *api.Field) *ast.Field {
	copied := new(*v.copyOrOriginal(f.Syntax).(*ast.Field)) // in "A, B int", two fields share one node, which may be a copy already
	if f.Expr != nil {
		copied.Type = v.rewriteTypeExpr(f.Pkg, f.Expr)
	}
	if f.Guessed {
		name := f.JSONName + ",omitempty"
		if f.DroppedFromSchema() {
			name = "-"
		}
		copied.Tag = &ast.BasicLit{ValuePos: f.TypeSyntax().End(), Kind: token.STRING, Value: strconv.Quote("json:" + strconv.Quote(name))}
	}
	return copied
}

func (v *generatorView) rewriteTypeExpr(pkg *api.Package, e *api.Expr) ast.Expr {
	if e.Placeholder {
		return v.newPlaceholderIdent(pkg, e.Syntax.Pos())
	}
	switch syntax := e.Syntax.(type) {
	case *ast.ArrayType:
		if e.Elem != nil {
			// api.Expr drops pointers, so one is put back. Otherwise []*byte would become []byte, whose schema is a string.
			return &ast.ArrayType{Lbrack: syntax.Lbrack, Len: syntax.Len, Elt: &ast.StarExpr{Star: syntax.Elt.Pos(), X: v.rewriteTypeExpr(pkg, e.Elem)}}
		}
	case *ast.MapType:
		return &ast.MapType{Map: syntax.Map, Key: syntax.Key, Value: v.rewriteTypeExpr(pkg, e.Elem)}
	}
	return e.Syntax
}

func (v *generatorView) newPlaceholderIdent(pkg *api.Package, at token.Pos) *ast.Ident {
	shown := v.loaderPackage(pkg)
	if shown.TypesInfo == pkg.TypesInfo {
		shown.TypesInfo = new(*pkg.TypesInfo)
		shown.TypesInfo.Uses = maps.Clone(pkg.TypesInfo.Uses)
	}
	ident := &ast.Ident{NamePos: at, Name: placeholderName}
	name := types.NewTypeName(at, shown.Types, placeholderName, nil)
	types.NewNamed(name, types.NewStruct(nil, nil), nil)
	shown.TypesInfo.Uses[ident] = name
	return ident
}
