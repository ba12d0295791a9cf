// Package meta holds the rules about what a project keeps beside its API: the generated files, the CRDs that it ships, and
// its suppression comments.
package meta

import "github.com/crdlint/crdlint/internal/rules"

// DriftRules returns the rules about files that are behind the Go types.
func DriftRules() rules.Catalog { return rules.Catalog{crdDrift(), shippedDrift()} }

// SuppressionRules returns the rules about suppression comments. They run last, once all other findings are known.
func SuppressionRules() rules.Catalog { return rules.Catalog{suppressionSyntax(), unusedSuppression()} }
