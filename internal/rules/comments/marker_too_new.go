package comments

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/base/lists"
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
		Details: "controller-gen silently ignores a marker that it does not know, so the CRD lacks the constraint. " +
			"This needs `controllerGen` in the settings. The examples assume v0.19.0.",
		Bad:  "// +k8s:maxItems=8" + rest,
		Good: "// +kubebuilder:validation:MaxItems=8" + rest,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for d := range walk.Decls(p) {
				for _, m := range d.Markers {
					if since := m.ReleaseIfNewerThan(p.ControllerGen); since != "" && m.Active() && ignoringChangesCRD(d, m, p.ControllerGen) {
						p.Report(p.PlaceOf(m), rules.Finding{
							Message: fmt.Sprintf("controller-gen %s ignores +%s, so it has no effect on the CRD", p.ControllerGen, m.Name),
							Hint:    fmt.Sprintf("move to controller-gen %s or later%s", since, olderSpellingHint(m)),
						})
					}
				}
			}
		}),
	}
}

// ignoringChangesCRD reports whether the CRD is different because the given controller-gen release ignores the marker
// m. Often it is not: many new markers are written for other tools, next to an older marker with the same effect.
func ignoringChangesCRD(d *api.Decl, m *markers.Marker, release string) bool {
	known := lists.Filter(d.Markers, func(other *markers.Marker) bool { return other.ReleaseIfNewerThan(release) == "" })
	if known.Has(m.Keyword) {
		return false
	}
	if m.Keyword == markers.Optional || m.Keyword == markers.Required {
		optionalAnyway := d.Field.Tag.Has("omitempty") || d.Field.Tag.Has("omitzero") && !markers.IsBefore(release, markers.OmitZeroIsOptionalSince) ||
			d.Pkg.DefaultsToOptional()
		markedOptional := m.Keyword == markers.Optional
		return known.Optionality() == nil && optionalAnyway != markedOptional
	}
	return true
}

func olderSpellingHint(m *markers.Marker) string {
	switch m.Keyword {
	case markers.ExactlyOneOf, markers.AtMostOneOf, markers.AtLeastOneOf, markers.Immutable:
		return ", or write it as a +kubebuilder:validation:XValidation rule"
	case markers.Optional, markers.Required, markers.ListType, markers.ListMapKey:
		return ", or write +" + string(m.Keyword)
	case markers.Enum, markers.MaxItems, markers.Maximum, markers.Minimum:
		return ", or write " + m.Keyword.MarkerText()
	}
	return ""
}
