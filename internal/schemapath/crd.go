package schemapath

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// WithoutSchemas splits a CRD into a shallow copy in which every version's schema is empty, and the original schemas.
func WithoutSchemas(crd *apiextensionsv1.CustomResourceDefinition) (frame *apiextensionsv1.CustomResourceDefinition, schemas []*Schema) {
	frame = new(*crd)
	frame.Spec.Versions = slices.Clone(crd.Spec.Versions)
	for i, version := range frame.Spec.Versions {
		if version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
			schemas = append(schemas, version.Schema.OpenAPIV3Schema)
			frame.Spec.Versions[i].Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &Schema{}}
		}
	}
	return frame, schemas
}

// OnlyConstraints returns a copy of a node without its description, type and children. It returns nil if nothing else is set,
// which is the case for most nodes.
func OnlyConstraints(node *Schema) *Schema {
	rest := *node
	rest.Description, rest.Type, rest.Properties = "", "", nil
	if (Step{Edge: Items}).In(node) != nil {
		rest.Items = nil
	}
	if (Step{Edge: Values}).In(node) != nil {
		rest.AdditionalProperties = nil
	}
	if reflect.ValueOf(&rest).Elem().IsZero() {
		return nil
	}
	return new(rest)
}

// KeepsUnknown reports whether a node sets x-kubernetes-preserve-unknown-fields, so that the API server keeps undeclared
// fields.
func KeepsUnknown(schema *Schema) bool {
	return schema.XPreserveUnknownFields != nil && *schema.XPreserveUnknownFields
}

// PrunesAllFields reports whether a node is an object from which the API server prunes every field.
func PrunesAllFields(schema *Schema) bool {
	return schema.Type == "object" && len(schema.Properties) == 0 && schema.AdditionalProperties == nil && !KeepsUnknown(schema)
}

// IsScalar reports whether a node is a string, a number or a boolean.
func IsScalar(schema *Schema) bool {
	return schema.XIntOrString || schema.Type != "" && schema.Type != "object" && schema.Type != "array"
}

// VersionIn returns a CRD's entry for a version, or nil.
func VersionIn(crd *apiextensionsv1.CustomResourceDefinition, name string) *apiextensionsv1.CustomResourceDefinitionVersion {
	for i := range crd.Spec.Versions {
		if crd.Spec.Versions[i].Name == name {
			return &crd.Spec.Versions[i]
		}
	}
	return nil
}

// SelfAndAllOf yields a node and, recursively, the members of its allOf. A value must satisfy all of them. controller-gen writes
// an allOf when a field and its type both set the same constraint.
func SelfAndAllOf(s *Schema) iter.Seq[*Schema] {
	return func(yield func(*Schema) bool) {
		for queue := []*Schema{s}; len(queue) > 0 && yield(queue[0]); queue = queue[1:] {
			for i := range queue[0].AllOf {
				queue = append(queue, &queue[0].AllOf[i])
			}
		}
	}
}

// RawValues returns the values of an enum as JSON.
func RawValues(values []apiextensionsv1.JSON) []string {
	raw := make([]string, len(values))
	for i, value := range values {
		raw[i] = string(value.Raw)
	}
	return raw
}

// Requires reports whether a node, or a member of its allOf, requires a property.
func Requires(schema *Schema, name string) bool {
	for part := range SelfAndAllOf(schema) {
		if slices.Contains(part.Required, name) {
			return true
		}
	}
	return false
}

// MayBeAbsent reports whether a step leads to a property that a stored object can lack: it is not required and has no
// default.
func MayBeAbsent(parent *Schema, step Step) bool {
	return step.Edge == Property && !slices.Contains(parent.Required, step.Name) && parent.Properties[step.Name].Default == nil
}

// EnumStrings returns the values of a node's enum that are strings.
func EnumStrings(schema *Schema) []string {
	var values []string
	for _, entry := range schema.Enum {
		var value string
		if json.Unmarshal(entry.Raw, &value) == nil {
			values = append(values, value)
		}
	}
	return values
}

// SchemaOf returns the schema of the version with an index in spec.versions, or nil.
func SchemaOf(definition *apiextensionsv1.CustomResourceDefinition, version int) *Schema {
	if validation := definition.Spec.Versions[version].Schema; validation != nil {
		return validation.OpenAPIV3Schema
	}
	return nil
}

// FieldPathInCRD returns the field path within a CRD of a schema node, as in
// spec.versions[0].schema.openAPIV3Schema.properties[spec].
func FieldPathInCRD(version int, path Path) string {
	return fmt.Sprintf("spec.versions[%d].schema.openAPIV3Schema%s", version, path.ServerNotation())
}

// WithChild returns a shallow copy of a node in which one child is replaced.
func WithChild(node *Schema, step Step, child *Schema) *Schema {
	copied := *node
	switch step.Edge {
	case Items:
		copied.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: child}
	case Values:
		copied.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: child}
	default:
		copied.Properties = maps.Clone(node.Properties)
		copied.Properties[step.Name] = *child
	}
	return &copied
}
