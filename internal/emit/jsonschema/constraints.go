package jsonschema

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// constrain adds the keywords that judge a node's own value.
func (s *schema) constrain(source *schemapath.Schema) {
	s.Type = typesOf(source)
	for part := range schemapath.Parts(source) {
		s.addPattern(portable(part.Pattern))
		s.addPattern(formatPattern(part.Format))
		// The server compares an object or list after defaulting, and a fraction after rounding.
		if part.Enum != nil && schemapath.IsScalar(source) && source.Type != "number" {
			s.addEnum(schemapath.RawValues(part.Enum))
		}
		if part.MultipleOf != nil && source.Type == "integer" { // on fractions, validators differ in their rounding
			s.MultipleOf = part.MultipleOf
		}
		s.require(part.Required...)
	}
	if source.XEmbeddedResource {
		s.require("apiVersion", "kind")
	}
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return source.Properties[name].Default != nil })
	s.limitNumber(source)
	s.MinLength, s.MaxLength = size(source, "minLength"), size(source, "maxLength")
	s.MinItems, s.MaxItems = size(source, "minItems"), size(source, "maxItems")
	s.limitProperties(source)
	if items := (schemapath.Step{Edge: schemapath.Items}).In(source); items != nil && source.XListType != nil {
		s.UniqueItems = *source.XListType == "set" && schemapath.IsScalar(items)
	}
}

func typesOf(source *schemapath.Schema) types {
	switch {
	case source.XIntOrString:
		return types{"integer", "string"}
	case source.Type == "":
		return nil
	case source.Type == "string" && source.Format != "" && apiserver.Newest().KnowsFormat("string", source.Format):
		return types{"string", "array"} // the server's check of the type lets a list pass for any format
	}
	return types{source.Type}
}

func (s *schema) addPattern(pattern string) {
	switch {
	case pattern == "" || pattern == s.Pattern:
	case s.Pattern == "":
		s.Pattern = pattern
	default:
		s.AllOf = append(s.AllOf, &schema{Pattern: pattern})
	}
}

func (s *schema) addEnum(values []string) {
	holder := s
	if s.Enum != nil {
		holder = &schema{}
		s.AllOf = append(s.AllOf, holder)
	}
	for _, value := range values {
		holder.Enum = append(holder.Enum, []byte(value))
	}
}

// formatPattern returns a pattern that all values of a format match, or "". The keyword format would not do: JSON
// Schema gives the same names stricter meanings.
func formatPattern(format string) string {
	const date = `^[0-9]{4}-[0-9]{2}-[0-9]{2}`
	switch strings.ReplaceAll(format, "-", "") {
	case "date":
		return date + "$"
	case "datetime":
		return date + `[Tt][0-9]{2}:[0-9]{2}:[0-9]{2}([^\n][0-9]+)?([Zz]|[+-][0-9]{2}:[0-9]{2})([Tt]|$)`
	case "byte":
		return `^[A-Za-z0-9+/]*={0,2}$`
	case "uuid", "uuid3", "uuid4", "uuid5":
		return `^[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}$`
	}
	return ""
}

func size(source *schemapath.Schema, keyword string) *int64 {
	if bound := schemapath.Tightest(source, keyword); bound.Exists() && bound.Limit < math.MaxInt64 {
		return new(int64(bound.Limit))
	}
	return nil
}

func (s *schema) limitNumber(source *schemapath.Schema) {
	lower, upper := schemapath.Tightest(source, "minimum"), schemapath.Tightest(source, "maximum")
	if source.Type == "integer" && source.Format == "int32" {
		lower.Limit, upper.Limit = max(lower.Limit, math.MinInt32), min(upper.Limit, math.MaxInt32)
	}
	// The server holds a whole number against a bound with its fraction cut off, so 0 passes a minimum of 0.5.
	holder := func(bound schemapath.Bound, cutLoosens bool) *schema {
		whole := math.Trunc(bound.Limit)
		if whole == bound.Limit || !cutLoosens {
			return s
		}
		passes := &schema{Enum: []json.RawMessage{[]byte(strconv.FormatInt(int64(whole), 10))}}
		s.AllOf = append(s.AllOf, &schema{If: &schema{Not: passes}, Then: &schema{}})
		return s.AllOf[len(s.AllOf)-1].Then
	}
	switch {
	case !lower.Exists():
	case lower.Exclusive:
		s.ExclusiveMinimum = &lower.Limit
	default:
		holder(lower, lower.Limit > 0).Minimum = &lower.Limit
	}
	switch {
	case !upper.Exists():
	case upper.Exclusive:
		s.ExclusiveMaximum = &upper.Limit
	default:
		holder(upper, upper.Limit < 0).Maximum = &upper.Limit
	}
}

// limitProperties allows for the defaults that the server adds before it counts, and for the nulls that it drops.
func (s *schema) limitProperties(source *schemapath.Schema) {
	if least := size(source, "minProperties"); least != nil {
		for _, property := range source.Properties {
			if property.Default != nil {
				*least--
			}
		}
		if *least > 0 {
			s.MinProperties = least
		}
	}
	if most := size(source, "maxProperties"); most != nil {
		hasNoNull := &schema{Others: &schema{Not: &schema{Type: types{"null"}}}}
		s.AllOf = append(s.AllOf, &schema{If: hasNoNull, Then: &schema{MaxProperties: most}})
	}
}
