// Package rbac holds the rules about a controller's permissions: the +kubebuilder:rbac markers, from which controller-gen
// generates a role, and the roles that users install.
//
// grants.go parses each comment line that is, or was meant to be, an RBAC marker into a grantMarker, and adds those up to a
// role. needs.go works out which permissions each call needs, and origin.go traces which client makes the call.
//
//   - rbac-marker (rbac_marker.go) reports a marker that is misspelled, misplaced or does not parse. names.go checks
//     the marker's verbs, groups and resources against the built-in resources and the user's own kinds.
//   - rbac-missing (rbac_missing.go) reports a call that the markers do not allow. elsewhere.go finds permissions that are
//     granted without markers.
//   - shipped-rbac (shipped_rbac.go) reports a call that the roles of an installation do not allow. programs.go decides
//     which code an installation runs, and unseen.go what the markers say about requests of an unknown kind.
//   - shipped-binding (shipped_binding.go) and unknown-resource (unknown_resource.go) report names in YAML that lead nowhere.
//
// Every fix widens the role, so every fix is unsafe. Start reading at grants.go.
package rbac

import "github.com/crdlint/crdlint/internal/rules"

// Rules returns the rules of this package.
func Rules() rules.Catalog {
	return rules.Catalog{rbacMissing(), rbacMarker(), shippedRBAC(), shippedBinding(), unknownResource()}
}
