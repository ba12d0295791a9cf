package breaking

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// skew adds one change for each pair of served versions that differ where they did not before.
func (c *comparison) skew() {
	versions := c.now.Spec.Versions
	for i, a := range versions {
		for _, b := range versions[i+1:] {
			known := map[string]bool{}
			fresh := differences(c.now, a.Name, b.Name)
			if len(fresh) == 0 {
				continue
			}
			for _, old := range differences(c.old, a.Name, b.Name) {
				known[old.rule+old.path.String()] = true
			}
			fresh = slices.DeleteFunc(fresh, func(found change) bool { return known[found.rule+found.path.String()] })
			if len(fresh) == 0 {
				continue
			}
			first, others := fresh[0], map[string]bool{}
			for _, found := range fresh {
				others[found.path.String()] = true
			}
			more := ""
			if len(others) > 1 {
				more = " (with " + report.Quantity(len(others)-1, "more field") + ")"
			}
			first.rule = versionsDiffer
			first.what = fmt.Sprintf("now differs between %s and %s%s, and nothing converts between them, so a value written through one is lost or refused through the other",
				a.Name, b.Name, more)
			first.hint = "make the same change in both versions, or add a conversion webhook"
			c.changes = append(c.changes, first)
		}
	}
}

// differences returns where two served versions differ. Each is placed in the version that has the field.
func differences(definition *apiserver.CRD, a, b string) []change {
	var all []change
	for _, names := range [][2]string{{b, a}, {a, b}} {
		from, to := schemapath.VersionIn(definition, names[0]), schemapath.VersionIn(definition, names[1])
		if from == nil || to == nil || !from.Served || !to.Served {
			return nil
		}
		for _, found := range compareSchemas(schemaOf(definition, *from), schemaOf(definition, *to)) {
			if found.version = to.Name; found.rule == fieldRemoved {
				found.version = from.Name
			}
			all = append(all, found)
		}
	}
	return all
}
