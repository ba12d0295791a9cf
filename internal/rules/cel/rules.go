// Package cel holds the rules about CEL expressions.
package cel

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the family.
func Rules() rules.Catalog {
	return rules.Catalog{
		celRule(),
		celCost(),
		celUnguarded(),
		celImplicitRequired(),
		celEnumLiteral(),
		celTextOrder(),
		immutableBypass(),
		defaultsBreakRule(),
	}
}
