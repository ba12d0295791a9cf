package schema

import (
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// Fault is a problem in the Go code that makes controller-gen fail or write an unusable CRD. The other exported types in
// this file implement it.
type Fault interface {
	// Place returns the code that the user has to change.
	Place() api.Place
}

// at is embedded in every fault type to implement Place.
type at api.Place

func (p at) Place() api.Place { return api.Place(p) }

// UnparsedMarker is a marker that does not parse. controller-gen fails on the whole package, wherever the marker is.
type UnparsedMarker struct {
	at
	Marker *markers.Marker
}

// MetadataWithoutValue is an entry of a labels or annotations marker that has no equals sign.
type MetadataWithoutValue struct {
	at
	Entry string
}

// BadMarkerValue is a marker that parses, but whose value the generator rejects. Cause is the generator's error message.
type BadMarkerValue struct {
	at
	Marker *markers.Marker
	Cause  string
}

// MarkerOnWrongType is a marker on a JSON type that it does not apply to, such as MaxLength on an integer. Found is the
// JSON type that the generator saw, which is empty for most named types.
type MarkerOnWrongType struct {
	at
	Marker *markers.Marker
	Found  string
}

// ListMarkerOnNonList is MarkerOnWrongType for listType and listMapKey.
type ListMarkerOnNonList MarkerOnWrongType

// UnknownListType is a listType marker whose value is not one of ListTypes.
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

// ImplicitConstant is a constant of a +k8s:enum type that is declared without "= value", and so repeats the previous one.
type ImplicitConstant struct {
	at
	Constant api.Constant
}

// UnsupportedType is a Go type for which the generator cannot write a schema, such as a channel or a function.
type UnsupportedType struct {
	at
	Expr *api.Expr
}

// DisallowedFloat is a use of a floating-point type while the option allowDangerousTypes is off.
type DisallowedFloat struct {
	at
	Expr *api.Expr
}

// MissingTag is a field with no JSON tag. NameTaken means that another field has this field's Go name as its JSON name.
type MissingTag struct {
	at
	NameTaken bool
}

// MalformedTag is a struct tag whose json key cannot be read. Corrected is the whole tag as it was probably meant.
type MalformedTag struct {
	at
	Corrected string
}

// InlinedNonStruct is an inline field whose schema cannot be merged into the enclosing struct's, such as an inline string.
type InlinedNonStruct struct {
	at
	JSONType         string
	IsMap, NameTaken bool
}

// Recursion is a recursive type for which the generator writes a schema that the API server rejects.
type Recursion struct {
	at
	Cycle Cycle
}

// TextTypeConflict is a Type marker other than string on a type with a MarshalText method, which the generator treats as a
// string. Markers holds all of the type's Type markers.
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

// UnpredictedTypeConflict is a "conflicting types in allOf" error of the generator that checkConflicts did not predict.
type UnpredictedTypeConflict struct {
	at
	Cause string
}

// OneOfNested is an ExactlyOneOf, AtMostOneOf or AtLeastOneOf marker that names a nested field, such as "a.b".
type OneOfNested struct {
	at
	Marker *markers.Marker
	Name   string
}

// OneOfUnknown is a OneOf marker that lists a Name that is not a field of the struct. Known holds the struct's JSON names.
type OneOfUnknown struct {
	at
	Marker *markers.Marker
	Name   string
	Known  []string
}

// OneOfRequired is a OneOf marker that lists required fields.
type OneOfRequired struct {
	at
	Marker   *markers.Marker
	Required []*api.Field
}

// FaultyDependencyType is a place where the user's own code uses a dependency's type for which no schema can be generated. Inside
// holds the faults in the dependency. If Inside is empty, the problem is the one that NamedTypeConflict describes.
type FaultyDependencyType struct {
	at
	Expr   *api.Expr
	Inside []Fault
}

// FaultyDependencyVersion is a version of one of the user's kinds that is declared in a dependency, and has faults there.
type FaultyDependencyVersion struct {
	at
	Version *api.Version
	Inside  []Fault
}

// TooLarge is a schema that exceeds MaxNodes or MaxDepth. Heaviest is a declaration that accounts for much of the size, or
// nil if none stands out.
type TooLarge struct {
	at
	Kind         *api.Kind
	Nodes, Depth int
	Heaviest     *api.Decl
}

// NoGroup is a package with kinds but no API group. It is reported at the package's first kind.
type NoGroup struct{ at }

// WrongStorageVersionCount is a kind that has several versions, but not exactly one storage version. StorageMarkers holds the
// storageversion marker of each version that has one.
type WrongStorageVersionCount struct {
	at
	Kind           *api.Kind
	Versions       []string
	StorageMarkers markers.List
}

// NothingServed is a kind whose versions are all skipped or unserved.
type NothingServed struct {
	at
	Kind *api.Kind
}

// UnclassifiedFailure is an error or panic of the generator that is none of the faults above.
type UnclassifiedFailure struct {
	at
	Cause string
}
