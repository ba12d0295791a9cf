package copies_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

const crd, types = "chart/templates/widgets.yaml", "v1/types.go"

func replace(file, old, now string) testkit.Edit { return testkit.Edit{File: file, Old: old, New: now} }
func write(file, content string) testkit.Edit    { return testkit.Edit{File: file, New: content} }

func writing(path string) testkit.Edit {
	return replace(".crdlint.yaml", "[chart]", "[{path: "+path+", write: true}]\noutputDir: bases")
}

func withBraces() testkit.Edit {
	return replace(types, "is the paint to use.", "may hold {{ .Name }} or \"{{{\", and\n// {{")
}

func withGadget() testkit.Edit {
	return replace(types, "type WidgetSpec", "type Gadget struct {\nmetav1.TypeMeta `json:\",inline\"`\nmetav1.ObjectMeta `json:\"metadata,omitempty\"`\n}\n\ntype WidgetSpec")
}

// generate runs crdlint generate, and makes sure that nothing is then out of date, and that a second run writes nothing.
func generate(t *testing.T, dir string) {
	t.Helper()
	for round := range 2 {
		plan := runtest.PlanIn(t, dir)
		r, folders, err := run.Update(t.Context(), plan)
		if err != nil || r.Findings != nil {
			t.Fatalf("%v\n%s", err, runtest.ReportText(t, plan, r))
		}
		for _, folder := range folders {
			if round > 0 && folder.Written > 0 {
				t.Errorf("the second run wrote to %s", folder.Path())
			}
		}
	}
}

const plainCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
    name: widgets.example.com
spec:
    versions:
        - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
    # The group never changes.
    group: example.com
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
`

func TestOnlyTheVersionsChange(t *testing.T) {
	t.Parallel()
	const manifest = "# A licence.\n---\n" + plainCRD + "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: widgets}"
	for name, c := range map[string]struct {
		edits []testkit.Edit
		// The text of the file must stay the same up to the first of these words, and from the second on.
		file, before, after string
		save                func(string) string
	}{
		"a template":             {edits: []testkit.Edit{writing("chart")}, file: crd, before: "  versions:", after: "{{- end }}"},
		"a template that is off": {edits: []testkit.Edit{writing("chart"), write("chart/values.yaml", "crds: false\n")}, file: crd, before: "  versions:", after: "{{- end }}"},
		"the templates folder":   {edits: []testkit.Edit{writing(crd)}, file: crd, before: "  versions:", after: "{{- end }}"},
		"a manifest":             {edits: []testkit.Edit{writing("all.yaml"), write("all.yaml", manifest)}, file: "all.yaml", before: "    versions:", after: "    # The group"},
		"a BOM and CRLF": {
			edits: []testkit.Edit{writing("all.yaml"), write("all.yaml", manifest)}, file: "all.yaml", before: "    versions:", after: "    # The group",
			save: func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		},
		"the crds folder": {
			edits: []testkit.Edit{writing("chart"), {File: crd}, write("chart/crds/w.yaml", plainCRD)}, file: "chart/crds/w.yaml", before: "    versions:", after: "    # The group",
		},
		"a file that a template includes": {
			edits: []testkit.Edit{writing("chart"), write(crd, `{{ .Files.Get "files/w.yaml" }}`), write("chart/files/w.yaml", plainCRD)},
			file:  "chart/files/w.yaml", before: "    versions:", after: "    # The group",
		},
		"a file that a template renders": {
			edits: []testkit.Edit{writing("chart"), write(crd, `{{ tpl (.Files.Get "files/w.yaml") . }}`), write("chart/files/w.yaml", plainCRD)},
			file:  "chart/files/w.yaml", before: "    versions:", after: "    # The group",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := testkit.Operator(t, append(c.edits, withBraces())...)
			path := filepath.Join(dir, c.file)
			old := string(testkit.Read(t, path))
			if c.save != nil {
				old = c.save(old)
				testkit.Write(t, path, []byte(old))
			}
			generate(t, dir)
			now := string(testkit.Read(t, path))
			start, _, _ := strings.Cut(old, c.before)
			if !strings.HasPrefix(now, start) || !strings.HasSuffix(now, old[strings.LastIndex(old, c.after):]) || !strings.Contains(now, ".Name") {
				t.Errorf("got:\n%s", now)
			}
			if c.save != nil && strings.Count(now, "\n") != strings.Count(now, "\r\n") {
				t.Errorf("the line endings are mixed:\n%q", now)
			}
		})
	}
}

func TestANewKindLooksLikeItsSibling(t *testing.T) {
	t.Parallel()
	const conversion = "  conversion:\n    strategy: None\n"
	for name, c := range map[string]struct {
		edits      []testkit.Edit
		file, want string
	}{
		"a file for each kind": {
			[]testkit.Edit{writing("chart"), replace(crd, "spec:\n", "spec:\n"+conversion), replace(crd, "{{- end }}\n", "{{- end }}\n---\n{apiVersion: v1, kind: Secret}\n")},
			"chart/templates/gadgets.yaml", `^{{- if .Values.crds }}\n(?s:.*)name: gadgets.example.com\n  labels:\n    {{- include .*\nspec:\n  group(?s:.*)storage: true\n{{- end }}\n$`,
		},
		"one file for all": {[]testkit.Edit{writing(crd)}, crd, `(?s)name: widgets.example.com.*storage: true\n---\napiVersion.*name: gadgets.example.com.*storage: true\n{{- end }}\n$`},
		"no sibling":       {[]testkit.Edit{writing("chart"), {File: crd}}, "chart/crds/example.com_gadgets.yaml", `^---\napiVersion`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := testkit.Operator(t, append(c.edits, withGadget())...)
			generate(t, dir)
			if got := testkit.Read(t, filepath.Join(dir, c.file)); !regexp.MustCompile(c.want).Match(got) {
				t.Errorf("want %s, got:\n%s", c.want, got)
			}
		})
	}
}

func TestNotesSayWhatToLookAt(t *testing.T) {
	t.Parallel()
	dir := testkit.Operator(t, writing("chart"), withGadget(), replace(crd, ".Values.crds", ".Values.widgets.enabled"), write("chart/values.yaml", "widgets: {enabled: true}\n"),
		replace(crd, "served: true", "served: true # for now"))
	r, _, err := run.Update(t.Context(), runtest.PlanIn(t, dir))
	notes := strings.Join(r.Notes, "\n")
	if err != nil || !strings.Contains(notes, "gadgets.yaml was made from the file of widgets") || !strings.Contains(notes, "widgets.yaml:16: the comments inside spec.versions") {
		t.Errorf("got %v and the notes:\n%s", err, notes)
	}
}

func TestAChartThatLinksToTheOutputFolder(t *testing.T) {
	t.Parallel()
	dir := testkit.Operator(t, writing("chart"), testkit.Edit{File: crd}, withGadget(), write("bases/example.com_widgets.yaml", plainCRD))
	if err := os.Symlink("../bases", filepath.Join(dir, "chart/crds")); err != nil {
		t.Fatal(err)
	}
	generate(t, dir)
	if entries := runtest.Must(os.ReadDir(filepath.Join(dir, "bases")))(t); len(entries) != 2 {
		t.Errorf("want a file for each kind, got %v", entries)
	}
}

func TestARefusalWritesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		edits []testkit.Edit
		want  string
	}{
		"an action in the schema": {[]testkit.Edit{replace(crd, "served: true", "served: {{ .Values.crds }}")}, `widgets.yaml:32: this template action is inside spec.versions`},
		"an action after it": {
			[]testkit.Edit{replace(crd, "{{- end }}", "    {{ print \"deprecated\" }}{{ print \": true\" }}\n{{- end }}")}, `widgets.yaml:\d+: after writing, the CRD of Widget would still differ`,
		},
		"a helper": {
			[]testkit.Edit{write(crd, "{{ include \"crd\" . }}\n"), write("chart/templates/_crd.tpl", "{{- define \"crd\" }}\n"+plainCRD+"{{- end }}\n")}, `widgets.yaml:1: a template action here writes the CRD`,
		},
		"a file that no template would include": {
			[]testkit.Edit{withGadget(), write(crd, `{{ .Files.Get "files/widgets.yaml" }}`), write("chart/files/widgets.yaml", plainCRD)}, `a new file for Gadget would not be installed`,
		},
		"a file that Helm would ignore": {[]testkit.Edit{withGadget(), write("chart/.helmignore", "gadgets.yaml\n")}, `a new file for Gadget would not be installed`},
		"a name that is taken":          {[]testkit.Edit{withGadget(), write("chart/templates/gadgets.yaml", "# Notes on gadgets.\n")}, `gadgets.yaml, but that file holds something else`},
		"bytes that are no text":        {[]testkit.Edit{replace(crd, "{{- end }}", "{{- end }}{{/* \xe9 */}}")}, `save the file as UTF-8`},
		"a kustomization":               {[]testkit.Edit{write("chart/kustomization.yaml", "resources: []\n")}, `that is a kustomization`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := testkit.Operator(t, append(c.edits, writing("chart"))...)
			old := testkit.Read(t, filepath.Join(dir, crd))
			_, _, err := run.Update(t.Context(), runtest.PlanIn(t, dir))
			if !regexp.MustCompile("^nothing was written: .*" + c.want).MatchString(fmt.Sprint(err)) {
				t.Errorf("want %s, got %v", c.want, err)
			}
			if _, err := os.Stat(filepath.Join(dir, "bases")); err == nil || !bytes.Equal(old, testkit.Read(t, filepath.Join(dir, crd))) {
				t.Error("something was written")
			}
		})
	}
}
