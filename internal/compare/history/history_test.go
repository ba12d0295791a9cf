package history

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestPathInCopy(t *testing.T) {
	t.Parallel()
	top := safefile.RealPath(t.TempDir())
	testkit.Write(t, filepath.Join(top, "api", "types.go"), nil)
	if err := os.Symlink("api", filepath.Join(top, "link")); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"api/types.go": "api/types.go", "link/types.go": "api/types.go", "link/deleted/types.go": "api/deleted/types.go"} {
		if got, err := pathInCopy(filepath.Join(top, path), top, "copy"); err != nil || got != filepath.Join("copy", want) {
			t.Errorf("%s: got %s and %v", path, got, err)
		}
	}
	if _, err := pathInCopy(t.TempDir(), top, "copy"); err == nil {
		t.Error("a folder outside the repository has no place in its copy")
	}
}

func TestLoadErrorsNameNeitherTheExportNorAFix(t *testing.T) {
	t.Parallel()
	dir := safefile.RealPath(testkit.TempModule(t, []txtar.File{{Name: "v1/types.go", Data: []byte("package v1\n\ntype Widget struct {\n")}}))
	workspace, err := load.Open(t.Context(), load.Config{Dir: dir, Patterns: []string{"./v1"}})
	if err != nil {
		t.Fatal(err)
	}
	_, err = workspace.Check(nil)
	if !strings.Contains(fmt.Sprint(err), "run crdlint again") {
		t.Fatalf("want an error with advice, got %v", err)
	}
	got := PackageConfig{export: Export{dir: dir}}.RewriteLoadError(err).Error()
	if !strings.HasPrefix(got, "v1/types.go:3:") || strings.Contains(got, "run crdlint again") {
		t.Errorf("got %q", got)
	}
}
