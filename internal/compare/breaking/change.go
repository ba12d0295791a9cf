package breaking

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Change is one difference between an old CRD and a new one.
type Change struct {
	Reason Reason
	// New is nil if the CRD was removed.
	Old, New *apiserver.CRD
	// Version is the version in which the change lies, or "" for the whole CRD.
	Version string
	// Path is the schema node. InSchema tells the root node from the version itself.
	Path     schemapath.Path
	InSchema bool
	Delta
	// Field is where the new CRD has the change, from the schema node, the version or else the spec.
	Field string
	// Mention is text that the marker behind the change is likely to have.
	Mention string
	// What follows the name of the changed thing, and says who breaks.
	What, Hint string
}

// Delta is a keyword of a CRD, with its old and new value. A value is empty if there is none.
type Delta struct{ Keyword, Before, After string }

// Name spells exactly this change. Users keep it in their settings, so it must stay the same in every release.
func (c Change) Name() string {
	subject := c.Old.Spec.Names.Plural + "." + c.Old.Spec.Group
	if c.Version != "" {
		subject += "/" + c.Version
	}
	if len(c.Path) > 0 {
		subject += " " + c.Path.String()
	}
	return fmt.Sprintf("%s: %s %s -> %s", subject, c.Keyword, brief(c.Before), brief(c.After))
}

// brief ends a long value with a digest of all of it.
func brief(value string) string {
	const longest, kept = 48, 32
	if runes := []rune(value); len(runes) > longest {
		return fmt.Sprintf("%s...%.5x", string(runes[:kept]), sha256.Sum256([]byte(value)))
	}
	return cmp.Or(value, "none")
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
	NullableAdded  Reason = "nullable-added"
	EnumWidened    Reason = "enum-widened"
	NameRemoved    Reason = "name-removed"
	ColumnRemoved  Reason = "column-removed"
	StorageMoved   Reason = "storage-moved"
	StatusAdded    Reason = "status-subresource-added"
	VersionsDiffer Reason = "versions-differ"
	OtherChange    Reason = "other-change"
)
