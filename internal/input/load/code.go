package load

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/packages"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
)

// Code is the result of CheckWithBodies: the user's own packages, type-checked with their function bodies. It is immutable.
type Code struct {
	Workspace *Workspace
	Fset      *token.FileSet
	// Packages holds the user's own packages that are named or imported, sorted by import path. It includes packages that
	// do not compile.
	Packages []*Package
	// Failures holds the reason for each package that does not compile.
	Failures map[*Package]error

	sources   map[string][]byte
	onName    map[token.Pos]markers.List
	onPackage map[*types.Package]markers.List
	listed    map[*types.Package]*packages.Package
}

func newCode(w *Workspace, units []*packageState) *Code {
	c := &Code{
		Workspace: w, Fset: w.fset, Failures: map[*Package]error{}, sources: map[string][]byte{},
		onName: map[token.Pos]markers.List{}, onPackage: map[*types.Package]markers.List{}, listed: map[*types.Package]*packages.Package{},
	}
	for _, u := range units {
		c.listed[u.Types] = u.listed
		for _, m := range u.MarkerLines {
			if m.Node == ast.Node(m.File) {
				c.onPackage[u.Types] = append(c.onPackage[u.Types], m)
			}
			for _, pos := range namePositions(m.Node) {
				c.onName[pos] = append(c.onName[pos], m)
			}
		}
		if u.Own {
			c.Packages = append(c.Packages, u.Package)
			maps.Copy(c.sources, u.sources)
		}
		if u.failure != nil {
			c.Failures[u.Package] = u.failure
		}
	}
	slices.SortStableFunc(c.Packages, func(a, b *Package) int { return cmp.Compare(a.PkgPath, b.PkgPath) })
	return c
}

// MarkersOn returns the markers of a type, or of a field that is not embedded.
func (c *Code) MarkersOn(object types.Object) markers.List { return c.onName[object.Pos()] }

// PackageMarkers returns the markers that apply to a whole package.
func (c *Code) PackageMarkers(pkg *types.Package) markers.List { return c.onPackage[pkg] }

// GroupConstant returns the value of a package's constant GroupName, if it has one.
func GroupConstant(pkg *types.Package) (group string, found bool) {
	named, ok := pkg.Scope().Lookup(groupConstant).(*types.Const)
	if !ok || named.Val().Kind() != constant.String {
		return "", false
	}
	return constant.StringVal(named.Val()), true
}

// ImportClosure returns the import paths of a package and of everything that it imports, directly or indirectly.
func (c *Code) ImportClosure(pkg *types.Package) map[string]bool {
	paths := map[string]bool{}
	for imported := range packages.Postorder([]*packages.Package{c.listed[pkg]}) {
		paths[imported.PkgPath] = true
	}
	return paths
}

// ModuleVersion returns the version of the module that a package is in, or "" if that has none.
func (c *Code) ModuleVersion(pkg *types.Package) string {
	module := c.listed[pkg].Module
	switch {
	case module == nil:
		return ""
	case module.Replace != nil && module.Replace.Path == module.Path:
		return module.Replace.Version
	}
	return module.Version
}

// FileAt returns the file and package that contain a position. Both are nil if the position is not in the user's own code.
func (c *Code) FileAt(pos token.Pos) (*ast.File, *Package) {
	for _, pkg := range c.Packages {
		for _, file := range pkg.Syntax {
			if file.FileStart <= pos && pos <= file.FileEnd {
				return file, pkg
			}
		}
	}
	return nil, nil
}

// Source returns the bytes that were parsed for a file, or nil if the file is not part of the user's own code.
func (c *Code) Source(file string) []byte { return c.sources[file] }

// Position returns where a range of source starts, and its length.
func (c *Code) Position(start, end token.Pos) report.Position {
	return Position(c.Fset, start, end, c.Source)
}
