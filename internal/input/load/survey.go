package load

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"
)

// Surveyed is a package that is parsed, and no more.
type Surveyed struct {
	Dir   string
	Files []*ast.File
}

// Unnamed returns the packages that are not named, and mention a word: those below top, and those in the modules of
// the named packages.
func (w *Workspace) Unnamed(top, word string) []Surveyed {
	named := map[string]bool{}
	for _, root := range w.roots {
		named[realPath(root.Dir)] = true
	}
	return slices.DeleteFunc(Survey(word, w.folders(top)...), func(pkg Surveyed) bool { return named[realPath(pkg.Dir)] })
}

// Source is the content of a Go file, and its folder.
type Source struct {
	Dir  string
	Text []byte
}

// FilesWith returns the Go files that hold one of some words, in the folders that Unnamed searches. It reads them once.
func (w *Workspace) FilesWith(top string, words ...string) []Source {
	return w.searches.Value(fmt.Sprintf("%q %q", top, words), func() (found []Source) {
		eachPackage(w.folders(top), func(dir string) {
			for _, source := range sourcesIn(dir) {
				if slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(source, []byte(word)) }) {
					found = append(found, Source{realPath(dir), source})
				}
			}
		})
		return found
	})
}

// Manifest is a YAML file.
type Manifest struct {
	Name string
	Text []byte
}

// ManifestsWith is FilesWith for YAML files.
func (w *Workspace) ManifestsWith(top, word string) (found []Manifest) {
	eachPackage(w.folders(top), func(dir string) {
		entries, _ := os.ReadDir(dir) // what cannot be read holds nothing
		for _, entry := range entries {
			if name := filepath.Join(dir, entry.Name()); entry.Type().IsRegular() && (filepath.Ext(name) == ".yaml" || filepath.Ext(name) == ".yml") {
				if text, _ := os.ReadFile(name); bytes.Contains(text, []byte(word)) {
					found = append(found, Manifest{name, text})
				}
			}
		}
	})
	return found
}

// Concerns reports whether the file is in a package, or imports it.
func (s Source) Concerns(pkg *Package) bool {
	return s.Dir == realPath(pkg.Dir) || bytes.Contains(s.Text, []byte(strconv.Quote(pkg.PkgPath)))
}

// folders returns top, if there is one, and the folders of the named packages' modules.
func (w *Workspace) folders(top string) []string {
	folders := []string{top}
	for _, root := range w.roots {
		if root.Module != nil && !slices.Contains(folders, root.Module.Dir) {
			folders = append(folders, root.Module.Dir)
		}
	}
	return slices.DeleteFunc(folders, func(folder string) bool { return folder == "" })
}

// Survey returns the packages below some folders that mention a word. It heeds no build tag.
func Survey(word string, folders ...string) []Surveyed {
	var found []Surveyed
	eachPackage(folders, func(dir string) {
		if files := parseIfMentioned(dir, word); files != nil {
			found = append(found, Surveyed{Dir: filepath.Clean(dir), Files: files})
		}
	})
	return found
}

// eachPackage visits the folders below some others, and passes over those that ./... does.
func eachPackage(folders []string, visit func(dir string)) {
	seen := map[string]bool{}
	for _, folder := range folders {
		start := folder + string(filepath.Separator) // which enters a folder that is a symlink
		_ = filepath.WalkDir(start, func(dir string, entry fs.DirEntry, err error) error {
			if err != nil || entry.Type().IsRegular() {
				return nil //nolint:nilerr // a folder that cannot be read cannot be loaded either
			}
			// The walk does not go below a symlink, but one may be a package.
			actual := realPath(dir)
			if seen[actual] || dir != start && ignored(entry.Name()) {
				return skip(entry)
			}
			seen[actual] = entry.IsDir()
			visit(dir)
			return nil
		})
	}
}

// skip passes over one entry of a walk. For a symlink, SkipDir would pass over its siblings too.
func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return filepath.SkipDir
	}
	return nil
}

// DeclaresType reports whether a file in a folder declares a type, whatever its build tags.
func DeclaresType(dir, name string) bool {
	for _, file := range parseIfMentioned(dir, name) {
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == name {
				return true
			}
		}
	}
	return false
}

func realPath(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

// parseIfMentioned parses the Go files of a folder, as far as they go, if one of them holds the word.
func parseIfMentioned(dir, word string) []*ast.File {
	sources := sourcesIn(dir)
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

func sourcesIn(dir string) (sources [][]byte) {
	for _, name := range goFilesIn(dir) {
		if source, err := os.ReadFile(name); err == nil {
			sources = append(sources, source)
		}
	}
	return sources
}

func goFilesIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // a folder that is not there has none
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !ignored(name) && isRegular(dir, entry) {
			names = append(names, filepath.Join(dir, name))
		}
	}
	return names
}

// isRegular is false of a symlink to a device, which could be read without end.
func isRegular(dir string, entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeSymlink {
		return entry.Type().IsRegular()
	}
	info, err := os.Stat(filepath.Join(dir, entry.Name()))
	return err == nil && info.Mode().IsRegular()
}

// Covers reports whether the package of a qualified name is among those named, or has been deleted.
func (w *Workspace) Covers(qualified string) bool {
	paths := PackagePaths(qualified)
	return slices.ContainsFunc(w.roots, func(root *packages.Package) bool { return slices.Contains(paths, root.PkgPath) }) || w.Deleted(qualified)
}

// Deleted reports whether the package of a name such as example.com/api/v1.Widget.Spec would lie in a named
// package's module, and is not there.
func (w *Workspace) Deleted(qualified string) bool {
	inModule := false
	for _, root := range w.roots {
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
