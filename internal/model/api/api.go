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

// Options are the options of controller-gen that affect the model.
type Options struct {
	AllowFloats        bool
	IgnoreUnexported   bool
	EmbeddedObjectMeta bool
	// SkipKinds names the types that must not be treated as kinds, each as Kind or Kind.group.
	SkipKinds []string
}

// SkipsKind reports whether SkipKinds names a kind, which means that the project ships no CRD for it.
func (o Options) SkipsKind(group, kind string) bool {
	return slices.Contains(o.SkipKinds, kind) || slices.Contains(o.SkipKinds, kind+"."+group)
}

// API is the model of everything that controller-gen will read. Nothing changes it once it is built, so it is safe for
// concurrent use. schema.Compile, which has to record its results in the model, works on a Copy.
type API struct {
	Program *load.Program
	Markers *markers.Registry
	Options Options

	// Packages holds the named packages, followed by the other packages that declare types that the kinds use.
	Packages []*Package
	// Kinds is sorted by Kind.group, which is the order in which controller-gen processes them.
	Kinds []*Kind
	// Types, Fields and Decls hold the declarations that are reachable from a kind, each once, including those in
	// dependencies.
	Types  []*Type
	Fields []*Field
	Decls  []*Decl

	packages map[*types.Package]*Package
	groups   map[string][]*Package
	files    map[*ast.File]*Package
	decls    map[ast.Node]*Decl
}

// Kind is a Kubernetes kind with all its versions. controller-gen generates one CRD for each Kind.
type Kind struct {
	Group, Name string
	Versions    []*Version
	// CRD is set only in the model that schema.Compile returns. It stays nil if controller-gen fails on the kind.
	CRD *apiextensionsv1.CustomResourceDefinition
}

// Version is the Go type of a kind in one package.
type Version struct {
	Kind *Kind
	Name string
	Type *Type
	// Root is the root node of the version's schema. It is set only in the model that schema.Compile returns.
	Root *Node
}

// Skipped reports whether the version is left out of the CRD.
func (v *Version) Skipped() bool { return v.Type.Markers.Has(markers.SkipVersion) }

// CRDVersion returns the version's entry in the CRD, or nil.
func (v *Version) CRDVersion() *apiextensionsv1.CustomResourceDefinitionVersion {
	if v.Kind.CRD == nil || v.Skipped() {
		return nil
	}
	return schemapath.VersionIn(v.Kind.CRD, v.Name)
}

// Served reports whether the API server serves the version to clients. It is always false while Kind.CRD is nil.
func (v *Version) Served() bool {
	return v.CRDVersion() != nil && v.CRDVersion().Served && v.Kind.Version(v.Name) == v
}

// Version returns the version with the name, or nil if there is none or it is skipped.
func (k *Kind) Version(name string) *Version {
	for _, v := range k.Versions {
		if v.Name == name && !v.Skipped() {
			return v
		}
	}
	return nil
}

// MainVersion returns the version on which to report a problem with the whole kind. It prefers a version in the user's own
// code, then a version that is not skipped, then the storage version.
func (k *Kind) MainVersion() *Version {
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

// Markers returns the active markers with a keyword on all versions of the kind. Markers whose text contains the given
// value come first.
func (k *Kind) Markers(keyword markers.Keyword, value string) markers.List {
	var mentioning, others markers.List
	for _, v := range k.Versions {
		for _, m := range v.Type.Markers.AllActive(keyword) {
			if strings.Contains(m.Text, value) {
				mentioning = append(mentioning, m)
			} else {
				others = append(others, m)
			}
		}
	}
	return append(mentioning, others...)
}

// Build creates the model from the markers and types of a type-checked program.
func Build(program *load.Program, options Options) *API {
	a := &API{
		Program: program, Markers: program.Registry, Options: options,
		packages: map[*types.Package]*Package{}, groups: map[string][]*Package{},
		files: map[*ast.File]*Package{}, decls: map[ast.Node]*Decl{},
	}
	for _, root := range program.Roots {
		a.addPackage(root)
	}
	a.findKinds()
	for _, kind := range a.Kinds {
		a.findVersions(kind)
	}
	return a
}

// Copy builds the model again. The result shares only the Program with a, so it can be modified without affecting a.
func (a *API) Copy() *API { return Build(a.Program, a.Options) }

func (a *API) findKinds() {
	for i, pkg := range a.Packages {
		for _, t := range pkg.Types {
			if pkg.Hidden || !load.IsKind(t.EmbedsMetaV1) || a.Options.SkipsKind(pkg.Group, t.Name) {
				continue
			}
			if pkg.Group == "" {
				// The package has no +groupName marker. A placeholder group lets the later stages go on and find the
				// kind's other faults.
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

// findVersions fills in kind.Versions the way controller-gen does. Every type with the kind's name is a version, in any
// package of the group that has been read so far. That includes a package that was read only because an earlier kind uses
// its types.
func (a *API) findVersions(kind *Kind) {
	for _, pkg := range a.groups[kind.Group] {
		if t := pkg.Lookup(kind.Name); t != nil {
			t.Version = &Version{Kind: kind, Name: pkg.Version, Type: t}
			kind.Versions = append(kind.Versions, t.Version)
		}
	}
	slices.SortStableFunc(kind.Versions, func(a, b *Version) int { return cmp.Compare(a.Name, b.Name) })
	for _, v := range kind.Versions {
		a.markTypeReached(v.Type, nil)
	}
}

// packageOf returns the model of a Go package, and builds it on first use. It returns nil if the package was not
// type-checked.
func (a *API) packageOf(target *types.Package) *Package {
	if source := a.Program.Packages[target]; a.packages[target] == nil && source != nil {
		a.addPackage(source)
	}
	return a.packages[target]
}

// DeclOf returns the type or field that a marker is attached to, or nil.
func (a *API) DeclOf(m *markers.Marker) *Decl { return a.decls[m.Node] }

// DeclAt returns the declaration of a type spec or field, or nil.
func (a *API) DeclAt(node ast.Node) *Decl { return a.decls[node] }

// DeclAtLine returns the field, or else the type, that a line of a file belongs to, together with its comment. It returns nil
// unless a kind uses that declaration.
func (a *API) DeclAtLine(file string, line int) *Decl {
	covers := func(node ast.Node, comment *ast.CommentGroup) bool {
		start := node.Pos()
		if comment != nil {
			start = comment.Pos()
		}
		return a.Program.Fset.File(start).Name() == file && a.Program.Line(start) <= line && line <= a.Program.Line(node.End())
	}
	for _, f := range a.Fields {
		if covers(f.Syntax, f.Syntax.Doc) {
			return &f.Decl
		}
	}
	for _, t := range a.Types {
		if covers(t.Spec, t.Spec.Doc) || !t.GenDecl.Lparen.IsValid() && covers(t.Spec, t.GenDecl.Doc) {
			return &t.Decl
		}
	}
	return nil
}

// PackageOf returns the package that a file belongs to.
func (a *API) PackageOf(file *ast.File) *Package { return a.files[file] }

// Place is a range of Go source at which a finding can be reported.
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

// DeclarationID identifies a place without a line number, so that the result stays the same when code moves. An example is
// example.com/api/v1.WidgetSpec.Size. Outside any type, the result is the package's import path.
func (at Place) DeclarationID() string {
	if at.Decl == nil {
		return at.Pkg.PkgPath
	}
	return at.Pkg.PkgPath + "." + at.Decl.QualifiedName()
}

// FieldPath returns the JSON path of the declaration at the place, such as spec.size, or "". See Decl.Path.
func (at Place) FieldPath() string {
	if at.Decl == nil {
		return ""
	}
	return at.Decl.Path().String()
}

// Related returns a secondary location for a finding, with a message that says why the place matters.
func (a *API) Related(at Place, message string) report.Related {
	return report.Related{Position: a.Position(at), Message: message}
}
