// Package wiring holds the rules about the code beside an API's types: its scheme, its client and its deep copies.
package wiring

import "github.com/crdlint/crdlint/internal/rules"

// Rules returns the family.
func Rules() rules.Catalog {
	return rules.Catalog{schemeMismatch(), unregisteredKind(), clientMismatch(), staleDeepCopy()}
}
