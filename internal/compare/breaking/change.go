package breaking

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Change is one difference between an old CRD and a new one.
type Change struct {
	Reason Reason
	// New is nil if the CRD was removed.
	Old, New *apiserver.CRD
	// Version is the API version that has changed, or "" if the change concerns the whole CRD.
	Version string
	// Path is the schema node that has changed. An empty Path means the root of the schema if InSchema is true, and
	// otherwise a change outside the schema.
	Path     schemapath.Path
	InSchema bool
	Delta
	// Field is the YAML path of the changed keyword in the new CRD, such as "allOf[0].maxLength". It is relative to the
	// schema node, or to the version for a change outside the schema, or to spec if Version is "".
	Field string
	// MarkerText is text that the responsible Go marker probably contains, such as "=32". It selects among several
	// markers.
	MarkerText string
	// What is the message without its subject, as in "was removed, so its clients and manifests get 404".
	What, Hint string
	// Hardening means that the change is unlikely to hurt anyone.
	Hardening bool
	// IsOnlyNote means that the change is harmless unless something holds that crdlint cannot find out. It has no Hint.
	IsOnlyNote bool
	// From is the difference that the change was made from. It is zero for the result of a further check.
	From compare.DifferenceKey
	// OnlyZeroDefault means that a default was added or removed which is the zero value, and that no rule rejects an old object for
	// it. Go cannot tell that from an absent field, unless the field is a pointer.
	OnlyZeroDefault bool
	// FollowsFrom is the change that has made this one necessary, such as the removal of a column's field, or nil.
	FollowsFrom *Change

	// jsonPath is the path of the printer column or selectable field that has changed.
	jsonPath string
	// isAboutOneField means that versions differ only at Path.
	isAboutOneField bool
}

// Delta is a keyword of a CRD, with its old and new value. A value is empty if there is none.
type Delta struct{ Keyword, Before, After string }

// Name returns a string that identifies this exact change, such as "widgets.example.com/v1 spec.size: maximum 10 -> 5".
// Users put it in their settings to accept the change, so its format must never change.
func (c Change) Name() string {
	subject := c.Old.Spec.Names.Plural + "." + c.Old.Spec.Group
	if c.Version != "" {
		subject += "/" + c.Version
	}
	if len(c.Path) > 0 {
		subject += " " + c.Path.String()
	}
	return fmt.Sprintf("%s: %s %s -> %s", subject, c.Keyword, abbreviateValue(c.Before), abbreviateValue(c.After))
}

// MayHarmStoredObjects reports whether the change can make a stored object invalid or unreadable, or drop one of its values.
func (c Change) MayHarmStoredObjects() bool {
	return c.InSchema && slices.Contains([]Reason{
		FieldRemoved, TypeChanged, RequiredAdded, EnumNarrowed, BoundTightened, PruningEnabled, ListKeysChanged, PatternChanged, FormatChanged, CelChanged, OtherChange,
	}, c.Reason)
}

// In the name of a change, none stands for a missing value, and anyValue for a missing enum.
const none, anyValue = "none", "any"

// abbreviateValue returns a value for use in a change's name. A long value is cut short, and gets a hash of the full value to keep
// it unique.
func abbreviateValue(value string) string {
	const longest, kept = 48, 32
	if runes := []rune(value); len(runes) > longest {
		return fmt.Sprintf("%s...%.5x", string(runes[:kept]), sha256.Sum256([]byte(value)))
	}
	return cmp.Or(value, none)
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

	PatternChanged    Reason = "pattern-changed"
	FormatChanged     Reason = "format-changed"
	CelChanged        Reason = "cel-changed"
	MergeChanged      Reason = "merge-changed"
	NullableAdded     Reason = "nullable-added"
	EnumWidened       Reason = "enum-widened"
	NameRemoved       Reason = "name-removed"
	ColumnRemoved     Reason = "column-removed"
	StorageMoved      Reason = "storage-moved"
	StatusAdded       Reason = "status-subresource-added"
	VersionsDiffer    Reason = "versions-differ"
	ConversionRemoved Reason = "conversion-removed"
	ApplySizeExceeded Reason = "apply-size-exceeded"
	OtherChange       Reason = "other-change"
)
