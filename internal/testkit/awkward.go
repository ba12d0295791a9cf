package testkit

import (
	"encoding/json"
	"math/rand/v2"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// RandomHardToEncodeSchema returns a random schema for testing encoders. It has many names and values that JSON or YAML must quote,
// escape, wrap or sort. It may be invalid. depth limits the nesting of properties, items and map values.
func RandomHardToEncodeSchema(random *rand.Rand, depth int) *schemapath.Schema {
	text := func() (out string) {
		words := []string{"word ", "several words that run on ", " ", "\n", "\n\n", ": ", " #", "- ", `"`, "'", `\`, "\t", "<&>", "é", "\u2028", "\xff", "true", "1e3", "end: 0"}
		for range random.IntN(14) {
			out += Pick(random, words[:Pick(random, []int{2, 5, len(words)})])
		}
		return out
	}
	value := func() apiextensionsv1.JSON {
		quoted, _ := json.Marshal(text()) // a string always encodes
		return apiextensionsv1.JSON{Raw: []byte(Pick(random, []string{string(quoted), "null", "1.0", "1e21", "9007199254740993", "[]", `{"b":[{"a":1}],"a":{}}`}))}
	}
	s := &schemapath.Schema{Description: text(), Type: Pick(random, []string{"", "object", "string"})}
	for range random.IntN(3) {
		Pick(random, []func(){
			func() { s.Default = new(value()) },
			func() { s.Enum = append(s.Enum, value(), value()) },
			func() { s.Pattern, s.Title = text(), text() },
			func() { s.Maximum, s.MaxItems = new(Pick(random, []float64{0.5, 1e6, 1e21})), new(int64(3)) },
			func() { s.Required = []string{"on", "a"}[:random.IntN(3)] },
			func() { s.XValidations = apiextensionsv1.ValidationRules{{Rule: text(), Message: text()}} },
			func() { s.XListType, s.XListMapKeys, s.Ref = new("map"), []string{"a"}, new("#/a") },
			func() { s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true} },
			func() { s.AllOf = []schemapath.Schema{*RandomHardToEncodeSchema(random, 0)} },
		})()
	}
	switch kind := random.IntN(4); {
	case depth == 0:
	case kind == 0:
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: RandomHardToEncodeSchema(random, depth-1)}
	case kind == 1:
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: RandomHardToEncodeSchema(random, depth-1)}
	default:
		s.Properties = map[string]schemapath.Schema{}
		for range random.IntN(4) {
			name := Pick(random, []string{"a", "B", "ab", "y", "null", "v2", "v10", "a-b", "a_b", "a.b", "3", "a b", "end", "#a"})
			if random.IntN(200) == 0 {
				name = Pick(random, []string{strings.Repeat("long", 40), "é", "", "-", "<<"})
			}
			s.Properties[name] = *RandomHardToEncodeSchema(random, depth-1)
		}
	}
	return s
}
