package solver

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Presence is used in place of a JSON value, to say only whether a field is set.
type Presence int

// Absent means that the field is left out, and Present that any valid value will do.
const (
	Absent Presence = iota
	Present
)

// Equal compares two JSON values, or Presences.
func Equal(a, b any) bool { return equality.Semantic.DeepEqual(a, b) }

// Get returns the value at a path, or Absent. In a list it takes the first item. In a map it takes the key in the step's
// Name, or else the smallest key. Set picks the same entries.
func Get(value any, path schemapath.Path) any {
	for _, step := range path {
		present := false
		switch container := value.(type) {
		case []any:
			if present = step.Edge == schemapath.Items && len(container) > 0; present {
				value = container[0]
			}
		case map[string]any:
			value, present = container[keyOf(step, container)]
		}
		if !present {
			return Absent
		}
	}
	return value
}

func keyOf(step schemapath.Step, container map[string]any) string {
	switch {
	case step.Name != "":
		return step.Name
	case len(container) == 0:
		return "a"
	}
	return slices.Min(slices.Collect(maps.Keys(container)))
}

// Set returns a copy of an object with the value at path replaced. Missing parents are created, with their required
// fields. The value may be Absent or Present.
func (m *Maker) Set(object apiserver.Object, path schemapath.Path, value any) apiserver.Object {
	if len(path) == 0 {
		value = Present // the root cannot be removed or replaced, since it holds the object's name and kind
	}
	return m.set(runtime.DeepCopyJSON(object), path, 0, value).(apiserver.Object)
}

// With applies Set for each setting in order. With no settings it returns the object itself, not a copy.
func (m *Maker) With(object apiserver.Object, settings ...Setting) apiserver.Object {
	for _, setting := range settings {
		object = m.Set(object, setting.Path, setting.Value)
	}
	return object
}

// set is the recursive part of Set. The container is the current value at path[:depth]. The function may modify it, and
// returns its replacement.
func (m *Maker) set(container any, path schemapath.Path, depth int, value any) any {
	isLast := depth == len(path)
	switch {
	case isLast && value == Absent:
		return Absent
	case isLast && value != Present:
		return runtime.DeepCopyJSONValue(value)
	case container == Absent || container == nil:
		container = m.SampleValue(path[:depth], 0)
	}
	if isLast {
		return container
	}
	child := m.set(Get(container, path[depth:depth+1]), path, depth+1, value)
	switch container := container.(type) {
	case []any:
		if child == Absent {
			return container[min(len(container), 1):]
		}
		return append([]any{child}, container[min(len(container), 1):]...)
	case map[string]any:
		key := keyOf(path[depth], container)
		container[key] = child
		if child == Absent {
			delete(container, key)
		}
	}
	return container
}

// SampleValue returns a newly allocated small value for the node at path. The value satisfies the node's OpenAPI keywords if
// any guess does. Different variant numbers give different values, where the schema allows several.
func (m *Maker) SampleValue(path schemapath.Path, variant int) any {
	schema := path.In(m.Schema)
	switch {
	case schema == nil:
		return map[string]any{}
	case !isContainer(schema):
		values := m.SampleScalars(path)
		if len(values) == 0 {
			values = scalarGuesses(schema)
		}
		return runtime.DeepCopyJSONValue(values[variant%len(values)])
	case schema.Type == "array":
		items := make([]any, entryCount(schema, "minItems"))
		for i := range items {
			items[i] = m.SampleValue(path.Join(schemapath.Step{Edge: schemapath.Items}), variant+i)
		}
		return items
	case schema.AdditionalProperties != nil && len(schema.Properties) == 0:
		entries := map[string]any{}
		for i := range entryCount(schema, "minProperties") {
			entries[string(rune('a'+i))] = m.SampleValue(path.Join(schemapath.Step{Edge: schemapath.Values}), variant)
		}
		return entries
	}
	return m.objectValue(path, schema, variant)
}

// isContainer reports whether a node's value is built from the values of its children. That is so for an object or a
// list, unless it has an enum.
func isContainer(schema *schemapath.Schema) bool {
	return EnumOf(schema) == nil && (schema.Type == "object" || schema.Type == "array")
}

// entryCount returns how many entries to put in a list or map, given its minItems or minProperties keyword. It is at least
// one, because omitempty may drop an empty list or map.
func entryCount(schema *schemapath.Schema, keyword string) int {
	const most = 26
	return int(min(max(schemapath.TightestBound(schema, keyword).Limit, 1), most))
}

func (m *Maker) objectValue(path schemapath.Path, schema *schemapath.Schema, variant int) map[string]any {
	object := map[string]any{}
	if suggested := m.suggest(path); suggested != nil {
		if fields, ok := suggested[variant%len(suggested)].(map[string]any); ok {
			return runtime.DeepCopyJSON(fields)
		}
	}
	for _, name := range schema.Required {
		object[name] = m.SampleValue(path.Join(schemapath.Step{Name: name}), variant)
	}
	wanted := schemapath.TightestBound(schema, "minProperties").Limit
	if variant > 0 && len(object) == 0 {
		wanted, variant = max(wanted, 1), variant-1
	}
	if float64(len(object)) < wanted {
		for _, name := range scalarsFirst(schema) {
			if _, has := object[name]; !has && float64(len(object)) < wanted {
				object[name] = m.SampleValue(path.Join(schemapath.Step{Name: name}), variant)
			}
		}
	}
	if float64(len(object)) < wanted && schemapath.KeepsUnknown(schema) {
		object["a"] = int64(variant)
	}
	if schema.XEmbeddedResource {
		object["apiVersion"], object["kind"] = "v1", "ConfigMap"
	}
	return object
}

func scalarsFirst(schema *schemapath.Schema) []string {
	var scalars, others []string
	for step, child := range schemapath.Children(schema) {
		if schemapath.IsScalar(child) {
			scalars = append(scalars, step.Name)
		} else if step.Edge == schemapath.Property {
			others = append(others, step.Name)
		}
	}
	return append(scalars, others...)
}

// SampleScalars returns a few distinct values that satisfy the OpenAPI keywords of a node that is not a container. It returns
// none if no guess satisfies them.
func (m *Maker) SampleScalars(path schemapath.Path) []any {
	return m.scalars.Value(path.ServerNotation(), func() []any {
		schema, most := path.In(m.Schema), 3
		if EnumOf(schema) != nil {
			most = 12
		}
		var values []any
		for _, guess := range slices.Concat(m.suggest(path), scalarGuesses(schema)) {
			isNew := !slices.ContainsFunc(values, func(value any) bool { return Equal(value, guess) })
			if len(values) < most && isNew && m.Fits(schema, guess) {
				values = append(values, guess)
			}
		}
		return values
	})
}

// SampleValues returns some different small values for any node.
func (m *Maker) SampleValues(path schemapath.Path) []any {
	if !isContainer(path.In(m.Schema)) {
		return m.SampleScalars(path)
	}
	return slices.CompactFunc([]any{m.SampleValue(path, 0), m.SampleValue(path, 1)}, Equal)
}

// Fits reports whether a value meets the OpenAPI keywords of a node.
func (m *Maker) Fits(schema *schemapath.Schema, value any) bool {
	return apiserver.Fits(schema, value, m.release)
}
