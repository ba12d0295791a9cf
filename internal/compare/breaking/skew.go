package breaking

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// newVersionSkew returns one change for each pair of served or stored versions whose schemas differ in a way that they did not in
// the old CRD.
func (c *comparison) newVersionSkew() (changes []Change) {
	versions := c.now.Spec.Versions
	for i, a := range versions {
		for _, b := range versions[i+1:] {
			known := map[string]bool{}
			fresh := changesBetweenVersions(c.now, a.Name, b.Name)
			if len(fresh) == 0 {
				continue
			}
			for _, old := range changesBetweenVersions(c.old, a.Name, b.Name) {
				known[string(old.Reason)+old.Path.String()] = true
			}
			fresh = slices.DeleteFunc(fresh, func(found Change) bool { return known[string(found.Reason)+found.Path.String()] })
			if len(fresh) == 0 {
				continue
			}
			first, others := fresh[0], map[string]bool{}
			for _, found := range fresh {
				others[found.Path.String()] = true
			}
			first.Reason, first.isAboutOneField, first.Hardening = VersionsDiffer, len(others) == 1, false
			first.Before, first.After = "same", fmt.Sprintf("%s and %s differ in %s", a.Name, b.Name, strings.Join(slices.Sorted(maps.Keys(others)), " "))
			first.What = fmt.Sprintf("now differs between %s and %s%s, and nothing converts between them, so a value written through one is lost or refused through the other",
				a.Name, b.Name, describeOtherFields(lists.Without(slices.Sorted(maps.Keys(others)), []string{first.Path.String()})))
			first.Hint = "make the same change in both versions, or add a conversion webhook"
			changes = append(changes, first)
		}
	}
	return changes
}

func describeOtherFields(paths []string) string {
	const mostNamed = 4
	if len(paths) == 0 {
		return ""
	}
	if len(paths) > mostNamed {
		paths = append(paths[:mostNamed-1], report.Quantity(len(paths)-mostNamed+1, "more field"))
	}
	return " (along with " + report.Series(paths, "and") + ")"
}

// changesBetweenVersions returns the schema changes between versions a and b of one CRD, in both directions. It returns nil unless
// both are served or stored. A change about a field that only one version has is attributed to that version.
func changesBetweenVersions(definition *apiserver.CRD, a, b string) []Change {
	var all []Change
	for _, names := range [][2]string{{b, a}, {a, b}} {
		from, to := schemapath.VersionIn(definition, names[0]), schemapath.VersionIn(definition, names[1])
		if from == nil || to == nil || !from.Served && !from.Storage || !to.Served && !to.Storage {
			return nil
		}
		var changes []Change
		for _, d := range compare.Schemas(compare.SchemaOf(definition, from), compare.SchemaOf(definition, to)) {
			changes = append(changes, classifyInSchema(d, Markers)...)
		}
		for _, found := range changes {
			found.Version = to.Name
			if found.Keyword == Declared && found.After == "" {
				found.Version = from.Name
			}
			all = append(all, found)
		}
	}
	return all
}
