package load

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/testkit"
)

func TestOverlaysReuseDependencies(t *testing.T) {
	t.Parallel()
	const meta = "k8s.io/apimachinery/pkg/apis/meta/v1"
	dir := testkit.TempModule(t, []txtar.File{
		{Name: "a/a.go", Data: []byte("package a\nimport m \"" + meta + "\"\ntype OnDisk m.Time")},
		{Name: "b/b.go", Data: []byte("package b\nimport \"example.com/widgets/a\"\ntype B a.OnDisk")},
	})
	w, err := Open(t.Context(), Config{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	check := func(source string) (*Program, error) {
		return w.Check(Overlay{filepath.Join(dir, "a", "a.go"): []byte(source)})
	}
	first, firstErr := w.Check(nil)
	second, secondErr := check("package a\nimport (m \"" + meta + "\"; \"time\")\ntype Overlaid m.Time\ntype Added time.Month")
	if firstErr != nil || secondErr != nil {
		t.Fatal(firstErr, secondErr)
	}
	before, after := first.Roots[0], second.Roots[0]
	if before.Types.Scope().Lookup("OnDisk") == nil || after.Types.Scope().Lookup("Overlaid") == nil || after.Imports["time"] == nil {
		t.Errorf("the programs have the types %v and %v", before.Types.Scope().Names(), after.Types.Scope().Names())
	}
	// The dependency imports time too, so its partial types differ once that package is checked.
	third, err := check("package a\nimport m \"" + meta + "\"\ntype Overlaid m.Duration")
	if err != nil || before.Imports[meta] != third.Roots[0].Imports[meta] || before.Imports[meta] == after.Imports[meta] {
		t.Errorf("the dependency is not checked once for each set of imports: %v", err)
	}
	for source, want := range map[string]string{
		"package a\nimport \"example.com/widgets/b\"\ntype A b.B": "imports itself",
		"package a\nimport \"example.org/unlisted\"":              "was not imported when the packages were listed",
	} {
		if _, err := check(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
