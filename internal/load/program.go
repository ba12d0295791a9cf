// Package load finds, parses and type-checks Go packages the way controller-gen needs them, once.
package load

import (
	"bytes"
	"go/token"
	"sync"

	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/crdlint/crdlint/internal/report"
)

// Program is the named packages and what they import.
type Program struct {
	Fset  *token.FileSet
	Roots []*loader.Package

	named     map[*loader.Package]bool
	modules   map[string]bool
	workspace bool
	overlay   map[string][]byte

	mutex   sync.Mutex
	sources map[string][]byte
}

func newProgram(fset *token.FileSet, roots []*loader.Package, overlay map[string][]byte) *Program {
	p := &Program{
		Fset: fset, Roots: roots, overlay: overlay,
		named: map[*loader.Package]bool{}, modules: map[string]bool{}, sources: map[string][]byte{},
	}
	for _, root := range roots {
		p.named[root] = true
		if root.Module != nil {
			p.modules[root.Module.Path] = true
			p.workspace = p.workspace || root.Module.Main
		}
	}
	return p
}

// Named reports whether the user's patterns match the package.
func (p *Program) Named(pkg *loader.Package) bool { return p.named[pkg] }

// Own reports whether the package is the author's: named, or in a named package's module or workspace.
func (p *Program) Own(pkg *loader.Package) bool {
	return p.named[pkg] || pkg.Module != nil && (p.modules[pkg.Module.Path] || p.workspace && pkg.Module.Main)
}

// Source returns the bytes that were parsed for a file of the author's, or nil.
func (p *Program) Source(file string) []byte {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.sources[file]
}

// Position returns where a range of source starts, and its length.
func (p *Program) Position(start, end token.Pos) report.Position {
	return Position(p.Fset, start, end, p.Source)
}

// Position returns where a range of source starts, and its length.
// It ignores //line comments, since a finding belongs in the file that can be edited.
func Position(fset *token.FileSet, start, end token.Pos, source func(file string) []byte) report.Position {
	at := fset.PositionFor(start, false)
	if at.Line == 1 && bytes.HasPrefix(source(at.Filename), []byte(report.BOM)) {
		at.Column -= len(report.BOM)
	}
	return report.Position{File: at.Filename, Line: at.Line, Column: at.Column, Length: int(end - start)}
}
