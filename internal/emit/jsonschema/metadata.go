package jsonschema

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdlint/crdlint/internal/base/jsontag"
)

// addResourceFields adds apiVersion, kind and metadata, which the API server accepts in any resource, whatever its schema
// says.
func addResourceFields(s *schema) {
	for _, name := range []string{"apiVersion", "kind"} {
		if s.Properties[name] == nil {
			s.addProperty(name, &schema{Description: metav1.TypeMeta{}.SwaggerDoc()[name]})
		}
	}
	s.addProperty("metadata", objectMeta())
}

// objectMeta returns a schema for what the API server can decode as ObjectMeta. Go's decoder accepts null for any field.
func objectMeta() *schema {
	docs := metav1.ObjectMeta{}.SwaggerDoc()
	meta := &schema{Description: docs[""], Type: jsonTypes{"object", "null"}, Others: false}
	for field := range reflect.TypeFor[metav1.ObjectMeta]().Fields() {
		name := jsontag.Parse(field.Tag).Name
		property := schemaForGoType(field.Type)
		property.Description = docs[name]
		meta.addProperty(name, property)
	}
	return meta
}

// schemaForGoType returns a schema with only the JSON types that Go can decode into t. For a struct, it accepts any value.
func schemaForGoType(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaForGoType(t.Elem())
	case reflect.String:
		return &schema{Type: jsonTypes{"string", "null"}}
	case reflect.Int64:
		return &schema{Type: jsonTypes{"integer", "null"}}
	case reflect.Slice:
		return &schema{Type: jsonTypes{"array", "null"}, Items: schemaForGoType(t.Elem())}
	case reflect.Map:
		return &schema{Type: jsonTypes{"object", "null"}, Others: schemaForGoType(t.Elem())}
	}
	return &schema{}
}

// requireName adds the rules for a top-level object's metadata: it needs a generateName or a valid name. The pattern allows
// an empty name, because the API server treats that as no name.
func requireName(meta *schema) {
	const label = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
	name := meta.Properties["name"]
	name.Pattern, name.MaxLength = `^(`+label+`(\.`+label+`)*)?$`, new(int64(validation.DNS1123SubdomainMaxLength))
	meta.Type = jsonTypes{"object"}
	meta.If, meta.Then = &schema{Not: &schema{Required: []string{"generateName"}}}, &schema{Required: []string{"name"}}
}
