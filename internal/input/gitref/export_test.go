//go:build unix

package gitref

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestReplacementsWorkInAnExport(t *testing.T) {
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := &Commit{Top: filepath.Join(dir, "repo")}
	if err := errors.Join(os.Mkdir(c.Top, 0o777), os.Symlink("repo", filepath.Join(dir, "alias"))); err != nil {
		t.Fatal(err)
	}
	for written, want := range map[string]string{
		"../api":               "../api",
		"../../repo/api":       "../api",
		dir + "/repo/api":      "../api",
		dir + "/alias/cmd/api": "./api",
		"../../fork":           dir + "/fork",
		dir + "/fork":          dir + "/fork",
	} {
		const start = "module example.com/cmd\n\nreplace example.com/api => "
		if got := string(c.adjustReplaceDirectives("cmd/go.mod", []byte(start+written+"\n"))); got != start+want+"\n" {
			t.Errorf("%s: want %s, got:\n%s", written, want, got)
		}
	}
}
