package schemapath

import (
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// tree returns a schema with a list of objects that have a property and a map.
func tree(name string) *Schema {
	item := &Schema{Type: "object", Properties: map[string]Schema{
		name:     {Type: "string"},
		"byName": {Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Schema: &Schema{Type: "integer"}}},
	}}
	return &Schema{Type: "object", Properties: map[string]Schema{"items": {Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: item}}}}
}

func FuzzParse(f *testing.F) {
	f.Add("a", ".properties[items].items.pattern")
	f.Add("a].items.properties[b", ".properties[]")
	f.Fuzz(func(t *testing.T, name, text string) {
		root := tree(name)
		Walk(root, func(want Path, _ *Schema) {
			if got, keyword := ParseErrorPath(want.ServerNotation()+".pattern", root); want.ServerNotation() != got.ServerNotation() || keyword != "pattern" {
				t.Errorf("%s is read as %s and %q", want.ServerNotation(), got.ServerNotation(), keyword)
			}
		})
		if path, _ := ParseErrorPath(text, root); path.In(root) == nil {
			t.Errorf("%q leads out of the schema", text)
		}
	})
}

func TestFollow(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string][]string{
		".items[0].name":               {"items[*].name", ""},
		`.items[?(@.name=="a")].name`:  {"items[*].name", ""},
		`.items[?(@.title=="a")].name`: {"items[*]", "title"},
		".items[*].byName.any":         {"items[*].byName[*]", ""},
		".items[0].title":              {"items[*]", "title"},
		".items[0].name[1]":            {"items[*].name", "[]"},
		".metadata.labels.a":           {"metadata.labels", ""},
		".metadata.lables":             {"metadata", "lables"},
	} {
		if at, err := FollowJSONPath(expression, tree("name")); err != nil || !slices.Equal([]string{at.Path.String(), at.Missing}, want) {
			t.Errorf("%s: got %s, missing %q, %v", expression, at.Path, at.Missing, err)
		}
	}
}

func FuzzFollow(f *testing.F) {
	f.Add(`.items[?(@.a=="b")]..a['b','c'][1:2]`)
	f.Fuzz(func(t *testing.T, expression string) {
		if at, err := FollowJSONPath(expression, tree("a")); err == nil && at.Schema == nil {
			t.Errorf("%q ends on no node", expression)
		}
	})
}
