// Package kinds holds the rules about a kind as a whole: its names, status, printer columns, scale subresource and
// versions. It also holds the rules about required fields for which Go sends null (nulls.go).
//
// These are mistakes that controller-gen and the API server both accept, and that show only when the CRD is in use. The
// input is the API's types with their generated schemas, and the output is findings. Most rules loop over walk.Versions
// and compare a marker with the schema. A rule that claims that the server rejects an object, or loses a value, asks the
// Prover for an example object that shows it, and reports nothing if there is none.
//
// Start reading at status.go, which has one rule of each sort.
package kinds

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the rules of this package.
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
