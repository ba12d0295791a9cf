package comments

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

func markerTooNew() rules.Rule {
	const rest = "\nTags []string `json:\"tags\"`"
	return rules.Rule{
		Name: "marker-too-new", Group: rules.Silent, Severity: report.Warning,
		Summary: "The project's release of controller-gen ignores a marker.",
		Details: "It passes over a marker that it does not know without a word, so the CRD lacks the constraint. " +
			"This needs `controllerGen` in the settings. The examples assume v0.19.0.",
		Bad:  "// +k8s:maxItems=8" + rest,
		Good: "// +kubebuilder:validation:MaxItems=8" + rest,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for d := range walk.Decls(p) {
				for _, m := range d.Markers {
					if since := m.NewerThan(p.ControllerGen); since != "" && m.Active() && isMissed(d, m, p.ControllerGen) {
						p.Report(p.PlaceOf(m), rules.Finding{
							Message: fmt.Sprintf("controller-gen %s ignores +%s, so it has no effect on the CRD", p.ControllerGen, m.Name),
							Hint:    fmt.Sprintf("move to controller-gen %s or later%s", since, olderSpelling(m)),
						})
					}
				}
			}
		}),
	}
}

// isMissed reports whether a CRD differs for lack of a marker. Many are written for other tools, beside an older twin.
func isMissed(d *api.Decl, m *markers.Marker, release string) bool {
	known := slices.DeleteFunc(slices.Clone(d.Markers), func(other *markers.Marker) bool { return other.NewerThan(release) != "" })
	if known.Has(m.Keyword) {
		return false
	}
	if m.Keyword == markers.Optional || m.Keyword == markers.Required {
		optionalAnyway := d.Field.Tag.Omits() || d.Pkg.DefaultsToOptional()
		return known.Optionality() == nil && optionalAnyway != (m.Keyword == markers.Optional)
	}
	return true
}

func olderSpelling(m *markers.Marker) string {
	switch m.Keyword {
	case markers.ExactlyOneOf, markers.AtMostOneOf, markers.AtLeastOneOf, markers.Immutable:
		return ", or write it as a +kubebuilder:validation:XValidation rule"
	case markers.Optional, markers.Required, markers.ListType, markers.ListMapKey:
		return ", or write +" + string(m.Keyword)
	case markers.Enum, markers.MaxItems, markers.Maximum, markers.Minimum:
		return ", or write " + m.Keyword.Marker()
	}
	return ""
}
