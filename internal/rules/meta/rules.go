// Package meta holds the rules that check what a project maintains alongside its API types: generated files (crd-drift) and
// suppression comments. Packages emit and policy do the comparing and matching, and the rules here turn their results into
// findings.
package meta

import "github.com/crdlint/crdlint/internal/rules"

// DriftRules returns the rules about files that are out of date compared with the Go types.
func DriftRules() rules.Catalog { return rules.Catalog{crdDrift()} }

// SuppressionRules returns the rules about suppression comments. They run last, once all other findings are known.
func SuppressionRules() rules.Catalog { return rules.Catalog{suppressionSyntax(), unusedSuppression()} }
