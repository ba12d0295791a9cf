package apiserver

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validation"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// The limits on the size of a CRD, in bytes.
const (
	// AnnotationLimit binds client-side kubectl apply, which keeps a copy of the CRD in an annotation.
	AnnotationLimit = validation.TotalAnnotationSizeLimitB
	// StorageLimit is etcd's default limit on a request.
	StorageLimit = 3 << 19
	// RequestLimit is the API server's limit on a request.
	RequestLimit = 3 << 20
)

// Size is what a CRD weighs against each limit.
type Size struct{ Annotations, Stored, Request int }

// Storable reports whether the server takes a CRD of this size, and etcd by default stores it.
func (s Size) Storable() bool { return s.Stored <= StorageLimit && s.Request <= RequestLimit }

// Measure returns the sizes of a CRD.
func Measure(definition *CRD) Size {
	bare := *definition
	bare.Spec.Versions = slices.Clone(bare.Spec.Versions)
	schemas, first := 0, 0
	for i := range bare.Spec.Versions {
		if schema := SchemaOf(definition, i); schema != nil {
			size := SchemaSize(schema) - len("{}")
			if schemas += size; i == 0 {
				first = size
			}
			bare.Spec.Versions[i].Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &schemapath.Schema{}}
		}
	}
	rest := jsonSize(bare) - jsonSize(bare.Status) - len(`,"status":`)
	size := Size{Request: rest + schemas, Stored: rest + schemas}
	size.Annotations = len(corev1.LastAppliedConfigAnnotation) + size.Request + len("\n")
	for key, value := range definition.Annotations {
		size.Annotations += len(key) + len(value)
	}
	// The server stores CRDs in the v1beta1 form, in which versions that agree share one schema.
	if size.Stored > StorageLimit && !slices.ContainsFunc(definition.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return !equality.Semantic.DeepEqual(v.Schema, definition.Spec.Versions[0].Schema)
	}) {
		size.Stored = rest + first
	}
	return size
}

// SchemaSize returns the length of a schema as compact JSON.
func SchemaSize(schema *schemapath.Schema) int { return jsonSize(schema) }

func jsonSize[T any](value T) int {
	encoded, _ := json.Marshal(value) // the types of a CRD always encode
	return len(encoded)
}
