package chart

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/testkit"
)

const metadata = "-- Chart.yaml --\n{apiVersion: v2, name: widgets, version: 1.0.0}\n"

func writeChart(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	for _, file := range txtar.Parse([]byte(archive)).Files {
		testkit.Write(t, filepath.Join(dir, file.Name), file.Data)
	}
	return dir
}

// renderFiles renders a chart, and returns its files by their names in the chart.
func renderFiles(t *testing.T, dir string, values []string, overlay map[string][]byte) map[string]File {
	t.Helper()
	rendered, err := Render(t.Context(), dir, values, overlay)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]File{}
	for _, file := range rendered.Files {
		files[strings.TrimPrefix(file.Path, dir+"/")] = file
	}
	return files
}

func TestEachLineOfOutputKnowsItsTemplateLine(t *testing.T) {
	t.Parallel()
	const template = `{{- /* a comment
of two lines */ -}}
one: 3
{{- if .Values.off }}
one: 5
{{- else }}
two: 7
{{- end }}
list: 9
  {{- range .Values.items }}
  - 11
  {{- end }}
  {{- include "lines" . | nindent 2 }}
---{{ "glued" }}: 14
`
	dir := writeChart(t, metadata+"-- values.yaml --\nitems: [a, b]\n-- templates/a.yaml --\n"+template+
		"-- templates/_helpers.tpl --\n{{ define \"lines\" }}- 13\n- 13{{ end }}\n{{ define \"unused\" }}\nunused\n{{ end }}\n")
	for name, lineEnd := range map[string]string{"LF": "\n", "CRLF": "\r\n"} {
		path := filepath.Join(dir, "templates/a.yaml")
		testkit.Write(t, path, []byte(strings.ReplaceAll(template, "\n", lineEnd)))
		files := renderFiles(t, dir, nil, nil)
		file, compared := files["templates/a.yaml"], 0
		for i, line := range strings.Split(string(file.Output), "\n") {
			if want := regexp.MustCompile(`\d+`).FindString(line); want != "" {
				if compared++; want != fmt.Sprint(file.OutputLines[i]) {
					t.Errorf("%s: %q is said to be from line %d", name, line, file.OutputLines[i])
				}
			}
		}
		if compared != 8 || !strings.Contains(string(file.Output), "\n---\nglued") {
			t.Errorf("%s: got the output %q", name, file.Output)
		}
		if got := [][]int{file.OffLines, file.AlternativeLines, files["templates/_helpers.tpl"].OffLines}; fmt.Sprint(got) != "[[5] [5] [4]]" {
			t.Errorf("%s: the lines that are off are %v", name, got)
		}
	}
}

func TestValuesSubchartsAndIgnoredFiles(t *testing.T) {
	t.Parallel()
	dir := writeChart(t, `-- Chart.yaml --
{apiVersion: v2, name: widgets, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0, condition: sub.enabled}, {name: remote, version: 1.0.0}]}
-- values.yaml --
{a: 1, b: 1, c: 1, sub: {enabled: false}}
-- first.yaml --
{b: 2, c: 2, sub: {enabled: true}}
-- second.yaml --
c: 3
-- .helmignore --
*.old.yaml
-- crds/a.old.yaml --
-- crds/a.yaml --
text: "{{ .Values.a }}"
-- templates/a.yaml --
{{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ randAlphaNum 3 }} {{ getHostByName "localhost" }}{{ len (lookup "v1" "Pod" "" "") }}
-- charts/other-name/Chart.yaml --
{apiVersion: v2, name: sub, version: 1.0.0}
-- charts/other-name/templates/b.yaml --
name: {{ .Release.Name }}
`)
	const inSubchart = "charts/other-name/templates/b.yaml"
	if file := renderFiles(t, dir, nil, nil)[inSubchart]; !file.IsDisabled || file.Output != nil || file.OffLines == nil {
		t.Errorf("the subchart should be off, got %+v", file)
	}
	files := renderFiles(t, dir, []string{filepath.Join(dir, "first.yaml"), filepath.Join(dir, "second.yaml")}, nil)
	if got := string(files["templates/a.yaml"].Output) + string(files[inSubchart].Output); got != "1 2 3 xxx 0\n\nname: widgets\n\n" {
		t.Errorf("got the output %q", got)
	}
	if _, isRead := files["crds/a.old.yaml"]; isRead || files["crds/a.yaml"].Role != CRD || files["crds/a.yaml"].Output != nil {
		t.Errorf("got the files %+v", files)
	}
	if rendered, _ := Render(t.Context(), dir, nil, nil); !slices.Equal(rendered.Unvendored, []string{"remote"}) {
		t.Errorf("got the unvendored dependencies %q", rendered.Unvendored)
	}
}

func TestOverlayAndSymlinksWithoutAChartYAML(t *testing.T) {
	t.Parallel()
	top := writeChart(t, "-- chart/values.yaml --\n-- chart/templates/a.yaml --\nold\n-- bases/a.yaml --\nold\n")
	dir := filepath.Join(top, "chart")
	if err := os.Symlink("../bases", filepath.Join(dir, "crds")); err != nil {
		t.Fatal(err)
	}
	files := renderFiles(t, dir, nil, map[string][]byte{filepath.Join(top, "bases/a.yaml"): []byte("new"), filepath.Join(top, "bases/b.yaml"): []byte("added")})
	if got := string(files["crds/a.yaml"].Text) + " " + string(files["crds/b.yaml"].Text); got != "new added" || !IsChart(dir) || IsChart(top) {
		t.Errorf("got %q", got)
	}
}

func TestErrorsNameTheTemplate(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ files, want string }{
		"a required value":    {"a: 1\nb: {{ required \"say it\" .Values.name }}", `^templates/a.yaml:2: say it \(the value name is required\)$`},
		"a missing parent":    {"{{ .Values.image.tag }}", `^templates/a.yaml:1: at <.Values.image.tag>: nil pointer`},
		"in a helper":         {"{{ include \"h\" . }}\n-- templates/_h.tpl --\n{{ define \"h\" }}\n{{ .Values.a.b }}{{ end }}", `^templates/_h.tpl:2: at <.Values.a.b>`},
		"a syntax error":      {"a\n{{ if }}", `^templates/a.yaml:2: missing value for if`},
		"an endless loop":     {"{{ $all := until 9999 }}{{ range $all }}{{ range $all }}{{ range $all }}{{ end }}{{ end }}{{ end }}", `^templates/a.yaml: it has not finished`},
		"too much memory":     {"{{ $a := repeat 600000000 \"a\" }}{{ $b := repeat 600000000 \"b\" }}{{ range until 9999 }}{{ sha1sum $a }}{{ sha1sum $b }}{{ end }}", `over 1 GiB of memory`},
		"a broken Chart.yaml": {"\n-- Chart.yaml --\nname: [", `Helm cannot load it: .*Chart.yaml`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, limit := writeChart(t, metadata+"-- templates/a.yaml --\n"+c.files), time.Hour
			if name == "an endless loop" {
				limit = 2 * time.Second
			}
			_, err := render(t.Context(), request{Dir: dir, TimeLimit: limit})
			failure, ok := errors.AsType[*Error](err)
			if !ok || !regexp.MustCompile(c.want).MatchString(failure.Describe(report.Paths{Dir: dir, Root: dir})) {
				t.Errorf("want %s, got %v", c.want, err)
			}
		})
	}
}
