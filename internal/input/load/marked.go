package load

import (
	"context"
	"fmt"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/base/lists"
)

// Marked is the result of searching packages for the marker comments of a generator.
type Marked struct {
	config   Config
	listings []listing
	// sources holds the files of every package that the patterns match, with or without markers.
	sources map[*packages.Package][]Source
}

// FindMarked lists the packages that controller-gen would take as its roots, without their imports, and reads their files. It
// leaves out a nested module in which no file satisfies hasMarker, so such a module need not even load.
func FindMarked(ctx context.Context, cfg Config, hasMarker func(Source) bool) (*Marked, error) {
	search := cfg
	search.findModules = func(root string) []string { return markedModules(root, hasMarker) }
	listings, err := list(ctx, search, func(config *packages.Config) {
		config.Mode = packages.NeedName | packages.NeedFiles | packages.NeedModule
		config.BuildFlags = []string{"-tags=" + strings.Join(cfg.generatorTags(), ",")}
	})
	if err != nil {
		return nil, err
	}
	m := &Marked{config: cfg, listings: listings, sources: map[*packages.Package][]Source{}}
	listErrors := map[*packages.Package]error{}
	for _, l := range listings {
		l.collectErrors(listErrors)
	}
	for _, root := range rootsOf(listings) {
		if m.sources[root], err = readSources(root, nil); err != nil {
			return nil, err
		}
		isMissing := len(root.GoFiles) == 0
		if err := listErrors[root]; err != nil && (isMissing || slices.ContainsFunc(m.sources[root], hasMarker)) {
			return nil, err
		}
	}
	return m, nil
}

// markedModules returns the modules below root that have a file with a marker. Like controller-gen, it also finds a module in a
// testdata folder. Unlike controller-gen, it does not look into hidden folders, where tools keep their copies of other projects.
func markedModules(root string, hasMarker func(Source) bool) (modules []string) {
	isSkipped := func(folder filetree.Entry) bool {
		return strings.HasPrefix(folder.Name(), ".") || folder.Name() == "vendor" || folder.Name() == "node_modules"
	}
	for path := range filetree.Files(root, isSkipped) {
		module := filepath.Dir(path)
		if filepath.Base(path) != "go.mod" || module == root {
			continue
		}
		if slices.ContainsFunc(packageFolders([]string{module}), func(dir string) bool { return slices.ContainsFunc(sourcesIn(dir, nil), hasMarker) }) {
			modules = append(modules, module)
		}
	}
	return modules
}

func (m *Marked) rootsWith(hasMarker func(Source) bool) []*packages.Package {
	return lists.Filter(rootsOf(m.listings), func(root *packages.Package) bool { return slices.ContainsFunc(m.sources[root], hasMarker) })
}

// FilesOnly returns the packages that have a marker, each with only the files that do, and with no imports. That is enough for a
// generator that reads comments and no types.
func (m *Marked) FilesOnly(hasMarker func(Source) bool) *PackageSet {
	set := &PackageSet{Dir: m.listings[0].dir, roots: m.rootsWith(hasMarker), contents: map[*packages.Package][]Source{}}
	set.all = set.roots
	for _, root := range set.roots {
		set.contents[root] = lists.Filter(m.sources[root], hasMarker)
	}
	return set
}

// FilesOnlyInImportOrder is FilesOnly with the roots in the order in which go list -deps gives them to controller-gen: each
// package comes after those that it imports. Up to v0.20, that is the order of the webhooks in a configuration.
func (m *Marked) FilesOnlyInImportOrder(hasMarker func(Source) bool) *PackageSet {
	set := m.FilesOnly(hasMarker)
	if len(set.roots) < 2 {
		return set
	}
	var ordered []*packages.Package
	for _, l := range m.listings {
		unvisited := map[string]*packages.Package{}
		for _, root := range l.roots {
			unvisited[root.PkgPath] = root
		}
		var visit func(path string)
		visit = func(path string) {
			if pkg := unvisited[path]; pkg != nil {
				delete(unvisited, path)
				for _, imported := range importPaths(m.sources[pkg]) {
					visit(imported)
				}
				ordered = append(ordered, pkg)
			}
		}
		for _, root := range l.roots {
			visit(root.PkgPath)
		}
	}
	set.roots = lists.Filter(ordered, func(pkg *packages.Package) bool { return set.contents[pkg] != nil })
	return set
}

// importPaths returns what some files import, sorted.
func importPaths(sources []Source) (paths []string) {
	for _, source := range sources {
		file, _ := parser.ParseFile(token.NewFileSet(), "", source.Text, parser.ImportsOnly) // after an error, it has the imports above it
		for _, spec := range file.Imports {
			path, _ := strconv.Unquote(spec.Path.Value) // a malformed path matches no package
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// WithImports returns the packages that have a marker, with all that they import. It takes them from one of the workspaces if
// that has them all, and otherwise lists them. The packages must be the user's own, because the result is for generating code.
func (m *Marked) WithImports(ctx context.Context, hasMarker func(Source) bool, listed []*Workspace) (*PackageSet, error) {
	wanted := m.rootsWith(hasMarker)
	if wanted == nil {
		return &PackageSet{}, nil
	}
	for _, root := range wanted {
		if root.Module == nil || !root.Module.Main {
			return nil, fmt.Errorf("%s is in a dependency, where no code can be written; name only packages of this project", root.PkgPath)
		}
	}
	for _, w := range listed {
		roots := lists.Map(wanted, func(root *packages.Package) *packages.Package { return w.byPath[root.PkgPath] })
		isSame := func(a, b *packages.Package) bool { return b != nil && slices.Equal(a.GoFiles, b.GoFiles) }
		if slices.Equal(w.config.Tags, m.config.Tags) && slices.EqualFunc(wanted, roots, isSame) {
			return w.newPackageSet(roots, nil)
		}
	}
	cfg := m.config
	cfg.Patterns = lists.Map(wanted, func(root *packages.Package) string { return root.Dir })
	w, err := Open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return w.newPackageSet(w.roots, nil)
}

// FoldersWithFile returns the folders that the patterns cover and that hold a Go file of the given name. That includes a folder
// with no other Go file, which go list leaves out if a build tag hides that one.
func (m *Marked) FoldersWithFile(name string) []string {
	listed := lists.Map(rootsOf(m.listings), func(root *packages.Package) string { return root.Dir })
	onDisk := m.config
	onDisk.Patterns = onDisk.PatternsOrDefault()
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(listed, onDisk.foldersOnDisk()))))
	return lists.Filter(all, func(dir string) bool {
		files := goFilesIn(dir)
		return slices.Contains(files, filepath.Join(dir, name)) && (len(files) == 1 || slices.Contains(listed, dir))
	})
}
