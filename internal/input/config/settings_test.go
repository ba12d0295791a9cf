package config_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/testkit"
)

func load(t *testing.T, content string) (*run.Plan, error) {
	t.Helper()
	dir := t.TempDir()
	testkit.Write(t, filepath.Join(dir, ".crdlint.yaml"), []byte(content))
	return run.ReadPlan(report.Paths{Dir: dir, Root: dir}, "")
}

// meaning writes down all that some settings say.
func meaning(t *testing.T, content string) string {
	t.Helper()
	s, err := load(t, content)
	if err != nil {
		t.Fatal(err)
	}
	var found rules.Outcome
	for _, name := range []string{"float", "pattern", "no-bool", "apply-size", "forbidden-name"} {
		for _, file := range []string{"api/v1/a.go", "api/v1alpha1/a.go"} {
			for _, rule := range s.Policy.Enabled(s.Policy.Catalog.Select(name)) {
				found.Findings = append(found.Findings, report.Finding{Rule: rule.Name, Severity: rule.Severity, Position: report.Position{File: filepath.Join(s.Paths.Dir, file)}})
			}
		}
	}
	r, err := s.Policy.Apply(found)
	if err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(s.House, func(a, b config.HouseRule) int { return strings.Compare(a.Rule, b.Rule) })
	text := fmt.Appendln(nil, s.Top.Packages.Patterns, s.Top.Packages.Tags, s.Paths.Display(s.Top.Outputs[config.OutputDir]), s.Top.CRDOptions.ModelOptions(), s.KubeVersion, s.Paths.Display(s.Baseline), s.FailOn, s.House)
	for _, f := range r.Findings {
		text = fmt.Appendln(text, s.Paths.Display(f.File), f.Rule, f.Severity)
	}
	return string(text)
}

// TestVersion1 reads a file that uses every key. That file must never change: users have ones like it.
func TestVersion1(t *testing.T) {
	t.Parallel()
	saved := string(testkit.Read(t, testkit.RepoPath("testdata/settings/version-1.yaml")))
	want := meaning(t, saved)
	testkit.Golden(t, "testdata/settings/version-1.golden", []byte(want))

	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved)
	asJSON, _ := yaml.YAMLToJSON([]byte(strings.Replace(saved, "1.30", `"1.30"`, 1)))
	for name, form := range map[string]string{
		"CRLF":           strings.ReplaceAll(saved, "\n", "\r\n"),
		"BOM":            report.BOM + saved,
		"UTF-16":         utf16,
		"wider":          strings.ReplaceAll(saved, "\n  ", "\n      "),
		"quoted":         strings.Replace(saved, "1.30", "'v1.30.2'", 1),
		"document marks": "---\n" + saved + "---\n",
		"JSON":           string(asJSON),
		"no lists":       strings.NewReplacer("[a, b]", "a,b", "[no-bool]", "no-bool").Replace(saved),
	} {
		if got := meaning(t, form); got != want {
			t.Errorf("%s is read as:\n%s", name, got)
		}
	}
}

func TestEmptyValuesLeaveTheDefaults(t *testing.T) {
	t.Parallel()
	for _, content := range []string{"# nothing\n", "---\n", "packages:\noutputDir: ''\nkubeVersion: ~\ndisable: []\nignore:\n  -\nseverity:\n  float:\nhouseRules:\n"} {
		if got, want := meaning(t, content), meaning(t, ""); got != want {
			t.Errorf("%q is read as:\n%s", content, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"\npackage: [a]":                             `:2:1: unknown key "package"; did you mean "packages"?`,
		"disable:\n  - flaot":                        `:2:5: unknown rule "flaot"; did you mean "float"?`,
		"tags: a\ntags: b":                           ":2:1: tags is already set on line 1",
		"kubeVersion: 1.3":                           ":1:14: version 1.3 has no v1 CRDs",
		"severity: {float: off}":                     "list float under disable",
		"severity: [float]":                          "expected lines of the form key: value",
		"outputDir: [a, b]":                          "expected one value",
		"crdOptions:\n  maxDescLen: 0":               "write the options on one line",
		"crdOptions: trivialVersions=true":           "drop it",
		"tags: !integration":                         "put the value in quotes",
		"ignore: [float]":                            "needs rules, paths or both",
		"ignore: [{paths: ['[']}]":                   "is not a glob",
		"ignore:\n  - paths:\n      - **/old":        ":3: ",
		"disable:\n\t- float":                        ":2: ",
		"version: 2":                                 "use a newer crdlint",
		"tags: a\n---\ntags: b":                      "a second document",
		"just words":                                 "expected lines of the form",
		"houseRules: {forbiddenNames: [{}]}":         "needs the key pattern",
		"houseRules: {forbiddenNames: {pattern: (}}": "missing closing )",
	} {
		if _, err := load(t, content); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), ".crdlint.yaml:") {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestJSONSchemaAgrees(t *testing.T) {
	t.Parallel()
	schema, err := jsonschema.NewCompiler().Compile(testkit.RepoPath("docs/crdlint.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	for content, valid := range map[string]bool{
		string(testkit.Read(t, testkit.RepoPath("testdata/settings/version-1.yaml"))): true,
		"disable: float": true, "disable: [flaot]": false, "package: a": false, "severity: {float: fatal}": false,
	} {
		asJSON, _ := yaml.YAMLToJSON([]byte(content))
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))
		if err := schema.Validate(value); (err == nil) != valid {
			t.Errorf("%q: %v", content, err)
		}
	}
}
