package breaking

import (
	"math/rand/v2"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/testkit"
)

const variedSchema = `type: object, required: [name], properties: {
  name: {type: string}, size: {type: integer}, active: {type: boolean}, port: {x-kubernetes-int-or-string: true},
  tags: {type: array, items: {type: string}},
  parts: {type: array, items: {type: object, required: [name, size], properties: {name: {type: string}, size: {type: integer}}}},
  byName: {type: object, additionalProperties: {type: integer}},
  open: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {name: {type: string, nullable: true}}}}`

// edit changes one keyword of one node, for better or worse.
func edit(random *rand.Rand, root *schemapath.Schema) {
	var paths []schemapath.Path
	schemapath.Walk(root, func(path schemapath.Path, _ *schemapath.Schema) { paths = append(paths, path) })
	count := func() *int64 {
		return testkit.Pick(random, []*int64{nil, new(random.Int64N(4)), new(random.Int64N(7))})
	}
	number := func() *float64 { return testkit.Pick(random, []*float64{nil, new(float64(random.IntN(9) - 1))}) }
	coin := func() bool { return random.IntN(2) == 0 }
	name := testkit.Pick(random, []string{"name", "size", "tags", "extra"})
	value := apiextensionsv1.JSON{Raw: []byte(testkit.Pick(random, []string{`"a"`, `"bb"`, "1", "2", "true"}))}
	testkit.Pick(random, paths[1:]).Edit(root, func(s *schemapath.Schema) {
		testkit.Pick(random, []func(){
			func() { s.MinLength = count() },
			func() { s.MaxLength = count() },
			func() { s.MinItems = count() },
			func() { s.MaxItems = count() },
			func() { s.MinProperties = count() },
			func() { s.MaxProperties = count() },
			func() { s.Minimum, s.ExclusiveMinimum = number(), coin() },
			func() { s.Maximum, s.ExclusiveMaximum = number(), coin() },
			func() { s.AllOf = append(s.AllOf, schemapath.Schema{Maximum: number(), MaxLength: count()}) },
			func() { s.MultipleOf = new(float64(1 + random.IntN(4))) },
			func() { s.Enum = append(s.Enum[:random.IntN(len(s.Enum)+1)], value) },
			func() { s.Default = &value },
			func() { s.Nullable = !s.Nullable },
			func() { s.Pattern = testkit.Pick(random, []string{"", "^a*$", "^[a-z]*$"}) },
			func() { s.Format = testkit.Pick(random, []string{"", "byte"}) },
			func() { s.Type = testkit.Pick(random, []string{"string", "integer", "number", "boolean"}) },
			func() { s.XPreserveUnknownFields = testkit.Pick(random, []*bool{nil, new(true)}) },
			func() { s.XListType = new(testkit.Pick(random, []string{"set", "atomic"})) },
			func() { s.XListType, s.XListMapKeys = new("map"), []string{name} },
			func() { s.XValidations = apiextensionsv1.ValidationRules{{Rule: "self != " + string(value.Raw)}} },
			func() { s.Not = &schemapath.Schema{Enum: []apiextensionsv1.JSON{value}} },
			func() { s.Required = append(slices.DeleteFunc(s.Required, func(string) bool { return coin() }), name) },
			func() { delete(s.Properties, name) },
			func() {
				if s.Properties != nil {
					s.Properties[name] = schemapath.Schema{Type: "string"}
				}
			},
		})()
	})
}

func TestWhatBreaksAnObjectIsReported(t *testing.T) {
	t.Parallel()
	broken := 0
	var old *apiserver.CRD
	for seed := range testkit.Seeds(t, 600) {
		random := rand.New(rand.NewPCG(seed, 3))
		// edited returns a changed copy that the server accepts.
		edited := func(definition *apiserver.CRD) *apiserver.CRD {
			for {
				changed := definition.DeepCopy()
				edit(random, apiserver.SchemaOf(changed, 0))
				if apiserver.CheckCRD(t.Context(), changed) == nil {
					return changed
				}
			}
		}
		// Each edit builds on the one before, for a dozen seeds.
		if seed%12 == 0 {
			old = crdWith(t, "", versionWith("v1", stored, variedSchema))
		}
		now := edited(old)
		if witness := brokenObject(t, random, old, now); witness != nil {
			broken++
			if rulesBetween(t, old, now) == "" {
				t.Errorf("seed %d: silence, though this object breaks: %s\nold: %s\nnew: %s", seed, asJSON(witness), asJSON(old.Spec), asJSON(now.Spec))
			}
		}
		old = now
	}
	t.Logf("%d edits broke an object", broken)
	if broken == 0 {
		t.Error("no edit broke an object, so nothing was tested")
	}
}

// brokenObject looks for an object that the old CRD accepts, and the new one refuses or prunes.
func brokenObject(t *testing.T, random *rand.Rand, old, now *apiserver.CRD) apiserver.Object {
	var validators []*apiserver.Validator
	for _, definition := range []*apiserver.CRD{old, now} {
		validator, err := apiserver.NewValidator(definition, 0, apiserver.Newest())
		if err != nil {
			t.Fatal(err)
		}
		validators = append(validators, validator)
	}
	for range 40 {
		object := testkit.RandomValue(random, apiserver.SchemaOf(old, 0), 150).(apiserver.Object)
		object["apiVersion"], object["kind"], object["metadata"] = "example.com/v1", "Widget", apiserver.Object{"name": "a"}
		accepts := func(v *apiserver.Validator) bool {
			admission := v.Create(t.Context(), object)
			return len(admission.Unknown) == 0 && len(admission.Errors) == 0
		}
		if accepts(validators[0]) && !accepts(validators[1]) {
			return object
		}
	}
	return nil
}
