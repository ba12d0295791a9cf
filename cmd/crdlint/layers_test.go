package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/testkit"
)

const internal = "github.com/crdlint/crdlint/internal/"

// layers returns the folders of internal, from the bottom up. A package may import only its own folder and earlier ones.
func layers() []string {
	return []string{"base", "report", "schemapath", "markers", "input", "model", "simulate", "schema", "compare", "emit", "rules", "run", "project", "lsp", "cli"}
}

// productImports returns the imports of each package that is linked into crdlint.
func productImports(t *testing.T) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	for line := range strings.Lines(testkit.Run(t, ".", "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".")) {
		paths := strings.Fields(line)
		imports[paths[0]] = paths[1:]
	}
	return imports
}

func TestImportsPointDownTheLayers(t *testing.T) {
	t.Parallel()
	layerOf := func(path string) int {
		folder, _, _ := strings.Cut(strings.TrimPrefix(path, internal), "/")
		return slices.Index(layers(), folder)
	}
	compared := 0
	for path, imports := range productImports(t) {
		if strings.HasPrefix(path, "go.etcd.io/") {
			t.Errorf("the product depends on %s", path)
		}
		// Helm asks package testing whether it runs in a test.
		if slices.Contains(imports, "testing") && !strings.HasPrefix(path, "helm.sh/") {
			t.Errorf("%s links package testing into the product", path)
		}
		if !strings.HasPrefix(path, internal) {
			continue
		}
		if layerOf(path) < 0 {
			t.Errorf("%s is in no layer; move it into one of %q", path, layers())
		}
		for _, imported := range imports {
			compared++
			switch {
			case strings.HasPrefix(imported, internal) && layerOf(imported) > layerOf(path):
				t.Errorf("%s imports %s, which is in a higher layer", path, imported)
			case strings.HasPrefix(path, internal+"base/") && strings.Contains(imported, "k8s.io/"):
				t.Errorf("%s imports %s, but base must know nothing of Kubernetes", path, imported)
			case strings.HasPrefix(path, internal+"rules") && slices.Contains([]string{"os", "io/fs", internal + "base/safefile", internal + "base/filetree"}, imported):
				t.Errorf("%s imports %s, but a rule must read files through its input", path, imported)
			}
		}
	}
	if compared == 0 {
		t.Error("found no import to check")
	}
}
