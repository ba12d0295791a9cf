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

// OpenAsCompiled lists packages for CheckWithBodies. It differs from Open in three ways: it includes the generated files
// that controller-gen's build tag hides, its default pattern is ./..., and it does not fail when one package has a bad
// import.
func OpenAsCompiled(ctx context.Context, cfg Config) (*Workspace, error) {
	cfg.Patterns = cfg.PatternsOrDefault()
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

// ErrTypes is wrapped by the error for a package that could be read, but not type-checked.
var ErrTypes = errors.New("it does not compile")

// CheckWithBodies type-checks the user's own packages completely, with their function bodies. In each dependency it checks only the
// declarations that the user's code uses, directly or indirectly. It reads dependencies from source, because the
// compiler's export data has no markers and would need every dependency to be compiled first.
func (w *Workspace) CheckWithBodies(ctx context.Context, overlay Overlay) (*Code, error) {
	l := &bodyLoader{workspace: w, overlay: overlay, units: map[*packages.Package]*packageState{}}
	order := l.makePackageStates()
	importersFirst := slices.Clone(order)
	slices.Reverse(importersFirst)
	if err := task.Each(ctx, importersFirst, func(_ int, u *packageState) error { return l.parse(u) }); err != nil {
		return nil, err
	}
	err := task.Each(ctx, order, func(_ int, u *packageState) error {
		l.check(u)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return newCode(w, order), nil
}

// makePackageStates returns a packageState for each listed package, with every package after its imports. go list runs
// once for each module of a repository, so a package can be listed several times. Copies with the same files and imports
// share one state.
func (l *bodyLoader) makePackageStates() (order []*packageState) {
	w, byContents := l.workspace, map[string]*packageState{}
	for listed := range packages.Postorder(w.roots) {
		key := fmt.Append(nil, listed.PkgPath, listed.GoFiles)
		var imports []*packageState
		for _, path := range slices.Sorted(maps.Keys(listed.Imports)) {
			imports = append(imports, l.units[listed.Imports[path]])
			key = fmt.Appendf(key, " %p", imports[len(imports)-1])
		}
		u := byContents[string(key)]
		if u == nil {
			u = &packageState{listed: listed, listError: w.listErrors[listed], usedNames: map[string]bool{}, Package: &Package{
				PkgPath: listed.PkgPath, Name: listed.Name, Dir: listed.Dir, Module: listed.Module, Own: w.isOwn(listed),
			}}
			for _, imported := range imports {
				imported.importers, u.listError = append(imported.importers, u), cmp.Or(u.listError, imported.listError)
			}
			byContents[string(key)], order = u, append(order, u)
		}
		l.units[listed] = u
		if slices.Contains(w.roots, listed) {
			u.Named, u.Module = true, listed.Module
		}
	}
	return order
}

// bodyLoader holds the state of one call of CheckWithBodies.
type bodyLoader struct {
	workspace *Workspace
	overlay   Overlay
	units     map[*packages.Package]*packageState
	parsed    task.Memo[*packageState, struct{}]
	checked   task.Memo[*packageState, *types.Package]
}

// packageState holds the state of one package while CheckWithBodies parses and type-checks it.
type packageState struct {
	*Package
	listed    *packages.Package
	importers []*packageState
	// listError is the error that go list reported for this package, or for any package that it imports.
	listError error

	mutex sync.Mutex
	// usedNames holds the top-level names of this package that other packages use. The set is complete once all the
	// importers have been parsed.
	usedNames map[string]bool
	sources   map[string][]byte
	// failure is the first reason why the package does not compile. It is only set for the user's own packages.
	failure error
}

func (u *packageState) markUsed(name string) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	u.usedNames[name] = true
}

// parse parses a package once. It parses the package's importers first, since they decide which declarations are used.
func (l *bodyLoader) parse(u *packageState) error {
	_, err := l.parsed.Get(u, func() (none struct{}, err error) {
		for _, importer := range u.importers {
			if err := l.parse(importer); err != nil {
				return none, err
			}
		}
		if !u.Own && len(u.usedNames) == 0 || u.PkgPath == "unsafe" {
			return none, nil
		}
		if err := l.parseFiles(u); err != nil {
			return none, err
		}
		if u.Own {
			return none, l.readOwnPackage(u)
		}
		return none, l.readDependency(u)
	})
	return err
}

func (l *bodyLoader) parseFiles(u *packageState) error {
	names := u.listed.GoFiles
	u.Syntax, u.sources = make([]*ast.File, len(names)), map[string][]byte{}
	sources, syntaxErrors := make([][]byte, len(names)), make([]error, len(names))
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
			syntaxErrors[i] = asFileError(err)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if u.Own {
		u.failure = cmp.Or(u.listError, cmp.Or(syntaxErrors...))
		for i, name := range names {
			u.sources[name] = sources[i]
		}
	}
	return nil
}

// readOwnPackage reads the markers of one of the user's own packages. It also records, in each imported package, the names
// that this package uses.
func (l *bodyLoader) readOwnPackage(u *packageState) error {
	for _, file := range u.Syntax {
		lines, err := l.workspace.registry.Read(file)
		if err != nil {
			return err
		}
		u.MarkerLines = append(u.MarkerLines, lines...)
		l.importsOf(u, file).markNamesUsedIn(file, func(string) {})
		if slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` }) {
			u.failure = cmp.Or(u.failure, fmt.Errorf("%w without cgo, which crdlint does not run", ErrTypes))
		}
	}
	return nil
}

// readDependency removes the unused declarations from a dependency, and reads the markers of the dependency.
func (l *bodyLoader) readDependency(u *packageState) error {
	kept := l.usedDeclarations(u)
	for _, file := range u.Syntax {
		lines, err := l.workspace.registry.Read(file)
		if err != nil {
			return err
		}
		pruneDeclarations(file, kept)
		u.MarkerLines = append(u.MarkerLines, slices.DeleteFunc(lines, func(m *markers.Marker) bool { return m.Node == nil })...)
	}
	return nil
}

func (l *bodyLoader) check(u *packageState) *types.Package {
	return l.checked.Value(u, func() *types.Package {
		if u.PkgPath == "unsafe" {
			u.Types = types.Unsafe
			return u.Types
		}
		u.Types = types.NewPackage(u.PkgPath, u.Name)
		config := &types.Config{
			IgnoreFuncBodies: !u.Own, FakeImportC: true, Sizes: types.SizesFor("gc", build.Default.GOARCH),
			Error: func(error) {}, // without this, the check would stop at the first error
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

// fullInfo returns a types.Info that makes the type checker record everything that go/ssa needs.
func fullInfo() *types.Info {
	return &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Implicits: map[ast.Node]types.Object{}, Instances: map[*ast.Ident]types.Instance{}, Scopes: map[ast.Node]*types.Scope{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, FileVersions: map[*ast.File]string{},
	}
}

// namePositions returns the positions of the names that a type spec or field declares. go/types gives the declared objects
// the same positions, so they serve to find the markers of a types.Object.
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
