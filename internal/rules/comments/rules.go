// Package comments holds the rules about marker comments that controller-gen ignores, or reads differently from how
// they were meant. controller-gen prints no error for any of them.
//
// The rules compare the comment lines of each declaration with controller-gen's registry of markers and with the
// generated schema. They find markers that are misspelled (marker_typo.go), in the wrong place (marker_misplaced.go and
// marker_stray.go), meant for another generator (marker_no_effect.go), overridden (marker_conflict.go), unknown to the
// project's controller-gen release (marker_too_new.go) or applied in random order (unstable_output.go).
//
// A misspelled or misplaced marker matters only if the correct marker would change the CRD. If it would not, the marker
// is called idle, and only the opt-in rule idle-marker reports it. The three rules run the same checks through
// ignoredMarkerPass, which passes each finding to the right rule. Start with that type, in idle_marker.go.
package comments

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the rules of this package.
func Rules() rules.Catalog {
	return rules.Catalog{
		markerTypo(),
		markerMisplaced(),
		idleMarker(),
		markerNoEffect(),
		markerConflict(),
		markerTooNew(),
		unstableOutput(),
	}
}
