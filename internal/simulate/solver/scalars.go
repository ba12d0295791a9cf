package solver

import (
	"math"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// Zero returns the Go zero value for a node's JSON type, with an empty list or object in place of nil. It returns 0 for
// an int-or-string, and nil for a node without a type.
func Zero(schema *schemapath.Schema) any {
	if schema.XIntOrString {
		return int64(0)
	}
	switch schema.Type {
	case "boolean":
		return false
	case "integer", "number":
		return int64(0)
	case "string":
		return ""
	case "array":
		return []any{}
	case "object":
		return map[string]any{}
	}
	return nil
}

// Decode returns the value of a default, or of an entry of an enum.
func Decode(raw []byte) (value any) {
	_ = utiljson.Unmarshal(raw, &value) // a schema holds JSON
	return value
}

// InEnum reports whether value is one of the values of a node's enum.
func InEnum(schema *schemapath.Schema, value any) bool {
	return slices.ContainsFunc(EnumOf(schema), func(entry any) bool { return Equal(entry, value) })
}

// EnumOf returns the values of a node's enum.
func EnumOf(schema *schemapath.Schema) (values []any) {
	for part := range schemapath.SelfAndAllOf(schema) {
		for _, entry := range part.Enum {
			values = append(values, Decode(entry.Raw))
		}
	}
	return values
}

// scalarGuesses returns values that are likely to be valid for a node that is not a container. The simplest come first.
// Zero values come last, because omitempty may drop them.
func scalarGuesses(schema *schemapath.Schema) []any {
	if values := EnumOf(schema); values != nil {
		zero := Zero(schema)
		if i := slices.IndexFunc(values, func(value any) bool { return Equal(value, zero) }); i >= 0 {
			values = append(slices.Delete(values, i, i+1), zero)
		}
		return values
	}
	switch {
	case schema.XIntOrString && schema.Pattern != "":
		return slices.Concat([]any{"1", "2"}, stringGuesses(schema), numberGuesses(schema))
	case schema.XIntOrString, schema.Type == "integer", schema.Type == "number":
		return numberGuesses(schema)
	case schema.Type == "boolean":
		return []any{true, false}
	case schema.Type == "string":
		return stringGuesses(schema)
	}
	return []any{map[string]any{"a": "b"}, map[string]any{"a": "c"}}
}

func numberGuesses(schema *schemapath.Schema) (guesses []any) {
	low, high := schemapath.TightestBound(schema, "minimum"), schemapath.TightestBound(schema, "maximum")
	step := 1.0
	if schema.MultipleOf != nil && *schema.MultipleOf > 0 {
		step = *schema.MultipleOf
	}
	first := math.Ceil(low.Limit/step) * step
	last := math.Floor(high.Limit/step) * step
	for _, number := range []float64{step, 2 * step, first, first + step, first + 2*step, last, last - step, (low.Limit + high.Limit) / 2} {
		const exact = 1 << 53
		switch {
		case math.IsNaN(number) || math.Abs(number) > exact:
		case number == math.Trunc(number):
			guesses = append(guesses, int64(number))
		default:
			guesses = append(guesses, number)
		}
	}
	return guesses
}

func stringGuesses(schema *schemapath.Schema) (guesses []any) {
	length := int(min(max(schemapath.TightestBound(schema, "minLength").Limit, 1), maxStringLength))
	var texts []string
	for part := range schemapath.SelfAndAllOf(schema) {
		texts = append(texts, samplesOfFormat(part.Format)...)
	}
	texts = append(texts, strings.Repeat("a", length), strings.Repeat("b", length))
	for part := range schemapath.SelfAndAllOf(schema) {
		if part.Pattern != "" {
			texts = append(texts, StringsMatching(part.Pattern, length)...)
		}
	}
	for _, text := range append(texts, "") {
		guesses = append(guesses, text)
	}
	return guesses
}

func samplesOfFormat(format string) []string {
	switch strings.ReplaceAll(format, "-", "") {
	case "datetime":
		return []string{"2030-01-01T00:00:00Z", "2030-01-02T00:00:00Z"}
	case "date":
		return []string{"2030-01-01", "2030-01-02"}
	case "duration":
		return []string{"1s", "2s"}
	case "byte":
		return []string{"YQ==", "Yg=="}
	case "uri":
		return []string{"https://example.com/a", "https://example.com/b"}
	case "email":
		return []string{"a@example.com", "b@example.com"}
	case "hostname":
		return []string{"a.example.com", "b.example.com"}
	case "ipv4":
		return []string{"192.0.2.1", "192.0.2.2"}
	case "ipv6":
		return []string{"2001:db8::1", "2001:db8::2"}
	case "cidr":
		return []string{"192.0.2.0/24", "192.0.2.0/25"}
	case "mac":
		return []string{"00:00:5e:00:53:01", "00:00:5e:00:53:02"}
	case "uuid", "uuid4":
		return []string{"00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"}
	}
	return nil
}
