package api

import (
	"cmp"
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Package is a Go package that the generator reads.
type Package struct {
	*loader.Package
	Markers *markers.Package
	// Own means that the author can edit it.
	Own bool

	Group, Version string
	// StandInGroup means that the package has kinds but names no group, so Group is made up.
	StandInGroup bool
	// Hidden means that the generator does not read its types: it is marked +kubebuilder:skip,
	// or the generator has built-in schemas for a few of them and no others.
	Hidden bool
	// Types holds all of its types, reached or not, in source order.
	Types []*Type

	byName map[string]*Type
}

// Lookup returns the type with the name if the generator can use it, or else nil.
func (p *Package) Lookup(name string) *Type {
	if t := p.byName[name]; t != nil && (!p.Hidden || t.BuiltIn != nil) {
		return t
	}
	return nil
}

// Clause returns the place of the package clause in a file.
func (p *Package) Clause(file *ast.File) Place {
	return Place{Start: file.Package, End: file.Name.End(), Pkg: p}
}

// DefaultsToOptional reports whether a package marker makes unmarked fields optional.
func (p *Package) DefaultsToOptional() bool { return p.Markers.OnPackage.Has(markers.Optional) }

func (a *API) read(source *loader.Package) *Package {
	found, err := a.Markers.Read(source)
	if err != nil {
		a.err = cmp.Or(a.err, err)
		found = &markers.Package{}
	}
	pkg := &Package{Package: source, Markers: found, Own: a.Program.Own(source), byName: map[string]*Type{}}
	a.Packages = append(a.Packages, pkg)
	a.packages[source.Types] = pkg
	for _, file := range source.Syntax {
		a.files[file] = pkg
	}
	builtIn, readsTypes := a.builtInSchemas(source.PkgPath)
	pkg.Hidden = !readsTypes || found.OnPackage.Has(markers.Skip)
	if groups := found.OnPackage.All(markers.GroupName); len(groups) > 0 && !pkg.Hidden {
		pkg.Group, pkg.Version = groups[0].Value.(string), source.Name
		if names := found.OnPackage.All(markers.VersionName); len(names) > 0 {
			pkg.Version = names[0].Value.(string)
		}
		a.groups[pkg.Group] = append(a.groups[pkg.Group], pkg)
	}
	loader.EachType(source, func(file *ast.File, decl *ast.GenDecl, spec *ast.TypeSpec) {
		t := a.newType(pkg, file, decl, spec)
		if schema, ok := builtIn[t.Name]; ok {
			t.BuiltIn = &schema
		}
		pkg.Types = append(pkg.Types, t)
		pkg.byName[t.Name] = t
	})
	return pkg
}

// builtInSchemas asks the generator which types of a package it has ready-made schemas for, by running its override
// for that package on an empty one. It also reports whether the generator goes on to read the other types.
func (a *API) builtInSchemas(path string) (schemas map[string]schemapath.Schema, readsTypes bool) {
	parser := &crd.Parser{
		Collector: &ctmarkers.Collector{}, Checker: &loader.TypeChecker{},
		GenerateEmbeddedObjectMeta: a.Options.EmbeddedObjectMeta,
	}
	crd.AddKnownTypes(parser)
	empty := &loader.Package{Package: &packages.Package{PkgPath: path, Syntax: []*ast.File{}, TypesInfo: &types.Info{}}}
	parser.NeedPackage(empty)
	schemas = map[string]schemapath.Schema{}
	for ident, schema := range parser.Schemata {
		schemas[ident.Name] = schema
	}
	_, readsTypes = parser.GroupVersions[empty]
	return schemas, readsTypes
}
