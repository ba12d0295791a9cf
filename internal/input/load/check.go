package load

import (
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"sync"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/base/task"
)

// Check parses and type-checks the named packages, and the packages that their serialized types refer to. Like
// controller-gen, it skips function bodies and ignores type errors, so it also works on code that does not compile.
func (w *Workspace) Check(overlay Overlay) (*Program, error) {
	c := &checker{workspace: w, overlay: overlay, parsed: map[*packages.Package]*parsedPackage{}}
	for _, root := range w.roots {
		c.startParsing(root)
	}
	if err := c.work.Wait(); err != nil {
		return nil, err
	}
	finished := map[*packages.Package]bool{}
	for _, root := range w.roots {
		if err := c.checkNoImportCycle(root, finished); err != nil {
			return nil, err
		}
	}
	for listed := range c.parsed {
		c.work.Go(func() error {
			_, err := c.check(listed)
			return err
		})
	}
	if err := c.work.Wait(); err != nil {
		return nil, err
	}
	return c.program(), nil
}

// checker holds the state of one call of Check.
type checker struct {
	workspace *Workspace
	overlay   Overlay
	work      task.Group

	mutex   sync.Mutex
	parsed  map[*packages.Package]*parsedPackage
	checked task.Memo[*packages.Package, *Package]
}

// startParsing parses a package in the background, and then the packages that its types refer to. It does nothing for a
// package that has been started already.
func (c *checker) startParsing(listed *packages.Package) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if _, started := c.parsed[listed]; started || listed.PkgPath == "unsafe" {
		return
	}
	c.parsed[listed] = nil
	c.work.Go(func() error {
		parsed, err := c.workspace.parse(listed, c.overlay)
		if err != nil {
			return err
		}
		for _, file := range parsed.files {
			for _, reference := range file.references {
				c.startParsing(reference)
			}
		}
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.parsed[listed] = parsed
		return nil
	})
}

// importsOf returns what a parsed package imports, by import path.
func (c *checker) importsOf(listed *packages.Package) map[string]*packages.Package {
	imports := map[string]*packages.Package{}
	for _, file := range c.parsed[listed].files {
		maps.Copy(imports, file.imports)
	}
	return imports
}

// checkNoImportCycle returns an error if an overlay has introduced an import cycle, which would make checker.check deadlock.
func (c *checker) checkNoImportCycle(listed *packages.Package, finished map[*packages.Package]bool) error {
	switch done, entered := finished[listed]; {
	case done || c.parsed[listed] == nil:
		return nil
	case entered:
		return fmt.Errorf("%s imports itself through other packages; remove one of those imports", listed.PkgPath)
	}
	finished[listed] = false
	for _, imported := range c.importsOf(listed) {
		if err := c.checkNoImportCycle(imported, finished); err != nil {
			return err
		}
	}
	finished[listed] = true
	return nil
}

// check type-checks a package after those of its imports that were parsed. The other imports are replaced by empty
// packages. The result thus depends on which imports were parsed, but not on timing. A dependency is cached once for each
// such set of imports.
func (c *checker) check(listed *packages.Package) (*Package, error) {
	return c.checked.Get(listed, func() (*Package, error) {
		w, imports := c.workspace, c.importsOf(listed)
		pkg := &Package{
			PkgPath: listed.PkgPath, Name: listed.Name, Dir: listed.Dir, Module: listed.Module,
			Named: w.named[listed.ID] != nil, Own: w.isOwn(listed), Imports: map[string]*Package{}, reusable: !w.isOwn(listed),
		}
		key := fmt.Appendf(nil, "%p", listed)
		for _, path := range slices.Sorted(maps.Keys(imports)) {
			if c.parsed[imports[path]] == nil {
				continue
			}
			imported, err := c.check(imports[path])
			if err != nil {
				return nil, err
			}
			pkg.Imports[path], pkg.reusable = imported, pkg.reusable && imported.reusable
			key = fmt.Appendf(key, " %p", imported)
		}
		typeCheck := func() (*Package, error) {
			w.typeCheck(pkg, c.parsed[listed], imports)
			return pkg, nil
		}
		if pkg.reusable {
			return w.checkedDependencies.Get(string(key), typeCheck)
		}
		return w.lastChecked.Get(listed, func(last *Package) bool {
			sameFile := func(syntax *ast.File, file *parsedFile) bool { return syntax == file.syntax }
			return slices.EqualFunc(last.Syntax, c.parsed[listed].files, sameFile) && maps.Equal(last.Imports, pkg.Imports)
		}, typeCheck)
	})
}

type importerFunc func(path string) (*types.Package, error)

func (f importerFunc) Import(path string) (*types.Package, error) { return f(path) }

func (w *Workspace) typeCheck(pkg *Package, parsed *parsedPackage, imports map[string]*packages.Package) {
	for _, file := range parsed.files {
		pkg.Syntax, pkg.MarkerLines = append(pkg.Syntax, file.syntax), append(pkg.MarkerLines, file.markers...)
	}
	pkg.Types = types.NewPackage(pkg.PkgPath, pkg.Name)
	pkg.TypesInfo = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
	}
	config := &types.Config{
		IgnoreFuncBodies: true,
		Error:            func(error) {}, // a partial check is full of type errors, which the generator ignores too
		Importer: importerFunc(func(path string) (*types.Package, error) {
			switch {
			case path == "unsafe":
				return types.Unsafe, nil
			case pkg.Imports[path] != nil:
				return pkg.Imports[path].Types, nil
			case imports[path] != nil:
				return types.NewPackage(imports[path].PkgPath, imports[path].Name), nil
			}
			return nil, fmt.Errorf("%s is not listed", path)
		}),
	}
	_ = types.NewChecker(config, w.fset, pkg.Types, pkg.TypesInfo).Files(pkg.Syntax) // errors are ignored; see config.Error above
}

func (c *checker) program() *Program {
	w := c.workspace
	p := &Program{Workspace: w, Fset: w.fset, Registry: w.registry, Packages: map[*types.Package]*Package{}, sources: map[string][]byte{}}
	checked := map[*packages.Package]*Package{}
	for listed, parsed := range c.parsed {
		checked[listed], _ = c.check(listed) // this returns the cached result of a call that succeeded
		p.Packages[checked[listed].Types] = checked[listed]
		for _, file := range parsed.files {
			p.sources[file.name] = file.source
		}
	}
	for _, root := range w.roots {
		if checked[root] != nil {
			p.Roots = append(p.Roots, checked[root])
		}
	}
	return p
}
