package schemapath

import (
	"testing"

	"sigs.k8s.io/yaml"
)

func TestTightest(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ schema, keyword, want string }{
		{"{maximum: 9, allOf: [{maximum: 4}, {maximum: 7}]}", "maximum", "4"},
		{"{minimum: -3, allOf: [{allOf: [{minimum: -1}]}]}", "minimum", "-1"},
		{"{minimum: 1, allOf: [{minimum: 1, exclusiveMinimum: true}]}", "minimum", "1, exclusive"},
		{"{maximum: 5, exclusiveMaximum: true, allOf: [{maximum: 4}]}", "maximum", "4"},
		{"{maxLength: 0}", "maxLength", "0"},
		{"{minItems: 0}", "minItems", "none"},
		{"{maxItems: 3, anyOf: [{maxLength: 2}]}", "maxLength", "none"},
	} {
		schema := &Schema{}
		if err := yaml.UnmarshalStrict([]byte(c.schema), schema); err != nil {
			t.Fatal(err)
		}
		bound := TightestBound(schema, c.keyword)
		got := bound.LimitText()
		switch {
		case !bound.Exists():
			got = "none"
		case bound.Exclusive:
			got += ", exclusive"
		}
		if got != c.want {
			t.Errorf("the %s of %s is %s, want %s", c.keyword, c.schema, got, c.want)
		}
	}
}
