package breaking

import (
	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Change is one difference between an old CRD and a new one.
type Change struct {
	Reason Reason
	Old    *apiserver.CRD
	// Kind is what the CRD has become, or nil if it was removed.
	Kind *api.Kind
	// Version is the version in which the change lies, or "" for the whole CRD.
	Version string
	// Path is the schema node. InSchema tells the root node from the version itself.
	Path     schemapath.Path
	InSchema bool
	// Keywords are the markers that may have caused it, and Mention is text that the culprit is likely to have.
	Keywords []markers.Keyword
	Mention  string
	// What follows the name of the changed thing, and says who breaks.
	What, Hint string
}

// Reason is a kind of change. Its text is the name of the rule that reports it.
type Reason string

// The reasons.
const (
	CRDRemoved           Reason = "crd-removed"
	CRDRenamed           Reason = "crd-renamed"
	ScopeChanged         Reason = "scope-changed"
	VersionRemoved       Reason = "version-removed"
	StoredVersionRemoved Reason = "stored-version-removed"
	FieldRemoved         Reason = "field-removed"
	TypeChanged          Reason = "type-changed"
	RequiredAdded        Reason = "required-added"
	EnumNarrowed         Reason = "enum-narrowed"
	BoundTightened       Reason = "bound-tightened"
	NullableRemoved      Reason = "nullable-removed"
	DefaultChanged       Reason = "default-changed"
	PruningEnabled       Reason = "pruning-enabled"
	ListKeysChanged      Reason = "list-keys-changed"
	SubresourceRemoved   Reason = "subresource-removed"
	SelectableRemoved    Reason = "selectable-field-removed"
	UpdateRefused        Reason = "update-refused"

	PatternChanged Reason = "pattern-changed"
	FormatChanged  Reason = "format-changed"
	CelChanged     Reason = "cel-changed"
	MergeChanged   Reason = "merge-changed"
	EnumWidened    Reason = "enum-widened"
	NameRemoved    Reason = "name-removed"
	ColumnRemoved  Reason = "column-removed"
	StorageMoved   Reason = "storage-moved"
	StatusAdded    Reason = "status-subresource-added"
	VersionsDiffer Reason = "versions-differ"
	OtherChange    Reason = "other-change"
)
