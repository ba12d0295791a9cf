package run_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/testkit"
)

const variedCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
 spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
 versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {f: {
  type: object, required: [name], properties: {
  name: {type: string}, size: {type: integer}, active: {type: boolean}, port: {x-kubernetes-int-or-string: true},
  tags: {type: array, items: {type: string}},
  parts: {type: array, items: {type: object, required: [name, size], properties: {name: {type: string}, size: {type: integer}}}},
  byName: {type: object, additionalProperties: {type: integer}},
  open: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {name: {type: string, nullable: true}}}}}}}}}]}}`

// editSchema changes one keyword of one node, for better or worse.
func editSchema(random *rand.Rand, root *schemapath.Schema) {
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
			func() {
				if s.Properties != nil {
					s.Properties["extra"] = schemapath.Schema{Type: "string"}
					s.XValidations = apiextensionsv1.ValidationRules{{Rule: testkit.Pick(random, []string{"!has(self.extra) || has(self.name)", "has(self.extra)"})}}
				}
			},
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

// TestWhatBreaksAnObjectIsReported compares files. It also replays each example, and looks at the line of each finding.
func TestWhatBreaksAnObjectIsReported(t *testing.T) {
	t.Parallel()
	plan := runtest.PlanIn(t, t.TempDir())
	broken, examples, lines := 0, 0, 0
	var old *apiserver.CRD
	for seed := range testkit.SeedCount(t, 600) {
		random := rand.New(rand.NewPCG(seed, 3))
		// edited returns a changed copy that the server accepts.
		edited := func(definition *apiserver.CRD) *apiserver.CRD {
			for {
				changed := definition.DeepCopy()
				editSchema(random, schemapath.SchemaOf(changed, 0))
				if apiserver.CheckCRD(t.Context(), changed) == nil {
					return changed
				}
			}
		}
		// Each edit builds on the one before, for a dozen seeds.
		if seed%12 == 0 {
			old = &apiserver.CRD{}
			if err := yaml.UnmarshalStrict([]byte(variedCRD), old); err != nil {
				t.Fatal(err)
			}
		}
		now := edited(old)
		before, after := runtest.Must(yaml.Marshal(old))(t), runtest.Must(yaml.Marshal(now))(t)
		plan.Piped = after
		r := runtest.Must(run.BreakingFiles(t.Context(), plan, [][]config.Shipped{{{Path: "-"}}}, run.OldAPISource{Paths: []string{"-"}, Stdin: bytes.NewReader(before)}))(t)
		validators := []*apiserver.Validator{
			runtest.Must(apiserver.NewValidator(old, 0, apiserver.Newest()))(t), runtest.Must(apiserver.NewValidator(now, 0, apiserver.Newest()))(t),
		}
		if witness := brokenObject(t, random, old, validators); witness != nil {
			if broken++; r.Findings == nil {
				t.Errorf("seed %d: silence, though this object breaks: %v\nold: %s\nnew: %s", seed, witness, before, after)
			}
		}
		for _, f := range r.Findings {
			if f.Example != nil {
				examples++
				replay(t, seed, f, validators)
			}
			if keyword := changedKeyword.FindStringSubmatch(f.Change); keyword != nil && !strings.HasSuffix(f.Change, " none") {
				lines++
				if line := strings.Split(string(after), "\n")[f.Line-1]; !strings.Contains(strings.ToLower(line), strings.ToLower(keyword[1])+":") {
					t.Errorf("seed %d: %s is reported on %q", seed, f.Change, line)
				}
			}
		}
		old = now
	}
	t.Logf("%d edits broke an object; %d examples and %d lines were checked", broken, examples, lines)
	if broken == 0 || examples == 0 || lines == 0 {
		t.Error("a part of the test was never reached")
	}
}

var changedKeyword = regexp.MustCompile(`: (m[ia][nx]\w+|multipleOf|pattern|format|default|type) `)

func replay(t *testing.T, seed uint64, f report.Finding, validators []*apiserver.Validator) {
	t.Helper()
	sent := f.Example.Steps[0].Object
	then, now := validators[0].Create(t.Context(), sent), validators[1].Create(t.Context(), sent)
	isRefused := slices.ContainsFunc(f.Example.Steps, func(step report.Step) bool { return step.Event == report.NewCRDRefuses })
	if len(then.Errors) > 0 || isRefused && len(now.Errors) == 0 || !isRefused && reflect.DeepEqual(then.Object["f"], now.Object["f"]) {
		t.Errorf("seed %d: the example of %s does not happen: %v", seed, f.Change, f.Example.Steps)
	}
}

// brokenObject looks for an object that the old CRD accepts, and the new one refuses or prunes.
func brokenObject(t *testing.T, random *rand.Rand, old *apiserver.CRD, validators []*apiserver.Validator) apiserver.Object {
	for range 40 {
		object := testkit.RandomValue(random, schemapath.SchemaOf(old, 0), 150).(apiserver.Object)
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
