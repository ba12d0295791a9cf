package load

import (
	"context"
	"go/token"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/markers"
)

// Workspace holds the packages that some patterns match, as go list found them. It caches what it has parsed and
// type-checked, so that a later Check only redoes the work for files that have changed. It is safe for concurrent use.
type Workspace struct {
	config Config
	// home is the folder of the first module.
	home     string
	roots    []*packages.Package
	fset     *token.FileSet
	registry *markers.Registry
	// byPath holds every listed package by import path. If several modules list the same path, a named package is
	// preferred. named holds the packages that the patterns match, by ID.
	byPath map[string]*packages.Package
	named  map[string]*packages.Package
	// modules holds the module paths of the named packages. hasMain says whether any of those modules is a main module.
	modules map[string]bool
	hasMain bool
	// listErrors holds the first error that go list reported for each package.
	listErrors map[*packages.Package]error

	parsedDependencies  task.Memo[*packages.Package, *parsedPackage]
	checkedDependencies task.Memo[string, *Package]
	searches            task.Memo[string, []Source]
	// For the user's own code, which can be edited, only the latest version of each file and package is cached.
	lastParsed  task.LatestCache[ownFileKey, *parsedFile]
	lastAlone   task.LatestCache[string, *parsedFile]
	lastChecked task.LatestCache[*packages.Package, *Package]
}

// Open lists the packages and their dependencies with controller-gen's build tag. It leaves the parsing to Check.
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

// firstListError returns the first error that go list reported for the roots or for anything that they import.
func (w *Workspace) firstListError(roots ...*packages.Package) error {
	for pkg := range packages.Postorder(roots) {
		if err := w.listErrors[pkg]; err != nil {
			return err
		}
	}
	return nil
}

func open(ctx context.Context, cfg Config, tags []string) (*Workspace, error) {
	listings, err := list(ctx, cfg.withDefaultPatterns(), func(config *packages.Config) {
		// NeedCompiledGoFiles is left out: schemas need no output of cgo, and it would make go list hash every source
		// file.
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

// isOwn reports whether a package is the user's own code: it is named, or it shares a module or a go.work with a named
// package.
func (w *Workspace) isOwn(pkg *packages.Package) bool {
	if w.named[pkg.ID] != nil {
		return true
	}
	return pkg.Module != nil && (w.modules[pkg.Module.Path] || w.hasMain && pkg.Module.Main)
}

// resolveImport returns the package that an import path refers to in the importing package, or nil if it was not listed.
func (w *Workspace) resolveImport(from *packages.Package, path string) *packages.Package {
	imported := from.Imports[path]
	switch {
	case imported == nil:
		return w.byPath[path] // an import that an overlay has added
	case w.named[imported.ID] != nil:
		return w.named[imported.ID]
	}
	return imported
}
