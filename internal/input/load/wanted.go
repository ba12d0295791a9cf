package load

import (
	"bytes"
	"go/ast"
	"go/token"
	"slices"
	"strconv"
)

// groupConstant is where Kubernetes' own packages, some of which have no marker for it, name their group.
const groupConstant = "GroupName"

func mayHaveMarkers(source []byte) bool {
	return bytes.Contains(source, []byte("// +")) || bytes.Contains(source, []byte("//+"))
}

// fileImports is the packages that a file imports: by name, and with a dot.
type fileImports struct {
	byName map[string]*unit
	dotted []*unit
}

func (l *bodyLoader) importsOf(u *unit, file *ast.File) fileImports {
	imports := fileImports{byName: map[string]*unit{}}
	for _, spec := range file.Imports {
		path, _ := strconv.Unquote(spec.Path.Value) // a malformed path is not listed
		switch imported := l.units[u.listed.Imports[path]]; {
		case imported == nil:
		case spec.Name == nil:
			imports.byName[imported.Name] = imported
		case spec.Name.Name == ".":
			imports.dotted = append(imports.dotted, imported)
		default:
			imports.byName[spec.Name.Name] = imported
		}
	}
	return imports
}

// wantNamesIn asks the imports for the names below a node, and tells local of those without a package.
// It knows no scopes, and so may ask for more than is needed.
func (f fileImports) wantNamesIn(root ast.Node, local func(name string)) {
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field:
			f.wantNamesIn(node.Type, local)
			return false
		case *ast.SelectorExpr:
			if qualifier, ok := node.X.(*ast.Ident); ok && f.byName[qualifier.Name] != nil {
				f.byName[qualifier.Name].want(node.Sel.Name)
			} else {
				f.wantNamesIn(node.X, local)
			}
			return false
		case *ast.Ident:
			local(node.Name)
			for _, dotted := range f.dotted {
				dotted.want(node.Name)
			}
		}
		return true
	})
}

// declarationsFor returns the declarations and specs of a dependency that its wanted names lead to, and asks its own
// imports for what those use. A type brings its methods, and a constant its whole block, for the sake of iota.
func (l *bodyLoader) declarationsFor(u *unit) map[ast.Node]bool {
	type declaration struct {
		node    ast.Node
		imports fileImports
	}
	byName := map[string][]declaration{}
	for _, file := range u.Syntax {
		imports := l.importsOf(u, file)
		eachDeclared(file, func(name string, node ast.Node) { byName[name] = append(byName[name], declaration{node, imports}) })
	}
	kept := map[ast.Node]bool{}
	var need func(string)
	need = func(name string) {
		found := byName[name]
		delete(byName, name)
		for _, d := range found {
			if !kept[d.node] {
				kept[d.node] = true
				emptyBodies(d.node)
				d.imports.wantNamesIn(d.node, need)
			}
		}
	}
	for name := range u.wanted {
		need(name)
	}
	need(groupConstant)
	return kept
}

// eachDeclared visits the top-level names of a file with what declares them. A method goes by its receiver's name.
func eachDeclared(file *ast.File, visit func(name string, node ast.Node)) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				visit(decl.Name.Name, decl)
			} else {
				visit(ReceiverName(decl), decl)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					visit(spec.Name.Name, spec)
				case *ast.ValueSpec:
					var node ast.Node = spec
					if decl.Tok == token.CONST {
						node = decl
					}
					for _, name := range spec.Names {
						visit(name.Name, node)
					}
				}
			}
		}
	}
}

// ReceiverName returns the name of a method's type, or "" for a function.
func ReceiverName(function *ast.FuncDecl) string {
	if function.Recv == nil || len(function.Recv.List) == 0 {
		return ""
	}
	for node := range ast.Preorder(function.Recv.List[0].Type) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}

func emptyBodies(root ast.Node) {
	ast.Inspect(root, func(node ast.Node) bool {
		if body, ok := node.(*ast.BlockStmt); ok {
			body.List = nil
		}
		return true
	})
}

// prune leaves a file only its imports and the kept declarations.
func prune(file *ast.File, kept map[ast.Node]bool) {
	file.Comments = nil
	file.Decls = slices.DeleteFunc(file.Decls, func(decl ast.Decl) bool {
		general, ok := decl.(*ast.GenDecl)
		if !ok || kept[decl] {
			return !kept[decl]
		}
		if general.Tok != token.IMPORT {
			general.Specs = slices.DeleteFunc(general.Specs, func(spec ast.Spec) bool { return !kept[spec] })
		}
		return len(general.Specs) == 0
	})
}
