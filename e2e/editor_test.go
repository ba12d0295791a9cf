//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/testkit"
)

func TestNeovim(t *testing.T) {
	dir, home := testkit.TempModule(t, testkit.CompleteFragment("Names []string `json:\"names,omitempty\"`")), t.TempDir()
	setUp := regexp.MustCompile("(?s)```lua\n(.*?)```").FindSubmatch(testkit.Read(t, testkit.RepoPath("docs/reference/editors.md")))
	testkit.Write(t, filepath.Join(home, "init.lua"), setUp[1])
	t.Setenv("PATH", testkit.RepoPath("bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("XDG_STATE_HOME", home)
	o := run(t, dir, "nvim", "--headless", "-n", "-i", "NONE", "-u", filepath.Join(home, "init.lua"), "-l", testkit.RepoPath("e2e/testdata/neovim.lua")).want(t, 0)
	seen := o.stderr + string(testkit.Read(t, filepath.Join(dir, "v1", "types.go")))
	for _, want := range []string{"finding: list-type on +listType=names", "maxItems: 5", "// +listType=atomic\n\t// +kubebuilder:validation:MaxItems=5\n"} {
		if !strings.Contains(seen, want) {
			t.Errorf("%q is not in:\n%s", want, seen)
		}
	}
}
