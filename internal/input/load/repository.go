package load

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
)

// Repository gives rules access to the Go files of a project that Check has not loaded: other packages, and files that a
// build tag hides. It reads files on demand, and prefers the overlay to the disk. It is safe for concurrent use.
type Repository struct {
	workspace *Workspace
	top       string
	overlay   Overlay
}

// Repository gives access to the Go files below the folder top, and to those in the modules of the named packages.
func (w *Workspace) Repository(top string, overlay Overlay) *Repository {
	return &Repository{workspace: w, top: top, overlay: overlay}
}

// Folders returns every folder of the project, except those that the pattern ./... skips.
func (r *Repository) Folders() []string { return packageFolders(r.roots()) }

func (r *Repository) roots() []string { return append([]string{r.top}, r.moduleFolders()...) }

func (r *Repository) moduleFolders() (folders []string) {
	for _, root := range r.workspace.roots {
		if root.Module != nil && root.Module.Dir != "" && !slices.Contains(folders, root.Module.Dir) {
			folders = append(folders, root.Module.Dir)
		}
	}
	return folders
}

// UnmatchedPackagesWith returns the packages that the user's patterns do not match, and whose source contains a word.
func (r *Repository) UnmatchedPackagesWith(word string) []ScannedPackage {
	return r.unmatchedPackagesBelow(r.roots(), word)
}

// MarkersInUnmatchedPackages returns the marker lines of the packages whose source contains a word, and which the user's patterns do
// not match. It searches only the modules of the named packages. The markers' positions are not in the workspace's file
// set, so do not use them.
func (r *Repository) MarkersInUnmatchedPackages(word string) (lines markers.List) {
	for _, pkg := range r.unmatchedPackagesBelow(r.moduleFolders(), word) {
		for _, file := range pkg.Files {
			read, _ := r.workspace.registry.Read(file) // a file that cannot be read declares nothing
			lines = append(lines, read...)
		}
	}
	return lines
}

func (r *Repository) unmatchedPackagesBelow(roots []string, word string) []ScannedPackage {
	named := map[string]bool{}
	for _, root := range r.workspace.roots {
		named[realPath(root.Dir)] = true
	}
	unnamed := lists.Filter(packageFolders(roots), func(dir string) bool { return !named[realPath(dir)] })
	return scanFolders(word, unnamed, r.overlay)
}

// Source is a Go file that has not been parsed.
type Source struct {
	Name string
	Text []byte
}

// IsInOrImports reports whether the file is in a package, or imports it.
func (s Source) IsInOrImports(pkg *Package) bool {
	return realPath(filepath.Dir(s.Name)) == realPath(pkg.Dir) || s.ContainsAny(strconv.Quote(pkg.PkgPath))
}

// ContainsAny reports whether the file contains one of some words.
func (s Source) ContainsAny(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(s.Text, []byte(word)) })
}

// HasString reports whether any Go file has a text as a whole string literal. The end-to-end tests of a project name many of its
// objects, so they do not count.
func (r *Repository) HasString(text string) bool {
	return slices.ContainsFunc(r.FilesWith(strconv.Quote(text)), func(source Source) bool { return !testFolder.MatchString(filepath.ToSlash(r.RelativeName(source))) })
}

var testFolder = regexp.MustCompile(`/(?:tests?|e2e)/`)

// FilesWith returns the Go files that contain one of some words. The workspace caches the search of the disk, so that an
// editor does not repeat it after each edit.
func (r *Repository) FilesWith(words ...string) []Source {
	matches := func(source Source) bool { return source.ContainsAny(words...) }
	onDisk := r.workspace.searches.Value(fmt.Sprintf("%q %q", r.top, words), func() (found []Source) {
		for _, dir := range r.Folders() {
			found = append(found, lists.Filter(sourcesIn(dir, nil), matches)...)
		}
		return found
	})
	found := lists.Filter(onDisk, func(source Source) bool { return r.overlay[source.Name] == nil })
	for _, name := range slices.Sorted(maps.Keys(r.overlay)) {
		if source := (Source{Name: name, Text: r.overlay[name]}); isSourceName(filepath.Base(name)) && matches(source) {
			found = append(found, source)
		}
	}
	return found
}

// FilesHiddenFromGenerator parses the files of a package that the compiler sees but that controller-gen's build tag hides, such as
// zz_generated.deepcopy.go. Their positions are not in the workspace's file set, so do not use them.
func (r *Repository) FilesHiddenFromGenerator(pkg *Package) (files []*ast.File) {
	context := build.Default
	context.BuildTags = r.workspace.config.Tags
	for _, name := range goFilesIn(pkg.Dir) {
		if slices.Contains(r.workspace.byPath[pkg.PkgPath].GoFiles, name) {
			continue
		}
		if built, _ := context.MatchFile(filepath.Split(name)); !built { // a file that cannot be read is not built
			continue
		}
		if file := r.parseAlone(name); file != nil {
			files = append(files, file)
		}
	}
	return files
}

// ImportedFiles parses the package that a file imports under a name, such as metav1. Check may not have loaded that
// package. The positions of the results are not in the workspace's file set, so do not use them.
func (r *Repository) ImportedFiles(file *ast.File, name string) (files []*ast.File) {
	for _, spec := range file.Imports {
		path, _ := strconv.Unquote(spec.Path.Value) // the parser has accepted it
		listed := r.workspace.byPath[path]
		if listed == nil || spec.Name == nil && listed.Name != name || spec.Name != nil && spec.Name.Name != name {
			continue
		}
		for _, source := range listed.GoFiles {
			if parsed := r.parseAlone(source); parsed != nil {
				files = append(files, parsed)
			}
		}
	}
	return files
}

// RelativeName returns the end of a file's name, from the slash after the innermost of the project's top and module folders.
func (r *Repository) RelativeName(source Source) string {
	name := source.Name
	for _, root := range r.roots() {
		if below, isBelow := strings.CutPrefix(source.Name, root); isBelow && len(below) < len(name) {
			name = below
		}
	}
	return name
}

// Parse returns the syntax of one of the project's files, or nil. Its positions are not in the workspace's file set.
func (r *Repository) Parse(source Source) *ast.File { return r.parseAlone(source.Name) }

// parseAlone parses a file with a file set of its own, and caches the result. It returns nil if the file cannot be read or
// parsed.
func (r *Repository) parseAlone(name string) *ast.File {
	source, err := r.overlay.read(name)
	if err != nil {
		return nil
	}
	file, _ := r.workspace.lastAlone.Get(name, func(last *parsedFile) bool { return bytes.Equal(last.source, source) }, func() (*parsedFile, error) {
		syntax, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			syntax = nil
		}
		return &parsedFile{source: source, syntax: syntax}, nil
	})
	return file.syntax
}
