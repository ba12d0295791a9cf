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
	"sync"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/task"
)

// Code is packages that are type-checked in full, for rules that read function bodies.
type Code struct {
	Fset      *token.FileSet
	Roots     []*packages.Package
	Workspace *Workspace
	// TypeError is the first reason why a named package does not compile, or nil. The rest of it is still usable.
	TypeError error

	mutex   sync.Mutex
	lines   map[*ast.File]markers.List
	sources map[string][]byte
}

// MarkerLines returns the markers of a package.
func (c *Code) MarkerLines(pkg *packages.Package) markers.List {
	var lines markers.List
	for _, file := range pkg.Syntax {
		lines = append(lines, c.lines[file]...)
	}
	return lines
}

// Source returns the bytes that were parsed for a file of a named package, or nil.
func (c *Code) Source(file string) []byte { return c.sources[file] }

// Position returns where a range of source starts, and its length.
func (c *Code) Position(start, end token.Pos) report.Position {
	return Position(c.Fset, start, end, c.Source)
}

// Bodies loads the named packages whole, and their dependencies from source without function bodies. Export data
// would be quicker on a warm cache, but has no markers and needs every dependency to compile.
func Bodies(ctx context.Context, cfg Config) (*Code, error) {
	cfg.Patterns = cfg.Named() // controllers are no part of the API
	w, err := Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, root := range w.roots {
		named[root.Dir] = true
	}
	code := &Code{Fset: token.NewFileSet(), Workspace: w, lines: map[*ast.File]markers.List{}, sources: map[string][]byte{}}
	loaded, err := list(ctx, cfg, func(config *packages.Config) {
		config.Mode, config.Fset = packages.LoadAllSyntax|packages.NeedModule, code.Fset
		config.BuildFlags = []string{"-tags=" + strings.Join(cfg.Tags, ",")}
		config.ParseFile = func(_ *token.FileSet, name string, source []byte) (file *ast.File, err error) {
			// go/packages calls this on goroutines of its own.
			err = task.Guard(func() (err error) {
				file, err = code.parse(name, source, named[filepath.Dir(name)])
				return err
			})
			return file, err
		}
	})
	if err != nil {
		return nil, err
	}
	code.Roots = slices.SortedFunc(slices.Values(rootsOf(loaded)), func(a, b *packages.Package) int { return strings.Compare(a.ID, b.ID) })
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

// parse keeps the function bodies only of a named package's file.
func (c *Code) parse(name string, source []byte, named bool) (*ast.File, error) {
	mode := parser.SkipObjectResolution
	if named || bytes.Contains(source, []byte("+")) { // without a plus sign, no comment is a marker
		mode |= parser.ParseComments
	}
	file, err := parser.ParseFile(c.Fset, name, source, mode)
	if err != nil {
		return file, err
	}
	if !named {
		dropBodies(file)
	}
	lines, err := c.Workspace.registry.Read(file)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.lines[file] = lines
	if named {
		c.sources[name] = source
	}
	return file, err
}
