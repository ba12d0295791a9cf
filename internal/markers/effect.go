package markers

import (
	"reflect"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
)

// AppliedToEmptySchema applies the marker to an empty schema of a type that the marker accepts, and returns that schema. It returns nil
// if the marker is not a schema marker, or cannot be applied on its own.
func (m *Marker) AppliedToEmptySchema() *apiextensionsv1.JSONSchemaProps {
	keyword, _ := m.Keyword.CutItemsPrefix()
	schema := &apiextensionsv1.JSONSchemaProps{}
	if wanted := keyword.AcceptedJSONTypes(); wanted != nil {
		schema.Type = wanted[len(wanted)-1]
	}
	if marker, ok := m.Value.(crd.SchemaMarker); !ok || marker.ApplyToSchema(nil, schema) != nil {
		return nil
	}
	return schema
}

// SameEffect reports whether two markers have the same effect on a schema, even if they are spelled differently.
func (m *Marker) SameEffect(other *Marker) bool {
	return reflect.DeepEqual(m.Value, other.Value) || m.AppliedToEmptySchema() != nil && reflect.DeepEqual(m.AppliedToEmptySchema(), other.AppliedToEmptySchema())
}

// AppliesToWholeCRD reports whether the marker is for a kind's CRD as a whole, rather than for a schema.
func (m *Marker) AppliesToWholeCRD() bool {
	switch m.Value.(type) {
	case crd.SpecMarker, crd.Marker:
		return true
	}
	return false
}

// AcceptedJSONTypes returns the JSON types on which controller-gen accepts the keyword, or nil if it accepts the keyword on any type.
func (k Keyword) AcceptedJSONTypes() []string {
	switch k {
	case Minimum, Maximum, ExclusiveMinimum, ExclusiveMaximum, MultipleOf:
		return []string{"integer", "number"}
	case MinLength, MaxLength, Pattern:
		return []string{"string"}
	case MinItems, MaxItems, UniqueItems, ListType, ListMapKey:
		return []string{"array"}
	case MinProperties, MaxProperties, MapType, StructType:
		return []string{"object"}
	}
	return nil
}
