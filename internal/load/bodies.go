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
	Fset  *token.FileSet
	Roots []*packages.Package
	// Listed is the same packages, as go list has them.
	Listed *Program
	// TypeError is the first reason why a named package does not compile, or nil. The rest of it is still usable.
	TypeError error
}

// Bodies loads the named packages whole, and their dependencies from source without function bodies. Export data
// would be quicker on a warm cache, but has no markers and needs every dependency to compile.
func Bodies(ctx context.Context, cfg Config) (*Code, error) {
	listed, err := List(ctx, cfg)
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, root := range listed.Roots {
		named[root.Dir] = true
	}
	code := &Code{Fset: token.NewFileSet(), Listed: listed}
	code.Roots, err = eachModule(ctx, cfg, func(config *packages.Config, patterns []string) ([]*packages.Package, error) {
		config.Mode, config.Fset = packages.LoadAllSyntax|packages.NeedModule, code.Fset
		config.BuildFlags = append(config.BuildFlags, "-tags="+strings.Join(cfg.Tags, ","))
		config.ParseFile = func(fset *token.FileSet, name string, source []byte) (*ast.File, error) {
			if named[filepath.Dir(name)] {
				return parser.ParseFile(fset, name, source, parser.ParseComments|parser.SkipObjectResolution)
			}
			return parseDeclarations(fset, name, source)
		}
		return packages.Load(config, patterns...)
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(code.Roots, func(a, b *packages.Package) int { return strings.Compare(a.ID, b.ID) })
	code.Roots = slices.CompactFunc(code.Roots, func(a, b *packages.Package) bool { return a.ID == b.ID })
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
