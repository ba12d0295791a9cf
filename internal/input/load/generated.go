package load

import (
	"bytes"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// HiddenFiles parses the files of a package that the compiler sees, and controller-gen's build tag hides. Their
// positions mean nothing.
func (w *Workspace) HiddenFiles(pkg *Package) (files []*ast.File) {
	context := build.Default
	context.BuildTags = w.config.Tags
	for _, name := range goFilesIn(pkg.Dir) {
		if slices.Contains(w.byPath[pkg.PkgPath].GoFiles, name) {
			continue
		}
		if built, _ := context.MatchFile(filepath.Split(name)); !built { // a file that cannot be read is not built
			continue
		}
		if file := w.parseAlone(name); file != nil {
			files = append(files, file)
		}
	}
	return files
}

// ImportedFiles parses the package that a file knows by a name, which the partial type check may have left out. Their
// positions mean nothing.
func (w *Workspace) ImportedFiles(file *ast.File, name string) (files []*ast.File) {
	for _, spec := range file.Imports {
		path, _ := strconv.Unquote(spec.Path.Value) // the parser has accepted it
		listed := w.byPath[path]
		if listed == nil || spec.Name == nil && listed.Name != name || spec.Name != nil && spec.Name.Name != name {
			continue
		}
		for _, source := range listed.GoFiles {
			if parsed := w.parseAlone(source); parsed != nil {
				files = append(files, parsed)
			}
		}
	}
	return files
}

// parseAlone returns the syntax of a file on disk, or nil if that cannot be had.
func (w *Workspace) parseAlone(name string) *ast.File {
	source, err := os.ReadFile(name)
	if err != nil {
		return nil
	}
	file, _ := w.lastAlone.Get(name, func(last *parsedFile) bool { return bytes.Equal(last.source, source) }, func() (*parsedFile, error) {
		syntax, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			syntax = nil
		}
		return &parsedFile{source: source, syntax: syntax}, nil
	})
	return file.syntax
}
