package inclusion

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/testkit"
)

// specWith returns the old or the new schema of a spec. The new one has the fields whose names start with "new", the enum value
// New, and a default for tuned.
func specWith(t *testing.T, age schemaAge, rules ...string) *schemapath.Schema {
	t.Helper()
	const text = `{type: object, required: [mode], properties: {
  mode: {type: string, enum: [A, B%[1]s]}, size: {type: integer}, "on": {type: boolean}, namespace: {type: string}, tuned: {type: integer%[2]s},
  sub: {type: object, properties: {size: {type: integer}%[3]s}},
  list: {type: array, maxItems: 3, items: {type: object, properties: {size: {type: integer}%[3]s}}}%[3]s%[4]s}}`
	added := []any{"", "", "", ""}
	if age == newSchema {
		added = []any{", New", ", default: 0", ", newSize: {type: integer}", ", newOff: {type: boolean, default: false}, newOn: {type: boolean, default: true}"}
	}
	schema := &schemapath.Schema{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, text, added...), schema); err != nil {
		t.Fatal(err)
	}
	for _, rule := range slices.DeleteFunc(rules, func(rule string) bool { return rule == "" }) {
		schema.XValidations = append(schema.XValidations, apiextensionsv1.ValidationRule{Rule: rule})
	}
	return schema
}

func isHarmless(t *testing.T, old, now string) bool {
	t.Helper()
	return Rule(&compare.Node{Old: specWith(t, oldSchema, old), New: specWith(t, newSchema, now)}, apiextensionsv1.ValidationRule{Rule: now})
}

func TestRule(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		old, now string
		want     bool
	}{
		{"", "!has(self.newSize) || self.newSize > self.size", true},
		{"", "!has(self.sub) || !has(self.sub.newSize)", true},
		{"", "!has(self.sub.newSize)", false}, // it fails without sub
		{"", "self.?sub.?newSize.orValue(0) <= 8", true},
		{"", "self.?sub.?newSize.orValue(9) <= 8", false},
		{"", "!(has(self.size) && self.newOff)", true},
		{"", "!(has(self.size) && self.newOn)", false},
		{"", "(self.mode == 'New') == has(self.newSize)", true},
		{"", "self.mode in ['New'] ? has(self.size) : true", true},
		{"", "!has(self.list) || self.list.all(i, !has(i.newSize) || i.newSize > 0)", true},
		{"", "self.list.all(i, !has(i.newSize))", false},
		{"", "!has(oldSelf.newSize) || has(self.newSize)", true},
		{"", "self.mode == oldSelf.mode", false},

		{"self.size > 0", "!has(self.size) || self.size > 0", true},
		{"self.size > 0", "!has(self.size) || self.size > 1", false},
		{"!has(self.size) || self.size > 0", "self.size > 0", false},
		{"self.list.all(i, i.size > 0)", "!has(self.list) || self.list.all(item, !has(item.size) || 0 < item.size)", true},
		{"self.list.all(i, !has(i.size) || i.size > 0)", "self.list.all(i, i.size > 0)", false},
		{"self.namespace != ''", "self.__namespace__ != \"\"", true},
		{"size(self.list) >= 1", "1 <= self.list.size()", true},
		{"(has(self.size)?1:0)+(has(self.sub)?1:0) == 1", "(has(self.size)?1:0)+(has(self.sub)?1:0)+(has(self.newSize)?1:0) == 1", true},
		{"[has(self.size),has(self.sub)].filter(x,x==true).size() <= 1", "[has(self.size),has(self.sub),has(self.newSize)].exists_one(x,x)", false},
		{"self.size == oldSelf.size", "!has(oldSelf.size) || self.size == oldSelf.size", true},
		{"self.size > 0 && self.size == oldSelf.size", "self.size > 0", false}, // the old rule did not run on a create
		{"!has(self.tuned) || self.tuned > 0", "!has(self.tuned) || self.tuned > 0", false},
		{"!has(self.tuned) || self.tuned >= 0", "!has(self.tuned) || self.tuned >= 0", true},
	} {
		if got := isHarmless(t, c.old, c.now); got != c.want {
			t.Errorf("from %q to %q: got %t", c.old, c.now, got)
		}
	}
}

func TestARuleThatMovesToTheParent(t *testing.T) {
	t.Parallel()
	old := specWith(t, oldSchema)
	mode := old.Properties["mode"]
	mode.XValidations = apiextensionsv1.ValidationRules{{Rule: "self == oldSelf"}}
	old.Properties["mode"] = mode
	if !Rule(&compare.Node{Old: old, New: specWith(t, newSchema)}, apiextensionsv1.ValidationRule{Rule: "self.mode == oldSelf.mode"}) {
		t.Error("it counts as a change")
	}
}

func randomRule(random *rand.Rand, age schemaAge, depth int) string {
	if depth > 0 {
		a, b, c := randomRule(random, age, depth-1), randomRule(random, age, depth-1), randomRule(random, age, 0)
		return "(" + testkit.Pick(random, []string{a + " || " + b, a + " || " + b, a + " && " + b, "!(" + a + ")", c + " ? " + a + " : " + b, "(" + a + ") == (" + c + ")"}) + ")"
	}
	tests := []string{
		"has(self.size)", "!has(self.size)", "self.size > 0", "self.size <= 0", "self.mode == 'A'", "self.mode != 'B'", "self.on", "has(self.sub)", "has(self.sub.size)",
		"self.?sub.?size.orValue(1) > 0", "has(self.tuned)", "self.tuned == 0", "10 / self.size > 0", "has(self.list)", "self.list.all(i, i.size > 0)",
		"self.list.all(i, !has(i.size) || i.size > 0)", "self.list.exists(i, has(i.size))",
	}
	if age == newSchema {
		tests = append(tests, "has(self.newSize)", "self.newSize > 0", "self.newOff", "self.newOn", "self.mode == 'New'", "has(self.sub.newSize)", "self.list.exists(i, has(i.newSize))")
	}
	return testkit.Pick(random, tests)
}

// TestNoOldObjectBreaksAHarmlessRule asks the API server's code about every small object.
func TestNoOldObjectBreaksAHarmlessRule(t *testing.T) {
	t.Parallel()
	specs := []map[string]any{{}}
	item := func(size int64) any { return map[string]any{"size": size} }
	for name, choices := range map[string][]any{
		"mode": {"A", "B"}, "size": {nil, int64(0), int64(1)}, "on": {nil, true, false}, "tuned": {nil, int64(1)},
		"sub": {nil, map[string]any{}, item(0)}, "list": {nil, []any{}, []any{item(1), map[string]any{}}, []any{item(0)}},
	} {
		var longer []map[string]any
		for _, spec := range specs {
			for _, choice := range choices {
				longer = append(longer, maps.Clone(spec))
				if choice != nil {
					longer[len(longer)-1][name] = choice
				}
			}
		}
		specs = longer
	}
	accepts := func(spec *schemapath.Schema) func(map[string]any) bool {
		definition := &apiserver.CRD{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "example.com", Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Widget"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Schema: &apiextensionsv1.CustomResourceValidation{
				OpenAPIV3Schema: &schemapath.Schema{Type: "object", Properties: map[string]schemapath.Schema{"spec": *spec}},
			}}},
		}}
		validator, err := apiserver.NewValidator(definition, 0, apiserver.Newest())
		if err != nil {
			t.Fatal(err)
		}
		return func(spec map[string]any) bool {
			return validator.Create(t.Context(), apiserver.Object{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "a"}, "spec": spec}).Accepted()
		}
	}
	compared := 0
	for seed := range testkit.SeedCount(t, 200) {
		random := rand.New(rand.NewPCG(seed, 27))
		old, other := randomRule(random, oldSchema, random.IntN(3)), randomRule(random, newSchema, random.IntN(3))
		now := testkit.Pick(random, []string{other, other, old, old + " && " + other, other + " ? " + old + " : true"})
		if !isHarmless(t, old, now) {
			continue
		}
		before, after := accepts(specWith(t, oldSchema, old)), accepts(specWith(t, newSchema, now))
		for _, spec := range lists.Filter(specs, before) {
			if compared++; !after(spec) {
				t.Fatalf("seed %d: from %s to %s is not harmless for %v", seed, old, now, spec)
			}
		}
	}
	if compared == 0 {
		t.Error("nothing was compared")
	}
}
