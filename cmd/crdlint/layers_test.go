package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/testkit"
)

// TestImportsPointOneWay holds the packages to the order of the table in docs/architecture.md: each may import only
// those below it.
func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	const module = "github.com/crdlint/crdlint/"
	var order []string
	for line := range strings.Lines(string(testkit.Read(t, testkit.Path("docs/architecture.md")))) {
		if row, ok := strings.CutPrefix(line, "| `"); ok {
			order = append(order, module+row[:strings.IndexByte(row, '`')])
		}
	}
	for line := range strings.Lines(testkit.Run(t, ".", "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".")) {
		paths := strings.Fields(line)
		if paths[0] == "testing" || strings.HasPrefix(paths[0], "go.etcd.io/") {
			t.Errorf("the product depends on %s", paths[0])
		}
		if !strings.HasPrefix(paths[0], module) {
			continue
		}
		for _, imported := range paths[1:] {
			if rank := slices.Index(order, paths[0]); rank < 0 || strings.HasPrefix(imported, module) && slices.Index(order, imported) <= rank {
				t.Errorf("%s imports %s, against the table", paths[0], imported)
			}
		}
	}
}
