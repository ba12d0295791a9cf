// Package comments holds the rules about marker lines that the generator ignores, or reads otherwise than they were meant.
package comments

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the family.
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
