// Package load finds, parses and type-checks Go packages the way controller-gen needs them.
package load

import (
	"context"
	"go/token"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/markers"
)

// Workspace is the packages that some patterns name, listed once. It keeps what it has parsed and checked, so that each
// further Check costs only what has changed. It is safe for concurrent use.
type Workspace struct {
	config Config
	// home is the folder of the first module.
	home     string
	roots    []*packages.Package
	fset     *token.FileSet
	registry *markers.Registry
	// byPath holds every listed package. Where modules each have a copy, the one that is named wins.
	byPath map[string]*packages.Package
	named  map[string]*packages.Package
	// modules holds the paths of the named packages' modules, and hasMain says whether one is a main module.
	modules map[string]bool
	hasMain bool
	// listErrors holds the first thing that go list found wrong with a package.
	listErrors map[*packages.Package]error

	parsedDependencies  task.Memo[*packages.Package, *parsedPackage]
	checkedDependencies task.Memo[string, *Package]
	searches            task.Memo[string, []Source]
	// Of the author's code, only the last state is kept.
	lastParsed  task.Latest[ownFile, *parsedFile]
	lastAlone   task.Latest[string, *parsedFile]
	lastChecked task.Latest[*packages.Package, *Package]
}

// Open lists the packages and their dependencies. It reads no Go file yet; Check does.
func Open(ctx context.Context, cfg Config) (*Workspace, error) {
	w, err := open(ctx, cfg, cfg.generatorTags())
	if err != nil {
		return nil, err
	}
	if err := w.firstListError(w.roots...); err != nil {
		return nil, err
	}
	return w, nil
}

// firstListError returns what go list found wrong with some packages or with anything that they import.
func (w *Workspace) firstListError(roots ...*packages.Package) error {
	for pkg := range packages.Postorder(roots) {
		if err := w.listErrors[pkg]; err != nil {
			return err
		}
	}
	return nil
}

func open(ctx context.Context, cfg Config, tags []string) (*Workspace, error) {
	listings, err := list(ctx, cfg.scoped(), func(config *packages.Config) {
		// Schemas need no output of cgo, and to ask for compiled files would make go list hash every source file.
		config.Mode = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule
		config.BuildFlags = []string{"-tags=" + strings.Join(tags, ",")}
	})
	if err != nil {
		return nil, err
	}
	registry, err := markers.NewRegistry()
	if err != nil {
		return nil, err
	}
	w := &Workspace{
		config: cfg, home: listings[0].dir, roots: rootsOf(listings), fset: token.NewFileSet(), registry: registry,
		byPath: map[string]*packages.Package{}, named: map[string]*packages.Package{}, modules: map[string]bool{},
		listErrors: map[*packages.Package]error{},
	}
	for _, l := range listings {
		l.collectErrors(w.listErrors)
	}
	if len(w.listErrors) > 0 {
		w.roots = w.withoutToolPins(w.roots)
	}
	for pkg := range packages.Postorder(w.roots) {
		w.byPath[pkg.PkgPath] = pkg
	}
	for _, root := range w.roots {
		w.named[root.ID], w.byPath[root.PkgPath] = root, root
		if root.Module != nil {
			w.modules[root.Module.Path] = true
			w.hasMain = w.hasMain || root.Module.Main
		}
	}
	return w, nil
}

// isOwn reports whether a package is the author's: named, or in a named package's module or go.work.
func (w *Workspace) isOwn(pkg *packages.Package) bool {
	if w.named[pkg.ID] != nil {
		return true
	}
	return pkg.Module != nil && (w.modules[pkg.Module.Path] || w.hasMain && pkg.Module.Main)
}

// resolve returns the package that an import path means in another, or nil if it was not listed.
func (w *Workspace) resolve(from *packages.Package, path string) *packages.Package {
	imported := from.Imports[path]
	switch {
	case imported == nil:
		return w.byPath[path] // an import that an overlay has added
	case w.named[imported.ID] != nil:
		return w.named[imported.ID]
	}
	return imported
}
