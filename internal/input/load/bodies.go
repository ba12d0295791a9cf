package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/markers"
)

// OpenBuilt is Open for the code as the compiler sees it: with its generated files, and by default all of it. A package
// whose imports are not in order is no obstacle to the others.
func OpenBuilt(ctx context.Context, cfg Config) (*Workspace, error) {
	cfg.Patterns = cfg.Named()
	w, err := open(ctx, cfg, cfg.Tags)
	if err != nil {
		return nil, err
	}
	for _, root := range w.roots {
		if len(root.GoFiles) == 0 && w.listErrors[root] != nil {
			return nil, w.listErrors[root]
		}
	}
	return w, nil
}

// ErrTypes is in the failure of a package that could be read, but not type-checked.
var ErrTypes = errors.New("it does not compile")

// Bodies type-checks the author's packages whole, and of each dependency the declarations that they lead to.
// Export data would have no markers, and would need every dependency to be compiled first.
func (w *Workspace) Bodies(ctx context.Context, overlay Overlay) (*Code, error) {
	l := &bodyLoader{workspace: w, overlay: overlay, units: map[*packages.Package]*unit{}}
	order := l.makeUnits()
	importersFirst := slices.Clone(order)
	slices.Reverse(importersFirst)
	if err := task.Each(ctx, importersFirst, func(_ int, u *unit) error { return l.parse(u) }); err != nil {
		return nil, err
	}
	err := task.Each(ctx, order, func(_ int, u *unit) error {
		l.check(u)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return newCode(w, order), nil
}

// makeUnits returns the packages, imports first. Each module of a repository is listed apart, so one that has the same
// files and imports in several is made only once.
func (l *bodyLoader) makeUnits() (order []*unit) {
	w, alike := l.workspace, map[string]*unit{}
	for listed := range packages.Postorder(w.roots) {
		key := fmt.Append(nil, listed.PkgPath, listed.GoFiles)
		var imports []*unit
		for _, path := range slices.Sorted(maps.Keys(listed.Imports)) {
			imports = append(imports, l.units[listed.Imports[path]])
			key = fmt.Appendf(key, " %p", imports[len(imports)-1])
		}
		u := alike[string(key)]
		if u == nil {
			u = &unit{listed: listed, unlisted: w.listErrors[listed], wanted: map[string]bool{}, Package: &Package{
				PkgPath: listed.PkgPath, Name: listed.Name, Dir: listed.Dir, Module: listed.Module, Own: w.isOwn(listed),
			}}
			for _, imported := range imports {
				imported.importers, u.unlisted = append(imported.importers, u), cmp.Or(u.unlisted, imported.unlisted)
			}
			alike[string(key)], order = u, append(order, u)
		}
		l.units[listed] = u
		if slices.Contains(w.roots, listed) {
			u.Named, u.Module = true, listed.Module
		}
	}
	return order
}

// bodyLoader is one call of Bodies.
type bodyLoader struct {
	workspace *Workspace
	overlay   Overlay
	units     map[*packages.Package]*unit
	parsed    task.Memo[*unit, struct{}]
	checked   task.Memo[*unit, *types.Package]
}

// unit is a package on its way through Bodies.
type unit struct {
	*Package
	listed    *packages.Package
	importers []*unit
	// unlisted is what go list found wrong with it, or with anything that it imports.
	unlisted error

	mutex sync.Mutex
	// wanted holds the names that other packages use. It is complete once all importers are parsed.
	wanted  map[string]bool
	sources map[string][]byte
	// failure is the first reason why a package of the author's does not compile.
	failure error
}

func (u *unit) want(name string) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	u.wanted[name] = true
}

func (l *bodyLoader) parse(u *unit) error {
	_, err := l.parsed.Get(u, func() (none struct{}, err error) {
		for _, importer := range u.importers {
			if err := l.parse(importer); err != nil {
				return none, err
			}
		}
		if !u.Own && len(u.wanted) == 0 || u.PkgPath == "unsafe" {
			return none, nil
		}
		if err := l.parseFiles(u); err != nil {
			return none, err
		}
		if u.Own {
			return none, l.readWhole(u)
		}
		return none, l.readWanted(u)
	})
	return err
}

func (l *bodyLoader) parseFiles(u *unit) error {
	names := u.listed.GoFiles
	u.Syntax, u.sources = make([]*ast.File, len(names)), map[string][]byte{}
	sources, faults := make([][]byte, len(names)), make([]error, len(names))
	var group task.Group
	for i, name := range names {
		group.Go(func() (err error) {
			source, err := l.overlay.read(name)
			if err != nil {
				return err
			}
			mode := parser.SkipObjectResolution
			if u.Own || mayHaveMarkers(source) {
				mode |= parser.ParseComments
			}
			if u.Own {
				sources[i] = source
			} else {
				source = withoutBodies(source)
			}
			u.Syntax[i], err = parser.ParseFile(l.workspace.fset, name, source, mode)
			faults[i] = describeSyntaxError(err)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if u.Own {
		u.failure = cmp.Or(u.unlisted, cmp.Or(faults...))
		for i, name := range names {
			u.sources[name] = sources[i]
		}
	}
	return nil
}

// readWhole reads the markers of a package of the author's, and asks its imports for every name that it uses.
func (l *bodyLoader) readWhole(u *unit) error {
	for _, file := range u.Syntax {
		lines, err := l.workspace.registry.Read(file)
		if err != nil {
			return err
		}
		u.MarkerLines = append(u.MarkerLines, lines...)
		l.importsOf(u, file).wantNamesIn(file, func(string) {})
		if slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` }) {
			u.failure = cmp.Or(u.failure, fmt.Errorf("%w without cgo, which crdlint does not run", ErrTypes))
		}
	}
	return nil
}

// readWanted cuts a dependency down to the declarations that are wanted of it, with their markers.
func (l *bodyLoader) readWanted(u *unit) error {
	kept := l.declarationsFor(u)
	for _, file := range u.Syntax {
		lines, err := l.workspace.registry.Read(file)
		if err != nil {
			return err
		}
		prune(file, kept)
		u.MarkerLines = append(u.MarkerLines, slices.DeleteFunc(lines, func(m *markers.Marker) bool { return m.Node == nil })...)
	}
	return nil
}

func (l *bodyLoader) check(u *unit) *types.Package {
	return l.checked.Value(u, func() *types.Package {
		if u.PkgPath == "unsafe" {
			u.Types = types.Unsafe
			return u.Types
		}
		u.Types = types.NewPackage(u.PkgPath, u.Name)
		config := &types.Config{
			IgnoreFuncBodies: !u.Own, FakeImportC: true, Sizes: types.SizesFor("gc", build.Default.GOARCH),
			Error: func(error) {}, // without this, the check would stop at the first
			Importer: importerFunc(func(path string) (*types.Package, error) {
				if imported := u.listed.Imports[path]; imported != nil {
					return l.check(l.units[imported]), nil
				}
				return nil, fmt.Errorf("%s is not listed", path)
			}),
		}
		if u.Own {
			u.TypesInfo = fullInfo()
			if u.Module != nil && u.Module.GoVersion != "" {
				config.GoVersion = "go" + u.Module.GoVersion
			}
		}
		err := types.NewChecker(config, l.workspace.fset, u.Types, u.TypesInfo).Files(u.Syntax)
		if u.Own && u.failure == nil && err != nil {
			first, _, _ := strings.Cut(err.Error(), "\n")
			u.failure = fmt.Errorf("%w: %s", ErrTypes, first)
		}
		return u.Types
	})
}

// fullInfo asks the type checker for all that go/ssa needs.
func fullInfo() *types.Info {
	return &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Implicits: map[ast.Node]types.Object{}, Instances: map[*ast.Ident]types.Instance{}, Scopes: map[ast.Node]*types.Scope{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, FileVersions: map[*ast.File]string{},
	}
}

// namePositions returns where the names of a type spec or field stand, which is how go/types places their objects.
func namePositions(node ast.Node) (positions []token.Pos) {
	switch node := node.(type) {
	case *ast.TypeSpec:
		return []token.Pos{node.Name.Pos()}
	case *ast.Field:
		for _, name := range node.Names {
			positions = append(positions, name.Pos())
		}
	}
	return positions
}
