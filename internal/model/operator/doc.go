// Package operator is the model of controllers and webhooks. It adds knowledge of Kubernetes and controller-runtime to the
// SSA form from package flow, for the rules that check controller code and RBAC.
//
// [Build] takes a load.Code and returns a [Model]. Rules walk the calls in Model.Flow, and ask this package what each means:
//
//   - request.go recognises a call that sends a [Request] to the API server, with its verb, subresource and object.
//     clientset.go does so for generated clients, and client.go traces where a client comes from.
//   - kind.go finds the [Kind] of a Go type or value, and reads its group, resource name and subresources from markers.
//   - manager.go recognises calls that set up a manager, a watch or a webhook.
//   - scheme.go works out which packages' kinds each scheme may have.
//   - owner.go recognises owner references, and conversion.go the functions that convert between versions.
//   - operator.go maps SSA instructions back to source ranges for findings.
//
// controller-runtime is recognised by import paths and names, so crdlint does not depend on any one release of it.
package operator
