// Package constraints holds the rules about bounds, enums, formats and types that do not say what the author means.
package constraints

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the family.
func Rules() rules.Catalog {
	return rules.Catalog{
		impossibleBounds(),
		constraintType(),
		unknownFormat(),
		quotedValue(),
		strayText(),
		enumIncomplete(),
		patternAnchors(),
		setOfObjects(),
	}
}
