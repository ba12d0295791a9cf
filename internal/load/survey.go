package load

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/loader"
)

// Unloaded is a package that the patterns leave out. It is parsed, and no more.
type Unloaded struct {
	Dir   string
	Files []*ast.File
}

// Survey returns the packages that are not named, and mention a word: those below top, and those in the modules of
// the named packages. It passes over the folders that ./... does, and heeds no build tag.
func (p *Program) Survey(top, word string) []Unloaded {
	roots, named := []string{top}, map[string]bool{}
	for _, root := range p.Roots {
		named[realPath(root.Dir)] = true
		if root.Module != nil && root.Module.Dir != "" && !slices.Contains(roots, root.Module.Dir) {
			roots = append(roots, root.Module.Dir)
		}
	}
	var found []Unloaded
	seen := map[string]bool{}
	for _, root := range roots {
		start := root + string(filepath.Separator) // which enters a root that is a symlink
		_ = filepath.WalkDir(start, func(dir string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return nil //nolint:nilerr // a folder that cannot be read cannot be loaded either
			}
			actual := realPath(dir)
			if seen[actual] || dir != start && Ignored(entry.Name()) {
				return filepath.SkipDir
			}
			seen[actual] = true
			if files := parseIfMentioned(dir, word); files != nil && !named[actual] {
				found = append(found, Unloaded{Dir: filepath.Clean(dir), Files: files})
			}
			return nil
		})
	}
	return found
}

func realPath(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

// parseIfMentioned parses the Go files of a folder, as far as they go, if one of them holds the word.
func parseIfMentioned(dir, word string) []*ast.File {
	var sources [][]byte
	for _, name := range goFilesIn(dir) {
		if source, err := os.ReadFile(name); err == nil {
			sources = append(sources, source)
		}
	}
	if !slices.ContainsFunc(sources, func(source []byte) bool { return bytes.Contains(source, []byte(word)) }) {
		return nil
	}
	var files []*ast.File
	fset := token.NewFileSet()
	for _, source := range sources {
		file, _ := parser.ParseFile(fset, "", source, parser.ParseComments|parser.SkipObjectResolution)
		files = append(files, file)
	}
	return files
}

func goFilesIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // a folder that is not there has none
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && IsSource(name) {
			names = append(names, filepath.Join(dir, name))
		}
	}
	return names
}

// IsSource reports whether a file of this name can be part of a package, tests aside.
func IsSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !Ignored(filepath.Base(name))
}

// Covers reports whether the package of a qualified name is among those named, or has been deleted.
func (p *Program) Covers(qualified string) bool {
	paths := PackagePaths(qualified)
	return slices.ContainsFunc(p.Roots, func(root *loader.Package) bool { return slices.Contains(paths, root.PkgPath) }) || p.Deleted(qualified)
}

// Deleted reports whether the package of a name such as example.com/api/v1.Widget.Spec would lie in a named
// package's module, and is not there.
func (p *Program) Deleted(qualified string) bool {
	inModule := false
	for _, root := range p.Roots {
		if root.Module == nil || !root.Module.Main {
			continue
		}
		for _, path := range PackagePaths(qualified) {
			below, ok := strings.CutPrefix(path+"/", root.Module.Path+"/")
			if ok && goFilesIn(filepath.Join(root.Module.Dir, below)) != nil {
				return false
			}
			inModule = inModule || ok
		}
	}
	return inModule
}

// PackagePaths returns the import paths that a qualified name may start with, longest first. The last part of an
// import path may have dots too.
func PackagePaths(qualified string) []string {
	paths := []string{qualified}
	for path := qualified; strings.LastIndexByte(path, '.') > strings.LastIndexByte(path, '/'); {
		path = path[:strings.LastIndexByte(path, '.')]
		paths = append(paths, path)
	}
	return paths
}
