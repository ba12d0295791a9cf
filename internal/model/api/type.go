package api

import (
	"go/ast"
	"go/token"
	"go/types"
	"sync"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Type is a declared type or alias.
type Type struct {
	Decl
	Spec    *ast.TypeSpec
	GenDecl *ast.GenDecl
	// AllFields holds every field of a struct. Fields holds only the fields that controller-gen looks at, and is empty
	// unless the type is reachable from a kind.
	AllFields, Fields []*Field
	// BuiltIn is the schema that controller-gen has built in for the type, as for metav1.Time, or nil.
	BuiltIn *schemapath.Schema
	// Version is set if the type is a version of a kind.
	Version *Version

	written ast.Expr
	// users holds the declarations in the user's own code that refer to the type.
	users      []*Decl
	encoding   func() MarshalMethod
	properties func() map[string]Property
}

// MarshalMethod says which marshaling method, if any, encoding/json calls for a type.
type MarshalMethod int

// The encodings.
const (
	Plain MarshalMethod = iota
	MarshalsJSON
	MarshalsText
)

func (a *API) newType(pkg *Package, file *ast.File, decl *ast.GenDecl, spec *ast.TypeSpec) *Type {
	t := &Type{Spec: spec, GenDecl: decl, written: spec.Type}
	t.Decl = Decl{Name: spec.Name.Name, Pkg: pkg, File: file, Markers: pkg.Markers.On(spec), Type: t, ident: spec.Name}
	t.encoding, t.properties = sync.OnceValue(func() MarshalMethod { return MarshalMethodOf(t.DeclaredGoType()) }), sync.OnceValue(t.indexProperties)
	a.decls[spec] = &t.Decl
	if structType, ok := spec.Type.(*ast.StructType); ok {
		for _, syntax := range structType.Fields.List {
			fields := newFields(t, syntax)
			t.AllFields = append(t.AllFields, fields...)
			a.decls[syntax] = &fields[0].Decl
		}
	}
	return t
}

// DeclaredGoType returns the type as the type checker knows it.
func (t *Type) DeclaredGoType() types.Type {
	if object := t.Pkg.TypesInfo.Defs[t.Spec.Name]; object != nil {
		return object.Type()
	}
	return types.Typ[types.Invalid]
}

// IsAlias reports whether the type is declared with an equals sign.
func (t *Type) IsAlias() bool { return t.Spec.Assign != token.NoPos }

// Is reports whether the type is the one with the import path and name.
func (t *Type) Is(path, name string) bool {
	return t != nil && t.Name == name && loader.NonVendorPath(t.Pkg.PkgPath) == path
}

// NameFrom returns the name that code in pkg would use for the type: Port, v1.Port or metav1.Time.
func (t *Type) NameFrom(pkg *Package) string {
	switch {
	case t.Pkg == pkg:
		return t.Name
	case t.Pkg.PkgPath == MetaV1:
		return "metav1." + t.Name
	}
	return t.Pkg.Name + "." + t.Name
}

// EmbedsMetaV1 reports whether the struct embeds a type of metav1 in the one way that the generator accepts for a kind:
// by value, and not through an alias.
func (t *Type) EmbedsMetaV1(name string) bool {
	for _, f := range t.AllFields {
		if named, ok := f.GoType().(*types.Named); ok && f.Embedded && IsNamed(named, MetaV1, name) {
			return true
		}
	}
	return false
}

// IsNamed reports whether a Go type is the one with the import path and name.
func IsNamed(t types.Type, path, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && named.Obj().Pkg() != nil && loader.NonVendorPath(named.Obj().Pkg().Path()) == path
}

// MarshalMethod returns which marshaling method the type has.
func (t *Type) MarshalMethod() MarshalMethod { return t.encoding() }

// MarshalMethodOf returns which marshaling method a Go type has, on either a value or a pointer receiver.
func MarshalMethodOf(t types.Type) MarshalMethod {
	switch {
	case hasMarshalMethod(t, "MarshalJSON"):
		return MarshalsJSON
	case hasMarshalMethod(t, "MarshalText"):
		return MarshalsText
	}
	return Plain
}

// HasMethod reports whether a type, or a pointer to it, has an exported method.
func HasMethod(t types.Type, name string) bool {
	found, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	_, isMethod := found.(*types.Func)
	return isMethod
}

func hasMarshalMethod(t types.Type, method string) bool {
	if found, _, _ := types.LookupFieldOrMethod(t, true, nil, method); found == nil {
		return false
	}
	results := types.NewTuple(
		types.NewParam(token.NoPos, nil, "", types.NewSlice(types.Typ[types.Byte])),
		types.NewParam(token.NoPos, nil, "", types.Universe.Lookup("error").Type()))
	marshaler := types.NewInterfaceType([]*types.Func{
		types.NewFunc(token.NoPos, nil, method, types.NewSignatureType(nil, nil, nil, nil, results, false)),
	}, nil).Complete()
	return types.Implements(t, marshaler) || types.Implements(types.NewPointer(t), marshaler)
}

// OpaqueToGenerator reports whether the generator writes the type's schema without looking at its definition.
func (t *Type) OpaqueToGenerator() bool {
	return t.BuiltIn != nil || t.MarshalMethod() == MarshalsText || t.MarshalMethod() == MarshalsJSON && MarkedType(t.Markers, markers.Type) != ""
}

// MarkedType returns the JSON type that a marker in the list sets, or "". The keyword is markers.Type or
// markers.Type.OnItems().
func MarkedType(list markers.List, keyword markers.Keyword) string {
	if m := list.Get(keyword); m != nil {
		return string(m.Value.(crdmarkers.Type))
	}
	return ""
}

// DeclAndFieldDecls returns the declaration of the type, followed by the declarations of its Fields.
func (t *Type) DeclAndFieldDecls() []*Decl {
	parts := make([]*Decl, 1, len(t.Fields)+1)
	parts[0] = &t.Decl
	for _, f := range t.Fields {
		parts = append(parts, &f.Decl)
	}
	return parts
}

// ReferringFields returns the fields in the user's own code that have this type, directly or through lists, maps and named types.
func (t *Type) ReferringFields() []*Field {
	var fields []*Field
	seen := map[*Type]bool{t: true}
	for queue := []*Type{t}; len(queue) > 0; queue = queue[1:] {
		for _, user := range queue[0].users {
			if user.Field != nil {
				fields = append(fields, user.Field)
			} else if !seen[user.Type] {
				seen[user.Type] = true
				queue = append(queue, user.Type)
			}
		}
	}
	return fields
}
