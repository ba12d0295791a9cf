// Package controllers holds the rules that find bugs in the code that handles a CRD's objects: reconcilers, webhooks and
// the main function that sets them up.
//
// The input is the user's own code in SSA form (package flow), together with what package operator knows about kinds,
// clients and managers. The output is findings. Each rule starts in the file of its name:
//
//   - status-update finds a change to the status that is saved through the wrong endpoint. status_events.go turns
//     instructions into events (a write or a save), and status_update.go checks their order on the control-flow graph.
//   - optional-deref finds a dereference of a pointer field that users can omit. It is a search of the paths through
//     the code, which the overview in explore.go explains.
//   - invalid-condition traces each metav1.Condition back to the constants in it, and validates them against the
//     schema.
//   - manager-scheme compares the kinds that a program uses with the packages that it adds to each scheme.
//   - late-finalizer searches the paths of a function on which its object is being deleted (deletion_paths.go).
//   - invalid-owner checks the scopes of an owner and its child, and where a reference's kind comes from.
//
// Where a rule cannot see what the code does, as in a call into a dependency, it assumes that the code is correct.
// manager_scheme.go is the simplest file to start with.
package controllers

import "github.com/crdlint/crdlint/internal/rules"

// Rules returns the rules of this package.
func Rules() rules.Catalog {
	return rules.Catalog{statusUpdate(), optionalDeref(), invalidCondition(), managerScheme(), lateFinalizer(), invalidOwner()}
}
