package project

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestFindSamples(t *testing.T) {
	t.Parallel()
	const widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n"
	top := t.TempDir()
	for name, content := range map[string]string{
		"config/samples/a.yaml":          widget,
		"config/samples/b.yaml":          widget,
		"docs/Examples/basic/widget.yml": "\ufeff" + widget,
		"deploy/cr.yaml":                 widget,
		"deploy/operator.yaml":           widget,
		"examples/pod.yaml":              "apiVersion: v1\nkind: Pod\n",
		"sample/template.yaml":           widget + "spec: {color: '{{ .Color }}'}\n",
		"test/examples/invalid.yaml":     widget,
		"e2e-tests/conf/cr.yaml":         widget,
		"v0.1.0/examples/widget.yaml":    widget,
	} {
		testkit.Write(t, filepath.Join(top, name), []byte(content))
	}
	got := findSamples(top, []api.PackageOutline{{Group: "example.com", Types: []string{"Widget"}}})
	want := lists.Map([]string{"config/samples", "deploy/cr.yaml", "docs/Examples"}, func(name string) string { return filepath.Join(top, name) })
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
