// Package kinds holds the rules about a kind as a whole: its names, its status, its columns.
package kinds

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the family.
func Rules() rules.Catalog {
	return rules.Catalog{
		columnPath(),
		futureDateColumn(),
		scalePath(),
		scaleSelector(),
		requiredStatus(),
		nullStatus(),
		nestedNullStatus(),
		requiredPointer(),
		implicitRequiredPointer(),
		statusSubresource(),
		rootWithoutCRD(),
		nameCollision(),
		shadowedName(),
		unconvertedVersions(),
	}
}
