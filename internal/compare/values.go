package compare

import (
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// schemaKeywords returns the keywords that valuesInNode reads.
func schemaKeywords() []Keyword {
	return []Keyword{
		Default, Enum, Minimum, Maximum, MinLength, MaxLength, MinItems, MaxItems, MinProperties, MaxProperties,
		MultipleOf, Pattern, Format, Validations, ListType, MapType,
	}
}

// valuesInNode returns the values that a keyword has in a node and in the members of its allOf.
func valuesInNode(node *schemapath.Schema, keyword Keyword) (values []string) {
	for part := range schemapath.SelfAndAllOf(node) {
		if keyword == Validations {
			values = append(values, lists.Map(part.XValidations, ruleValue)...)
		} else if value := keywordValue(part, keyword); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// keywordValue returns the value of a keyword, or "" if it is not set or has no effect.
func keywordValue(s *schemapath.Schema, keyword Keyword) string {
	switch keyword {
	case Default:
		if s.Default != nil {
			return CanonicalJSON(s.Default)
		}
	case Enum:
		values := lists.Map(s.Enum, CanonicalJSON)
		slices.Sort(values)
		return strings.Join(values, ", ")
	case Minimum:
		return numberValue(s.Minimum, s.ExclusiveMinimum)
	case Maximum:
		return numberValue(s.Maximum, s.ExclusiveMaximum)
	case MultipleOf:
		return numberValue(s.MultipleOf, false)
	case Pattern:
		return s.Pattern
	case Format:
		return s.Format
	case ListType:
		return listTypeValue(s)
	case MapType:
		if s.XMapType != nil && *s.XMapType != "granular" {
			return *s.XMapType
		}
	default:
		// A lower limit of 0 rejects nothing.
		if size := *schemapath.SizeLimitField(s, keyword); size != nil && (*size != 0 || strings.HasPrefix(string(keyword), "max")) {
			return strconv.FormatInt(*size, 10)
		}
	}
	return ""
}

// Exclusive ends the value of a minimum or maximum that the bound itself does not satisfy.
const Exclusive = " (exclusive)"

func numberValue(number *float64, isExclusive bool) string {
	if number == nil {
		return ""
	}
	text := strconv.FormatFloat(*number, 'f', -1, 64)
	if isExclusive {
		return text + Exclusive
	}
	return text
}

// listTypeValue includes the keys of a map list, since the two keywords only have a meaning together.
func listTypeValue(s *schemapath.Schema) string {
	switch {
	case s.XListType == nil || *s.XListType == "atomic":
		return ""
	case *s.XListType == "map":
		return "map keyed by " + report.Series(slices.Sorted(slices.Values(s.XListMapKeys)), "and")
	}
	return *s.XListType
}

func typeName(s *schemapath.Schema) string {
	switch {
	case s.XIntOrString:
		return "int-or-string"
	case s.Type == "object" && s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		return "map"
	case s.Type == "array":
		return "list"
	case s.Type != "":
		return s.Type
	case len(s.Properties) > 0:
		return "object"
	}
	return "any value"
}

// otherKeywords returns the keywords that have no entry in schemaKeywords, such as oneOf, with their JSON.
func otherKeywords(s *schemapath.Schema) map[string]string {
	var rest map[string]string
	for part := range schemapath.SelfAndAllOf(s) {
		left := *part
		left.Description, left.Title, left.Example, left.ExternalDocs = "", "", nil, nil
		left.Type, left.Nullable, left.Default, left.XPreserveUnknownFields, left.XIntOrString = "", false, nil, nil, false
		left.Minimum, left.Maximum, left.ExclusiveMinimum, left.ExclusiveMaximum, left.MultipleOf = nil, nil, false, false, nil
		left.MinLength, left.MaxLength, left.MinItems, left.MaxItems, left.MinProperties, left.MaxProperties = nil, nil, nil, nil, nil, nil
		left.Enum, left.Pattern, left.Format, left.XValidations, left.Required, left.AllOf = nil, "", "", nil, nil, nil
		left.XListType, left.XListMapKeys, left.XMapType = nil, nil, nil
		if part == s {
			left.Properties, left.Items = nil, nil
		}
		if typeName(s) == "map" {
			left.AdditionalProperties = nil
		}
		if s.XIntOrString {
			left.AnyOf = nil
		}
		if reflect.ValueOf(left).IsZero() {
			continue
		}
		var keywords map[string]json.RawMessage
		_ = json.Unmarshal([]byte(CanonicalJSON(left)), &keywords) // it was just encoded
		if rest == nil {
			rest = map[string]string{}
		}
		for name, value := range keywords {
			rest[name] += string(value)
		}
	}
	return rest
}

func requiredOf(s *schemapath.Schema) (names []string) {
	for part := range schemapath.SelfAndAllOf(s) {
		names = append(names, part.Required...)
	}
	return names
}
