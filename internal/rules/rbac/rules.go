// Package rbac holds the rules about +kubebuilder:rbac markers, from which controller-gen generates a controller's role.
//
// Both rules start from the comments of the user's own code. grants.go parses each comment line that is, or was meant to
// be, an RBAC marker into a grantMarker, and adds those up to a role.
//
//   - rbac-marker (rbac_marker.go) reports a marker that is misspelled, misplaced or does not parse. names.go checks
//     the marker's verbs, groups and resources against the built-in resources and the user's own kinds.
//   - rbac-missing (rbac_missing.go) reports a call that the role does not allow. needs.go works out which permissions
//     each call needs, origin.go traces which client makes the call, and elsewhere.go finds permissions that are
//     granted without markers.
//
// Every fix widens the role, so every fix is unsafe. Start reading at grants.go.
package rbac

import "github.com/crdlint/crdlint/internal/rules"

// Rules returns the rules of this package.
func Rules() rules.Catalog { return rules.Catalog{rbacMissing(), rbacMarker()} }
