package load

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// withoutToolPins removes the packages that exist only to pin the versions of tools in a go.mod, as a tools.go file does.
// Such packages import main packages, which go list reports as an error, and they contain neither an API nor a controller.
func (w *Workspace) withoutToolPins(roots []*packages.Package) []*packages.Package {
	pinsTools := func(root *packages.Package) bool {
		if w.firstListError(root) == nil {
			return false
		}
		isNested := nearestFolderWith(root.Dir, "go.mod") != nearestFolderWith(w.config.Dir, "go.mod")
		if importsMainPackage(root) {
			return isNested || hasOnlyBlankImports(root)
		}
		// The tools of a nested module may never have been downloaded. In that case go list cannot tell that they are main
		// packages.
		return isNested && hasOnlyBlankImports(root)
	}
	kept := lists.Filter(roots, func(root *packages.Package) bool { return !pinsTools(root) })
	if len(kept) == 0 {
		return roots // the user has named only such packages, so report their errors
	}
	return kept
}

func importsMainPackage(pkg *packages.Package) bool {
	for _, imported := range pkg.Imports {
		if imported.Name == "main" {
			return true
		}
	}
	return false
}

// hasOnlyBlankImports reports whether a package consists of blank imports and, at most, empty functions.
func hasOnlyBlankImports(pkg *packages.Package) bool {
	hasImports := false
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil || slices.ContainsFunc(file.Decls, holdsCode) {
			return false
		}
		for _, spec := range file.Imports {
			if spec.Name == nil || spec.Name.Name != "_" {
				return false
			}
			hasImports = true
		}
	}
	return hasImports
}

func holdsCode(decl ast.Decl) bool {
	switch decl := decl.(type) {
	case *ast.GenDecl:
		return decl.Tok != token.IMPORT
	case *ast.FuncDecl:
		return decl.Body == nil || len(decl.Body.List) > 0
	}
	return true
}
