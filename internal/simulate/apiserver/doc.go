// Package apiserver predicts how the Kubernetes API server responds to a CRD or to a custom resource. It needs no cluster:
// it calls the server's own validation libraries, and turns their errors into typed values.
//
// For a CRD, start at [CheckCRD] in crd.go. It returns a [Refusal] for each reason why the server would reject the CRD.
// refusal.go and reason.go classify the server's errors, strip.go removes rejected keywords to reveal further errors, and
// cost.go finds the size limits that a costly CEL rule needs. [MeasureCRD] returns a CRD's size.
//
// For an object, start at [Validator.Create] in write.go. A Validator prunes, defaults and validates an object in the same
// order as the server, and returns an [Admission] with the stored object and a [FieldError] for each problem.
//
// Only the libraries of the newest [Release] are linked in. Older releases are imitated: needs.go knows when each feature
// was added, and ranges.go and older_costs.go adjust a schema so that the libraries behave as an older server does.
//
// Two types exist only for speed. [SparseValidatorBuilder] compiles just the part of a schema that a few objects use, and
// [VerdictCache] validates just the part of a CRD that has changed since the last check.
package apiserver
