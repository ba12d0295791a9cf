package objects

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// convert returns the v1 form of a CRD, under which the server prunes nothing that it kept before.
func convert(old *v1beta1.CustomResourceDefinition) (*apiextensionsv1.CustomResourceDefinition, error) {
	hadConversion, stored := old.Spec.Conversion != nil, old.Status.StoredVersions
	v1beta1.SetObjectDefaults_CustomResourceDefinition(old)
	internal, converted := &apiextensions.CustomResourceDefinition{}, &apiextensionsv1.CustomResourceDefinition{}
	if err := v1beta1.Convert_v1beta1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(old, internal, nil); err != nil {
		return nil, err
	}
	if err := apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition(internal, converted, nil); err != nil {
		return nil, err
	}
	converted = converted.DeepCopy() // its versions share one schema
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
		keepUnknown(root, true)
	}
	return converted, nil
}

// keepUnknown makes a node and all below it keep unknown fields. The server resumes pruning at each declared field,
// so marking the root is not enough.
func keepUnknown(node *schemapath.Schema, isRoot bool) {
	if isIntOrString(node) {
		node.XIntOrString, node.AnyOf = true, []schemapath.Schema{{Type: "integer"}, {Type: "string"}}
	}
	// The server prunes all that is nested in the values of additionalProperties: true.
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
				// The server knows the fields of metadata, and takes no description of it at the root.
				child.Type, child.Description = "object", ""
			case ofResource && (step.Name == "apiVersion" || step.Name == "kind"):
				child.Type = "string"
			default:
				keepUnknown(child, false)
			}
		})
	}
}

// isIntOrString recognises how generators wrote an int-or-string before the schema had a word for it.
func isIntOrString(node *schemapath.Schema) bool {
	has := func(jsonType string) bool {
		return slices.ContainsFunc(node.AnyOf, func(s schemapath.Schema) bool {
			return equality.Semantic.DeepEqual(s, schemapath.Schema{Type: jsonType})
		})
	}
	return node.Type == "" && len(node.AnyOf) == 2 && has("integer") && has("string")
}
