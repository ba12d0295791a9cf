package breaking

import (
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// linkToCauses sets FollowsFrom in each change of one CRD that only follows from another.
func linkToCauses(changes []Change) {
	var causes []Change
	for _, c := range changes {
		if c.Reason == FieldRemoved || c.Reason == TypeChanged || c.Reason == DefaultChanged || c.Reason == RequiredAdded {
			causes = append(causes, c)
		}
	}
	for i, c := range changes {
		if at := slices.IndexFunc(causes, c.followsFrom); at >= 0 {
			changes[i].FollowsFrom = &causes[at]
		}
	}
	// A default may follow from one below it, which follows from one further down.
	for i := range changes {
		for changes[i].FollowsFrom != nil {
			at := slices.IndexFunc(causes, changes[i].FollowsFrom.followsFrom)
			if at < 0 {
				break
			}
			changes[i].FollowsFrom = &causes[at]
		}
	}
}

func (c Change) followsFrom(cause Change) bool {
	isRemoval := cause.Reason == FieldRemoved
	isAbove := c.InSchema && len(c.Path) < len(cause.Path) && c.Path.Contains(cause.Path)
	switch {
	case cause.Reason == RequiredAdded:
		// An object that relied on the default is now refused.
		return c.Reason == DefaultChanged && c.After == "" && c.Version == cause.Version && slices.Equal(c.Path, cause.Path)
	case c.Reason == VersionsDiffer:
		return slices.Equal(c.Path, cause.Path) && c.isAboutOneField
	case c.Version != cause.Version:
		return false
	case c.jsonPath != "":
		return cause.Reason != DefaultChanged && pointsAtOrBelow(c.jsonPath, cause.Path)
	case c.Reason == DefaultChanged && isAbove:
		return c.differsOnlyAt(cause.Path[len(c.Path):])
	case c.Reason == CelChanged && isAbove && isRemoval:
		// The rule had to change, because it named the field.
		return celexpr.MayMentionField(c.Before, cause.Path[len(cause.Path)-1].Name) && c.Before != ""
	}
	return false
}

var listIndex = regexp.MustCompile(`\[[^\]]*\]`)

// pointsAtOrBelow reports whether the path of a printer column or selectable field leads through a schema node.
func pointsAtOrBelow(jsonPath string, node schemapath.Path) bool {
	withoutIndexes := func(path string) string { return listIndex.ReplaceAllString(path, "") + "." }
	return strings.HasPrefix(withoutIndexes(jsonPath), withoutIndexes("."+node.String()))
}

// differsOnlyAt reports whether the old and the new default of an object are the same but for the value at a path in it.
func (c Change) differsOnlyAt(path schemapath.Path) bool {
	without := func(text string) string {
		value := solver.Decode([]byte(text))
		if parent, ok := solver.Get(value, path[:len(path)-1]).(map[string]any); ok {
			delete(parent, path[len(path)-1].Name)
		}
		return compare.CanonicalJSON(value)
	}
	return c.Before != "" && c.After != "" && without(c.Before) == without(c.After)
}
