package load

import (
	"bytes"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
)

// Program is the result of Check: the named packages and the packages that their types refer to. It is immutable.
type Program struct {
	Workspace *Workspace
	Fset      *token.FileSet
	Registry  *markers.Registry
	// Roots holds the named packages. Packages holds every package that was type-checked.
	Roots    []*Package
	Packages map[*types.Package]*Package

	sources map[string][]byte
}

// Package is a parsed and type-checked package. While a package is unchanged, the Programs of a workspace share one
// Package.
type Package struct {
	PkgPath, Name, Dir string
	Module             *packages.Module
	// Named means that the user's patterns match the package. Own means that the package is the user's own code, and not a
	// dependency.
	Named, Own bool

	// In a dependency, Syntax has no function bodies. Check also drops most of its methods; see isIrrelevantMethod.
	Syntax      []*ast.File
	MarkerLines markers.List
	Types       *types.Package
	TypesInfo   *types.Info
	// Imports holds the imported packages that were also type-checked, by import path.
	Imports map[string]*Package

	// reusable means that neither the package nor anything that it imports is the user's own code, so no edit can change
	// it.
	reusable bool
}

// MayEdit reports whether a fix may change a file. It is false for dependencies, vendor folders and generated files.
func (p *Package) MayEdit(fset *token.FileSet, file *ast.File) bool {
	isGenerated := ast.IsGenerated(file) || strings.HasPrefix(filepath.Base(fset.File(file.FileStart).Name()), "zz_generated")
	return p.Own && p.Module != nil && p.Module.Main && !isGenerated
}

// Source returns the bytes that were parsed for a file, or nil if the file is not part of the user's own code.
func (p *Program) Source(file string) []byte { return p.sources[file] }

// Position returns where a range of source starts, and its length.
func (p *Program) Position(start, end token.Pos) report.Position {
	return Position(p.Fset, start, end, p.Source)
}

// Line returns the number of the line that holds a position.
func (p *Program) Line(pos token.Pos) int { return p.Fset.PositionFor(pos, false).Line }

// Position returns where a range of source starts, and its length.
// It ignores //line comments, since a finding belongs in the file that can be edited.
func Position(fset *token.FileSet, start, end token.Pos, source func(file string) []byte) report.Position {
	at := fset.PositionFor(start, false)
	if at.Line == 1 && bytes.HasPrefix(source(at.Filename), []byte(report.BOM)) {
		at.Column -= len(report.BOM)
	}
	return report.Position{File: at.Filename, Line: at.Line, Column: at.Column, Length: int(end - start)}
}
