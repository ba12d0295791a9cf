package schemapath

import (
	"iter"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Schema is one node of a CRD's schema.
type Schema = apiextensionsv1.JSONSchemaProps

// Edge is the kind of link between a schema node and its child.
type Edge int

// The edges: to a named property, to the items of a list, to the values of a map.
const (
	Property Edge = iota
	Items
	Values
)

// Step leads from a node to one child.
type Step struct {
	Edge Edge
	// Name is the property's name, for a Property edge.
	Name string
}

// Path leads from the root of a schema to a node.
type Path []Step

// Join returns a new path that is one step longer.
func (p Path) Join(step Step) Path { return append(slices.Clip(p), step) }

// Contains reports whether another path is p or lies below it.
func (p Path) Contains(other Path) bool {
	return len(other) >= len(p) && slices.Equal(p, other[:len(p)])
}

// String writes the path as users know it: spec.ports[*].name.
func (p Path) String() string {
	var out strings.Builder
	for i, step := range p {
		switch {
		case step.Edge != Property:
			out.WriteString("[*]")
		case i > 0:
			out.WriteString("." + step.Name)
		default:
			out.WriteString(step.Name)
		}
	}
	return out.String()
}

// Describe is like String, but returns "the object" for the empty path, so that the result can be used in a sentence.
func (p Path) Describe() string {
	if len(p) == 0 {
		return "the object"
	}
	return p.String()
}

// In returns the child that the step leads to, or nil. The result for a property is a shallow copy; use Path.Edit to
// change it.
func (s Step) In(schema *Schema) *Schema {
	switch {
	case schema == nil:
	case s.Edge == Items && schema.Items != nil:
		return schema.Items.Schema
	case s.Edge == Values && schema.AdditionalProperties != nil:
		return schema.AdditionalProperties.Schema
	case s.Edge == Property:
		if child, ok := schema.Properties[s.Name]; ok {
			return &child
		}
	}
	return nil
}

// In returns the node that the path leads to, or nil.
func (p Path) In(schema *Schema) *Schema {
	for _, step := range p {
		schema = step.In(schema)
	}
	return schema
}

// Edit calls the given function on the node that the path leads to, if there is one.
func (p Path) Edit(schema *Schema, change func(*Schema)) {
	if len(p) == 0 {
		change(schema)
		return
	}
	if child := p[0].In(schema); child != nil {
		p[1:].Edit(child, change)
		if p[0].Edge == Property {
			schema.Properties[p[0].Name] = *child
		}
	}
}

// Children yields a node's children in a fixed order.
func Children(schema *Schema) iter.Seq2[Step, *Schema] {
	return func(yield func(Step, *Schema) bool) {
		for _, step := range []Step{{Edge: Items}, {Edge: Values}} {
			if child := step.In(schema); child != nil && !yield(step, child) {
				return
			}
		}
		for _, name := range PropertyNames(schema) {
			if step := (Step{Name: name}); !yield(step, step.In(schema)) {
				return
			}
		}
	}
}

// PropertyNames returns the sorted names of a node's properties.
func PropertyNames(schema *Schema) []string {
	if schema == nil || len(schema.Properties) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(schema.Properties))
}

// Walk visits a node and then all that lie below it.
func Walk(schema *Schema, visit func(Path, *Schema)) {
	var walk func(Path, *Schema)
	walk = func(path Path, schema *Schema) {
		visit(path, schema)
		for step, child := range Children(schema) {
			walk(path.Join(step), child)
		}
	}
	walk(nil, schema)
}
