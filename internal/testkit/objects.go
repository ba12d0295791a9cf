package testkit

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// RandomValue returns a random value that is usually valid for the schema. The parameter optional is the chance, in
// percent, that an optional field is set. The chance decreases at each level of nesting.
func RandomValue(random *rand.Rand, schema *schemapath.Schema, optional int) any {
	between := func(low, high *int64, span int64) int {
		least := *orElse(low, 0)
		return int(least + random.Int64N(max(min(*orElse(high, least+span), least+span)-least, 0)+1))
	}
	switch {
	case len(schema.Enum) > 0:
		var value any
		_ = utiljson.Unmarshal(Pick(random, schema.Enum).Raw, &value) // an enum holds JSON
		return value
	case schema.Nullable && random.IntN(4) == 0:
		return nil
	case schema.Type == "string":
		return randomString(random, schema, between(schema.MinLength, schema.MaxLength, 6))
	case schema.Type == "integer" || schema.Type == "number" || schema.XIntOrString:
		low := int64(*orElse(schema.Minimum, -2))
		return int64(between(&low, new(int64(*orElse(schema.Maximum, float64(low+9)))), 9))
	case schema.Type == "boolean":
		return random.IntN(2) == 0
	case schema.Type == "array":
		items := make([]any, between(schema.MinItems, schema.MaxItems, 3))
		for i := range items {
			items[i] = RandomValue(random, schema.Items.Schema, optional*2/3)
		}
		return items
	}
	object := map[string]any{}
	for step, child := range schemapath.Children(schema) {
		if step.Edge == schemapath.Values {
			for _, key := range []string{"a", "example.com/b", "c"}[:min(between(schema.MinProperties, schema.MaxProperties, 2), 3)] {
				object[key] = RandomValue(random, child, optional*2/3)
			}
		} else if slices.Contains(schema.Required, step.Name) || random.IntN(100) < optional {
			object[step.Name] = RandomValue(random, child, optional*2/3)
		}
	}
	if schemapath.KeepsUnknown(schema) && schema.AdditionalProperties == nil {
		object["extra"] = map[string]any{"nested": true}
	}
	return object
}

func orElse[T any](value *T, fallback T) *T {
	if value == nil {
		return &fallback
	}
	return value
}

func randomString(random *rand.Rand, schema *schemapath.Schema, length int) string {
	if known, ok := map[string]string{"date-time": "2030-01-02T03:04:05Z", "byte": "YQ==", "uri": "https://example.com"}[schema.Format]; ok {
		return known
	}
	candidates := []string{strings.Repeat(Pick(random, []string{"a", "b", "Z"}), length), "abc", "Abc", "10s", "5", "https://example.com", "/a", "a.example.com/b", "1MB"}
	pattern, err := regexp.Compile(schema.Pattern)
	if err != nil {
		return ""
	}
	return candidates[max(slices.IndexFunc(candidates, pattern.MatchString), 0)]
}

// Mutate makes one random change somewhere in a JSON value, and returns the result. It may modify its argument.
func Mutate(random *rand.Rand, value any) any {
	switch value := value.(type) {
	case map[string]any:
		keys := slices.Sorted(maps.Keys(value))
		switch roll := random.IntN(8); {
		case len(keys) == 0 || roll == 0:
			value["surplus"] = int64(1)
		case roll == 1:
			delete(value, Pick(random, keys))
		default:
			key := Pick(random, keys)
			value[key] = Mutate(random, value[key])
		}
		return value
	case []any:
		if len(value) > 0 && random.IntN(4) == 0 {
			return append(value, value[0])
		} else if len(value) > 0 {
			value[0] = Mutate(random, value[0])
			return value
		}
	}
	return Pick(random, []any{nil, "", "Not valid!", strings.Repeat("x", 300), int64(-1), int64(70000), json.Number("1.5"), true, []any{}, map[string]any{}})
}
