package api

import (
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"iter"
	"slices"
	"sync"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Package is a Go package that the generator reads.
type Package struct {
	*load.Package
	Markers *markers.Package

	Group, Version string
	// PlaceholderGroup means that the package has kinds but no +groupName marker, so Group and Version are placeholders.
	PlaceholderGroup bool
	// Hidden means that controller-gen does not read the package's types. Either the package is marked +kubebuilder:skip,
	// or controller-gen has built-in schemas for some of its types and ignores the rest.
	Hidden bool
	// Types holds all the package's types in source order, whether or not a kind uses them.
	Types []*Type

	byName   map[string]*Type
	comments func() map[ast.Node]string
}

// Lookup returns the type with the name if the generator can use it, or else nil.
func (p *Package) Lookup(name string) *Type {
	if t := p.byName[name]; t != nil && (!p.Hidden || t.BuiltIn != nil) {
		return t
	}
	return nil
}

// InAPI reports whether the package is the user's own code, and has either a group or a type that a kind uses.
func (p *Package) InAPI() bool {
	return p.Own && (p.Group != "" || slices.ContainsFunc(p.Types, func(t *Type) bool { return t.Reached }))
}

// DefaultsToOptional reports whether a package marker makes unmarked fields optional.
func (p *Package) DefaultsToOptional() bool { return p.Markers.OnPackage.Has(markers.Optional) }

// HasOmitZero reports whether the package's go.mod requires Go 1.24 or later, which supports the tag option omitzero.
func (p *Package) HasOmitZero() bool {
	return p.Module != nil && version.Compare("go"+p.Module.GoVersion, "go1.24") >= 0
}

func (a *API) addPackage(source *load.Package) {
	found := markers.NewPackage(source.MarkerLines)
	pkg := &Package{Package: source, Markers: found, byName: map[string]*Type{}}
	pkg.comments = sync.OnceValue(pkg.readComments)
	a.Packages = append(a.Packages, pkg)
	a.packages[source.Types] = pkg
	for _, file := range source.Syntax {
		a.files[file] = pkg
	}
	builtIn, readsTypes := a.builtInSchemas(source.PkgPath)
	pkg.Hidden = !readsTypes || found.OnPackage.Has(markers.Skip)
	if found.OnPackage.Has(markers.GroupName) && !pkg.Hidden {
		pkg.Group, pkg.Version = GroupAndVersion(found.OnPackage, source.Name)
		a.groups[pkg.Group] = append(a.groups[pkg.Group], pkg)
	}
	for _, file := range source.Syntax {
		for decl, spec := range specsOf(file, token.TYPE) {
			t := a.newType(pkg, file, decl, spec.(*ast.TypeSpec))
			if schema, ok := builtIn[t.Name]; ok {
				t.BuiltIn = &schema
			}
			pkg.Types = append(pkg.Types, t)
			pkg.byName[t.Name] = t
		}
	}
}

// GroupAndVersion returns the API group and version that a package's markers set. The version defaults to the package's
// name. If a marker is repeated, the first one counts, as in controller-gen.
func GroupAndVersion(onPackage markers.List, packageName string) (group, version string) {
	first := func(keyword markers.Keyword, otherwise string) string {
		if all := onPackage.AllActive(keyword); len(all) > 0 {
			return all[0].Value.(string)
		}
		return otherwise
	}
	return first(markers.GroupName, ""), first(markers.VersionName, packageName)
}

// specsOf yields the types or constants that a file declares at its top level.
func specsOf(file *ast.File, keyword token.Token) iter.Seq2[*ast.GenDecl, ast.Spec] {
	return func(yield func(*ast.GenDecl, ast.Spec) bool) {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.GenDecl); ok && decl.Tok == keyword {
				for _, spec := range decl.Specs {
					if !yield(decl, spec) {
						return
					}
				}
			}
		}
	}
}

// builtInSchemas returns the schemas that controller-gen has built in for the types of a package, such as metav1.Time. It
// finds them by running controller-gen's override for that import path on an empty package. readsTypes says whether
// controller-gen also reads the package's other types.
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
