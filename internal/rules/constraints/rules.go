// Package constraints holds the rules about validation markers (bounds, enums, formats, patterns and types) that
// controller-gen and the API server both accept, but that do not validate what was intended. Examples are a Minimum
// above the Maximum, and a Pattern that includes its own quotes.
//
// Most rules loop over walk.MarkersWithNodes, which yields each marker with the schema node that it applies to, and compare
// the marker with that node or with the Go type. Where they can, they then send a value through the API server's
// validation code (package prover), so that the finding shows an object that is wrongly rejected or accepted.
//
// The rules are independent of each other. stray_text.go is a short one to read first.
package constraints

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the rules of this package.
func Rules() rules.Catalog {
	return rules.Catalog{
		impossibleBounds(),
		constraintType(),
		unknownFormat(),
		quotedValue(),
		strayText(),
		enumIncomplete(),
		emptyReference(),
		patternAnchors(),
		setOfObjects(),
	}
}
