package config

import (
	"encoding/json"
)

// jsonSchema is a JSON Schema, with only the keywords that are needed to describe the settings file.
type jsonSchema struct {
	Schema               string                `json:"$schema,omitempty"`
	Ref                  string                `json:"$ref,omitempty"`
	Description          string                `json:"description,omitempty"`
	Type                 []string              `json:"type,omitempty"`
	Const                int                   `json:"const,omitempty"`
	Enum                 []string              `json:"enum,omitempty"`
	AnyOf                []jsonSchema          `json:"anyOf,omitempty"`
	Items                *jsonSchema           `json:"items,omitempty"`
	Properties           map[string]jsonSchema `json:"properties,omitempty"`
	PropertyNames        *jsonSchema           `json:"propertyNames,omitempty"`
	PatternProperties    map[string]jsonSchema `json:"patternProperties,omitempty"`
	AdditionalProperties *bool                 `json:"additionalProperties,omitempty"`
	Definitions          map[string]jsonSchema `json:"definitions,omitempty"`
}

func stringSchema() jsonSchema               { return jsonSchema{Type: []string{"string", "null"}} }
func enumSchema(values ...string) jsonSchema { return jsonSchema{Enum: values} }
func ruleNameSchema() jsonSchema             { return jsonSchema{Ref: "#/definitions/rule"} }

func listOf(item jsonSchema) jsonSchema {
	return jsonSchema{AnyOf: []jsonSchema{{Type: []string{"array", "null"}, Items: &item}, item}}
}

func mapOf(name, value jsonSchema) jsonSchema {
	return jsonSchema{Type: []string{"object", "null"}, PropertyNames: &name, PatternProperties: map[string]jsonSchema{".": value}}
}

func objectOf(keys []settingKey) jsonSchema {
	object := jsonSchema{Type: []string{"object", "null"}, Properties: map[string]jsonSchema{}, AdditionalProperties: new(false)}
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
	root.Definitions = map[string]jsonSchema{"rule": enumSchema(ruleNames...)}
	encoded, err := json.MarshalIndent(root, "", "  ")
	return append(encoded, '\n'), err
}
