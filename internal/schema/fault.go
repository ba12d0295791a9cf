package schema

import (
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// Fault is something in the Go code on which controller-gen fails, or makes no usable CRD. Each type below is one.
type Fault interface {
	// Place is what has to change.
	Place() api.Place
}

// at gives a fault its place.
type at api.Place

func (p at) Place() api.Place { return api.Place(p) }

// UnparsedMarker is a marker whose ParseErr is set. It stops the generator anywhere in its package.
type UnparsedMarker struct {
	at
	Marker *markers.Marker
}

// MetadataWithoutValue is an entry of a labels or annotations marker that has no equals sign.
type MetadataWithoutValue struct {
	at
	Entry string
}

// BadMarkerValue is a marker that parses, and whose value the generator refuses in the words of Cause.
type BadMarkerValue struct {
	at
	Marker *markers.Marker
	Cause  string
}

// MarkerOnWrongType is a marker for another JSON type. Found is the one that the generator saw, which is empty for
// most named types.
type MarkerOnWrongType struct {
	at
	Marker *markers.Marker
	Found  string
}

// ListMarkerOnNonList is MarkerOnWrongType for listType and listMapKey.
type ListMarkerOnNonList MarkerOnWrongType

// UnknownListType is a listType that is none of ListTypes.
type UnknownListType struct {
	at
	Marker *markers.Marker
	Value  string
}

// KeyWithoutMapList is the first listMapKey of a list that is not listType=map.
type KeyWithoutMapList struct {
	at
	Marker *markers.Marker
}

// ImplicitConstant is a constant of a +k8s:enum type that has no value of its own.
type ImplicitConstant struct {
	at
	Constant api.Constant
}

// UnsupportedType is a type expression that has no schema.
type UnsupportedType struct {
	at
	Expr *api.Expr
}

// Float is a floating-point type, without the option that allows one.
type Float struct {
	at
	Expr *api.Expr
}

// MissingTag is a field with no JSON tag. NameTaken means that its Go name is the tag of another field.
type MissingTag struct {
	at
	NameTaken bool
}

// MalformedTag is a struct tag whose json key cannot be read. Mended is the whole tag as it was probably meant.
type MalformedTag struct {
	at
	Mended string
}

// InlinedNonStruct is a nameless field whose schema cannot be merged into that of its struct.
type InlinedNonStruct struct {
	at
	JSONType         string
	IsMap, NameTaken bool
}

// Recursion is a type that contains itself, in a way that the server refuses.
type Recursion struct {
	at
	Cycle Cycle
}

// TextTypeConflict is a Type marker that contradicts a MarshalText method. Markers holds all of the type's.
type TextTypeConflict struct {
	at
	Markers markers.List
	Marked  string
}

// MarkedTypeConflict is a Type marker that contradicts the schema of a named type.
type MarkedTypeConflict struct {
	at
	Expr           *api.Expr
	Marked, Actual string
}

// NamedTypeConflict is a use of a named slice or map whose own schema has another JSON type.
type NamedTypeConflict struct {
	at
	Expr   *api.Expr
	Actual string
}

// InlinedNameConflict is two fields of different types that share a JSON name through inlining.
type InlinedNameConflict struct {
	at
	Own, Other         *api.Field
	OwnType, OtherType string
}

// UnplacedTypeConflict is a conflict of types that the generator met, and none of the faults above predicted.
type UnplacedTypeConflict struct {
	at
	Cause string
}

// OneOfNested is a OneOf marker that names a field inside another.
type OneOfNested struct {
	at
	Marker *markers.Marker
	Name   string
}

// OneOfUnknown is a OneOf marker that names none of the Known fields.
type OneOfUnknown struct {
	at
	Marker *markers.Marker
	Name   string
	Known  []string
}

// OneOfRequired is a OneOf marker that chooses among fields of which some are required.
type OneOfRequired struct {
	at
	Marker   *markers.Marker
	Required []*api.Field
}

// ForeignType is the author's use of a dependency's type that cannot have a schema. If nothing is Inside, the type
// has a NamedTypeConflict.
type ForeignType struct {
	at
	Expr   *api.Expr
	Inside []Fault
}

// ForeignVersion is a version of the author's kind that a dependency declares, with faults inside.
type ForeignVersion struct {
	at
	Version *api.Version
	Inside  []Fault
}

// TooLarge is a schema over MaxNodes or MaxDepth. Heaviest is the declaration from which it grows, if one stands out.
type TooLarge struct {
	at
	Kind         *api.Kind
	Nodes, Depth int
	Heaviest     *api.Decl
}

// NoGroup is the first kind of a package that names no group.
type NoGroup struct{ at }

// StorageVersions is a kind with several Versions, and not exactly one among the Claims to be stored.
type StorageVersions struct {
	at
	Kind     *api.Kind
	Versions []string
	Claims   markers.List
}

// NothingServed is a kind whose versions are all skipped or unserved.
type NothingServed struct {
	at
	Kind *api.Kind
}

// Unexplained is an error or panic of the generator that is none of the faults above.
type Unexplained struct {
	at
	Cause string
}
