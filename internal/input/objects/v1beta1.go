package objects

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// convertToV1 converts a v1beta1 CRD to v1. v1beta1 keeps unknown fields by default and v1 prunes them, so this also
// changes the schema to keep every field that the server kept before.
func convertToV1(old *v1beta1.CustomResourceDefinition) (*apiextensionsv1.CustomResourceDefinition, error) {
	hadConversion, stored := old.Spec.Conversion != nil, old.Status.StoredVersions
	v1beta1.SetObjectDefaults_CustomResourceDefinition(old)
	internal, converted := &apiextensions.CustomResourceDefinition{}, &apiextensionsv1.CustomResourceDefinition{}
	if err := v1beta1.Convert_v1beta1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(old, internal, nil); err != nil {
		return nil, err
	}
	if err := apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition(internal, converted, nil); err != nil {
		return nil, err
	}
	// The converted versions all point to the same schema. The copy gives each version its own.
	converted = converted.DeepCopy()
	converted.APIVersion, converted.Kind, converted.Status.StoredVersions = CRDGroup+"/v1", CRDKind, stored
	if !hadConversion {
		converted.Spec.Conversion = nil
	}
	if !converted.Spec.PreserveUnknownFields {
		return converted, nil
	}
	converted.Spec.PreserveUnknownFields = false
	for i := range converted.Spec.Versions {
		if schemapath.SchemaOf(converted, i) == nil {
			converted.Spec.Versions[i].Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &schemapath.Schema{}}
		}
		root := schemapath.SchemaOf(converted, i)
		if root.Type == "" {
			root.Type = "object"
		}
		preserveUnknownFields(root, true)
	}
	return converted, nil
}

// preserveUnknownFields changes a schema node and all its descendants so that the server keeps unknown fields in them. Setting
// x-kubernetes-preserve-unknown-fields on the root is not enough, because pruning resumes inside each declared field.
func preserveUnknownFields(node *schemapath.Schema, isRoot bool) {
	if isIntOrString(node) {
		node.XIntOrString, node.AnyOf = true, []schemapath.Schema{{Type: "integer"}, {Type: "string"}}
	}
	// With additionalProperties: true, the server still prunes the fields nested inside each value, so remove it.
	if more := node.AdditionalProperties; more != nil && more.Allows && more.Schema == nil {
		node.AdditionalProperties = nil
	}
	if node.Type == "array" && node.Items == nil {
		node.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &schemapath.Schema{}}
	}
	if node.Type == "object" && node.AdditionalProperties == nil || node.Type == "" && !node.XIntOrString {
		node.XPreserveUnknownFields = new(true)
	}
	for step := range schemapath.Children(node) {
		schemapath.Path{step}.Edit(node, func(child *schemapath.Schema) {
			switch ofResource := step.Edge == schemapath.Property && (isRoot || node.XEmbeddedResource); {
			case ofResource && step.Name == "metadata":
				// The server has its own schema for metadata, and rejects a description on the root's metadata.
				child.Type, child.Description = "object", ""
			case ofResource && (step.Name == "apiVersion" || step.Name == "kind"):
				child.Type = "string"
			default:
				preserveUnknownFields(child, false)
			}
		})
	}
}

// isIntOrString reports whether a node is an anyOf of integer and string, which is how generators wrote an int-or-string
// before x-kubernetes-int-or-string existed.
func isIntOrString(node *schemapath.Schema) bool {
	has := func(jsonType string) bool {
		return slices.ContainsFunc(node.AnyOf, func(s schemapath.Schema) bool {
			return equality.Semantic.DeepEqual(s, schemapath.Schema{Type: jsonType})
		})
	}
	return node.Type == "" && len(node.AnyOf) == 2 && has("integer") && has("string")
}

// PreserveUnknownFields returns what the CRD's document says for spec.preserveUnknownFields, or else the default of its
// apiVersion. The converted CRD does not show that.
func (d *Definition) PreserveUnknownFields() (value, isSet bool) {
	value, isSet, _ = unstructured.NestedBool(d.From.Object, "spec", "preserveUnknownFields") // the CRD has been decoded
	return value || !isSet && d.From.IsV1beta1(), isSet
}
