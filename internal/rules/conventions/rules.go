// Package conventions holds the opt-in rules: the Kubernetes API conventions, and a project's own.
package conventions

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the family.
func Rules() rules.Catalog {
	return rules.Catalog{
		fieldComment(),
		explicitOptionality(),
		optionalOmitempty(),
		optionalPointer(),
		requiredOmitempty(),
		requiredDefault(),
		optionalStatus(),
		nestedDefault(),
		noNullable(),
		explicitListType(),
		listItemRequired(),
		upperBound(),
		noObjectMap(),
		integerSize(),
		noDuration(),
		standardConditions(),
		listKind(),
		jsonNameCase(),
		refName(),
		timeName(),
		noPhase(),
		forbiddenMarker(),
		preferredMarker(),
		exclusiveMarkers(),
		dependentMarker(),
		forbiddenName(),
		noBool(),
		lowerBound(),
	}
}
