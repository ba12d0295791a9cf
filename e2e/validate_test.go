//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/testkit"
)

// install creates the CRD in a file, and returns it once it is served.
func (s *server) install(t *testing.T, file string) *apiserver.CRD {
	t.Helper()
	definition := s.create(t, file)
	s.awaitServed(t, definition)
	return definition
}

func (s *server) awaitServed(t *testing.T, definition *apiserver.CRD) {
	t.Helper()
	served := slices.IndexFunc(definition.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served })
	s.await(t, collection(definition, served))
}

// create is install without the wait.
func (s *server) create(t *testing.T, file string) *apiserver.CRD {
	t.Helper()
	definition := &apiserver.CRD{}
	check(t, yaml.Unmarshal(testkit.Read(t, file), definition))
	definition.Annotations = map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, for a test"}
	body, err := json.Marshal(definition)
	check(t, err)
	if r := s.call(t, http.MethodPost, crdsPath, body); !r.ok() {
		t.Fatalf("the server refuses %s: %s", file, r.status(t).Message)
	}
	return definition
}

func storedVersion(definition *apiserver.CRD) int {
	return slices.IndexFunc(definition.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage })
}

func collection(definition *apiserver.CRD, version int) string {
	path := "/apis/" + definition.Spec.Group + "/" + definition.Spec.Versions[version].Name
	if definition.Spec.Scope == apiextensionsv1.NamespaceScoped {
		path += "/namespaces/default"
	}
	return path + "/" + definition.Spec.Names.Plural
}

func TestObjectsAgreeWithTheServer(t *testing.T) {
	s := startServer(t)
	apis := append(testkit.Corpus(t), testkit.PublishedAPI{Name: "example", Pattern: testkit.RepoPath("examples/backup/api/v1")})
	for _, api := range apis {
		t.Run(api.Name, func(t *testing.T) {
			crds, schemas, samples := t.TempDir(), t.TempDir(), t.TempDir()
			crdlint(t, testkit.CorpusDir(), "generate", api.Pattern, "--crd-options", api.Options, "-o", crds, "--json-schema", schemas, "--disable", "protected-group").want(t, 0)
			files, err := filepath.Glob(filepath.Join(crds, "*.yaml"))
			check(t, err)
			// The server holds a create back for two seconds while its CRD is new, so all are installed first.
			var definitions []*apiserver.CRD
			for _, file := range files {
				definitions = append(definitions, s.install(t, file))
			}
			answers := map[string]response{}
			for _, definition := range definitions {
				for seed := range testkit.SeedCount(t, 30) {
					body := randomObject(t, definition, seed)
					name := fmt.Sprintf("%s-%d.json", definition.Name, seed)
					testkit.Write(t, filepath.Join(samples, name), body)
					answers[name] = s.call(t, http.MethodPost, collection(definition, storedVersion(definition))+"?dryRun=All&fieldValidation=Strict", body)
				}
			}
			compareKubeconform(t, schemas, samples, answers)
			byFile := map[string][]report.Finding{}
			o := crdlint(t, testkit.CorpusDir(), "validate", samples, "--api", api.Pattern, "--crd-options", api.Options, "--kube-version", s.version, "--format", "json")
			for _, f := range o.findings(t) {
				byFile[filepath.Base(f.File)] = append(byFile[filepath.Base(f.File)], f)
			}
			for name, answer := range answers {
				if problem := disagreement(t, answer, byFile[name]); problem != "" {
					t.Errorf("%s: %s\n%.1500s", name, problem, answer.body)
				}
			}
			t.Logf("%d of %d objects are refused", len(byFile), len(answers))
			if len(byFile) == 0 || len(byFile) == len(answers) {
				t.Error("the objects do not cover both verdicts")
			}
		})
	}
}

// randomObject returns an object that mostly fits the CRD, and for an odd seed changes it in one place.
func randomObject(t *testing.T, definition *apiserver.CRD, seed uint64) []byte {
	t.Helper()
	random, version := rand.New(rand.NewPCG(seed, 2)), storedVersion(definition)
	object := testkit.RandomValue(random, schemapath.SchemaOf(definition, version), 60).(map[string]any)
	delete(object, "apiVersion")
	delete(object, "kind")
	object["metadata"] = map[string]any{"name": "sample"}
	if seed%2 == 1 {
		testkit.Mutate(random, object)
	}
	object["apiVersion"], object["kind"] = definition.Spec.Group+"/"+definition.Spec.Versions[version].Name, definition.Spec.Names.Kind
	body, err := json.Marshal(object)
	check(t, err)
	return body
}

var unknownField = regexp.MustCompile(`unknown field "([^"]*)"`)

// disagreement compares the verdicts and the field paths. The server stops at unknown fields, and has no path for
// metadata that it cannot decode.
func disagreement(t *testing.T, answer response, findings []report.Finding) string {
	t.Helper()
	if answer.ok() != (len(findings) == 0) {
		return fmt.Sprintf("the server answers %d, and crdlint finds %+v", answer.code, findings)
	} else if answer.ok() {
		return ""
	}
	var theirs, ours []string
	status, rule, pathless := answer.status(t), "invalid-object", ""
	switch {
	case answer.code == http.StatusUnprocessableEntity:
		for _, cause := range status.Details.Causes {
			if cause.Field == "<nil>" {
				pathless += cause.Message
			} else {
				theirs = append(theirs, strings.TrimPrefix(cause.Field, "."))
			}
		}
	case unknownField.MatchString(status.Message):
		rule = "unknown-field"
	default:
		return ""
	}
	for _, match := range unknownField.FindAllStringSubmatch(status.Message, -1) {
		theirs = append(theirs, match[1])
	}
	for _, f := range findings {
		// Where the server names a field only in words, crdlint still gives it as the path.
		if f.Rule == rule && f.FieldPath != "" && (slices.Contains(theirs, f.FieldPath) || !strings.Contains(pathless, f.FieldPath)) {
			ours = append(ours, f.FieldPath)
		}
	}
	slices.Sort(theirs)
	slices.Sort(ours)
	if !slices.Equal(slices.Compact(theirs), slices.Compact(ours)) {
		return fmt.Sprintf("the server names %q, and crdlint %q", theirs, ours)
	}
	return ""
}

func TestMigratedCRDKeepsUndeclaredFields(t *testing.T) {
	s, dir := startServer(t), t.TempDir()
	testkit.Write(t, filepath.Join(dir, "crd.yaml"), testkit.Read(t, testkit.RepoPath("testdata/migrate/old.yaml")))
	crdlint(t, dir, "migrate", "crd.yaml", "--write").want(t, 0)
	definition := s.install(t, filepath.Join(dir, "crd.yaml"))
	object, err := yaml.YAMLToJSON(testkit.Read(t, testkit.RepoPath("testdata/migrate/object.yaml")))
	check(t, err)
	if r := s.call(t, http.MethodPost, collection(definition, 0), object); !r.ok() {
		t.Fatalf("the server refuses the object: %s", r.body)
	}
	var sent, stored map[string]json.RawMessage
	check(t, json.Unmarshal(object, &sent))
	check(t, json.Unmarshal(s.call(t, http.MethodGet, collection(definition, 0)+"/one", nil).body, &stored))
	for name, value := range sent {
		if name != "metadata" && string(stored[name]) != string(value) {
			t.Errorf("%s was sent as\n%s\nand stored as\n%s", name, value, stored[name])
		}
	}
}
