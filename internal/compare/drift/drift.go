// Package drift decides where a shipped copy of a CRD is behind the CRD that the Go types generate. The differences come from
// package compare, with the generated CRD as the old one.
//
// A project's build may add to a CRD on purpose, for example with a kustomize patch. So what only the copy has is not
// drift, except for a field that Go lacks. The exception is a copy that the settings call exact: see exact.go.
package drift

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// GapType says in what way a shipped copy differs from the generated CRD.
type GapType int

// The types of gaps.
const (
	LacksVersion GapType = iota
	OtherKind
	OtherScope
	LacksSubresource
	LacksSelectableField
	// LacksShortcut is a missing short name, category or printer column. These affect only people who use kubectl.
	LacksShortcut
	LacksField
	ExtraField
	NotRequired
	LacksConstraint

	// The rest are found only by ExactGaps. Differs is any other difference in a keyword.
	Differs
	StaleDescription
	// OtherText is a difference that changes nothing about which objects are valid. Wanted is its path in the CRD.
	OtherText
)

// Gap is one way in which a shipped copy is out of date compared with the generated CRD.
type Gap struct {
	Type    GapType
	Keyword compare.Keyword
	// Version is "" if the gap concerns the whole CRD. For ExtraField, Path is the path of the extra field's parent.
	Version string
	Path    schemapath.Path
	// Wanted is the value in the generated CRD, or for ExtraField the name of the field. Found is the value that the copy
	// has instead, or "" if it has none.
	Wanted, Found string
}

// Gaps returns the ways in which a shipped copy is out of date compared with the generated CRD.
func Gaps(generated, copied *compare.CRD) (gaps []Gap) {
	for _, d := range compare.CRDs(generated, copied) {
		gaps = append(gaps, gapsFor(d)...)
	}
	return gaps
}

func gapsFor(d compare.Difference) []Gap {
	switch {
	case d.Version == nil:
		return gapsInCRD(d)
	case d.Version.Old == nil:
	case !isServedByCopy(d.Version):
		// If the copy does not serve the version, only that is reported, and other differences in the version are
		// ignored.
		isNeeded := d.Version.Old.Served || d.Version.Old.Storage
		if isNeeded && (d.Keyword == compare.Version || d.Keyword == compare.Served) {
			return []Gap{gapOf(d, LacksVersion, d.Version.Name, "")}
		}
	case d.Node == nil:
		return gapsInVersion(d)
	case !isUncompared(d.Owner()):
		return gapsInSchema(d)
	}
	return nil
}

// isServedByCopy reports whether the copy has a version, and serves it if the generated CRD does.
func isServedByCopy(v *compare.VersionPair) bool {
	return v.New != nil && (v.New.Served || !v.Old.Served)
}

func gapOf(d compare.Difference, gapType GapType, wanted, found string) Gap {
	g := Gap{Type: gapType, Keyword: d.Keyword, Wanted: wanted, Found: found}
	if d.Version != nil {
		g.Version = d.Version.Name
	}
	if d.Node != nil {
		g.Path = d.Node.Path
	}
	return g
}

// gapsForRemoved returns a gap for each value that the copy lacks.
func gapsForRemoved(d compare.Difference, gapType GapType, found string) []Gap {
	return lists.Map(d.Removed, func(wanted string) Gap { return gapOf(d, gapType, wanted, found) })
}

func gapsInCRD(d compare.Difference) []Gap {
	switch d.Keyword {
	case compare.Kind:
		// A few builds change the case, to keep the kind that an earlier release had.
		if !strings.EqualFold(d.Before(), d.After()) {
			return gapsForRemoved(d, OtherKind, d.After())
		}
	case compare.Scope:
		return gapsForRemoved(d, OtherScope, d.After())
	case compare.ShortNames, compare.Categories:
		return gapsForRemoved(d, LacksShortcut, "")
	}
	return nil
}

func gapsInVersion(d compare.Difference) []Gap {
	switch d.Keyword {
	case compare.Status, compare.Scale:
		if d.Added == nil {
			return []Gap{gapOf(d, LacksSubresource, strings.TrimPrefix(string(d.Keyword), "subresources."), "")}
		}
	case compare.SelectableFields:
		return gapsForRemoved(d, LacksSelectableField, "")
	case compare.Columns:
		return gapsForRemoved(d, LacksShortcut, "")
	}
	return nil
}

// isUncompared reports whether hasNoContentToCompare is true for a node or any of its ancestors.
func isUncompared(node *compare.Node) bool {
	for n := range node.Ancestry() {
		if hasNoContentToCompare(n.Old, n.New) {
			return true
		}
	}
	return false
}

// hasNoContentToCompare reports whether differences inside a value should be ignored. That is so if the generated schema
// (wanted) declares no content for the value. It is also so if the build has replaced the schema (found) with one that
// accepts anything, as large projects do to stay within the size limits.
func hasNoContentToCompare(wanted, found *schemapath.Schema) bool {
	isReplaced := schemapath.KeepsUnknown(found) && !schemapath.KeepsUnknown(wanted) && len(found.Properties) == 0
	return isReplaced || schemapath.PrunesAllFields(wanted)
}

func gapsInSchema(d compare.Difference) []Gap {
	n := d.Node
	switch d.Keyword {
	case compare.Field:
		return gapsForField(d)
	case compare.Required:
		if n.New == nil || compare.IsServerField(n.Step().Name) {
			return nil
		}
		return gapsForRemoved(d, NotRequired, "")
	case compare.Type:
		if n.HasOtherJSONType() {
			return []Gap{gapOf(d, LacksConstraint, n.Old.Type, n.New.Type)}
		}
		if n.Old.XIntOrString {
			return []Gap{gapOf(d, LacksConstraint, d.Before(), d.After())}
		}
		return nil
	case compare.PreserveUnknown:
		if !schemapath.KeepsUnknown(n.Old) {
			return nil // the setting is inherited from the enclosing list, which gets the gap
		}
	case compare.Format:
		if n.Old.Type == "integer" || n.Old.Type == "number" {
			return nil // the format of a number only names its Go type
		}
	case compare.Minimum, compare.Maximum:
		d.Removed = removedUnlessTightened(d, compare.Exclusive)
	case compare.Validations:
		return lists.Map(removedUnlessTightened(d, compare.OptionalOldSelf), func(rule string) Gap {
			// A different rule in the copy is unrelated to the missing one. The exception is the same rule without
			// optionalOldSelf, which is reported as what the copy has instead.
			if plain := strings.TrimSuffix(rule, compare.OptionalOldSelf); slices.Contains(d.Added, plain) {
				return gapOf(d, LacksConstraint, rule, plain)
			}
			return gapOf(d, LacksConstraint, rule, "")
		})
	}
	return gapsForRemoved(d, LacksConstraint, d.After())
}

func gapsForField(d compare.Difference) []Gap {
	n, parent, step := d.Node, d.Node.Parent, d.Node.Step()
	isServerField := compare.IsServerField(step.Name)
	if n.New == nil {
		if schemapath.KeepsUnknown(parent.New) || isServerField && parent.Parent == nil {
			return nil
		}
		return []Gap{gapOf(d, LacksField, "", "")}
	}
	isClosedStruct := len(parent.Old.Properties) > 0 && !schemapath.KeepsUnknown(parent.Old)
	if !isClosedStruct || isServerField || step.Edge != schemapath.Property {
		return nil
	}
	g := gapOf(d, ExtraField, step.Name, "")
	g.Path = parent.Path
	return []Gap{g}
}

// removedUnlessTightened returns the values that the copy lacks, except those that it has with an option added. A patch that makes a
// bound exclusive, or gives a rule optionalOldSelf, adds to the generated CRD.
func removedUnlessTightened(d compare.Difference, option string) []string {
	return lists.Filter(d.Removed, func(value string) bool { return !slices.Contains(d.Added, value+option) })
}
