// Package cel holds the lint rules about CEL validation rules, the expressions in XValidation markers.
//
// cel-rule (rule.go) and cel-cost (cost.go) explain why the API server rejects a CRD. They get the server's errors from
// package refusal, and add a hint.
//
// The other lint rules find CEL that installs but does not do what was meant. They all work in three steps. markerRules
// selects the CEL rules whose text looks relevant, and parses them. The lint rule looks for a suspicious pattern in the
// parsed facts, such as a read of an optional field without has(). Then it builds example objects and sends them
// through the API server's validation code (package prover), and reports a finding only if an object shows the problem.
//
// Start with marker_rule.go, which has the shared helpers, and then enum_literal.go, a short lint rule of the second
// sort.
package cel

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the rules of this package.
func Rules() rules.Catalog {
	return rules.Catalog{
		celRule(),
		celCost(),
		celUnguarded(),
		celImplicitRequired(),
		celEnumLiteral(),
		celTextOrder(),
		celRejectsUnchanged(),
		immutableBypass(),
		defaultsBreakRule(),
	}
}
