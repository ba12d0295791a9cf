package changelog

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/compare/breaking"
)

// versionWith returns an entry of a CRD's versions, with one field named f.
func versionWith(name, flags, schema string) string {
	return fmt.Sprintf("{name: %s, %s, schema: {openAPIV3Schema: {type: object, properties: {f: {%s}}}}}", name, flags, schema)
}

func changelogOf(t *testing.T, oldVersions, newVersions string) *Changelog {
	t.Helper()
	crds := lists.Map([]string{oldVersions, newVersions}, func(versions string) *compare.CRD {
		crd := &compare.CRD{}
		text := "{metadata: {name: widgets.example.com}, spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [" + versions + "]}}"
		if err := yaml.UnmarshalStrict([]byte(text), crd); err != nil {
			t.Fatal(err)
		}
		return crd
	})
	pairs := []breaking.Pair{{Old: crds[0], New: crds[1]}}
	changes, err := breaking.Compare(t.Context(), pairs, breaking.YAML)
	if err != nil {
		t.Fatal(err)
	}
	judge := func(c breaking.Change) Verdict {
		return Verdict{IsError: c.Reason == breaking.FieldRemoved || c.Reason == breaking.TypeChanged}
	}
	return New("v1.0.0", []API{{Pairs: pairs, Current: crds[1:], Changes: changes, Judge: judge}})
}

func describe(c *Changelog) string {
	return strings.Join(lists.Map(c.Changes, func(e Entry) string {
		text, _, _ := strings.Cut(e.Text, ", so ")
		return strings.Join(strings.Fields(fmt.Sprintln(e.Category+":", e.Field, text, e.Description)), " ")
	}), "; ")
}

const stored, text = "served: true, storage: true", "type: string"

func TestEachDifferenceInASchemaIsListedOnce(t *testing.T) {
	t.Parallel()
	const object, rule = "type: object, properties: {a: {type: integer}}", ", x-kubernetes-validations: "
	for _, c := range []struct{ old, now, want string }{
		{text, text + ", description: New words.", ""},
		{text + ", maxLength: 5", text + ", maxLength: 9", "looser: f has changed its maxLength from 5 to 9"},
		{text + ", maxLength: 5", text, "looser: f no longer has the maxLength 5"},
		{text + ", maxLength: 9", text + ", maxLength: 5", "tighter: f has tightened its maxLength from 9 to 5"},
		{text + ", enum: [a]", text + ", enum: [a], maxLength: 5", "tighter: f has gained the maxLength 5, which rejects nothing that was valid"},
		{text + ", enum: [a, b]", text + ", enum: [b, c]", `new-enum-value: f now also allows "c"; tighter: f no longer allows "a", only "b" or "c"`},
		{text + ", enum: [a]", text, `looser: f now allows any value, not only "a"`},
		{text + ", pattern: ^a$", text + ", pattern: ^a+$", "looser: f has changed its pattern from `^a$` to `^a+$`"},
		{text, text + ", nullable: true", "looser: f may now be null"},
		{"type: integer, format: int32", "type: integer, format: int64", "looser: f has grown from int32 to int64"},
		{object + ", required: [a]", object, "looser: f.a is now optional"},
		{object + ", required: [a]", "type: object", "breaking: f.a was removed"},
		{object, object + ", required: [a]", "tighter: f.a is now required"},
		{object, object + ", x-kubernetes-preserve-unknown-fields: true", "looser: f now keeps unknown fields"},
		{object, "type: object, additionalProperties: {type: string}", "breaking: f has changed from object to map"},
		{object, object + rule + "[{rule: has(self.a), message: a is needed}]", `tighter: f has the new rule "a is needed"`},
		{object + rule + "[{rule: has(self.a)}]", object, "looser: f no longer has the rule `has(self.a)`"},
		{"type: object", "type: object, properties: {author: {type: string, description: \"Author wrote it, i.e. typed it. More.\"}}", "new-field: f.author is new, of type string Author wrote it, i.e. typed it."},
		{text, text + ", description: 'F is old. This field is deprecated, use g.'", "deprecation: f is deprecated This field is deprecated, use g."},
		{text, text + ", description: F replaces the deprecated e.", ""},
		{text, text + `, description: "F replaces the\ndeprecated e."`, ""},
		{text, text + ", description: F is a time. Seconds is deprecated in favour of minutes.", ""},
		{text, text + ", description: Holds a time. The f field is deprecated.", "deprecation: f is deprecated The f field is deprecated."},
		{text, text + ", description: OldName is deprecated.", "deprecation: f is deprecated OldName is deprecated."},
		{text, text + `, description: "F is a time\nDeprecated: use g"`, "deprecation: f is deprecated use g"},
		{text + ", description: 'Deprecated: use g.'", text + ", description: 'Deprecated: use h.'", ""},
	} {
		if got := describe(changelogOf(t, versionWith("v1", stored, c.old), versionWith("v1", stored, c.now))); got != c.want {
			t.Errorf("from {%s} to {%s}:\n got %s\nwant %s", c.old, c.now, got, c.want)
		}
	}
}

func TestChangesOfVersions(t *testing.T) {
	t.Parallel()
	v1 := versionWith("v1", stored, text)
	withV2 := func(flags string) string { return v1 + ", " + versionWith("v2", flags, text) }
	for _, c := range []struct{ old, now, want string }{
		{v1, withV2("served: true"), "new-version: is now served"},
		{v1, withV2("served: false"), ""},
		{withV2("served: false"), withV2("served: true"), "new-version: is now served"},
		{withV2("served: true"), withV2("served: true, deprecated: true, deprecationWarning: use v1"), "deprecation: is deprecated use v1"},
		{v1, versionWith("v1", stored+", additionalPrinterColumns: [{name: F, type: string, jsonPath: .f}]", text), `other: has the new printer column "F"`},
		{v1, versionWith("v1", stored+", selectableFields: [{jsonPath: .f}]", text), "other: can now be selected by `.f`"},
	} {
		if got := describe(changelogOf(t, c.old, c.now)); got != c.want {
			t.Errorf("from %s to %s:\n got %s\nwant %s", c.old, c.now, got, c.want)
		}
	}
}

func TestMarkdownSaysARepeatedChangeOnce(t *testing.T) {
	t.Parallel()
	release := func(part string) string {
		schema := fmt.Sprintf("type: object, properties: {a: {type: array, items: {%s}}, b: {%[1]s}}", part)
		return versionWith("v1beta1", "served: true", schema) + ", " + versionWith("v1", stored, schema)
	}
	got := changelogOf(t, release("type: object"), release("type: object, properties: {size: {type: integer, description: '# See [this](x), `a|b` and #1'}}")).Markdown()
	const want = "## API changes since v1.0.0\n\n### Widget (example.com)\n\n#### v1\n\n**New fields**\n\n" +
		"- `f.a[*].size` is new, of type integer. `#` See `[this](x)`, `a|b` and `#1`. The same goes for `f.b.size`.\n\n" +
		"#### v1beta1\n\nThe changes are the same as in v1.\n"
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestASentenceKeepsItsOwnEnd(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{"Is it on?": "Is it on?", "有効です。": "有効です。", "It is on": "It is on.", "Use `g`.": "Use `g`."} {
		if got := asSentence(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
