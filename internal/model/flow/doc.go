// Package flow answers questions about data flow and calls in the user's own code. [Build] converts a load.Code to SSA form
// with go/ssa, and indexes its calls and stores. The main queries are:
//
//   - [Program.AccessPathOf]: which part of which object is this value? The answer is a path such as w.Status.Phase.
//   - [Program.Sources]: where may this value come from?
//   - [Program.Callee] and [Program.Reachable]: which functions does this code run?
//   - [ConditionsOf] and [Program.Switches]: what decides whether this code runs?
//
// The analyses are simple approximations, with no pointer analysis. They ignore the order of statements, merge all callers
// of a function, and treat a struct field as one location for all values of the struct type. They look only inside
// Program.Functions, and never into dependencies or generated files. The package knows nothing about Kubernetes; package
// operator adds that.
//
// Start reading at program.go.
package flow
