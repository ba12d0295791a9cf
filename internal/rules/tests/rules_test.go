package tests_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/tests"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, tests.Rules())
}

// runTests runs a test file against the CRD in testdata/updates.
func runTests(t *testing.T, content string, coverage bool) runtest.Outcome {
	t.Helper()
	plan := runtest.PlanIn(t, testkit.RepoPath("testdata/updates"))
	r := runtest.Must(run.Test(t.Context(), plan, []string{"-"}, run.SchemaSources{CRDs: []string{"crd.yaml"}}, coverage, strings.NewReader(content)))(t)
	return runtest.Outcome{Outcome: r, Text: runtest.ReportText(t, plan, r)}
}

func version1(t *testing.T) string {
	t.Helper()
	return string(testkit.Read(t, testkit.RepoPath("testdata/tests/version-1.yaml")))
}

func TestVersion1HoldsAsUsersSaveIt(t *testing.T) {
	t.Parallel()
	saved := version1(t)
	for name, form := range map[string]string{
		"plain":  saved,
		"CRLF":   strings.ReplaceAll(saved, "\n", "\r\n"),
		"BOM":    report.BOM + saved,
		"UTF-16": runtest.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved))(t),
		"marks":  "---\n" + saved + "...\n---\n",
	} {
		if got := runTests(t, form, false).Text; got != "no problems in 8 tests\n" {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestFailures(t *testing.T) {
	t.Parallel()
	outcome := runTests(t, string(testkit.Read(t, "testdata/failing.yaml")), false)
	testkit.Golden(t, testkit.TestdataPath(t, "failing.golden"), []byte(outcome.Text))
}

func TestCoverageOfCRDFiles(t *testing.T) {
	t.Parallel()
	outcome := runTests(t, version1(t), true)
	if got := runtest.CountFindings(outcome.Outcome, "untested-rule"); got != 8 || strings.Contains(outcome.Text, "class stays") {
		t.Errorf("want all of the 9 rules but one, got:\n%s", outcome.Text)
	}
}

// TestCoverageTellsRulesApart has rules whose errors cannot be told apart by their words.
func TestCoverageTellsRulesApart(t *testing.T) {
	t.Parallel()
	const rule = "// +kubebuilder:validation:XValidation:rule="
	plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment(
		rule+`"self != 1",message="bad"`+"\n"+rule+`"self != 2",message="bad"`+"\n"+
			rule+`"self != 3",messageExpression="'bad'"`+"\n"+rule+`"self != 4",messageExpression="'bad'"`+"\n"+
			"Size int32 `json:\"size,omitempty\"`\nFirst Name `json:\"first,omitempty\"`\nLast Name `json:\"last,omitempty\"`\n"+
			"// +crdlint:ignore untested-rule a webhook refuses it first\n"+rule+`"self != 5"`+"\nOther int32 `json:\"other,omitempty\"`\n\n"+
			rule+`"self != 'x'"`+"\ntype Name string")))
	const tests = `{base: {apiVersion: example.com/v1, kind: Widget}, tests: [
  {create: {spec: {size: 2}}, errors: [{message: bad}]}, {create: {spec: {size: 4}}, errors: [{message: bad}]},
  {create: {spec: {last: x}}, errors: [{field: spec.last}]}]}`
	r := runtest.Must(run.Test(t.Context(), plan, []string{"-"}, run.SchemaSources{}, true, strings.NewReader(tests)))(t)
	testkit.Golden(t, testkit.TestdataPath(t, "untested-rule.golden"), []byte(runtest.ReportText(t, plan, r)))
}

func TestJSONSchemaAgrees(t *testing.T) {
	t.Parallel()
	schema := runtest.Must(jsonschema.NewCompiler().Compile(testkit.RepoPath("docs/crdtest.schema.json")))(t)
	const base = "base: {apiVersion: example.com/v1, kind: Dial, spec: {}}\n"
	everyKey, _, _ := strings.Cut(version1(t), "---")
	for content, valid := range map[string]bool{
		everyKey:                                     true,
		base + "tests: [{name: 7, update: }]":        true,
		base + "tests: [{errors: }]":                 false,
		base + "tests: [{update: {}, errors: [{}]}]": true,
		base + "tests: []":                           false,
		base:                                         false,
		base + "version: 2\ntests: [{}]":             false,
		base + "other: 1\ntests: [{}]":               false,
		base + "tests: [{other: 1}]":                 false,
		base + "tests: [{strict: 1}]":                false,
		base + "tests: [{create: a}]":                false,
		base + "tests: [{create: {}, existing: {}}]": false,
		base + "tests: [{errors: []}]":               false,
		base + "tests: [{errors: [{other: 1}]}]":     false,
	} {
		value := runtest.Must(jsonschema.UnmarshalJSON(bytes.NewReader(runtest.Must(yaml.YAMLToJSON([]byte(content)))(t))))(t)
		bySchema, outcome := schema.Validate(value), runTests(t, content, false)
		if (bySchema == nil) != valid || (runtest.CountFindings(outcome.Outcome, "test-syntax") == 0) != valid {
			t.Errorf("%q: the schema says %v, and crdlint:\n%s", content, bySchema, outcome.Text)
		}
	}
}

func TestPartsWithoutEffect(t *testing.T) {
	t.Parallel()
	const start = "version: 1\nbase: {apiVersion: example.com/v1, kind: Dial, spec: {}}\ntests:\n- "
	for test, want := range map[string]string{
		"{stored: {spec: {clss: null}}}":                                     `Dial has no field spec.clss, so it is always absent`,
		"{create: {spec: {clss: null}}}":                                     `did you mean "class"?`,
		"{update: {spek: null}}":                                             `Dial has no field spek, so this null removes nothing`,
		"{updateStatus: {status: {raedy: null}}}":                            `Dial has no field status.raedy`,
		"{existing: {spec: {clss: null}}, update: {}}":                       `Dial has no field spec.clss`,
		"{create: {spec: {a: 1}}, strict: false, stored: {spec: {b: null}}}": `Dial has no field spec.b`,
		"{create: {spec: {parts: [{name: a}]}}, stored: {spec: {parts: [{name: a, count: 1, cont: null}]}}}": `Dial has no field spec.parts[0].cont`,
		"{existing: {spec: {size: 99}}}": `existing is not validated`,
		"{existing: {}, stored: {}}":     `existing is not validated`,

		"{stored: {spec: {class: null, limits: null}}}":                                                                        "",
		"{update: {spec: {limits: {cpu: null}}, metadata: {labels: {a: null}, other: null}}}":                                  "",
		"{create: {spec: {a: 1}}, strict: false, stored: {spec: {a: null}}}":                                                   "",
		"{update: {spec: {a: 1}}, strict: false, stored: {spec: {a: null}}}":                                                   "",
		"{existing: {spec: {a: 1}}, stored: {spec: {a: null}}}":                                                                "",
		"{create: {spec: {parts: [{name: a, b: 1}]}}, strict: false, stored: {spec: {parts: [{name: a, count: 1, b: null}]}}}": "",
	} {
		got := runTests(t, start+test, false)
		wantCount := min(len(want), 1)
		if len(got.Findings) != wantCount || got.Count(report.Warning) != wantCount || !strings.Contains(got.Text, want) {
			t.Errorf("%s: want %q, got:\n%s", test, want, got.Text)
		}
	}
}
