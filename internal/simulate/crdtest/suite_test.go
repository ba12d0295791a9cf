package crdtest

import (
	"reflect"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

const widgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer, maximum: 10, default: 1}
                ports:
                  type: array
                  items: {type: object, properties: {port: {type: integer}, protocol: {type: string, default: TCP}}}
                color:
                  type: string
                  maxLength: 10
                  x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]
`

const header = "version: 1\nbase: {apiVersion: example.com/v1, kind: Widget, spec: {color: red}}\ntests:\n"

// runFile runs the text of a test file against widgetCRD.
func runFile(t *testing.T, text string, coverage bool) validate.Result {
	t.Helper()
	dir := t.TempDir()
	paths := report.Paths{Dir: dir, Root: dir}
	crds, err := objects.Load(t.Context(), paths, []string{objects.Stdin}, strings.NewReader(widgetCRD), objects.Options{})
	if err != nil {
		t.Fatal(err)
	}
	schemas := validate.NewSchemas(apiserver.Newest())
	schemas.AddCRDs(t.Context(), crds)
	suite, err := Read(paths, []string{objects.Stdin}, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	result, err := suite.Run(t.Context(), schemas, coverage)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestPassingTests(t *testing.T) {
	for _, entry := range []string{
		"create: {}",
		"create: {spec: {size: 11}}, errors: [{field: spec.size}]",
		"update: {spec: {color: blue}}, errors: [{field: spec.color, message: immutable}], stored: {spec: {color: red}}",
		"update: {spec: {color: null}}, stored: {spec: {color: null, size: 1.0}}",
		"existing: {spec: {size: 11}}, update: {metadata: {labels: {a: b}}}",
		"create: {spec: {extra: 1}}, errors: [{message: unknown field}]",
		"create: {spec: {extra: 1}}, strict: false, stored: {spec: {extra: null}}",
	} {
		if r := runFile(t, header+"- {"+entry+"}", false); len(r.Problems) > 0 || r.Summary.Tests != 1 {
			t.Errorf("%s: ran %d tests, with the problems %+v", entry, r.Summary.Tests, r.Problems)
		}
	}
}

func TestProblems(t *testing.T) {
	for _, c := range []struct {
		entry string
		want  objects.ProblemType
		says  string
	}{
		{"create: {spec: {size: 11}}", Failed, "expects it to pass"},
		{"errors: [{field: spec.size}]", Failed, "is accepted"},
		{"create: {spec: {size: 11}}, errors: [{field: spec}]", Failed, "another reason"},
		{"create: {spec: {size: 11}}, errors: [{message: immutable}]", Failed, "another reason"},
		{"create: {spec: {size: 11}}, update: {}, errors: [{field: spec.size}]", Failed, "expects it to pass"},
		{"stored: {spec: {size: 2}}", Failed, "spec.size is stored as 1"},
		{"create: {spec: {ports: [{port: 1}]}}, stored: {spec: {ports: [{port: 1}]}}", Failed, "spec.ports[0].protocol"},
		{"updateStatus: {status: {}}", Failed, "no status subresource"},
		{"create: {kind: Gadget}", Failed, `"Gadget"`},
		{"update: {spec: {colour: null}}", NoEffect, "spec.colour"},
		{"existing: {}", NoEffect, "cannot fail"},
		{"creat: {}", BadSyntax, `unknown key "creat"`},
		{"create: {}, existing: {}", BadSyntax, "not from both"},
		{"errors: []", BadSyntax, "at least one error"},
		{"strict: 1", BadSyntax, "true or false"},
		{"existing: {}, errors: [{field: spec}]", BadSyntax, "no step"},
	} {
		problems := runFile(t, header+"- {"+c.entry+"}", false).Problems
		if len(problems) != 1 || problems[0].Type != c.want || !strings.Contains(problems[0].Message, c.says) || problems[0].Line != 4 {
			t.Errorf("%s: got %+v, want one %s on line 4 that says %q", c.entry, problems, c.want, c.says)
		}
	}
}

func TestWhatMalformedTextSkips(t *testing.T) {
	for text, want := range map[string][2]int{
		header + "- {creat: {}}\n- {create: {}}":               {1, 1},
		"bass: {}\n" + header + "- {create: {}}\n- {name: b}":  {0, 2},
		"version: 2\n---\n" + header + "- {create: {}}\n---\n": {1, 0},
	} {
		r := runFile(t, text, false)
		if got := [2]int{r.Summary.Tests, r.Summary.Skipped}; got != want || len(r.Problems) != 1 {
			t.Errorf("%s\nran and skipped %v with %d problems, want %v with one", text, got, len(r.Problems), want)
		}
	}
}

func TestCoverageNeedsARejection(t *testing.T) {
	if problems := runFile(t, header+"- update: {spec: {size: 2}}", true).Problems; len(problems) != 1 || problems[0].Type != UntestedRule {
		t.Errorf("a rule that only accepted objects gave %+v, want one untested-rule", problems)
	}
	if problems := runFile(t, header+"- {update: {spec: {color: blue}}, errors: [{field: spec.color}]}", true).Problems; len(problems) > 0 {
		t.Errorf("a rule that rejected an object gave %+v", problems)
	}
}

func TestMergePatchKeepsTheOriginal(t *testing.T) {
	original := func() apiserver.Object {
		return apiserver.Object{"spec": apiserver.Object{"kept": 1, "removed": 2, "list": []any{1, 2}}}
	}
	object := original()
	got := mergePatch(object, apiserver.Object{"spec": apiserver.Object{"removed": nil, "list": []any{3}}})
	if want := (apiserver.Object{"spec": apiserver.Object{"kept": 1, "list": []any{3}}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if !reflect.DeepEqual(object, original()) {
		t.Errorf("the original became %v", object)
	}
}
