//go:build unix

package gitref

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// files maps file names to their content. Content of the form "-> target" stands for a symlink.
type files map[string]string

// repository is a git repository in a temporary folder.
type repository struct {
	t   *testing.T
	dir string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func realTempDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

func newRepository(t *testing.T) repository {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	r := repository{t, realTempDir(t)}
	r.git("init", "--template=", "--initial-branch=main")
	return r
}

// git runs git without the user's configuration, and returns its output.
func (r repository) git(args ...string) string {
	r.t.Helper()
	options := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "maintenance.auto=false"}
	cmd := gitCommand(r.t.Context(), r.dir, append(options, args...)...)
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r repository) write(all files) {
	r.t.Helper()
	for name, content := range all {
		path := filepath.Join(r.dir, name)
		must(r.t, os.MkdirAll(filepath.Dir(path), 0o777))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(r.t, os.Symlink(target, path))
		} else {
			must(r.t, os.WriteFile(path, []byte(content), 0o666))
		}
	}
}

// commit writes and commits files, and returns the hash of the commit.
func (r repository) commit(all files) string {
	r.t.Helper()
	r.write(all)
	r.git("add", "--all", "--force")
	r.git("commit", "--message=change")
	return r.git("rev-parse", "HEAD")
}

// export resolves a ref, and exports it to a new folder.
func (r repository) export(wanted func(string) bool) (c *Commit, dir string) {
	r.t.Helper()
	c, err := Resolve(r.t.Context(), r.dir, "HEAD")
	must(r.t, err)
	dir = realTempDir(r.t)
	must(r.t, c.Export(r.t.Context(), dir, wanted))
	return c, dir
}

func expectFiles(t *testing.T, dir string, want files) {
	t.Helper()
	got := files{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, dir+"/")
		if entry.Type() == fs.ModeSymlink {
			target, err := os.Readlink(path)
			got[name] = "-> " + target
			return err
		}
		content, err := os.ReadFile(path)
		got[name] = string(content)
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestResolve(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	first := r.commit(files{"api/a": "1"})
	r.git("tag", "--annotate", "--message=release", "v1")
	r.git("switch", "--create", "side")
	side := r.commit(files{"api/a": "2"})
	r.git("switch", "--orphan", "unrelated")
	r.commit(files{"b": "1"})
	r.git("switch", "main")
	head := r.commit(files{"api/a": "3"})

	for ref, want := range map[string]string{"HEAD": head, "v1": first, "side": side, "side...main": first, "side...": first, "...side": first} {
		c, err := Resolve(t.Context(), filepath.Join(r.dir, "api"), ref)
		must(t, err)
		if c.hash != want || c.Top != r.dir || c.Diverged != (ref == "side") {
			t.Errorf("%s: got %+v, want the commit %s in %s", ref, c, want, r.dir)
		}
	}
	for ref, want := range map[string]string{
		"nowhere":        `git knows no commit "nowhere"`,
		"nowhere...HEAD": `git knows no commit "nowhere"`,
		"--all":          `git knows no commit "--all"`,
		"^main":          `git knows no commit "^main"`,
		"side..main":     "write side...main, with three dots",
		"unrelated...":   "unrelated and HEAD have no commit in common",
	} {
		if _, err := Resolve(t.Context(), r.dir, ref); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", ref, err, want)
		}
	}
}

func TestResolveExplainsAShallowClone(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.commit(files{"a": "1"})
	r.commit(files{"a": "2"})
	clone := realTempDir(t)
	r.git("clone", "--depth=1", "file://"+r.dir, clone)
	const want = `git remote set-branches origin "*" && git fetch --unshallow --tags`
	if _, err := Resolve(t.Context(), clone, "HEAD~1"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestHeadIsEmptyBeforeTheFirstCommit(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.write(files{"a.go": "new"})
	_, dir := r.export(AllFiles)
	expectFiles(t, dir, files{})
}

func TestExportWritesTheWantedFilesAsCommitted(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.commit(files{".gitattributes": "*.go export-ignore\n", "go.sum": "", "api/my types.go": "old\n", "api/a_test.go": "test", "crd.YAML": "crd"})
	r.write(files{"api/my types.go": "edited", "api/untracked.go": "new"})
	status := r.git("status", "--porcelain")

	_, dir := r.export(IsGoBuildInput)
	expectFiles(t, dir, files{"go.sum": "", "api/my types.go": "old\n"})
	_, dir = r.export(IsManifest)
	expectFiles(t, dir, files{"crd.YAML": "crd"})
	if got := r.git("status", "--porcelain"); got != status {
		t.Errorf("the status changed from %q to %q", status, got)
	}
}

func TestExportAdjustsSymlinksAndWritesTheirTargets(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.commit(files{
		"a.txt": "a", "b.txt": "b", "unused.txt": "c",
		"api/relative.go": "-> ../a.txt", "api/absolute.go": "-> " + r.dir + "/b.txt", "outside.go": "-> ../other.go",
	})
	_, dir := r.export(IsGoBuildInput)
	expectFiles(t, dir, files{
		"a.txt": "a", "b.txt": "b",
		"api/relative.go": "-> ../a.txt", "api/absolute.go": "-> ../b.txt", "outside.go": "-> " + filepath.Dir(r.dir) + "/other.go",
	})
}

func TestExportOfASubmodule(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	inner := repository{t, filepath.Join(r.dir, "lib")}
	r.git("init", "--template=", "lib")
	recorded := inner.commit(files{"a.go": "old"})
	r.commit(nil)
	inner.commit(files{"a.go": "new"})

	c, dir := r.export(IsGoBuildInput)
	expectFiles(t, dir, files{"lib/a.go": "old"})
	if len(c.Unfetched) > 0 {
		t.Errorf("got the unfetched commits %v, want none", c.Unfetched)
	}

	must(t, os.RemoveAll(filepath.Join(inner.dir, ".git")))
	c, dir = r.export(IsGoBuildInput)
	expectFiles(t, dir, files{"lib": "-> " + inner.dir})
	if c.Unfetched[inner.dir] != recorded {
		t.Errorf("got the unfetched commits %v, want %s", c.Unfetched, recorded)
	}
}

func TestUntrackedVendorIsLinkedOnlyIfGoModIsUnchanged(t *testing.T) {
	t.Parallel()
	const goMod = "module example.com/a\n"
	r := newRepository(t)
	r.commit(files{"go.mod": goMod})
	for current, want := range map[string]files{
		goMod:               {"go.mod": goMod, "vendor": "-> " + r.dir + "/vendor"},
		goMod + "go 1.26\n": {"go.mod": goMod},
	} {
		r.write(files{"go.mod": current, "vendor/modules.txt": ""})
		c, dir := r.export(IsGoBuildInput)
		lacksVendor, err := c.AddUntracked(t.Context(), dir, []string{r.dir})
		must(t, err)
		expectFiles(t, dir, want)
		if lacksVendor != (current != goMod) {
			t.Errorf("with the go.mod %q, lacksVendor is %t", current, lacksVendor)
		}
	}
}

func TestUntrackedWorkspacePointsAtTheExportedModules(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	r.commit(files{"old/go.mod": "module old\n"})
	r.write(files{"new/go.mod": "module new\n", "go.work": "use ./old\nuse ./new\n", "go.work.sum": "sums\n"})
	c, dir := r.export(IsGoBuildInput)
	_, err := c.AddUntracked(t.Context(), dir, []string{r.dir + "/old"})
	must(t, err)
	for _, want := range []struct{ file, text string }{{"go.work", dir + "/old"}, {"go.work", r.dir + "/new"}, {"go.work.sum", "sums"}} {
		got, err := os.ReadFile(filepath.Join(dir, want.file))
		must(t, err)
		if !strings.Contains(string(got), want.text) {
			t.Errorf("%s lacks %s:\n%s", want.file, want.text, got)
		}
	}
}

func TestTrackedWorkspaceStaysAsCommitted(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	committed := files{"go.mod": "module a\n", "go.work": "use .\n"}
	r.commit(committed)
	r.write(files{"go.work": "use ./other\n"})
	c, dir := r.export(IsGoBuildInput)
	_, err := c.AddUntracked(t.Context(), dir, []string{r.dir})
	must(t, err)
	expectFiles(t, dir, committed)
}
