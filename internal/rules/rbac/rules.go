// Package rbac holds the rules about +kubebuilder:rbac markers, from which controller-gen makes a controller's role.
package rbac

import "github.com/crdlint/crdlint/internal/rules"

// Rules returns the family.
func Rules() rules.Catalog { return rules.Catalog{rbacMissing(), rbacMarker()} }
