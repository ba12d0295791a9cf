//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/testkit"
)

const gadgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  names: {kind: Gadget, plural: gadgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema: &schema
      openAPIV3Schema:
        type: object
        properties:
          items: {type: array, items: {type: string}}
          spec: {type: object, properties: {size: {type: integer, maximum: 10}, note: {type: string}}}
  - {name: v1beta1, served: true, storage: false, deprecated: true, schema: *schema}
`

// savedForms returns the ways in which a file may hold an object. OBJECT stands for it in block YAML, ITEM for the
// same as an item of a List, and JSON for it as JSON.
func savedForms() map[string]func(string) string {
	const other = "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {generateName: other-}\n"
	forms := map[string]func(string) string{}
	for name, layout := range map[string]string{
		"plain": "OBJECT", "separators": "---\n---\n# note\n--- # note\nOBJECT---\n", "end marker": "OBJECT...\n", "null": "OBJECT---\nnull\n---\n~\n",
		"after end marker": other + "...\nOBJECT", "text after separator": other + "--- !!map\nOBJECT", "long separator": other + "----\nOBJECT",
		"directive": "%YAML 1.1\n---\nOBJECT", "tabs": "OBJECT\tnote: a\n", "Latin-1 comment": "# caf\xe9\nOBJECT", "Latin-1 value": "OBJECT  note: caf\xe9\n",
		"no kind": "OBJECT---\nspec: {}\n", "empty mapping": "OBJECT---\n{}\n", "scalar": "OBJECT---\ntext\n", "sequence": other + "---\nITEM",
		"no apiVersion": "OBJECT---\nkind: ConfigMap\nmetadata: {name: a}\n", "two slashes": "OBJECT---\n" + strings.Replace(other, "/v1", "/a/v1", 1),
		"no version": "OBJECT---\n" + strings.Replace(other, "/v1", "/", 1), "group alone": "OBJECT---\napiVersion: apps\nkind: Deployment\nmetadata: {name: a}\n",
		"numeric apiVersion": "OBJECT---\napiVersion: 1\nkind: ConfigMap\nmetadata: {name: a}\n",
		"List":               "apiVersion: v1\nkind: List\nitems:\nITEM", "List without apiVersion": "kind: List\nitems:\nITEM",
		"typed List": "apiVersion: example.com/v1\nkind: GadgetList\nitems:\nITEM- metadata: {generateName: bare-}\n",
		"empty List": "OBJECT---\napiVersion: v1\nkind: List\nitems: []\n", "null items": "OBJECT---\napiVersion: v1\nkind: List\nitems:\n",
		"scalar item": "apiVersion: v1\nkind: List\nitems:\nITEM- text\n", "item with no kind": "apiVersion: v1\nkind: List\nitems:\nITEM- spec: {}\n",
		"nested List":    "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: List, items: [JSON]}\n",
		"object's items": "OBJECTitems: [a]\n", "object's empty items": other + "---\nOBJECTitems: []\n", "items of objects": other + "items:\nITEM",
		"JSON": "JSON", "JSON stream": "JSONJSON", "JSON, then YAML": "JSON\n---\n" + other, "JSON stream, then YAML": "JSONJSON\n---\n" + other, "JSON array": "[JSON]",
		"deprecated version": "OBJECT---\n" + strings.Replace(other, "/v1", "/v1beta1", 1),
		"finalizer":          "OBJECT---\n" + strings.Replace(other, "other-", "other-, finalizers: [cleanup]", 1),
		"too large":          "OBJECT  note: " + strings.Repeat("x", 1600<<10) + "\n", "large": "OBJECT  note: " + strings.Repeat("x", 1400<<10) + "\n",
		"repeated key": "OBJECT  note: a\n  note: b\n", "joined": other + "OBJECT",
	} {
		forms[name] = func(size string) string {
			object := "apiVersion: example.com/v1\nkind: Gadget\nmetadata:\n  generateName: one-\nspec:\n  size: " + size + "\n"
			return strings.NewReplacer("OBJECT", object, "ITEM", "- "+strings.ReplaceAll(strings.TrimSpace(object), "\n", "\n  ")+"\n", "JSON",
				`{"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": {"generateName": "one-"}, "spec": {"size": `+size+"}}").Replace(layout)
		}
	}
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
			return encoded
		}
	}
	for name, save := range map[string]func(string) string{
		"CRLF": strings.NewReplacer("\n", "\r\n").Replace, "CR": strings.NewReplacer("\n", "\r").Replace,
		"BOM":      func(text string) string { return report.BOM + text },
		"UTF-16LE": utf16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 without BOM": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
	} {
		for _, layout := range []string{"plain", "separators", "JSON, then YAML", "Latin-1 value"} {
			forms[layout+", "+name] = func(size string) string { return save(forms[layout](size)) }
		}
	}
	return forms
}

// TestSavedFormsAgreeWithKubectl gives each form of a valid and of an invalid object to both.
func TestSavedFormsAgreeWithKubectl(t *testing.T) {
	s, dir := startServer(t), t.TempDir()
	testkit.Write(t, filepath.Join(dir, "crd.yaml"), []byte(gadgetCRD))
	s.install(t, filepath.Join(dir, "crd.yaml"))
	// docs/reference/validate.md lists these: kubectl drops a repeated key of YAML before the server can refuse it.
	stricter := map[string]bool{"repeated key": true, "joined": true}
	verdicts := map[bool]int{}
	for name, form := range savedForms() {
		for _, size := range []string{"1", "99"} {
			testkit.Write(t, filepath.Join(dir, "sample.yaml"), []byte(form(size)))
			theirs := s.kubectl(t, dir, "create", "-f", "sample.yaml")
			ours := crdlint(t, dir, "validate", "--crds", "crd.yaml", "sample.yaml", "--kube-version", s.version)
			accepted := theirs.status == 0
			verdicts[accepted]++
			switch {
			case (ours.status == 0) != (accepted && !stricter[name]):
				t.Errorf("%s, size %s: the verdicts differ\nkubectl: %s\ncrdlint: %s", name, size, theirs, ours)
			case accepted && size == "99" && !strings.Contains(ours.stdout, "[ignored-text]"):
				t.Errorf("%s: kubectl ignores the invalid object, and crdlint does not say so: %s", name, ours)
			case accepted && strings.Contains(theirs.stderr, "Warning:") != strings.Contains(ours.stdout, "[server-warning]"):
				t.Errorf("%s: the warnings differ\nkubectl: %s\ncrdlint: %s", name, theirs, ours)
			}
		}
	}
	t.Logf("kubectl accepts %d files and refuses %d", verdicts[true], verdicts[false])
	if len(verdicts) < 2 {
		t.Error("the files do not cover both verdicts")
	}
}
