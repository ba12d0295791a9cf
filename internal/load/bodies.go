package load

import (
	"bytes"
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// Code is packages that are type-checked in full, for rules that read function bodies.
type Code struct {
	Fset      *token.FileSet
	Roots     []*packages.Package
	Workspace *Workspace
	// TypeError is the first reason why a named package does not compile, or nil. The rest of it is still usable.
	TypeError error
}

// Bodies loads the named packages whole, and their dependencies from source without function bodies. Export data
// would be quicker on a warm cache, but has no markers and needs every dependency to compile.
func Bodies(ctx context.Context, cfg Config) (*Code, error) {
	w, err := Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, root := range w.roots {
		named[root.Dir] = true
	}
	code := &Code{Fset: token.NewFileSet(), Workspace: w}
	loaded, err := list(ctx, cfg, func(config *packages.Config) {
		config.Mode, config.Fset = packages.LoadAllSyntax|packages.NeedModule, code.Fset
		config.BuildFlags = []string{"-tags=" + strings.Join(cfg.Tags, ",")}
		config.ParseFile = func(fset *token.FileSet, name string, source []byte) (*ast.File, error) {
			if named[filepath.Dir(name)] {
				return parser.ParseFile(fset, name, source, parser.ParseComments|parser.SkipObjectResolution)
			}
			return parseDeclarations(fset, name, source)
		}
	})
	if err != nil {
		return nil, err
	}
	code.Roots = slices.SortedFunc(slices.Values(loaded.roots), func(a, b *packages.Package) int { return strings.Compare(a.ID, b.ID) })
	for _, root := range slices.Backward(code.Roots) {
		for _, fault := range slices.Backward(root.Errors) {
			if fault.Kind == packages.ParseError {
				err = fmt.Errorf("%s: syntax error: %s; mend it and run crdlint again", fault.Pos, fault.Msg)
			}
			code.TypeError = fault
		}
	}
	return code, err
}

func parseDeclarations(fset *token.FileSet, name string, source []byte) (*ast.File, error) {
	mode := parser.SkipObjectResolution
	if bytes.Contains(source, []byte(`json:"`)) || bytes.Contains(source, []byte("+kubebuilder:")) {
		mode |= parser.ParseComments
	}
	file, err := parser.ParseFile(fset, name, source, mode)
	if file != nil {
		for _, decl := range file.Decls {
			if function, ok := decl.(*ast.FuncDecl); ok {
				function.Body = nil
			}
		}
	}
	return file, err
}
