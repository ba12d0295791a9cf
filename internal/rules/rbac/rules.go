// Package rbac holds the rules about a controller's permissions: the +kubebuilder:rbac markers, from which controller-gen
// generates a role, and the roles that users install.
//
// grants.go parses each comment line that is, or was meant to be, an RBAC marker into a grantMarker, and adds those up to a
// role. finder.go works out which permissions each call needs, and needs.go describes such a need.
//
//   - rbac-marker (rbac_marker.go) reports a marker that is misspelled, misplaced or does not parse. names.go checks
//     the marker's verbs, groups and resources against the built-in resources and the user's own kinds, and rejected.go
//     finds those that make the role invalid.
//   - rbac-missing (rbac_missing.go) reports a call that the markers do not allow. elsewhere.go finds permissions that are
//     granted without markers.
//   - rbac-unused (rbac_unused.go) reports a grant that no code can need. possible_uses.go finds all that the code might request.
//   - shipped-rbac (shipped_rbac.go) reports a call that the roles of an installation do not allow. programs.go decides
//     which code an installation runs, and unseen.go what the markers say about requests of an unknown kind.
//   - shipped-binding (shipped_binding.go) and unknown-resource (unknown_resource.go) report names in YAML that lead nowhere.
//
// Every fix widens the role, so every fix is unsafe. Start reading at grants.go.
package rbac

import "github.com/crdlint/crdlint/internal/rules"

// Rules returns the rules of this package.
func Rules() rules.Catalog {
	return rules.Catalog{rbacMissing(), rbacMarker(), rbacUnused(), shippedRBAC(), shippedBinding(), unknownResource()}
}
