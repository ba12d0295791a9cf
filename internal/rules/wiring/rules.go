// Package wiring holds the rules about the Go code that connects an API's types to clients: the registration in a scheme,
// the generated client and the generated deep copies. Each rule compares that code with the types and their CRDs, and
// reports where the two disagree.
//
//   - scheme-mismatch and unregistered-kind (scheme.go) check the calls that add types to a scheme. registration.go
//     finds those calls.
//   - client-mismatch (client.go) compares client-gen's markers with the CRD's scope and plural.
//   - stale-deepcopy (deep_copy.go) finds fields that a generated DeepCopyInto does not copy.
//
// These rules run on the API packages, whose function bodies are not type-checked, so they read the syntax tree and
// resolve names themselves. Start reading at scheme.go.
package wiring

import "github.com/crdlint/crdlint/internal/rules"

// Rules returns the rules of this package.
func Rules() rules.Catalog {
	return rules.Catalog{schemeMismatch(), unregisteredKind(), clientMismatch(), staleDeepCopy()}
}
