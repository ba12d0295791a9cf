package drift

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/testkit"
)

// randomSchema returns a schema in flow YAML. Each optional keyword is between ‹ and ›, so that a test can remove it.
func randomSchema(random *rand.Rand, depth int) string {
	some := func(keywords ...string) (text string) {
		for _, keyword := range keywords {
			if random.IntN(2) == 0 {
				text += "‹, " + keyword + "›"
			}
		}
		return text + "}"
	}
	rules := "x-kubernetes-validations: [{rule: oldSelf == oldSelf‹, optionalOldSelf: true›}]"
	switch choice := random.IntN(3 + 3*min(depth, 1)); choice {
	case 0:
		return "{type: string" + some("enum: [a, b]", "default: a", "minLength: 1", "maxLength: 9", "pattern: ^a", "format: hostname", "nullable: true", rules)
	case 1:
		return "{type: integer" + some("minimum: 1‹, exclusiveMinimum: true›", "allOf: [{maximum: 9}]", "multipleOf: 2", "not: {enum: [4]}", rules)
	case 2:
		return "{type: array, items: {type: string}" + some("minItems: 1", "maxItems: 9", "x-kubernetes-list-type: set")
	case 3:
		return "{type: array, items: " + randomSchema(random, depth-1) + some("maxItems: 9", rules)
	case 4:
		return "{type: object, additionalProperties: " + randomSchema(random, depth-1) + some("minProperties: 1", "maxProperties: 9", "x-kubernetes-map-type: atomic")
	}
	fields := "{type: object, properties: {a: " + randomSchema(random, depth-1)
	if random.IntN(2) == 0 {
		return fields + "}" + some("x-kubernetes-preserve-unknown-fields: true", "x-kubernetes-embedded-resource: true")
	}
	return fields + "‹, b: " + randomSchema(random, depth-1) + "›}" + some("required: [a]", "oneOf: [{required: [a]}]", "x-kubernetes-map-type: atomic", rules)
}

func randomCRD(random *rand.Rand) string {
	return "{metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Namespaced, " +
		"names: {kind: Widget, plural: widgets‹, shortNames: [wd]›‹, categories: [all]›}, versions: [{name: v1, served: true, storage: true" +
		"‹, subresources: {status: {}‹, scale: {specReplicasPath: .spec.a, statusReplicasPath: .status.a}›}›" +
		"‹, selectableFields: [{jsonPath: .spec.a}]›‹, additionalPrinterColumns: [{name: A, type: string, jsonPath: .spec.a}]›" +
		", schema: {openAPIV3Schema: {type: object, properties: {spec: " + randomSchema(random, 3) + "}}}}‹, {name: v2‹, served: true›}›]}}"
}

// withoutOnePart returns the text once for each of its optional parts, with that part removed.
func withoutOnePart(text string) (variants []string) {
	var starts []int
	for i, r := range text {
		switch r {
		case '‹':
			starts = append(starts, i)
		case '›':
			variants = append(variants, text[:starts[len(starts)-1]]+text[i+len("›"):])
			starts = starts[:len(starts)-1]
		}
	}
	return variants
}

func parse(t *testing.T, text string) *compare.CRD {
	t.Helper()
	definition := &compare.CRD{}
	if err := yaml.UnmarshalStrict([]byte(strings.NewReplacer("‹", "", "›", "").Replace(text)), definition); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return definition
}

// TestDriftSeesEveryLossThatBreakingSees removes one part at a time from random CRDs. If breaking objects to the removal, or to
// putting the part back, the copy that lacks it must have a gap, and Completed must close that gap.
func TestDriftSeesEveryLossThatBreakingSees(t *testing.T) {
	t.Parallel()
	compared, reasons := 0, map[breaking.Reason]bool{}
	for seed := range testkit.SeedCount(t, 30) {
		text := randomCRD(rand.New(rand.NewPCG(seed, 0)))
		generated := parse(t, text)
		if gaps := Gaps(generated, parse(t, text)); gaps != nil {
			t.Fatalf("seed %d: an equal copy has the gaps %+v", seed, gaps)
		}
		for _, variant := range withoutOnePart(text) {
			copied := parse(t, variant)
			changes, err := breaking.Compare(t.Context(), []breaking.Pair{{Old: generated, New: copied}, {Old: copied, New: generated}}, breaking.YAML)
			if err != nil {
				t.Fatal(err)
			}
			// These two are about the new CRD alone, which a random one often earns.
			changes = lists.Filter(changes, func(c breaking.Change) bool {
				return c.Reason != breaking.UpdateRefused && c.Reason != breaking.VersionsDiffer
			})
			if changes == nil {
				continue
			}
			compared++
			reasons[changes[0].Reason] = true
			if Gaps(generated, copied) == nil {
				t.Errorf("seed %d: drift misses %s", seed, changes[0].Name())
			}
			if left := lists.Filter(Gaps(generated, PredictShipped(generated, copied, noDependency)), func(g Gap) bool { return g.Type != LacksShortcut }); left != nil {
				t.Errorf("seed %d: after %s, the completed CRD has the gaps %+v", seed, changes[0].Name(), left)
			}
		}
	}
	t.Logf("compared %d losses of %d sorts", compared, len(reasons))
	if compared == 0 {
		t.Error("breaking saw no loss, so nothing was compared")
	}
}

func TestWhatTheBuildAddsIsKept(t *testing.T) {
	t.Parallel()
	const text = "{spec: {versions: [{name: v1, served: true, schema: {openAPIV3Schema: {type: object, properties: {a: {type: string%s}%s}}}}]}}"
	generated, copied := parse(t, fmt.Sprintf(text, "", ", b: {type: string}")), parse(t, fmt.Sprintf(text, ", maxLength: 5", ""))
	if gaps := Gaps(generated, copied); len(gaps) != 1 || gaps[0].Type != LacksField || gaps[0].Path.String() != "b" {
		t.Errorf("got %+v", gaps)
	}
	want := parse(t, fmt.Sprintf(text, ", maxLength: 5", ", b: {type: string}"))
	if left := compare.CRDs(want, PredictShipped(generated, copied, noDependency)); left != nil {
		t.Errorf("got %+v", left)
	}
}

func withField(t *testing.T, schema string) *compare.CRD {
	t.Helper()
	return parse(t, "{spec: {versions: [{name: v1, served: true, schema: {openAPIV3Schema: {type: object, properties: {a: {"+schema+"}}}}}]}}")
}

func TestAnAddedOptionIsNoGap(t *testing.T) {
	t.Parallel()
	for generated, patched := range map[string]string{
		"type: integer, minimum: 0":                            "type: integer, minimum: 0, exclusiveMinimum: true",
		"type: integer, maximum: 9":                            "type: integer, maximum: 9, exclusiveMaximum: true",
		"type: integer, x-kubernetes-validations: [{rule: a}]": "type: integer, x-kubernetes-validations: [{rule: a, optionalOldSelf: true}]",
	} {
		if gaps := Gaps(withField(t, generated), withField(t, patched)); gaps != nil {
			t.Errorf("%s: got %+v", patched, gaps)
		}
	}
}

func TestAMissingMapTypeKeepsThePatchesOfItsNode(t *testing.T) {
	t.Parallel()
	const labels, atomic, bounded = "type: object, additionalProperties: {type: string}", ", x-kubernetes-map-type: atomic", ", maxProperties: 5"
	completed := PredictShipped(withField(t, labels+atomic), withField(t, labels+bounded), noDependency)
	if left := compare.CRDs(withField(t, labels+atomic+bounded), completed); left != nil {
		t.Errorf("got %+v", left)
	}
}

func noDependency(string, schemapath.Path) bool { return false }

func TestTheBuildMayMakeADependencysFieldOptional(t *testing.T) {
	t.Parallel()
	const object = "type: object, properties: {a: {type: string}}"
	generated, copied := withField(t, object+", required: [a]"), withField(t, object)
	if left := compare.CRDs(copied, PredictShipped(generated, copied, func(string, schemapath.Path) bool { return true })); left != nil {
		t.Errorf("a dependency's field must stay optional: %v", left)
	}
	if left := compare.CRDs(generated, PredictShipped(generated, copied, noDependency)); left != nil {
		t.Errorf("the project's own field must be required: %v", left)
	}
}

// TestExactGapsSeeEveryEdit removes one part at a time from random CRDs, on either side. Whenever that changes the spec, an exact
// copy must have a gap.
func TestExactGapsSeeEveryEdit(t *testing.T) {
	t.Parallel()
	compared := 0
	for seed := range testkit.SeedCount(t, 30) {
		text := randomCRD(rand.New(rand.NewPCG(seed, 0)))
		whole := parse(t, text)
		if gaps := ExactGaps(whole, parse(t, text), true); gaps != nil {
			t.Fatalf("seed %d: an equal copy has the gaps %+v", seed, gaps)
		}
		for _, variant := range withoutOnePart(text) {
			smaller := parse(t, variant)
			if compare.CanonicalJSON(comparableSpec(whole)) == compare.CanonicalJSON(comparableSpec(smaller)) {
				continue
			}
			if compared++; ExactGaps(whole, smaller, true) == nil || ExactGaps(smaller, whole, true) == nil {
				t.Errorf("seed %d: no gap between\n%s\nand\n%s", seed, text, variant)
			}
		}
	}
	if compared == 0 {
		t.Error("nothing was compared")
	}
}

func TestWhatOnlyAnExactCopyMustKeep(t *testing.T) {
	t.Parallel()
	const generated = `spec: {versions: [{name: v1, served: true, schema: {openAPIV3Schema: {description: a, required: [x, z], x-kubernetes-validations: [{rule: "true", message: m}],
  properties: {description: {type: string, title: t}}}}}]}`
	for edit, want := range map[[2]string][2]bool{
		{"description: a", "description: b"}:               {false, true},
		{"message: m", "message: other"}:                   {true, true},
		{"[x, z]", "[z, x]"}:                               {true, true},
		{"title: t", "title: u"}:                           {true, true},
		{"served: true", "served: true, subresources: {}"}: {false, false},
	} {
		copied := parse(t, strings.Replace(generated, edit[0], edit[1], 1))
		if got := [2]bool{ExactGaps(parse(t, generated), copied, false) != nil, ExactGaps(parse(t, generated), copied, true) != nil}; got != want {
			t.Errorf("%s: whether there is a gap, without and with descriptions, is %v", edit[1], got)
		}
	}
}
