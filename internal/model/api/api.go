// Package api is the model of a Go API: its kinds, versions, types and fields, each with its place in the source.
package api

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// MetaV1 is the import path of the package that declares TypeMeta and ObjectMeta.
const MetaV1 = "k8s.io/apimachinery/pkg/apis/meta/v1"

// Resource is the import path of the package that declares Quantity.
const Resource = "k8s.io/apimachinery/pkg/api/resource"

// Options are the generator's options that change what it reads.
type Options struct {
	AllowFloats        bool
	IgnoreUnexported   bool
	EmbeddedObjectMeta bool
	// SkipKinds names the types that are not taken for kinds, each as Kind or Kind.group.
	SkipKinds []string
}

// Skips reports whether the project ships no CRD for a kind.
func (o Options) Skips(group, kind string) bool {
	return slices.Contains(o.SkipKinds, kind) || slices.Contains(o.SkipKinds, kind+"."+group)
}

// API is everything that the generator will read. Nothing changes it once it is built, so it is safe for concurrent use.
// schema.Compile works on a Copy.
type API struct {
	Program *load.Program
	Markers *markers.Registry
	Options Options

	// Packages holds the named packages, then those that their kinds reach.
	Packages []*Package
	// Kinds is in the order in which the generator takes them.
	Kinds []*Kind
	// Types, Fields and Decls hold what the kinds reach, each once, whoever wrote it.
	Types  []*Type
	Fields []*Field
	Decls  []*Decl

	packages map[*types.Package]*Package
	groups   map[string][]*Package
	files    map[*ast.File]*Package
	decls    map[ast.Node]*Decl
}

// Kind is what becomes one CRD.
type Kind struct {
	Group, Name string
	Versions    []*Version
	// CRD is set in the model that schema.Compile returns, unless the generator fails on the kind.
	CRD *apiextensionsv1.CustomResourceDefinition
}

// Version is the Go type of a kind in one package.
type Version struct {
	Kind *Kind
	Name string
	Type *Type
	// Root is the version's schema, in the model that schema.Compile returns.
	Root *Node
}

// Skipped reports whether the version is left out of the CRD.
func (v *Version) Skipped() bool { return v.Type.Markers.Has(markers.SkipVersion) }

// Spec returns the version's entry in the CRD, or nil.
func (v *Version) Spec() *apiextensionsv1.CustomResourceDefinitionVersion {
	if v.Kind.CRD == nil || v.Skipped() {
		return nil
	}
	return schemapath.VersionIn(v.Kind.CRD, v.Name)
}

// Served reports whether clients can use the version. It is false until the kind has its CRD.
func (v *Version) Served() bool {
	return v.Spec() != nil && v.Spec().Served && v.Kind.Version(v.Name) == v
}

// Version returns the version with the name, or nil.
func (k *Kind) Version(name string) *Version {
	for _, v := range k.Versions {
		if v.Name == name && !v.Skipped() {
			return v
		}
	}
	return nil
}

// Main returns the version on which a fault of the whole kind is reported: one of the author's, stored if possible.
func (k *Kind) Main() *Version {
	rank := func(v *Version) int {
		switch {
		case !v.Type.Pkg.Own:
			return 0
		case v.Skipped():
			return 1
		case !v.Type.Markers.Has(markers.StorageVersion):
			return 2
		}
		return 3
	}
	return slices.MaxFunc(k.Versions, func(a, b *Version) int { return cmp.Compare(rank(a), rank(b)) })
}

// Markers returns a keyword's markers on all versions, those that mention the value first.
func (k *Kind) Markers(keyword markers.Keyword, value string) markers.List {
	var mentioning, others markers.List
	for _, v := range k.Versions {
		for _, m := range v.Type.Markers.All(keyword) {
			if strings.Contains(m.Text, value) {
				mentioning = append(mentioning, m)
			} else {
				others = append(others, m)
			}
		}
	}
	return append(mentioning, others...)
}

// Build reads the markers and types of a checked program.
func Build(program *load.Program, options Options) *API {
	a := &API{
		Program: program, Markers: program.Registry, Options: options,
		packages: map[*types.Package]*Package{}, groups: map[string][]*Package{},
		files: map[*ast.File]*Package{}, decls: map[ast.Node]*Decl{},
	}
	for _, root := range program.Roots {
		a.read(root)
	}
	a.findKinds()
	for _, kind := range a.Kinds {
		a.findVersions(kind)
	}
	return a
}

// Copy returns an equal model that shares only the program with this one.
func (a *API) Copy() *API { return Build(a.Program, a.Options) }

func (a *API) findKinds() {
	for i, pkg := range a.Packages {
		for _, t := range pkg.Types {
			if pkg.Hidden || !load.IsKind(t.Embeds) || a.Options.Skips(pkg.Group, t.Name) {
				continue
			}
			if pkg.Group == "" {
				// A made-up group lets the later stages find the kind's other faults.
				pkg.Group, pkg.Version, pkg.PlaceholderGroup = fmt.Sprintf("group%d.invalid", i), "v1", true
				a.groups[pkg.Group] = []*Package{pkg}
			}
			a.Kinds = append(a.Kinds, &Kind{Group: pkg.Group, Name: t.Name})
		}
	}
	order := func(a, b *Kind) int { return cmp.Compare(a.Name+"."+a.Group, b.Name+"."+b.Group) }
	slices.SortFunc(a.Kinds, order)
	a.Kinds = slices.CompactFunc(a.Kinds, func(a, b *Kind) bool { return order(a, b) == 0 })
}

// findVersions does as the generator does: any type of the kind's name is a version, in any package of the group
// that has been read so far, even one that an earlier kind merely imports.
func (a *API) findVersions(kind *Kind) {
	for _, pkg := range a.groups[kind.Group] {
		if t := pkg.Lookup(kind.Name); t != nil {
			t.Version = &Version{Kind: kind, Name: pkg.Version, Type: t}
			kind.Versions = append(kind.Versions, t.Version)
		}
	}
	slices.SortStableFunc(kind.Versions, func(a, b *Version) int { return cmp.Compare(a.Name, b.Name) })
	for _, v := range kind.Versions {
		a.reach(v.Type, nil)
	}
}

// packageOf reads the package that declares a type. It returns nil for one that was not checked.
func (a *API) packageOf(target *types.Package) *Package {
	if source := a.Program.Packages[target]; a.packages[target] == nil && source != nil {
		a.read(source)
	}
	return a.packages[target]
}

// DeclOf returns the type or field that a marker is attached to, or nil.
func (a *API) DeclOf(m *markers.Marker) *Decl { return a.decls[m.Node] }

// DeclAt returns the declaration of a type spec or field, or nil.
func (a *API) DeclAt(node ast.Node) *Decl { return a.decls[node] }

// PackageOf returns the package that a file belongs to.
func (a *API) PackageOf(file *ast.File) *Package { return a.files[file] }

// Place is somewhere that a finding can go.
type Place struct {
	Start, End token.Pos
	Pkg        *Package
	// Decl is the type or field at the place, if any.
	Decl *Decl
}

// PlaceOf returns the place of a marker.
func (a *API) PlaceOf(m *markers.Marker) Place {
	return Place{Start: m.Pos, End: m.End(), Pkg: a.files[m.File], Decl: a.decls[m.Node]}
}

// Position returns the file, line and column of a place.
func (a *API) Position(at Place) report.Position { return a.Program.Position(at.Start, at.End) }

// Declaration names what is at a place, in a way that survives moved lines.
func (at Place) Declaration() string {
	if at.Decl == nil {
		return at.Pkg.PkgPath
	}
	return at.Pkg.PkgPath + "." + at.Decl.QualifiedName()
}

// FieldPath returns the first path by which a kind reaches the place, or "".
func (at Place) FieldPath() string {
	if at.Decl == nil {
		return ""
	}
	return at.Decl.Path().String()
}

// Related describes a place that helps to understand a finding.
func (a *API) Related(at Place, message string) report.Related {
	return report.Related{Position: a.Position(at), Message: message}
}
