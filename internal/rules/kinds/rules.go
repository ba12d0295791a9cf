// Package kinds holds the rules about a kind as a whole: its names, its status, its columns.
package kinds

import (
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules returns the family.
func Rules() rules.Catalog {
	return rules.Catalog{
		columnPath(),
		scalePath(),
		requiredStatus(),
		nullStatus(),
		requiredPointer(),
		statusSubresource(),
		rootWithoutCRD(),
		nameCollision(),
	}
}
