// Package conventions holds the opt-in style rules. They check the Kubernetes API conventions, and the conventions that
// a project defines for itself under houseRules in its settings.
//
// A rule for a Kubernetes convention is usually a function that checks one field. The helper conventionRule (convention.go,
// the place to start) turns that function into a rule: it loops over the fields in the user's own code, and adds a link
// to the relevant section of the conventions. The rules for a project's own conventions are built by houseRule
// (house.go).
//
// These rules look only at Go declarations, markers and the generated schema. They simulate no requests.
package conventions

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the rules of this package.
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
