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

// schemeRegistration is one call that adds types of an API's package to a scheme.
type schemeRegistration struct {
	call *ast.CallExpr
	// types holds the names of the registered types. complete means that every argument could be resolved to a type.
	types    []string
	complete bool
	// groupVersion is the GroupVersion literal that the types are registered under, or nil if it cannot be found.
	groupVersion *ast.CompositeLit
}

// packageScope resolves the package-level names of one package. The function bodies of API packages are not type-checked, so
// values are looked up by name in the syntax tree.
type packageScope struct {
	repository *load.Repository
	files      []*ast.File
}

func scopeOf(p *rules.Pass, pkg *api.Package) packageScope {
	return packageScope{p.Repository, pkg.Syntax}
}

// registrations returns the package's calls of AddKnownTypes, AddKnownTypeWithName, and the Register method of
// controller-runtime's scheme.Builder.
func (s packageScope) registrations() (found []schemeRegistration) {
	for call := range nodesOfType[*ast.CallExpr](s.files) {
		method, ok := call.Fun.(*ast.SelectorExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		r := schemeRegistration{call: call}
		switch method.Sel.Name {
		case "AddKnownTypes":
			r.groupVersion = s.structLiteral(call.Args[0])
			r.types, r.complete = s.objectTypeNames(call.Args[1:], call.Ellipsis.IsValid())
		case "AddKnownTypeWithName":
			r.types, r.complete = s.objectTypeNames(call.Args[1:], false)
		case "Register":
			version := literalFieldValue(s.structLiteral(method.X), "GroupVersion")
			if r.types, r.complete = s.objectTypeNames(call.Args, call.Ellipsis.IsValid()); version == nil && r.types == nil {
				continue // this is the Register of runtime.SchemeBuilder, which takes functions
			}
			r.groupVersion = s.structLiteral(version)
		default:
			continue
		}
		found = append(found, r)
	}
	return found
}

// objectTypeNames returns the type names of arguments such as &Widget{}. The spread flag means that the last argument is a
// slice followed by "...". The second result is false if the type of some argument cannot be determined.
func (s packageScope) objectTypeNames(arguments []ast.Expr, spread bool) (names []string, complete bool) {
	complete = true
	if spread {
		var items []ast.Expr
		items, complete = s.sliceElements(arguments[len(arguments)-1])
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

// typeOfNew returns T if e is &T{} or new(T), or else nil.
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

// sliceElements returns the elements of the package-level slice variable that list names: those of its initializer, and those
// that are appended anywhere in the package. complete is false if there may be others.
func (s packageScope) sliceElements(list ast.Expr) (items []ast.Expr, complete bool) {
	name, ok := list.(*ast.Ident)
	if !ok {
		return nil, false
	}
	value, complete := s.initializerOf(name.Name)
	if literal, ok := value.(*ast.CompositeLit); ok {
		items = slices.Clone(literal.Elts)
	} else if value != nil {
		complete = false
	}
	for call := range nodesOfType[*ast.CallExpr](s.files) {
		if types.ExprString(call.Fun) == "append" && len(call.Args) > 0 && types.ExprString(call.Args[0]) == name.Name {
			items = append(items, call.Args[1:]...)
		}
	}
	return items, complete
}

// initializerOf returns the initializer of a package-level variable or constant, or nil if it has none.
func (s packageScope) initializerOf(name string) (value ast.Expr, declared bool) {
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

// maxAliases limits how many names resolve follows (a = b, b = c, ...). In code that does not compile, they may form a
// cycle.
const maxAliases = 8

// resolve replaces a package-level name by its initializer, repeatedly, until e is not a name. It returns nil if it
// cannot.
func (s packageScope) resolve(e ast.Expr) ast.Expr {
	for range maxAliases {
		name, ok := e.(*ast.Ident)
		if !ok {
			return e
		}
		// A parameter or a local variable may shadow the package-level name.
		if s.isShadowed(name) {
			return nil
		}
		e, _ = s.initializerOf(name.Name)
	}
	return nil
}

func (s packageScope) isShadowed(name *ast.Ident) bool {
	for function := range nodesOfType[*ast.FuncDecl](s.files) {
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

// structLiteral returns the struct literal that an expression is, names or points to, or nil.
func (s packageScope) structLiteral(e ast.Expr) *ast.CompositeLit {
	e = s.resolve(e)
	if address, ok := e.(*ast.UnaryExpr); ok {
		e = address.X
	}
	literal, _ := e.(*ast.CompositeLit)
	return literal
}

func literalFieldValue(literal *ast.CompositeLit, name string) ast.Expr {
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

// stringValue returns the value of e if e resolves to a string literal, in this package or in an imported one.
func (s packageScope) stringValue(e ast.Expr) (text string, known bool) {
	switch e := s.resolve(e).(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(e.Value)
		return text, err == nil && e.Kind == token.STRING
	case *ast.SelectorExpr:
		for _, file := range s.files {
			if file.FileStart <= e.Pos() && e.Pos() < file.FileEnd {
				other := packageScope{files: s.repository.ImportedFiles(file, types.ExprString(e.X))}
				value, _ := other.initializerOf(e.Sel.Name)
				if literal, ok := value.(*ast.BasicLit); ok {
					return other.stringValue(literal)
				}
			}
		}
	}
	return "", false
}

// nodesOfType yields the nodes of type N in files, except those inside top-level type declarations.
func nodesOfType[N ast.Node](files []*ast.File) iter.Seq[N] {
	return func(yield func(N) bool) {
		for _, file := range files {
			for _, decl := range file.Decls {
				if general, ok := decl.(*ast.GenDecl); ok && general.Tok == token.TYPE {
					continue // type declarations are most of an API package, and contain no statements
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
