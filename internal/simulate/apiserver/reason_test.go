package apiserver

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// crdWith returns a CRD whose schema has the field f, and more keywords at its root, both in flow YAML.
func crdWith(t *testing.T, field, root string) *CRD {
	t.Helper()
	definition := &CRD{}
	text := fmt.Sprintf(`{metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {f: {%s}}, %s}}}]}}`, field, root)
	if err := yaml.UnmarshalStrict([]byte(text), definition); err != nil {
		t.Fatal(err)
	}
	return definition
}

// TestEachReasonComesFromTheServer fails if a release of the library rewords an error.
func TestEachReasonComesFromTheServer(t *testing.T) {
	t.Parallel()
	const keyed = "type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: "
	const texts = "type: array, items: {type: string}, "
	rules := func(expression string, count int) string {
		return "x-kubernetes-validations: [" + strings.Repeat(fmt.Sprintf("{rule: %q},", expression), count) + "]"
	}
	manyRules := "type: array, maxItems: 1000000, items: {type: integer}, " + rules("self.all(a, a > 0)", 40)
	definitions := map[Reason]*CRD{NotAllowedAtRoot: crdWith(t, "type: string", "minProperties: 1")}
	for reason, field := range map[Reason]string{
		PreservesUnknownFields: "type: string", StorageVersionCount: "type: string",
		BadEmbeddedResource: "type: string, x-kubernetes-embedded-resource: true",
		MapTypeOnNonObject:  "type: string, x-kubernetes-map-type: atomic",
		MissingType:         "description: none", UnknownType: "type: int", MissingItems: "type: array",
		MustBeString:    "type: object, x-kubernetes-embedded-resource: true, properties: {kind: {type: integer}}",
		FieldsBesideMap: "type: object, properties: {a: {type: string}}, additionalProperties: {type: string}",
		InsideJunctor:   "type: string, allOf: [{nullable: true}]", Lookaround: "type: string, pattern: 'a(?!b)'",
		NoMapKeys: "type: array, x-kubernetes-list-type: map, items: {type: object}", UnknownMapKey: keyed + "{type: object}",
		KeyNotRequired:  keyed + "{type: object, properties: {k: {type: string}}}",
		KeyNullable:     keyed + "{type: object, required: [k], properties: {k: {type: string, nullable: true}}}",
		KeyNotScalar:    keyed + "{type: object, required: [k], properties: {k: {type: object}}}",
		ItemsNotObjects: keyed + "{type: string}", ItemsNotAtomic: "type: array, x-kubernetes-list-type: set, items: {type: object}",
		DefaultOfWrongType: "type: string, default: 1", DefaultHasUnknownFields: "type: object, default: {a: 1}",
		DefaultOutOfRange: "type: integer, format: int32, maximum: 4294967295, default: 1",
		DefaultBreaksRule: "type: object, default: {}, properties: {a: {type: integer}}, " + rules("self.a > 0", 1),
		Uncorrelatable:    "type: array, maxItems: 2, items: {type: integer, " + rules("self == oldSelf", 1) + "}",
		NoCELType:         "x-kubernetes-preserve-unknown-fields: true, " + rules("true", 1), DoesNotCompile: "type: string, " + rules("self >", 1),
		RuleOverBudget: texts + rules("self.all(a, self.all(b, a == b))", 1), ContributesToTotal: manyRules, TotalOverBudget: manyRules,
	} {
		definitions[reason] = crdWith(t, field, "")
	}
	definitions[PreservesUnknownFields].Spec.PreserveUnknownFields = true
	definitions[StorageVersionCount].Spec.Versions[0].Storage = false
	for reason := Unspecified + 1; reason <= TotalOverBudget; reason++ {
		if definitions[reason] == nil {
			t.Fatalf("reason %d has no example", reason)
		}
		refusals := CheckCRD(t.Context(), definitions[reason])
		if !slices.ContainsFunc(refusals, func(r Refusal) bool { return r.Reason == reason }) {
			t.Errorf("reason %d is not among %+v", reason, refusals)
		}
	}
}

func TestCELProblems(t *testing.T) {
	t.Parallel()
	for rule, want := range map[string]CELProblem{
		"self.b > 0": {Complaint: "undefined field 'b'", UndefinedField: "b"},
		"a > 0":      {Complaint: "undeclared reference to 'a'", Undeclared: "a", IndependentOfSchema: true},
		"self.a >":   {Complaint: "Syntax error: mismatched input '<EOF>'", IndependentOfSchema: true},
	} {
		refusals := CheckCRD(t.Context(), crdWith(t, "type: object, properties: {a: {type: integer}}, x-kubernetes-validations: [{rule: '"+rule+"'}]", ""))
		if len(refusals) != 1 || refusals[0].CEL != want {
			t.Errorf("%s: got %+v", rule, refusals)
		}
	}
}

func errorsFor(t *testing.T, definition *CRD, value any) []FieldError {
	t.Helper()
	validator, err := NewValidator(definition, 0, Newest())
	if err != nil {
		t.Fatal(err)
	}
	return validator.Create(t.Context(), Object{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": Object{"name": "a"}, "f": value}).Errors
}

func TestEachKeywordComesFromTheServer(t *testing.T) {
	t.Parallel()
	for keyword, c := range map[string]struct {
		field string
		value any
	}{
		"required": {"type: object, required: [a], properties: {a: {type: string}}", Object{}}, "enum": {"type: string, enum: [a]", "b"},
		"maxLength": {"type: string, maxLength: 1", "ab"}, "minLength": {"type: string, minLength: 3", "ab"}, "pattern": {"type: string, pattern: x items", "ab"},
		"minimum": {"type: integer, minimum: 3", int64(1)}, "maximum": {"type: integer, maximum: 0", int64(1)}, "multipleOf": {"type: integer, multipleOf: 2", int64(1)},
		"minItems": {"type: array, items: {type: string}, minItems: 1", []any{}}, "minProperties": {"type: object, minProperties: 1", Object{}},
	} {
		if errs := errorsFor(t, crdWith(t, c.field, ""), c.value); len(errs) != 1 || errs[0].Keyword != keyword {
			t.Errorf("%s: got %+v", keyword, errs)
		}
	}
}

func TestAnErrorNamesItsOwnRule(t *testing.T) {
	t.Parallel()
	definition := crdWith(t, `type: object, properties: {a: {type: integer}}, x-kubernetes-validations: [
{rule: "!has(self.a) || self.a != 0", message: too large for a pool}, {rule: "!has(self.a) || self.a != 1", message: too large},
{rule: "!has(self.a) || self.a != 2"}, {rule: "!has(self.a) || self.a != 3", messageExpression: "'made up'"}, {rule: "self.a != 4", message: absent}]`, "")
	rules := schemapath.SchemaOf(definition, 0).Properties["f"].XValidations
	for want, value := range []Object{{"a": int64(0)}, {"a": int64(1)}, {"a": int64(2)}, {"a": int64(3)}, {}} {
		errs := errorsFor(t, definition, value)
		if len(errs) != 1 || !errs[0].FromRule || errs[0].RuleIndex(rules, want == 3) != want {
			t.Errorf("rule %d: got %+v", want, errs)
		}
	}
}
