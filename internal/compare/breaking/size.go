package breaking

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// fitsClientSideApply measures only the spec, because a CRD from a cluster also has a status, and a copy of itself in an annotation.
func fitsClientSideApply(definition *apiserver.CRD) bool {
	bare := &apiserver.CRD{TypeMeta: definition.TypeMeta, Spec: definition.Spec}
	bare.Name = definition.Name
	return apiserver.MeasureCRD(bare).Annotations <= apiserver.AnnotationLimit
}

// sizeChanges returns a change if the CRD has grown too large for a client-side apply. all holds every CRD of the comparison.
func sizeChanges(pair Pair, all []Pair) []Change {
	if fitsClientSideApply(pair.New) || !fitsClientSideApply(pair.Old) {
		return nil
	}
	return []Change{{
		Reason: ApplySizeExceeded, Delta: Delta{"size", "fits", "too large to apply"}, Field: "versions",
		What: fmt.Sprintf("has grown to over %s bytes, so users who upgrade it with a client-side kubectl apply get \"metadata.annotations: Too long\"",
			report.FormatNumber(apiserver.AnnotationLimit)),
		Hint:      "shorten its descriptions with the generator's option maxDescLen, or tell users to switch to kubectl apply --server-side",
		Hardening: slices.ContainsFunc(all, func(other Pair) bool { return !fitsClientSideApply(other.Old) }),
	}}
}
