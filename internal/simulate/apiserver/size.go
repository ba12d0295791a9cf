package apiserver

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// The limits on the size of a CRD, in bytes.
const (
	// AnnotationLimit is the limit on all annotations together. It matters for client-side kubectl apply, which keeps a
	// copy of the CRD in an annotation.
	AnnotationLimit = validation.TotalAnnotationSizeLimitB
	// StorageLimit is etcd's default limit on a request.
	StorageLimit = 3 << 19
	// RequestLimit is the API server's limit on a request.
	RequestLimit = 3 << 20
)

// Size holds the sizes of a CRD in bytes, as they count against AnnotationLimit, StorageLimit and RequestLimit.
type Size struct{ Annotations, Stored, Request int }

// Storable reports whether a CRD of this size is within the server's request limit and etcd's default limit.
func (s Size) Storable() bool { return s.Stored <= StorageLimit && s.Request <= RequestLimit }

// MeasureCRD returns the sizes of a CRD.
func MeasureCRD(definition *CRD) Size {
	frame, schemas := schemapath.WithoutSchemas(definition)
	bare := jsonSize(frame) - jsonSize(frame.Status) - len(`,"status":`) - len(schemas)*len("{}")
	size := Size{Request: bare}
	for _, schema := range schemas {
		size.Request += SchemaSize(schema)
	}
	size.Stored, size.Annotations = size.Request, len(corev1.LastAppliedConfigAnnotation)+size.Request+len("\n")
	for key, value := range definition.Annotations {
		size.Annotations += len(key) + len(value)
	}
	// The server stores CRDs in the v1beta1 form, which holds the schema only once if all versions have the same one.
	differs := func(schema *schemapath.Schema) bool { return !equality.Semantic.DeepEqual(schema, schemas[0]) }
	if size.Stored > StorageLimit && len(schemas) > 1 && !slices.ContainsFunc(schemas[1:], differs) {
		size.Stored = bare + SchemaSize(schemas[0])
	}
	return size
}

// SchemaSize returns the length of a schema as compact JSON. It adds up the sizes of the nodes, because encoding the
// schema is slow: that copies each node once for every list and map above it.
func SchemaSize(node *schemapath.Schema) int {
	// Each member is counted with a comma after it. The last member has no comma, and that byte counts for the closing
	// brace.
	members := StringMemberSize("description", node.Description) + StringMemberSize("type", node.Type)
	if constraints := schemapath.OnlyConstraints(node); constraints != nil {
		if size := jsonSize(constraints); size > len("{}") {
			members += size - len("{")
		}
	}
	if items := (schemapath.Step{Edge: schemapath.Items}).In(node); items != nil {
		members += len(`"items":,`) + SchemaSize(items)
	}
	if values := (schemapath.Step{Edge: schemapath.Values}).In(node); values != nil {
		members += len(`"additionalProperties":,`) + SchemaSize(values)
	}
	if len(node.Properties) > 0 {
		members += len(`"properties":{,`)
		var child schemapath.Schema
		for name := range node.Properties {
			child = node.Properties[name]
			members += quotedSize(name) + len(":,") + SchemaSize(&child)
		}
	}
	return len("{") + max(members, len("}"))
}

// valueSize returns the length of a decoded value as compact JSON.
func valueSize(value any) int {
	members := 0
	switch value := value.(type) {
	case string:
		return quotedSize(value)
	case Object:
		for key, member := range value {
			members += quotedSize(key) + len(":,") + valueSize(member)
		}
	case []any:
		for _, item := range value {
			members += valueSize(item) + len(",")
		}
	default:
		return jsonSize(value)
	}
	return len("{") + max(members, len("}"))
}

// StringMemberSize returns the number of bytes that the member "key":"text" and its comma add to a JSON object. An empty text is
// omitted, and adds 0.
func StringMemberSize(key, text string) int {
	if text == "" {
		return 0
	}
	return len(key) + len(`"":,`) + quotedSize(text)
}

func quotedSize(text string) int {
	size := len(text) + len(`""`)
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\' || c == '\n':
			size++
		case c < ' ' || c > '~' || c == '<' || c == '>' || c == '&':
			return jsonSize(text)
		}
	}
	return size
}

func jsonSize[T any](value T) int {
	encoded, _ := json.Marshal(value) // the types of a CRD always encode
	return len(encoded)
}
