package jsonschema_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/emit/jsonschema"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/testkit"
)

// judges gives the two verdicts on the objects of a version.
type judges struct {
	server *apiserver.Validator
	schema *validator.Schema
}

func newJudges(t *testing.T, v *api.Version) judges {
	t.Helper()
	compiler := validator.NewCompiler()
	document := runtest.Must(validator.UnmarshalJSON(bytes.NewReader(runtest.Must(jsonschema.Encode(v))(t))))(t)
	if err := compiler.AddResource("mem:///kind.json", document); err != nil {
		t.Fatal(err)
	}
	return judges{
		runtest.Must(apiserver.NewValidator(v.Kind.CRD, 0, apiserver.Newest()))(t),
		runtest.Must(compiler.Compile("mem:///kind.json"))(t),
	}
}

func (j judges) judge(t *testing.T, body []byte) (serverTakes bool, schemaErr error) {
	t.Helper()
	var object apiserver.Object
	if err := utiljson.Unmarshal(body, &object); err != nil {
		t.Fatal(err)
	}
	return j.server.Create(t.Context(), object).Accepted(), j.schema.Validate(runtest.Must(validator.UnmarshalJSON(bytes.NewReader(body)))(t))
}

// TestVerdicts holds both the schema and the server to each line of the table.
func TestVerdicts(t *testing.T) {
	t.Parallel()
	plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment(string(testkit.Read(t, "testdata/api.frag")))))
	plan.Top.CRDOptions = runtest.Must(schema.ParseOptions("allowDangerousTypes=true", ""))(t)
	result := runtest.Compiled(t, plan)
	if !result.MatchesControllerGen() {
		t.Fatalf("the API has faults: %v", result.Faults)
	}
	j := newJudges(t, result.Kinds[0].Versions[0])
	for line := range strings.Lines(string(testkit.Read(t, "testdata/verdicts.txt"))) {
		want, patch, _ := strings.Cut(strings.TrimSpace(line), " ")
		if want == "" || want == "#" {
			continue
		}
		object := map[string]any{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "a"}}
		if err := yaml.Unmarshal([]byte("{"+patch+"}"), &object); err != nil {
			t.Fatal(err)
		}
		serverTakes, schemaErr := j.judge(t, runtest.Must(json.Marshal(object))(t))
		if serverTakes != (want == "takes") || (schemaErr != nil) != (want == "refuses") {
			t.Errorf("%sthe server takes it: %t; the schema says: %v", line, serverTakes, schemaErr)
		}
	}
	// The server knows these from the request's path.
	for _, other := range []string{`"apiVersion": "example.com/v2", "kind": "Widget"`, `"apiVersion": "example.com/v1", "kind": "Gadget"`} {
		if _, schemaErr := j.judge(t, []byte(`{"metadata": {"name": "a"}, `+other+`}`)); schemaErr == nil {
			t.Errorf("the schema takes %s", other)
		}
	}
}

func TestNeverRefusesWhatTheServerTakes(t *testing.T) {
	t.Parallel()
	projects := runtest.NewProjects(t)
	var taken, caught int
	for seed := range testkit.SeedCount(t, 300) {
		random := rand.New(rand.NewPCG(seed, 19))
		code := testkit.RandomAPI(random)
		result := runtest.Compiled(t, projects.Plan(t, testkit.CompleteFragment(code)))
		if !result.MatchesControllerGen() || len(result.Kinds) == 0 {
			continue
		}
		v := result.Kinds[0].Versions[0]
		if !v.Served() || apiserver.CheckCRD(t.Context(), v.Kind.CRD) != nil {
			continue
		}
		j := newJudges(t, v)
		for range 60 {
			object := testkit.RandomValue(random, v.Root.Schema, 80).(map[string]any)
			object["metadata"] = map[string]any{"name": "a"}
			for range random.IntN(3) {
				testkit.Mutate(random, object)
			}
			object["apiVersion"], object["kind"] = v.Kind.Group+"/"+v.Name, v.Kind.Name
			body := runtest.Must(json.Marshal(object))(t)
			switch serverTakes, schemaErr := j.judge(t, body); {
			case serverTakes && schemaErr != nil:
				t.Fatalf("seed %d: the server takes %s\n%v\n%s", seed, body, schemaErr, code)
			case serverTakes:
				taken++
			case schemaErr != nil:
				caught++
			}
		}
	}
	t.Logf("both take %d objects, and both refuse %d", taken, caught)
	if taken == 0 || caught == 0 {
		t.Error("the objects do not cover both verdicts")
	}
}

func TestDescriptionsComeFromTheSource(t *testing.T) {
	t.Parallel()
	plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment("")))
	plan.Top.CRDOptions = runtest.Must(schema.ParseOptions("maxDescLen=0", ""))(t)
	content := runtest.Must(jsonschema.Encode(runtest.Compiled(t, plan).Kinds[0].Versions[0]))(t)
	if !bytes.Contains(content, []byte(`"description": "color is a color."`)) {
		t.Errorf("color has no description:\n%s", content)
	}
	if group, kind := jsonschema.KindIn(content); group != "example.com" || kind != "Widget" {
		t.Errorf("the file is for %s in %s", kind, group)
	}
}
