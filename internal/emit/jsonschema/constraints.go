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

// addConstraints adds to s the keywords that validate the value of source itself, as opposed to its fields or items.
func (s *schema) addConstraints(source *schemapath.Schema) {
	s.Type = typesOf(source)
	for part := range schemapath.SelfAndAllOf(source) {
		s.addPattern(portablePattern(part.Pattern))
		s.addPattern(patternForFormat(part.Format))
		// An enum is copied only where JSON Schema compares as the API server does. The server compares an object or a list
		// after applying defaults, and a fractional number after rounding.
		if part.Enum != nil && schemapath.IsScalar(source) && source.Type != "number" {
			s.addEnum(schemapath.RawValues(part.Enum))
		}
		if part.MultipleOf != nil && source.Type == "integer" { // validators round fractional numbers differently
			s.MultipleOf = part.MultipleOf
		}
		s.require(part.Required...)
	}
	if source.XEmbeddedResource {
		s.require("apiVersion", "kind")
	}
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return source.Properties[name].Default != nil })
	s.addNumberBounds(source)
	s.MinLength, s.MaxLength = sizeBound(source, "minLength"), sizeBound(source, "maxLength")
	s.MinItems, s.MaxItems = sizeBound(source, "minItems"), sizeBound(source, "maxItems")
	s.addPropertyCountBounds(source)
	if items := (schemapath.Step{Edge: schemapath.Items}).In(source); items != nil && source.XListType != nil {
		s.UniqueItems = *source.XListType == "set" && schemapath.IsScalar(items)
	}
}

func typesOf(source *schemapath.Schema) jsonTypes {
	switch {
	case source.XIntOrString:
		return jsonTypes{"integer", "string"}
	case source.Type == "":
		return nil
	case source.Type == "string" && source.Format != "" && apiserver.Newest().KnowsFormat("string", source.Format):
		return jsonTypes{"string", "array"} // the API server's type check accepts a list wherever a string has a known format
	}
	return jsonTypes{source.Type}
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

// patternForFormat returns a pattern that every valid value of a Kubernetes format matches, or "". The "format" keyword cannot
// be used instead, because JSON Schema defines the same format names more strictly than the API server does.
func patternForFormat(format string) string {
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

func sizeBound(source *schemapath.Schema, keyword string) *int64 {
	if bound := schemapath.TightestBound(source, keyword); bound.Exists() && bound.Limit < math.MaxInt64 {
		return new(int64(bound.Limit))
	}
	return nil
}

func (s *schema) addNumberBounds(source *schemapath.Schema) {
	lower, upper := schemapath.TightestBound(source, "minimum"), schemapath.TightestBound(source, "maximum")
	if source.Type == "integer" && source.Format == "int32" {
		lower.Limit, upper.Limit = max(lower.Limit, math.MinInt32), min(upper.Limit, math.MaxInt32)
	}
	// The API server truncates a fractional bound before comparing an integer with it, so 0 passes a minimum of 0.5. holder
	// returns the schema to put a bound on: s itself, or if truncation loosens the bound, a branch that exempts that
	// integer.
	holder := func(bound schemapath.Bound, truncationLoosens bool) *schema {
		whole := math.Trunc(bound.Limit)
		if whole == bound.Limit || !truncationLoosens {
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

// addPropertyCountBounds converts minProperties and maxProperties. The API server adds defaults and drops nulls before it counts.
// So the minimum is lowered by the number of defaults, and the maximum applies only to an object without nulls.
func (s *schema) addPropertyCountBounds(source *schemapath.Schema) {
	if least := sizeBound(source, "minProperties"); least != nil {
		for _, property := range source.Properties {
			if property.Default != nil {
				*least--
			}
		}
		if *least > 0 {
			s.MinProperties = least
		}
	}
	if most := sizeBound(source, "maxProperties"); most != nil {
		hasNoNull := &schema{Others: &schema{Not: &schema{Type: jsonTypes{"null"}}}}
		s.AllOf = append(s.AllOf, &schema{If: hasNoNull, Then: &schema{MaxProperties: most}})
	}
}
