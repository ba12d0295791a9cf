// Package webhooks holds the rules about admission and conversion webhooks. Their input is the user's own code and its
// +kubebuilder:webhook markers, and their output is findings.
//
//   - webhook-marker (webhook_marker.go) runs controller-gen's webhook generator on each marker, and reports its error.
//     rejected.go adds what the server rejects.
//   - webhook-mismatch (webhook_mismatch.go and unregistered.go) compares the markers with the webhooks that the code
//     registers, which served.go finds by following the calls on controller-runtime's webhook builder.
//   - shipped-webhook (shipped_webhook.go and uncalled.go) compares the webhook configurations that users install with the same.
//   - validation-errors (validation_errors.go) and bare-errors (bare_errors.go and validator_tracer.go) check how validators
//     return their errors. They work on the syntax tree, with the helpers in syntax.go. The other rules that read code use SSA form.
//   - conversion-drops-field (conversion.go), conversion-unset-field (conversion_unset.go) and missing-spoke (missing_spoke.go)
//     check the conversion between a kind's versions. field_usage.go records which fields a conversion reads and writes.
//
// In controller-runtime's terms, the hub is the version that all others convert to and from, and a spoke is any other
// version. webhook_marker.go is the simplest file to start with.
package webhooks

import "github.com/crdlint/crdlint/internal/rules"

// Rules returns the rules of this package.
func Rules() rules.Catalog {
	return rules.Catalog{validationErrors(), bareErrors(), webhookMarker(), webhookMismatch(), shippedWebhook(), conversionDropsField(), conversionUnsetField(), missingSpoke()}
}
