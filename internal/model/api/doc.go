// Package api is the model of a Kubernetes API that is written in Go: its kinds, versions, types and fields, each with its
// markers and its position in the source. Rules read this model instead of go/ast and go/types.
//
// [Build] takes a load.Program. It finds the kinds, and follows their fields to every type that they use, exactly as
// controller-gen (in these comments also "the generator") would. The result has three layers:
//
//   - A [Kind] has a [Version] for each package that declares it, and becomes one CRD.
//   - A [Type] or a [Field] is a Go declaration, and both embed [Decl]. The declared type is an [Expr], which also records
//     whether controller-gen will fail on it.
//   - A [Node] is a node of the generated schema, linked to the declarations that it came from. Nodes let a rule report a
//     problem with a schema at a line of Go. One declaration has many nodes if its type is used in many places.
//
// Build does not generate schemas. schema.Compile does that on a copy of the model, in which it sets the CRDs and nodes, and
// records the placeholders that it needed to get past faults. A fault is a reason why controller-gen fails.
//
// Start reading at Build in api.go, then decl.go and node.go.
package api
