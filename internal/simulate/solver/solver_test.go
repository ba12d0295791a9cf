package solver_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// newMaker returns a Maker for a CRD whose spec has the given keywords, in flow YAML.
func newMaker(t *testing.T, spec string) *solver.Maker {
	t.Helper()
	text := `{spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [
		{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, ` + spec + `}}}}}]}}`
	var definition apiserver.CRD
	if err := yaml.UnmarshalStrict([]byte(text), &definition); err != nil {
		t.Fatal(err)
	}
	return solver.NewMaker(&definition, 0, apiserver.Newest(), solver.NewCELCache(), func(schemapath.Path) []any { return nil })
}

func inSpec(names ...string) schemapath.Path {
	path := schemapath.Path{{Name: "spec"}}
	for _, name := range names {
		path = path.Join(schemapath.Step{Name: name})
	}
	return path
}

func setting(name string, value any) solver.Setting {
	return solver.Setting{Path: inSpec(name), Value: value}
}

func TestSolveSatisfiesOpenAPIKeywords(t *testing.T) {
	t.Parallel()
	for _, field := range []string{
		"type: integer, minimum: 10, maximum: 20, multipleOf: 7",
		"type: integer, maximum: -5, exclusiveMaximum: true",
		"type: number, minimum: 0.1, maximum: 0.2",
		"type: string, minLength: 8, pattern: '^x-[0-9]+$'",
		"type: string, format: ipv6",
		"type: string, enum: [red, green]",
		"type: array, minItems: 3, x-kubernetes-list-type: set, items: {type: string}",
		"type: object, minProperties: 2, additionalProperties: {type: integer}",
		"type: object, minProperties: 1, properties: {a: {type: boolean}}",
		"type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true",
	} {
		_, answer, ok := newMaker(t, "properties: {f: {"+field+"}}").Solve(nil, setting("f", solver.Present))
		if !ok || !answer.Accepted || solver.Get(answer.Object, inSpec("f")) == solver.Absent {
			t.Errorf("%s: got %+v, %t", field, answer, ok)
		}
	}
}

const tlsNeedsPort = `properties: {tls: {type: boolean}, port: {type: integer}, note: {type: string}},
	x-kubernetes-validations: [{rule: "true"}, {rule: "!has(self.tls) || self.port == 443"}]`

func TestSolveChangesOtherFieldsToSatisfyARule(t *testing.T) {
	t.Parallel()
	object, _, ok := newMaker(t, tlsNeedsPort).Solve(nil, setting("tls", true))
	if want := (apiserver.Object{"tls": true, "port": int64(443)}); !ok || !solver.Equal(object["spec"], want) {
		t.Errorf("got %v, want the spec %v", object, want)
	}
}

func TestSolveNeverUndoesASetting(t *testing.T) {
	t.Parallel()
	if object, _, ok := newMaker(t, tlsNeedsPort).Solve(nil, setting("tls", true), setting("port", int64(80))); ok {
		t.Errorf("the settings violate the rule, but got %v", object)
	}
}

func TestToleratedErrorsLeadToTheirRule(t *testing.T) {
	t.Parallel()
	maker := newMaker(t, tlsNeedsPort)
	_, answer, ok := maker.Solve(func(e solver.Error) bool { return e.FromRule }, setting("tls", true), setting("port", int64(80)))
	if !ok || answer.Accepted || len(answer.Errors) != 1 {
		t.Fatalf("got %+v, %t", answer, ok)
	}
	if node, indexes := maker.SourceRules(answer.Errors[0]); node.String() != "spec" || !slices.Equal(indexes, []int{1}) {
		t.Errorf("got the rules %v of %s", indexes, node)
	}
}

func TestUnsatisfiableFieldDoesNotBlockOthers(t *testing.T) {
	t.Parallel()
	for _, hard := range []string{
		"type: integer, minimum: 5, maximum: 1",
		`type: integer, x-kubernetes-validations: [{rule: "self * self == 1369"}]`,
	} {
		maker := newMaker(t, "required: [hard], properties: {easy: {type: string}, hard: {"+hard+"}}")
		if _, answer, ok := maker.Solve(nil, setting("easy", "a")); !ok || answer.Errors != nil || answer.Accepted {
			t.Errorf("%s: for the other field, got %+v, %t", hard, answer, ok)
		}
		if object, _, ok := maker.Solve(nil, setting("hard", int64(3))); ok {
			t.Errorf("%s: for the field itself, got %v", hard, object)
		}
	}
}

func TestErrorInAFieldWithADotInItsName(t *testing.T) {
	t.Parallel()
	maker := newMaker(t, "properties: {a: {type: string}, a.b: {type: integer, maximum: 5}}")
	base, _ := maker.BaseObject(inSpec())
	errs := maker.Store(maker.Set(base, inSpec("a.b"), int64(6)), inSpec("a.b")).Errors
	if len(errs) != 1 || !slices.Equal(errs[0].Node, inSpec("a.b")) || errs[0].Keyword != "maximum" {
		t.Errorf("got %+v", errs)
	}
}

func TestSetCreatesParentsInACopy(t *testing.T) {
	t.Parallel()
	maker := newMaker(t, "required: [id], properties: {id: {type: integer}, tags: {type: array, items: {type: string}}}")
	firstTag, original := inSpec("tags").Join(schemapath.Step{Edge: schemapath.Items}), apiserver.Object{}
	changed := maker.Set(original, firstTag, "x")
	if want := (apiserver.Object{"id": int64(1), "tags": []any{"x"}}); !solver.Equal(changed["spec"], want) || len(original) != 0 {
		t.Errorf("got %v, and the original is %v", changed, original)
	}
	if got := solver.Get(maker.Set(changed, firstTag, solver.Absent), firstTag); got != solver.Absent {
		t.Errorf("the removed item is %v", got)
	}
	if got := solver.Get(maker.Set(changed, firstTag, solver.Present), firstTag); got != "x" {
		t.Errorf("Present replaced the item with %v", got)
	}
}

func TestZeroValueComesLast(t *testing.T) {
	t.Parallel()
	got := newMaker(t, "properties: {f: {type: string, enum: ['', a, b]}}").SampleScalars(inSpec("f"))
	if !solver.Equal(got, []any{"a", "b", ""}) {
		t.Errorf("got %q", got)
	}
}

func TestMatching(t *testing.T) {
	t.Parallel()
	const length = 6
	for _, pattern := range []string{`^[a-z]([-a-z0-9]*[a-z0-9])?$`, `^(\d+(ms|s))+$`, `^[^a-z]{2,8}$`, `^https?://.+`} {
		texts := solver.StringsMatching(pattern, length)
		for _, text := range texts {
			if !regexp.MustCompile(pattern).MatchString(text) {
				t.Errorf("%s does not match %q", pattern, text)
			}
		}
		if !slices.ContainsFunc(texts, func(text string) bool { return len(text) >= length }) {
			t.Errorf("%s: none of %q is long enough", pattern, texts)
		}
	}
	if texts := solver.StringsMatching("(", 1); texts != nil {
		t.Errorf("an invalid pattern gave %q", texts)
	}
	if size := len(strings.Join(solver.StringsMatching("a*", 1<<24), "")); size > 1<<16 {
		t.Errorf("a huge length gave %d bytes", size)
	}
}
