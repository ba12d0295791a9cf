package load

import (
	"bytes"
	"go/ast"
	"go/token"
	"slices"
	"strconv"
)

// groupConstant is the name of the constant in which Kubernetes' own packages declare their API group. Some of them have
// no +groupName marker.
const groupConstant = "GroupName"

func mayHaveMarkers(source []byte) bool {
	return bytes.Contains(source, []byte("// +")) || bytes.Contains(source, []byte("//+"))
}

// fileImports holds the packages that a file imports. byName is keyed by the name that the file uses for the package, and
// dotted holds the dot imports.
type fileImports struct {
	byName map[string]*packageState
	dotted []*packageState
}

func (l *bodyLoader) importsOf(u *packageState, file *ast.File) fileImports {
	imports := fileImports{byName: map[string]*packageState{}}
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

// markNamesUsedIn finds the identifiers below root. For a qualified one, such as metav1.Time, it marks the name as used in
// the imported package. For an unqualified one, it calls the local callback, and marks the name in every dot import. It
// ignores scopes, so it may mark more names than necessary.
func (f fileImports) markNamesUsedIn(root ast.Node, local func(name string)) {
	ast.Inspect(root, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field:
			f.markNamesUsedIn(node.Type, local)
			return false
		case *ast.SelectorExpr:
			if qualifier, ok := node.X.(*ast.Ident); ok && f.byName[qualifier.Name] != nil {
				f.byName[qualifier.Name].markUsed(node.Sel.Name)
			} else {
				f.markNamesUsedIn(node.X, local)
			}
			return false
		case *ast.Ident:
			local(node.Name)
			for _, dotted := range f.dotted {
				dotted.markUsed(node.Name)
			}
		}
		return true
	})
}

// usedDeclarations returns the declarations and specs of a dependency that are reachable from u.usedNames. It empties
// their function bodies, and marks the names that they use in the dependency's own imports. A type is kept with all its
// methods. A constant is kept with its whole const block, so that iota has the right value.
func (l *bodyLoader) usedDeclarations(u *packageState) map[ast.Node]bool {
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
				d.imports.markNamesUsedIn(d.node, need)
			}
		}
	}
	for name := range u.usedNames {
		need(name)
	}
	need(groupConstant)
	return kept
}

// eachDeclared calls visit with each top-level name of a file and the node that declares it. A method is visited under the
// name of its receiver type.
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

// ReceiverName returns the name of a method's receiver type, or "" for a function.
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

// pruneDeclarations removes everything from a file except its imports and the kept declarations.
func pruneDeclarations(file *ast.File, kept map[ast.Node]bool) {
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
