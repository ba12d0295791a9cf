// Package webhooks holds the rules about admission and conversion webhooks.
package webhooks

import "github.com/crdlint/crdlint/internal/rules"

// Rules returns the family.
func Rules() rules.Catalog {
	return rules.Catalog{validationErrors(), webhookMarker(), webhookMismatch(), conversionDropsField(), missingSpoke()}
}
