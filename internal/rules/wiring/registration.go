package wiring

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"
	"strconv"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
)

// registration is one call that adds types of an API's package to a scheme.
type registration struct {
	call *ast.CallExpr
	// types holds their names, and complete means that there are no others.
	types    []string
	complete bool
	// groupVersion is the literal that they are added under, or nil if that is out of sight.
	groupVersion *ast.CompositeLit
}

// scope is the top-level names of a package. Function bodies have no types in the partial check, so values are followed
// by name.
type scope struct {
	repository *load.Repository
	files      []*ast.File
}

func scopeOf(p *rules.Pass, pkg *api.Package) scope {
	return scope{p.Repository, pkg.Syntax}
}

// registrations knows AddKnownTypes, and the Register of controller-runtime's scheme.Builder.
func (s scope) registrations() (found []registration) {
	for call := range within[*ast.CallExpr](s.files) {
		method, ok := call.Fun.(*ast.SelectorExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		r := registration{call: call}
		switch method.Sel.Name {
		case "AddKnownTypes":
			r.groupVersion = s.literal(call.Args[0])
			r.types, r.complete = s.objects(call.Args[1:], call.Ellipsis.IsValid())
		case "AddKnownTypeWithName":
			r.types, r.complete = s.objects(call.Args[1:], false)
		case "Register":
			version := fieldOf(s.literal(method.X), "GroupVersion")
			if r.types, r.complete = s.objects(call.Args, call.Ellipsis.IsValid()); version == nil && r.types == nil {
				continue // it takes functions
			}
			r.groupVersion = s.literal(version)
		default:
			continue
		}
		found = append(found, r)
	}
	return found
}

// objects returns the types of some arguments, the last of which may be a list.
func (s scope) objects(arguments []ast.Expr, spread bool) (names []string, complete bool) {
	complete = true
	if spread {
		var items []ast.Expr
		items, complete = s.items(arguments[len(arguments)-1])
		arguments = slices.Concat(arguments[:len(arguments)-1], items)
	}
	for _, argument := range arguments {
		switch written := typeOfNew(argument).(type) {
		case *ast.Ident:
			names = append(names, written.Name)
		case nil:
			complete = false
		}
	}
	return names, complete
}

// typeOfNew returns T of &T{} or new(T), or nil.
func typeOfNew(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.UnaryExpr:
		if literal, ok := e.X.(*ast.CompositeLit); ok {
			return literal.Type
		}
	case *ast.CallExpr:
		if types.ExprString(e.Fun) == "new" && len(e.Args) == 1 {
			return e.Args[0]
		}
	}
	return nil
}

// items returns what a package's list starts with, and all that is appended to it.
func (s scope) items(list ast.Expr) (items []ast.Expr, complete bool) {
	name, ok := list.(*ast.Ident)
	if !ok {
		return nil, false
	}
	value, complete := s.valueOf(name.Name)
	if literal, ok := value.(*ast.CompositeLit); ok {
		items = slices.Clone(literal.Elts)
	} else if value != nil {
		complete = false
	}
	for call := range within[*ast.CallExpr](s.files) {
		if types.ExprString(call.Fun) == "append" && len(call.Args) > 0 && types.ExprString(call.Args[0]) == name.Name {
			items = append(items, call.Args[1:]...)
		}
	}
	return items, complete
}

// valueOf returns what a top-level variable or constant starts as, which may be nil.
func (s scope) valueOf(name string) (value ast.Expr, declared bool) {
	for _, file := range s.files {
		for _, decl := range file.Decls {
			general, ok := decl.(*ast.GenDecl)
			if !ok {
				continue
			}
			for _, spec := range general.Specs {
				if values, ok := spec.(*ast.ValueSpec); ok {
					if i := slices.IndexFunc(values.Names, func(n *ast.Ident) bool { return n.Name == name }); i >= 0 && i < len(values.Values) {
						return values.Values[i], true
					} else if i >= 0 {
						return nil, true
					}
				}
			}
		}
	}
	return nil, false
}

// maxAliases bounds a chain of names, which may be a cycle in code that does not compile.
const maxAliases = 8

// resolve follows the names in a package to the expression that they stand for, or nil.
func (s scope) resolve(e ast.Expr) ast.Expr {
	for range maxAliases {
		name, ok := e.(*ast.Ident)
		if !ok {
			return e
		}
		// A parameter or a local variable may hide the package's.
		if s.isShadowed(name) {
			return nil
		}
		e, _ = s.valueOf(name.Name)
	}
	return nil
}

func (s scope) isShadowed(name *ast.Ident) bool {
	for function := range within[*ast.FuncDecl](s.files) {
		if function.Pos() > name.Pos() || name.Pos() >= function.End() {
			continue
		}
		for node := range ast.Preorder(function) {
			var declared []ast.Expr
			switch node := node.(type) {
			case *ast.AssignStmt:
				declared = node.Lhs
			case *ast.RangeStmt:
				declared = []ast.Expr{node.Value}
			case *ast.Field:
				for _, parameter := range node.Names {
					declared = append(declared, parameter)
				}
			}
			if slices.ContainsFunc(declared, func(e ast.Expr) bool { return e != nil && types.ExprString(e) == name.Name }) {
				return true
			}
		}
	}
	return false
}

// literal returns the struct literal that an expression is, names or points to, or nil.
func (s scope) literal(e ast.Expr) *ast.CompositeLit {
	e = s.resolve(e)
	if address, ok := e.(*ast.UnaryExpr); ok {
		e = address.X
	}
	literal, _ := e.(*ast.CompositeLit)
	return literal
}

func fieldOf(literal *ast.CompositeLit, name string) ast.Expr {
	if literal == nil {
		return nil
	}
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok && types.ExprString(pair.Key) == name {
			return pair.Value
		}
	}
	return nil
}

// text returns the string that an expression stands for, which may come from another package.
func (s scope) text(e ast.Expr) (text string, known bool) {
	switch e := s.resolve(e).(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(e.Value)
		return text, err == nil && e.Kind == token.STRING
	case *ast.SelectorExpr:
		for _, file := range s.files {
			if file.FileStart <= e.Pos() && e.Pos() < file.FileEnd {
				other := scope{files: s.repository.ImportedFiles(file, types.ExprString(e.X))}
				value, _ := other.valueOf(e.Sel.Name)
				if literal, ok := value.(*ast.BasicLit); ok {
					return other.text(literal)
				}
			}
		}
	}
	return "", false
}

// within yields the nodes of one type in some files.
func within[N ast.Node](files []*ast.File) iter.Seq[N] {
	return func(yield func(N) bool) {
		for _, file := range files {
			for _, decl := range file.Decls {
				if general, ok := decl.(*ast.GenDecl); ok && general.Tok == token.TYPE {
					continue // most of an API, and no code
				}
				for node := range ast.Preorder(decl) {
					if typed, ok := node.(N); ok && !yield(typed) {
						return
					}
				}
			}
		}
	}
}
