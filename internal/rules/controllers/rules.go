// Package controllers finds the bugs that a CRD implies in the code that handles its objects.
package controllers

import "github.com/crdlint/crdlint/internal/rules"

// Rules returns the family.
func Rules() rules.Catalog {
	return rules.Catalog{statusUpdate(), optionalDeref(), invalidCondition(), managerScheme()}
}
