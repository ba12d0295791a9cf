// Package changelog lists every change between two releases of an API, for release notes.
//
// Package breaking describes the differences that can hurt users, and is silent about the rest. New takes those descriptions as
// they are, and adds one for each other difference that package compare finds (harmless.go), such as a new field or a looser bound.
// Changelog.Markdown then arranges the entries by kind, version and category (markdown.go).
package changelog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Changelog holds the changes of a release.
type Changelog struct {
	// Since names the old release, if it is a git ref.
	Since   string  `json:"since,omitempty"`
	Changes []Entry `json:"changes"`
}

// Entry is one change.
type Entry struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	// Version is "" for a change of the whole kind, and Field is "" for a change outside the schema or at its root.
	Version  string   `json:"version,omitempty"`
	Field    string   `json:"field,omitempty"`
	Category Category `json:"category"`
	// Text says what has changed. Its subject is the field, or else the version, or else the kind.
	Text string `json:"text"`
	// Description is the first sentence of the comment of something new, or the notice of something deprecated.
	Description string `json:"description,omitempty"`
	// Rule is the rule of crdlint breaking that is about this change, if there is one.
	Rule string `json:"rule,omitempty"`
	// Reason is why the project has accepted the change, from the setting acceptedBreaks.
	Reason string `json:"reason,omitempty"`
}

// Category is a kind of change.
type Category string

// The categories.
const (
	NewKind      Category = "new-kind"
	NewVersion   Category = "new-version"
	Breaking     Category = "breaking"
	Deprecation  Category = "deprecation"
	NewField     Category = "new-field"
	NewEnumValue Category = "new-enum-value"
	Tighter      Category = "tighter"
	Looser       Category = "looser"
	Other        Category = "other"
)

// categories returns the categories in the order of the notes.
func categories() []Category {
	return []Category{NewKind, NewVersion, Breaking, Deprecation, NewField, NewEnumValue, Tighter, Looser, Other}
}

// API holds the two releases of one API.
type API struct {
	Pairs []breaking.Pair
	// Current holds all new CRDs, also those that have no old form.
	Current []*compare.CRD
	// Changes is what breaking.Compare returns for Pairs.
	Changes []breaking.Change
	Judge   func(breaking.Change) Verdict
	// Comment returns the comment of a schema node in a new CRD. If it is nil, the node's description is used.
	Comment func(crd *compare.CRD, version string, path schemapath.Path) string
}

// Verdict is what the rules and the settings say about a change.
type Verdict struct {
	// IsError means that crdlint breaking reports the change as an error by default.
	IsError bool
	// Reasons holds the project's reasons for accepting it.
	Reasons []string
}

// New returns the changelog of some APIs. Several may hold the same CRD, as a project's shipped copies do.
func New(since string, apis []API) *Changelog {
	c := &Changelog{Since: since, Changes: []Entry{}}
	seen := map[Entry]bool{}
	for _, entry := range slices.Concat(lists.Map(apis, API.entries)...) {
		if !seen[entry] {
			c.Changes, seen[entry] = append(c.Changes, entry), true
		}
	}
	slices.SortStableFunc(c.Changes, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Group, b.Group), compareVersions(a.Version, b.Version),
			slices.Index(categories(), a.Category)-slices.Index(categories(), b.Category), cmp.Compare(a.Field, b.Field))
	})
	return c
}

func (a API) entries() (all []Entry) {
	for _, crd := range a.Current {
		if !slices.ContainsFunc(a.Pairs, func(pair breaking.Pair) bool { return pair.New == crd }) {
			all = append(all, a.newKind(crd))
		}
	}
	for _, pair := range a.Pairs {
		described := map[compare.DifferenceKey]bool{}
		for _, c := range a.Changes {
			// The notes announce a deprecation, rather than warn of it.
			if c.Old == pair.Old && c.New == pair.New && c.From.Keyword != compare.Deprecated {
				all, described[c.From] = append(all, a.entryOf(c)), true
			}
		}
		if pair.New != nil {
			all = append(all, a.harmlessEntries(pair, described)...)
		}
	}
	return all
}

func newEntry(crd *compare.CRD, version string, path schemapath.Path, category Category, text string) Entry {
	return Entry{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind, Version: version, Field: path.String(), Category: category, Text: text}
}

func (a API) entryOf(c breaking.Change) Entry {
	verdict := a.Judge(c)
	entry := newEntry(cmp.Or(c.New, c.Old), c.Version, c.Path, categoryOf(c, verdict), c.What)
	entry.Rule, entry.Reason = string(c.Reason), strings.Join(verdict.Reasons, "; ")
	switch c.Reason {
	case breaking.CelChanged:
		entry.Text = describeNewRule(c.Path.In(schemaOf(c.New, c.Version)), c.MarkerText, c.Before != "")
	case breaking.EnumWidened:
		entry.Text = strings.TrimSuffix(c.What, breaking.UnhandledByOldClients)
	}
	return entry
}

func categoryOf(c breaking.Change, verdict Verdict) Category {
	aboutConstraints := []breaking.Reason{
		breaking.BoundTightened, breaking.EnumNarrowed, breaking.PatternChanged, breaking.FormatChanged, breaking.CelChanged, breaking.ListKeysChanged,
	}
	switch {
	case c.Reason == breaking.EnumWidened && c.Before == "":
		return NewEnumValue
	case verdict.IsError || verdict.Reasons != nil:
		return Breaking
	case c.Reason == breaking.EnumWidened || c.Reason == breaking.NullableAdded || c.Delta == breaking.Delta{Keyword: "format", Before: "int32", After: "int64"}:
		return Looser
	case slices.Contains(aboutConstraints, c.Reason) || c.From.Keyword == compare.Required:
		return Tighter
	}
	return Other
}

func schemaOf(crd *compare.CRD, version string) *schemapath.Schema {
	return compare.SchemaOf(crd, schemapath.VersionIn(crd, version))
}
