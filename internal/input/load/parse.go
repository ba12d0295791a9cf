package load

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/crd"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/markers"
)

// Overlay holds content to use instead of the user's files on disk, by absolute file name. The new content may import any
// package that has been listed.
type Overlay map[string][]byte

// read returns a file's content in the overlay, or else on disk.
func (o Overlay) read(name string) ([]byte, error) {
	if content, replaced := o[name]; replaced {
		return content, nil
	}
	return os.ReadFile(name)
}

type parsedPackage struct {
	listed *packages.Package
	files  []*parsedFile
}

// ownFileKey is the cache key for one of the user's own files. It includes the package, since two modules may each list the
// file.
type ownFileKey struct {
	listed *packages.Package
	name   string
}

type parsedFile struct {
	name string
	// source is kept only for the user's own files.
	source  []byte
	syntax  *ast.File
	markers markers.List
	// imports holds the packages that the file imports, by import path. references holds only the imports that the file's
	// serialized types refer to, and its dot imports.
	imports    map[string]*packages.Package
	references []*packages.Package
}

func (w *Workspace) parse(listed *packages.Package, overlay Overlay) (*parsedPackage, error) {
	if w.isOwn(listed) {
		return w.parseFiles(listed, overlay)
	}
	return w.parsedDependencies.Get(listed, func() (*parsedPackage, error) { return w.parseFiles(listed, nil) })
}

func (w *Workspace) parseFiles(listed *packages.Package, overlay Overlay) (*parsedPackage, error) {
	parsed := &parsedPackage{listed: listed, files: make([]*parsedFile, len(listed.GoFiles))}
	var group task.Group
	for i, name := range listed.GoFiles {
		group.Go(func() (err error) {
			source, err := overlay.read(name)
			if err != nil {
				return err
			}
			parse := func() (*parsedFile, error) { return w.parseFile(listed, name, source) }
			if w.isOwn(listed) {
				parsed.files[i], err = w.lastParsed.Get(ownFileKey{listed, name}, func(last *parsedFile) bool { return bytes.Equal(last.source, source) }, parse)
			} else {
				parsed.files[i], err = parse()
			}
			return err
		})
	}
	return parsed, group.Wait()
}

func (w *Workspace) parseFile(listed *packages.Package, name string, source []byte) (*parsedFile, error) {
	if !w.isOwn(listed) {
		source = withoutBodies(source)
	}
	syntax, err := parser.ParseFile(w.fset, name, source, parser.ParseComments|parser.SkipObjectResolution)
	if w.isOwn(listed) {
		// Remove the file from the file set once its syntax is garbage. Otherwise the file set would keep a line table for
		// every edit that is made in an editor.
		runtime.AddCleanup(syntax, w.fset.RemoveFile, w.fset.File(syntax.FileStart))
	}
	if err != nil {
		return nil, asFileError(err)
	}
	// cgo has not run, so the pseudo-package "C" cannot be looked up.
	syntax.Imports = slices.DeleteFunc(syntax.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` })
	file := &parsedFile{name: name, syntax: syntax, imports: map[string]*packages.Package{}}
	if file.markers, err = w.registry.Read(syntax); err != nil {
		return nil, err
	}
	if w.isOwn(listed) {
		file.source = source
	} else {
		dropBodies(syntax)
		syntax.Decls = slices.DeleteFunc(syntax.Decls, isIrrelevantMethod)
	}
	return file, w.findReferences(listed, file)
}

func asFileError(err error) error {
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		return withAdvice(&FileError{At: list[0].Pos, Problem: "syntax error: " + list[0].Msg}, "fix it and run crdlint again")
	}
	return err
}

// isIrrelevantMethod reports whether a declaration is a method that neither controller-gen nor the API model looks up. Such
// methods are dropped from dependencies: a Kubernetes package has thousands, which would take two thirds of the time to
// type-check it.
func isIrrelevantMethod(decl ast.Decl) bool {
	function, ok := decl.(*ast.FuncDecl)
	if !ok || function.Recv == nil {
		return false
	}
	switch function.Name.Name {
	case "MarshalJSON", "UnmarshalJSON", "MarshalText", "UnmarshalText", "IsZero", "Hub", "ConvertTo", "ConvertFrom":
		return false
	}
	return true
}

// dropBodies empties the function bodies of a dependency to save memory. Neither the type check nor any rule reads them.
func dropBodies(file *ast.File) {
	for _, decl := range file.Decls {
		if function, ok := decl.(*ast.FuncDecl); ok && function.Body != nil {
			function.Body.List = nil
		}
	}
}

// findReferences fills in file.imports and file.references. It uses controller-gen's own filter, which looks at type
// declarations but skips fields that have no tag.
func (w *Workspace) findReferences(listed *packages.Package, file *parsedFile) error {
	byName := map[string]*packages.Package{}
	for _, spec := range file.syntax.Imports {
		path, _ := strconv.Unquote(spec.Path.Value) // the parser has accepted it
		imported := w.resolveImport(listed, path)
		switch {
		case imported == nil:
			return fmt.Errorf("%s: %s was not imported when the packages were listed; run crdlint again", w.fset.Position(spec.Pos()), path)
		case spec.Name == nil:
			byName[imported.Name] = imported
		case spec.Name.Name == ".":
			file.references = append(file.references, imported)
		default:
			byName[spec.Name.Name] = imported
		}
		file.imports[path] = imported
	}
	for _, qualifier := range qualifiersInTypes(file.syntax) {
		switch imported := byName[qualifier.Name]; {
		case imported == nil && qualifier.Name != "C" && w.isOwn(listed):
			return withAdvice(&FileError{At: w.fset.PositionFor(qualifier.Pos(), false), Problem: "the package " + qualifier.Name + " is not imported"}, "add the import and run crdlint again")
		case imported != nil && !slices.Contains(file.references, imported):
			file.references = append(file.references, imported)
		}
	}
	return nil
}

// qualifiersInTypes returns the package names that a file's serialized types use, in order.
func qualifiersInTypes(file *ast.File) []*ast.Ident {
	var qualifiers []*ast.Ident
	follow := crd.Generator{}.CheckFilter()
	for _, decl := range file.Decls {
		if decl, ok := decl.(*ast.GenDecl); !ok || decl.Tok != token.TYPE {
			continue
		}
		ast.Inspect(decl, func(node ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if name, ok := selector.X.(*ast.Ident); ok {
					qualifiers = append(qualifiers, name)
				}
			}
			return follow(node)
		})
	}
	return qualifiers
}
