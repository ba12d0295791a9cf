package schemapath

import (
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/jsonpath"

	"github.com/crdlint/crdlint/internal/base/jsontag"
)

// JSONPathMatch is the result of following a JSONPath through a schema.
type JSONPathMatch struct {
	// Path and Schema are the last node that the JSONPath reached.
	Path   Path
	Schema *Schema
	// Missing is the next name in the JSONPath if that node has no such property, or "[]" if the JSONPath indexes a node
	// that is not a list. Otherwise it is empty.
	Missing string
	// Unknown means that the JSONPath cannot be checked. It leads into a part of the object that the schema does not
	// describe, or uses syntax that FollowJSONPath does not support, such as a wildcard.
	Unknown bool
}

// FollowJSONPath resolves a printer column's JSONPath with the parser that the API server uses for it.
func FollowJSONPath(expression string, root *Schema) (JSONPathMatch, error) {
	parser, err := jsonpath.Parse("column", "{"+expression+"}")
	if err != nil {
		return JSONPathMatch{}, err
	}
	at := JSONPathMatch{Schema: root}
	for _, node := range parser.Root.Nodes {
		at = at.follow(node)
	}
	return at, nil
}

func (at JSONPathMatch) follow(node jsonpath.Node) JSONPathMatch {
	if at.Unknown || at.Missing != "" {
		return at
	}
	switch node := node.(type) {
	case *jsonpath.ListNode:
		for _, inner := range node.Nodes {
			at = at.follow(inner)
		}
		return at
	case *jsonpath.FieldNode:
		return at.Field(node.Value)
	case *jsonpath.FilterNode:
		if tested := at.Item().follow(node.Left); tested.Missing != "" {
			return tested
		}
		return at.Item()
	case *jsonpath.ArrayNode:
		return at.Item()
	}
	at.Unknown = true
	return at
}

// Item continues the lookup into the items of a list.
func (at JSONPathMatch) Item() JSONPathMatch {
	switch next, ok := at.step(Step{Edge: Items}); {
	case at.Unknown || at.Missing != "":
	case ok:
		return next
	case at.Schema.Type != "" && at.Schema.Type != "array":
		at.Missing = "[]"
	default:
		at.Unknown = true
	}
	return at
}

// Field continues the lookup into a property or a map's value.
func (at JSONPathMatch) Field(name string) JSONPathMatch {
	if at.Unknown || at.Missing != "" || name == "" {
		return at
	}
	// The server fills in the metadata of a resource, whatever its schema says.
	if name == "metadata" && (len(at.Path) == 0 || at.Schema.XEmbeddedResource) {
		return JSONPathMatch{Path: at.Path.Join(Step{Name: name}), Schema: metadataSchema()}
	}
	for _, step := range []Step{{Name: name}, {Edge: Values}} {
		if next, ok := at.step(step); ok {
			return next
		}
	}
	if KeepsUnknown(at.Schema) {
		at.Unknown = true
	} else {
		at.Missing = name
	}
	return at
}

func (at JSONPathMatch) step(step Step) (JSONPathMatch, bool) {
	child := step.In(at.Schema)
	return JSONPathMatch{Path: at.Path.Join(step), Schema: child}, child != nil
}

// metadataSchema returns a schema that has the fields of ObjectMeta as its properties, and allows any value in each.
func metadataSchema() *Schema {
	schema := &Schema{Type: "object", Properties: map[string]Schema{}}
	for field := range reflect.TypeFor[metav1.ObjectMeta]().Fields() {
		name := jsontag.Parse(field.Tag).Name
		schema.Properties[name] = Schema{XPreserveUnknownFields: new(true)}
	}
	return schema
}

// SplitJSONPath splits a simple JSONPath, such as .spec.replicas, into its field names.
func SplitJSONPath(jsonPath string) []string {
	return strings.Split(strings.TrimPrefix(jsonPath, "."), ".")
}
