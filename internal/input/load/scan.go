package load

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/base/filetree"
)

// ScannedPackage is a package whose files have been parsed, but neither listed nor type-checked.
type ScannedPackage struct {
	Dir   string
	Files []*ast.File
}

func realPath(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

func goFilesIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // a folder that is not there has none
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if isSourceName(name) && isRegular(dir, entry) {
			names = append(names, filepath.Join(dir, name))
		}
	}
	return names
}

func isSourceName(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !isIgnoredName(name)
}

// isRegular reports whether an entry is a regular file or a symlink to one. This excludes a symlink to a device such as
// /dev/zero, which could be read forever.
func isRegular(dir string, entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeSymlink {
		return entry.Type().IsRegular()
	}
	info, err := os.Stat(filepath.Join(dir, entry.Name()))
	return err == nil && info.Mode().IsRegular()
}

// IsInNamedOrDeletedPackage reports whether a qualified name, such as example.com/api/v1.Widget.Spec, belongs to a named package or to a
// package that has been deleted.
func (w *Workspace) IsInNamedOrDeletedPackage(qualified string) bool {
	paths := CandidateImportPaths(qualified)
	return slices.ContainsFunc(w.roots, func(root *packages.Package) bool { return slices.Contains(paths, root.PkgPath) }) || w.IsInDeletedPackage(qualified)
}

// IsInDeletedPackage reports whether the package of a qualified name, such as example.com/api/v1.Widget.Spec, no longer exists: its
// import path is inside the module of a named package, but there are no Go files in its folder.
func (w *Workspace) IsInDeletedPackage(qualified string) bool {
	inModule := false
	for _, root := range w.roots {
		if root.Module == nil || !root.Module.Main {
			continue
		}
		for _, path := range CandidateImportPaths(qualified) {
			below, ok := strings.CutPrefix(path+"/", root.Module.Path+"/")
			if ok && goFilesIn(filepath.Join(root.Module.Dir, below)) != nil {
				return false
			}
			inModule = inModule || ok
		}
	}
	return inModule
}

// CandidateImportPaths returns the import paths that a qualified name may start with, longest first. There are several because the
// last element of an import path may contain dots: a/v1.Widget gives a/v1.Widget and a/v1.
func CandidateImportPaths(qualified string) []string {
	paths := []string{qualified}
	for path := qualified; strings.LastIndexByte(path, '.') > strings.LastIndexByte(path, '/'); {
		path = path[:strings.LastIndexByte(path, '.')]
		paths = append(paths, path)
	}
	return paths
}

// ScanFolder parses the packages below a folder whose source contains a word. It ignores build tags.
func ScanFolder(word, folder string) []ScannedPackage {
	return scanFolders(word, packageFolders([]string{folder}), nil)
}

func scanFolders(word string, dirs []string, overlay Overlay) []ScannedPackage {
	var found []ScannedPackage
	for _, dir := range dirs {
		if files := parseIfMentioned(dir, word, overlay); files != nil {
			found = append(found, ScannedPackage{Dir: dir, Files: files})
		}
	}
	return found
}

// packageFolders returns the roots and all the folders below them, except those that the pattern ./... skips.
func packageFolders(roots []string) []string {
	var dirs []string
	entered := map[string]bool{}
	isSkipped := func(folder filetree.Entry) bool {
		return isIgnoredName(folder.Name()) || entered[realPath(folder.Path)]
	}
	for _, root := range roots {
		if entered[realPath(root)] {
			continue
		}
		dirs, entered[realPath(root)] = append(dirs, filepath.Clean(root)), true
		for entry := range filetree.Walk(root, isSkipped) {
			if entry.Type == filetree.Folder {
				// The walk does not go below a symlink, but the folder that it points to may be a package.
				dirs, entered[realPath(entry.Path)] = append(dirs, entry.Path), !entry.IsLink
			}
		}
	}
	return dirs
}

// DeclaresType reports whether any file in a folder declares a type with the given name. It ignores build tags.
func DeclaresType(dir, name string) bool {
	for _, file := range parseIfMentioned(dir, name, nil) {
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == name {
				return true
			}
		}
	}
	return false
}

// parseIfMentioned parses the Go files of a folder if one of them contains the word. A file with syntax errors is
// returned as far as it could be parsed.
func parseIfMentioned(dir, word string, overlay Overlay) []*ast.File {
	sources := sourcesIn(dir, overlay)
	if !slices.ContainsFunc(sources, func(source Source) bool { return source.ContainsAny(word) }) {
		return nil
	}
	var files []*ast.File
	fset := token.NewFileSet()
	for _, source := range sources {
		file, _ := parser.ParseFile(fset, "", source.Text, parser.ParseComments|parser.SkipObjectResolution)
		files = append(files, file)
	}
	return files
}

func sourcesIn(dir string, overlay Overlay) (sources []Source) {
	for _, name := range goFilesIn(dir) {
		if text, err := overlay.read(name); err == nil {
			sources = append(sources, Source{Name: name, Text: text})
		}
	}
	return sources
}
