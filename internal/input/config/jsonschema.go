package config

import (
	"encoding/json"
)

// shape is a JSON Schema, with only the keywords that are needed to describe the settings file.
type shape struct {
	Schema               string           `json:"$schema,omitempty"`
	Ref                  string           `json:"$ref,omitempty"`
	Description          string           `json:"description,omitempty"`
	Type                 []string         `json:"type,omitempty"`
	Const                int              `json:"const,omitempty"`
	Enum                 []string         `json:"enum,omitempty"`
	AnyOf                []shape          `json:"anyOf,omitempty"`
	Items                *shape           `json:"items,omitempty"`
	Properties           map[string]shape `json:"properties,omitempty"`
	PropertyNames        *shape           `json:"propertyNames,omitempty"`
	PatternProperties    map[string]shape `json:"patternProperties,omitempty"`
	AdditionalProperties *bool            `json:"additionalProperties,omitempty"`
	Definitions          map[string]shape `json:"definitions,omitempty"`
}

func text() shape                  { return shape{Type: []string{"string", "null"}} }
func oneOf(values ...string) shape { return shape{Enum: values} }
func ruleName() shape              { return shape{Ref: "#/definitions/rule"} }

func listOf(item shape) shape {
	return shape{AnyOf: []shape{{Type: []string{"array", "null"}, Items: &item}, item}}
}

func mapOf(name, value shape) shape {
	return shape{Type: []string{"object", "null"}, PropertyNames: &name, PatternProperties: map[string]shape{".": value}}
}

func objectOf(keys []key) shape {
	object := shape{Type: []string{"object", "null"}, Properties: map[string]shape{}, AdditionalProperties: new(false)}
	for _, k := range keys {
		k.shape.Description = k.doc
		object.Properties[k.name] = k.shape
	}
	return object
}

// JSONSchema returns a JSON Schema of the settings file, for editors. It is built from the table of keys that Read uses.
func JSONSchema(ruleNames []string) ([]byte, error) {
	root := objectOf((&reader{Settings: &Settings{}}).keys())
	root.Schema = "http://json-schema.org/draft-07/schema#"
	root.Description = "The settings of crdlint. Paths are relative to this file."
	root.Definitions = map[string]shape{"rule": oneOf(ruleNames...)}
	encoded, err := json.MarshalIndent(root, "", "  ")
	return append(encoded, '\n'), err
}
