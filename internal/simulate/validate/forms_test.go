package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// findingsOf validates some text against a Gadget with a name, a size and a flag, and lists the findings.
func findingsOf(tb testing.TB, text string) string {
	tb.Helper()
	crd := strings.Replace(crdExample, "{type: object}",
		"{type: object, properties: {spec: {type: object, required: [name], properties: {name: {type: string}, size: {type: integer}, flag: {type: boolean}}}}}", 1)
	read := func(text string) *objects.Set {
		in, err := objects.Load(tb.Context(), report.Paths{}, []string{objects.Stdin}, strings.NewReader(text), objects.Options{})
		if err != nil {
			tb.Fatal(err)
		}
		return in
	}
	v := New(tb.Context(), read(text), apiserver.Newest())
	v.AddCRDs(tb.Context(), read(crd))
	r, err := v.Run(tb.Context())
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, f := range sorted(r.Problems) {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(f.Line, " ", f.Type, " ", f.FieldPath)))
	}
	return strings.Join(lines, "; ")
}

// sorted orders problems as a report would, and drops repeats.
func sorted(problems []objects.Problem) []objects.Problem {
	order := func(a, b objects.Problem) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Type, b.Type), cmp.Compare(a.Message, b.Message))
	}
	slices.SortStableFunc(problems, order)
	return slices.CompactFunc(problems, func(a, b objects.Problem) bool { return order(a, b) == 0 })
}

const crdExample = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.example.com
spec:
  group: example.com
  names: {kind: Gadget, plural: gadgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object}`

const head = "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: a}\n"

func TestSavedFormsGiveTheSameFindings(t *testing.T) {
	t.Parallel()
	const (
		sample = head + "spec:\n  name: no\n  size: big\n  flag: on\n  tint: é\n"
		want   = "5 invalid-object spec.name; 6 invalid-object spec.size; 8 unknown-field spec.tint"
		asJSON = "{\"apiVersion\": \"example.com/v1\",\n\t\"kind\": \"Gadget\",\n\t\"metadata\": {\"name\": \"a\"},\n\t\"spec\": {\n" +
			"\t\t\"name\": false,\n\t\t\"size\": \"\\ud83d\\ude00\\/\",\n\t\t\"flag\": true,\n\t\t\"tint\": 1}}"
	)
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(sample)
		return text
	}
	for name, text := range map[string]string{
		"plain":                       sample,
		"CRLF":                        strings.ReplaceAll(sample, "\n", "\r\n"),
		"BOM":                         report.BOM + sample,
		"UTF-16LE":                    utf16(unicode.LittleEndian),
		"UTF-16BE":                    utf16(unicode.BigEndian),
		"no last newline":             strings.TrimSpace(sample),
		"more documents":              sample + "---\n--- # empty\n---#\n# a\n---# tight\n# a comment\n---\n" + head + "spec: {name: a}\n...\n",
		"flow":                        "{apiVersion: example.com/v1,\nkind: Gadget,\nmetadata: {name: a},\nspec: {\nname: no,\nsize: big,\nflag: on,\ntint: a}}",
		"JSON":                        asJSON,
		"JSON stream":                 asJSON + `{"apiVersion": "v1", "kind": "Secret"} null`,
		"JSON List":                   `{"apiVersion": "v1", "kind": "List", "items": [` + asJSON + "]}",
		"List":                        "items:\n- {apiVersion: example.com/v1, kind: Gadget,\n  metadata: {name: a},\n  spec: {\n  name: no,\n  size: big,\n  flag: on,\n  tint: a}}\nkind: List\napiVersion: v1",
		"typed List":                  "{apiVersion: example.com/v1, kind: GadgetList,\nitems: [{\nmetadata: {name: a},\nspec: {\nname: no,\nsize: big,\nflag: on,\ntint: a}}]}",
		"merge":                       "items:\n- apiVersion: v1\n  kind: Secret\n  data: &base\n    name: no\n    size: big\n    flag: 1\n    tint: a\n- {apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}, spec: {<<: *base, flag: on}}\nkind: List\napiVersion: v1",
		"CR":                          strings.ReplaceAll(sample, "\n", "\r"),
		"line separator in a comment": strings.Replace(sample, "\n", " # a\u2028#\n", 1),
	} {
		if got := findingsOf(t, text); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestUnreadableDocuments(t *testing.T) {
	t.Parallel()
	anchors := []string{"a0: &a0 " + strings.Repeat("x", 1000) + "\n"}
	for i := range 30 {
		anchors = append(anchors, fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i))
	}
	bomb := strings.Join(anchors, "")
	for text, want := range map[string]string{
		"a: 1\nb: c: d\n---\n" + head + "spec: {}":   "2 manifest-syntax; 7 invalid-object spec.name",
		"---\n---\na:\n\tb: 1\n":                     "4 manifest-syntax",
		"a: 1\nb: *gone\n":                           "2 manifest-syntax",
		"a: 1\nb: \"\x00\"\n":                        "2 manifest-syntax",
		"# a\n--- b\n":                               "2 manifest-syntax",
		"{\"a\": 1,\n\"b\": 2\n\"c\": 3}":            "3 manifest-syntax",
		"apiversion: example.com/v1\nkind: Gadget\n": "2 unknown-kind kind",
		head + "spec: {name: a, on: 1}":              "4 unknown-field spec.true",
		head + "---\nspec: {}\n":                     "5 unknown-kind kind",
		head + "---\ntext\n---\n- a\n":               "5 manifest-syntax; 7 manifest-syntax",
		"kind: A\napiVersion: a/b/c\n":               "2 unknown-kind apiVersion",
		head + "...\n" + head:                        "5 ignored-text",
		head + "items: [a]\n":                        "4 ignored-text items; 4 manifest-syntax",
		head + "spec: {name: caf\xe9}\n":             "4 ignored-text",
		head + "spec: {name: " + strings.Repeat("a", apiserver.StorageLimit) + "}":      "1 invalid-object",
		head + "apiVersion: v1\nkind: Secret\n---\n" + head:                             "5 ignored-text kind",
		"apiVersion: v1\nkind: List\nitems:\n":                                          "3 manifest-syntax",
		"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: List, items: []}": "4 manifest-syntax",
		"a: &a [*a]\n":                         "1 manifest-syntax",
		bomb:                                   "1 manifest-syntax",
		strings.Repeat("#", yamldoc.MaxSize+1): "1 manifest-syntax",
		head + "spec:\n  name: a\n  name: b\n": "6 duplicate-field spec.name",
		"{\"apiVersion\": \"example.com/v1\", \"kind\": \"Gadget\", \"metadata\": {\"name\": \"a\",\n\"name\": \"b\"}}": "2 duplicate-field metadata.name",
		"apiVersion: example.com/v1\nkind: Gadget\n":                      "1 invalid-object metadata.name",
		"apiVersion: example.com/v1\nkind: Gadget\nmetadata: a\n":         "3 invalid-object metadata",
		"apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: 1}\n": "3 invalid-object metadata.name",
	} {
		if got := findingsOf(t, text); got != want {
			t.Errorf("%.60q: got %s, want %s", text, got, want)
		}
	}
}

// FuzzValidate checks that no text makes the reader or the path lookups panic, or leads to a line that is not there.
func FuzzValidate(f *testing.F) {
	f.Add(head + "spec: &s {name: [a], <<: {size: x}, 'a.b': {c: 1}}\n---\n")
	f.Add(`{"apiVersion": "example.com/v1", "kind": "GadgetList", "items": [{"metadata": {"labels": {"a]": 1}}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		for finding := range strings.SplitSeq(findingsOf(t, text), "; ") {
			var line int
			if n, _ := fmt.Sscan(finding, &line); n == 1 && strings.Contains(finding, " manifest-syntax") && (line < 1 || line > strings.Count(text, "\n")+1) {
				t.Errorf("there is no line %d", line)
			}
		}
	})
}
