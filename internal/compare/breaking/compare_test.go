package breaking

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// crdWith returns a CRD with more lines for its spec, and versions, in flow YAML. A schema is that of the field f.
func crdWith(t *testing.T, spec string, versions ...string) *apiserver.CRD {
	t.Helper()
	definition := &apiserver.CRD{}
	base := "{metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Namespaced, names: {kind: Widget, listKind: WidgetList, plural: widgets, singular: widget}}}"
	for _, text := range []string{base, "spec: {versions: [" + strings.Join(versions, ", ") + "], " + spec + "}"} {
		if err := yaml.UnmarshalStrict([]byte(text), definition); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
	}
	definition.Name = definition.Spec.Names.Plural + "." + definition.Spec.Group
	return definition
}

func versionWith(name, flags, schema string) string {
	return fmt.Sprintf("{name: %s, schema: {openAPIV3Schema: {type: object, properties: {f: {%s}}}}, %s}", name, schema, flags)
}

const (
	stored = "served: true, storage: true"
	served = "served: true"
	text   = "type: string"
)

func rulesBetween(t *testing.T, old, now *apiserver.CRD) string {
	t.Helper()
	changes, err := Compare(t.Context(), []Pair{{Old: old, New: now}}, Markers)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, c := range changes {
		if !c.IsOnlyNote {
			names = append(names, string(c.Reason))
		}
	}
	return strings.Join(slices.Compact(names), " ")
}

func TestSchemaTwins(t *testing.T) {
	t.Parallel()
	const (
		object  = "type: object, properties: {a: {type: string}, b: {type: string}}"
		list    = "type: array, items: {type: string}"
		keyed   = "type: array, items: {" + object + ", required: [a, b]}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: "
		keeps   = ", x-kubernetes-preserve-unknown-fields: true"
		integer = "type: integer"
		rules   = integer + ", x-kubernetes-validations: "
	)
	grown := func(more, rule string) string {
		return fmt.Sprintf("type: object, properties: {a: {type: string}, b: {type: string}, c: {type: string%s}}, x-kubernetes-validations: [{rule: %q}]", more, rule)
	}
	for i, c := range []struct {
		reason                     Reason
		before, breaking, harmless string
	}{
		{FieldRemoved, object, "type: object, properties: {a: {type: string}}", "type: object, properties: {a: {type: string}, b: {type: string}, c: {type: string}}"},
		{TypeChanged, text, integer, text + ", description: New words., title: T, example: a"},
		{TypeChanged, list, "type: array, items: {type: integer}", list + ", x-kubernetes-list-type: atomic"},
		{TypeChanged, "type: object, additionalProperties: {type: string}", object, "type: object, additionalProperties: {type: string, nullable: true}"},
		{RequiredAdded, object + ", required: [a]", object + ", required: [b, a]", object},
		{RequiredAdded, "type: object", "type: object, required: [n1], properties: {n1: {type: string}}", "type: object, properties: {n1: {" + object + ", required: [a]}}"},
		{OtherChange, "type: object", "type: object, required: [n1], properties: {n1: {type: string, default: a}}", "type: object, properties: {n1: {type: string, default: a}}"},
		{EnumNarrowed, text, text + ", enum: [a]", text},
		{EnumNarrowed, text + ", enum: [a, b]", text + ", allOf: [{enum: [a, b]}, {enum: [a]}]", text + ", enum: [b, a]"},
		{BoundTightened, text, text + ", maxLength: 9", text + ", minLength: 0"},
		{BoundTightened, text + ", minLength: 2", text + ", minLength: 3", text + ", minLength: 1"},
		{BoundTightened, text + ", maxLength: 5", text + ", allOf: [{maxLength: 9}, {maxLength: 4}]", text + ", allOf: [{maxLength: 9}, {maxLength: 5}]"},
		{BoundTightened, integer + ", minimum: 1", integer + ", minimum: 1, exclusiveMinimum: true", integer + ", minimum: 0, exclusiveMinimum: true"},
		{BoundTightened, integer + ", maximum: 9", integer + ", maximum: 8", integer},
		{BoundTightened, integer + ", multipleOf: 4", integer + ", multipleOf: 8", integer + ", multipleOf: 2"},
		{BoundTightened, list + ", maxItems: 3", list + ", maxItems: 3, minItems: 1", list + ", maxItems: 4"},
		{BoundTightened, object + ", maxProperties: 2", object + ", maxProperties: 1", object},
		{NullableRemoved, text + ", nullable: true", text, text + ", nullable: true"},
		{DefaultChanged, text, text + ", default: a", text},
		{
			DefaultChanged, object + ", required: [a]",
			"type: object, required: [a], properties: {a: {type: string}, b: {type: string, default: x}}",
			"type: object, required: [a], properties: {a: {type: string, default: x}, b: {type: string}}",
		},
		{DefaultChanged, text + ", default: a", text, text + `, default: "\u0061"`},
		{DefaultChanged, object + ", default: {a: x, b: z}", object + ", default: {a: x}", object + ", default: {b: z, a: x}"},
		{PruningEnabled, object + keeps, object, object + keeps},
		{ListKeysChanged, list, list + ", x-kubernetes-list-type: set", list},
		{ListKeysChanged, keyed + "[a, b]", keyed + "[a]", keyed + "[b, a]"},
		{UpdateRefused, list, list + ", x-kubernetes-map-type: granular", list},
		{PatternChanged, text + ", pattern: a", text + ", pattern: b", text},
		{FormatChanged, text + ", format: uri", text + ", format: email", text},
		{CelChanged, rules + "[{rule: self > 1}]", rules + "[{rule: self > 2}]", rules + `[{rule: "( self>1 )", message: New words}]`},
		{CelChanged, rules + "[{rule: self > 1}]", rules + "[{rule: self > 1}, {rule: self < 9}]", integer},
		{BoundTightened, text + ", enum: [a, bb]", text + ", enum: [a, bb], maxLength: 1", text + ", enum: [a, bb], maxLength: 2, pattern: '^[ab]+$'"},
		{CelChanged, object, grown("", "!has(self.c) && has(self.a)"), grown("", "!has(self.c) || has(self.a)")},
		{CelChanged, object, grown(", default: c", "has(self.c) ? has(self.a) : true"), grown("", "has(self.c) ? has(self.a) : true")},
		{OtherChange, "type: object, maxProperties: 1", "type: object, maxProperties: 1, properties: {c: {type: string, default: c}}", "type: object, maxProperties: 1, properties: {c: {type: string}}"},
		{MergeChanged, list + ", x-kubernetes-list-type: set", list, list + ", x-kubernetes-list-type: set"},
		{MergeChanged, object, object + ", x-kubernetes-map-type: atomic", object + ", x-kubernetes-map-type: granular"},
		{EnumWidened, text + ", enum: [a]", text + ", enum: [a, b]", text + ", enum: [a]"},
		{OtherChange, object + keeps, "type: object, properties: {a: {type: string}}" + keeps, object + keeps},
		{PruningEnabled, "type: array, items: {" + object + "}" + keeps, "type: array, items: {" + object + "}", "type: array, items: {" + object + keeps + "}"},
		{PruningEnabled, "type: array, items: {" + object + keeps + "}", "type: array, items: {" + object + "}", "type: array, items: {" + object + "}" + keeps},
		{NullableAdded, text + ", default: a", text + ", default: a, nullable: true", text + ", default: a"},
		{OtherChange, object, object + ", oneOf: [{required: [a]}, {required: [b]}]", object + keeps},
		{OtherChange, "type: object" + keeps, object + keeps, "type: object, description: Any." + keeps},
	} {
		with := func(schema string) *apiserver.CRD { return crdWith(t, "", versionWith("v1", stored, schema)) }
		if got := rulesBetween(t, with(c.before), with(c.breaking)); got != string(c.reason) {
			t.Errorf("%d: from {%s} to {%s}: got %q, want %s", i, c.before, c.breaking, got, c.reason)
		}
		if got := rulesBetween(t, with(c.before), with(c.harmless)); got != "" {
			t.Errorf("%d: from {%s} to {%s}: got %q, want silence", i, c.before, c.harmless, got)
		}
	}
}

func TestCRDTwins(t *testing.T) {
	t.Parallel()
	one := func(spec, flags string) *apiserver.CRD {
		return crdWith(t, spec, versionWith("v1", stored+", "+flags, text))
	}
	two := func(v1, v2, schema string) *apiserver.CRD {
		return crdWith(t, "", versionWith("v1", v1, text), versionWith("v2", v2, schema))
	}
	plain, both := one("", ""), two(stored, served, text)
	fromCluster := two(stored, "served: false", text)
	fromCluster.Status.StoredVersions = []string{"v1", "v2"}
	const (
		status  = "subresources: {status: {}}"
		scale   = "subresources: {scale: {specReplicasPath: .spec.a, statusReplicasPath: .status.a}}"
		field   = "selectableFields: [{jsonPath: .f}]"
		column  = "additionalPrinterColumns: [{name: F, type: string, jsonPath: .f"
		webhook = "conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://example.com'}}}"
	)
	for i, c := range []struct {
		reason                     Reason
		before, breaking, harmless *apiserver.CRD
	}{
		{CRDRenamed, plain, one("names: {plural: widgetry}", ""), one("names: {shortNames: [wd]}", "")},
		{CRDRenamed, plain, one("names: {kind: Gadget}", ""), plain},
		{ScopeChanged, plain, one("scope: Cluster", ""), one("scope: Namespaced", "")},
		{VersionRemoved, both, plain, both},
		{VersionRemoved, both, two(stored, "served: false", text), both},
		{StoredVersionRemoved, plain, crdWith(t, "", versionWith("v2", stored, text)), both},
		{StoredVersionRemoved, fromCluster, plain, both},
		{SubresourceRemoved, one("", status), plain, one("", status)},
		{SubresourceRemoved, one("", scale), plain, one("", scale)},
		{SelectableRemoved, one("", field), plain, one("", field)},
		{NameRemoved, one("names: {shortNames: [wd]}", ""), plain, one("names: {shortNames: [w, wd]}", "")},
		{NameRemoved, one("names: {categories: [all]}", ""), plain, one("names: {categories: [all, more]}", "")},
		{ColumnRemoved, one("", column+"}]"), plain, one("", column+", description: New words}]")},
		{StorageMoved, both, two(served, stored, text), both},
		{StatusAdded, plain, one("", status), one("", scale)},
		{VersionsDiffer, plain, two(stored, served, "type: integer"), two(stored, "served: false", "type: integer")},
		{VersionsDiffer, crdWith(t, "", versionWith("v1", "storage: true", text)), two("storage: true", served, "type: integer"), two("storage: true", served, text)},
		{OtherChange, plain, one("", "deprecated: true"), one("", field)},
		{TypeChanged, crdWith(t, "", versionWith("v1", "", text)), crdWith(t, "", versionWith("v1", "", "type: integer")), crdWith(t, "", versionWith("v1", "", text))},
		{"", one(webhook, ""), two(stored, served, "type: integer"), plain},
		{"", two(stored, served, "type: integer"), two(stored, served, "type: integer"), two(stored, served, "type: integer, description: New words.")},
		{"", two(stored, "served: false", text), plain, both},
	} {
		if got := rulesBetween(t, c.before, c.breaking); got != string(c.reason) {
			t.Errorf("%d: got %q, want %q", i, got, c.reason)
		}
		if got := rulesBetween(t, c.before, c.harmless); got != "" {
			t.Errorf("%d: the harmless twin of %s draws %q", i, c.reason, got)
		}
	}
}

func TestRulesAboutNewValues(t *testing.T) {
	t.Parallel()
	const items = "type: array, maxItems: 9, items: {type: object, required: [%s], properties: {mode: {type: string, enum: [%s]}}}, x-kubernetes-validations: [%s]"
	for _, c := range []struct {
		required, rule string
		refuses        bool
	}{
		{"mode", "self.filter(i, i.mode == 'New').size() <= 1", false},
		{"mode", "self.all(i, 'New' != i.mode) && !self.exists(i, i.mode == 'New')", false},
		{"mode", "self.filter(i, i.mode == 'Old').size() <= 1", true},
		{"mode", "self.exists(i, i.mode != 'New')", true},
		{"", "self.all(i, i.mode != 'New')", true},
	} {
		with := func(values, rules string) *apiserver.CRD {
			return crdWith(t, "", versionWith("v1", stored, fmt.Sprintf(items, c.required, values, rules)))
		}
		got := rulesBetween(t, with("Old", ""), with("Old, New", fmt.Sprintf("{rule: %q}", c.rule)))
		if strings.Contains(got, string(CelChanged)) != c.refuses {
			t.Errorf("%s: got %q", c.rule, got)
		}
	}
}

// TestNames pins the form that users keep in their settings.
func TestNames(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", 50)
	old := crdWith(t, "", versionWith("v1", stored, text+", maxLength: 9, default: a"))
	now := crdWith(t, "scope: Cluster", versionWith("v1", stored, text+", maxLength: 8, pattern: "+long))
	changes, err := Compare(t.Context(), []Pair{{Old: old, New: now}, {Old: old}}, YAML)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range changes {
		got = append(got, c.Name())
	}
	want := []string{
		"widgets.example.com: scope Namespaced -> Cluster",
		`widgets.example.com/v1 f: default "a" -> none`,
		"widgets.example.com/v1 f: maxLength 9 -> 8",
		"widgets.example.com/v1 f: pattern none -> " + long[:32] + "...160b4e433e",
		"widgets.example.com: kind Widget -> none",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAcceptedStepsAddUp(t *testing.T) {
	t.Parallel()
	const subject = "widgets.example.com/v1 spec.size: "
	for _, c := range []struct {
		change, steps string
		want          bool
	}{
		{"maximum none -> 50", "maximum 100 -> 50, maximum none -> 100", true},
		{"maximum none -> 50", "maximum none -> 100, maximum 80 -> 50", false},
		{"maximum none -> 50", "maximum none -> 100, minimum 100 -> 50", false},
		{"maximum 100 -> 60", "maximum none -> 100, maximum 100 -> 50", false},
		{`default "a" -> none`, `default "a" -> "b", default "b" -> "a", default "b" -> none`, true},
		{"enum a;b -> none", "enum b -> none, enum a -> none", true},
		{"enum a;b -> none", "enum a -> none, enum none -> b", false},
		{"enum any -> a", "enum any -> a;b, enum b -> none", true},
		{"enum any -> a", "enum any -> a;b", false},
	} {
		var accepted []string
		for step := range strings.SplitSeq(c.steps, ", ") {
			accepted = append(accepted, subject+step)
		}
		if got := AcceptedBy(subject+c.change, accepted) != nil; got != c.want {
			t.Errorf("%s, after %s: got %t", c.change, c.steps, got)
		}
		if AcceptedBy("gadgets"+strings.TrimPrefix(subject, "widgets")+c.change, accepted) != nil {
			t.Errorf("%s is accepted in another kind", c.change)
		}
	}
}

func TestWhichChangesAreUnlikelyToHurt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		section, field, old, now string
		want                     bool
	}{
		{"spec", "name", "type: string", "type: string, maxLength: 9", false},
		{"status", "name", "type: string", "type: string, maxLength: 9", true},
		{"status", "name", "type: string", "type: integer", false},
		{"spec", "name", "type: string", "type: string, minLength: 1", true},
		{"spec", "note", "type: string", "type: string, minLength: 1", false},
		{"spec", "port", "type: integer", "type: integer, maximum: 65535", true},
		{"spec", "port", "type: integer", "type: integer, maximum: 1024", false},
		{"spec", "size", "type: integer", "type: integer, format: int32", true},
		{"spec", "retryCount", "type: integer", "type: integer, minimum: 0", true},
		{"spec", "retryCount", "type: integer", "type: integer, minimum: 0, exclusiveMinimum: true", false},
		{"spec", "retryCount", "type: integer, description: Use -1 for no limit.", "type: integer, minimum: 0", false},
		{"spec", "note", "type: string", "type: string, default: a", false},
		{"status", "note", "type: string", "type: string, default: a", true},
		{"status", "note", "type: object, properties: {a: {type: string}}", "type: object", false},
		{"status", "note", "type: object, properties: {a: {type: string, description: Deprecated.}}", "type: object", true},
		{"spec", "note", "type: object, properties: {a: {type: string, description: Deprecated.}}", "type: object", false},
		{"spec", "name", "type: string, enum: [a]", "type: string, enum: [a, b]", true},
	} {
		with := func(schema string) *apiserver.CRD {
			const version = "{name: v1, %s, schema: {openAPIV3Schema: {type: object, properties: {%s: {type: object, required: [name], properties: {%s: {%s}}}}}}}"
			return crdWith(t, "", fmt.Sprintf(version, stored, c.section, c.field, schema))
		}
		changes, err := Compare(t.Context(), []Pair{{Old: with(c.old), New: with(c.now)}}, Markers)
		if err != nil || len(changes) != 1 || changes[0].Hardening != c.want {
			t.Errorf("%+v: got %+v, %v", c, changes, err)
		}
	}
}

func TestARenamedColumnIsUnlikelyToHurt(t *testing.T) {
	t.Parallel()
	with := func(name, path string) *apiserver.CRD {
		return crdWith(t, "", versionWith("v1", fmt.Sprintf("%s, additionalPrinterColumns: [{name: %s, type: string, jsonPath: %s}]", stored, name, path), text))
	}
	for path, want := range map[string]bool{".f": true, ".metadata.name": false} {
		changes, err := Compare(t.Context(), []Pair{{Old: with("Status", ".f"), New: with("Phase", path)}}, Markers)
		if err != nil || len(changes) != 1 || changes[0].Reason != ColumnRemoved || changes[0].Hardening != want {
			t.Errorf("%s: got %+v, %v", path, changes, err)
		}
	}
}
