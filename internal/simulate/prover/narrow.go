package prover

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
)

// This file keeps the cost of a simulation independent of the size of the struct around the field. A huge struct may
// have a finding on each of its fields, which would otherwise take quadratic time.

// MaxRequired is the largest number of required values for which a simulation uses the whole schema. Above it, the
// schema is narrowed to the part that matters.
const MaxRequired = 64

// maxStructFields is the largest number of fields in one struct for which a simulation uses the whole schema.
const maxStructFields = 256

type nodeKey struct {
	version *api.Version
	path    string
}

// needsLargeObject reports whether the structs that enclose a node exceed MaxRequired or maxStructFields.
func (p *Prover) needsLargeObject(n *api.Node) bool {
	required := 0
	for n = n.Parent; n != nil; n = n.Parent {
		required += p.required.Value(nodeKey{n.Version, n.Path().ServerNotation()}, func() int { return countRequiredValues(n.Schema) })
		if required > MaxRequired || len(n.Schema.Properties) > maxStructFields {
			return true
		}
	}
	return false
}

func countRequiredValues(schema *schemapath.Schema) (count int) {
	for _, name := range schema.Required {
		if child := (schemapath.Step{Name: name}).In(schema); child != nil {
			count += 1 + countRequiredValues(child)
		}
	}
	return count
}

// narrowSchemaToPath returns a copy of a schema with only the nodes along path, and those of their siblings that a constraint
// along path may refer to. The last argument is the text of the CEL rules and list keys further up.
func narrowSchemaToPath(schema *schemapath.Schema, path schemapath.Path, mentioned string) *schemapath.Schema {
	if len(path) == 0 {
		return schema
	}
	for _, rule := range schema.XValidations {
		mentioned += rule.Rule + rule.MessageExpression + rule.FieldPath
	}
	mentioned += strings.Join(schema.XListMapKeys, " ")
	kept, child := *schema, narrowSchemaToPath(path[0].In(schema), path[1:], mentioned)
	if path[0].Edge != schemapath.Property {
		return schemapath.WithChild(schema, path[0], child)
	}
	kept.Properties, kept.Required = map[string]schemapath.Schema{}, nil
	if areCounted := schema.MinProperties != nil || schema.MaxProperties != nil; areCounted || mentioned != "" {
		for name := range schema.Properties {
			if areCounted || celexpr.MayMentionField(mentioned, name) {
				kept.Properties[name] = schema.Properties[name]
			}
		}
	}
	kept.Properties[path[0].Name] = *child
	for _, name := range schemapath.PropertyNames(&kept) {
		if slices.Contains(schema.Required, name) {
			kept.Required = append(kept.Required, name)
		}
	}
	return &kept
}
