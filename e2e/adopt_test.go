//go:build e2e && release

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/testkit"
)

const badList = "// +listType=colors\nColors []string `json:\"colors,omitempty\"`"

func git(t *testing.T, dir string, args ...string) outcome {
	t.Helper()
	return run(t, dir, "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
}

// TestPreCommit has the real pre-commit build the hooks from this repository's HEAD.
func TestPreCommit(t *testing.T) {
	t.Setenv("PRE_COMMIT_HOME", t.TempDir())
	// pre-commit gives each hook a GOPATH of its own, which would download every module again.
	t.Setenv("GOMODCACHE", strings.TrimSpace(testkit.Run(t, ".", "go", "env", "GOMODCACHE")))
	dir := testkit.TempModule(t, testkit.CompleteFragment(badList))
	head := strings.TrimSpace(git(t, testkit.RepoPath("."), "rev-parse", "HEAD").want(t, 0).stdout)
	useHooks := func(ids ...string) {
		testkit.Write(t, filepath.Join(dir, ".pre-commit-config.yaml"), fmt.Appendf(nil,
			"repos:\n- repo: %q\n  rev: %q\n  hooks: [{id: %s}]\n", "file://"+testkit.RepoPath("."), head, strings.Join(ids, "}, {id: ")))
	}
	commit := func(status int, says string) {
		t.Helper()
		git(t, dir, "add", "--all").want(t, 0)
		if o := git(t, dir, "commit", "-m", "Change the API").want(t, status); !strings.Contains(o.stderr, says) {
			t.Fatalf("want %q, got %s", says, o)
		}
	}
	testkit.Write(t, filepath.Join(dir, ".crdlint.yaml"), []byte("outputDir: crds\n"))
	git(t, dir, "init").want(t, 0)
	run(t, dir, "pre-commit", "install").want(t, 0)

	useHooks("crdlint")
	commit(1, "[list-type]")
	testkit.Write(t, filepath.Join(dir, "widget.crdtest.yaml"), []byte("tests: [{create: {apiVersion: example.com/v1, kind: Widget, spec: {colors: [red]}}}]\n"))
	useHooks("crdlint-fix", "crdlint", "crdlint-generate", "crdlint-test", "crdlint-breaking", "crdlint-ci")
	commit(1, "files were modified by this hook")
	commit(0, "Passed")
	if !strings.Contains(git(t, dir, "show", "HEAD:crds/example.com_widgets.yaml").stdout, "x-kubernetes-list-type: atomic") {
		t.Error("the generated CRD was not committed")
	}
	testkit.WriteModule(t, dir, testkit.CompleteFragment(""))
	commit(1, "[field-removed]")
	commit(1, "[test-failed]")
}

// TestInstalledBinaries builds crdlint from a tagged clone in both documented ways, and runs it elsewhere.
func TestInstalledBinaries(t *testing.T) {
	clone, installed, unpacked := t.TempDir(), t.TempDir(), t.TempDir()
	git(t, clone, "clone", testkit.RepoPath("."), ".").want(t, 0)
	git(t, clone, "tag", "v0.999.0").want(t, 0)
	// That is the default, which some machines turn off.
	run(t, clone, "env", "GOFLAGS=-buildvcs=auto", "GOBIN="+installed, "go", "install", "./cmd/crdlint").want(t, 0)
	run(t, clone, "make", "dist", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH).want(t, 0)

	archive := fmt.Sprintf("crdlint_v0.999.0_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	sum := fmt.Sprintf("%x  %s\n", sha256.Sum256(testkit.Read(t, filepath.Join(clone, "dist", archive))), archive)
	if got := string(testkit.Read(t, filepath.Join(clone, "dist", "checksums.txt"))); got != sum {
		t.Errorf("checksums.txt holds %q, want %q", got, sum)
	}
	run(t, unpacked, "tar", "-xzf", filepath.Join(clone, "dist", archive)).want(t, 0)
	check(t, os.RemoveAll(clone))

	project := testkit.TempModule(t, testkit.CompleteFragment(badList))
	for _, dir := range []string{installed, unpacked} {
		if o := run(t, project, filepath.Join(dir, "crdlint"), "version"); !strings.HasPrefix(o.stdout, "crdlint v0.999.0\ncontroller-tools v0.") {
			t.Errorf("wrong version: %s", o)
		}
		if o := run(t, project, filepath.Join(dir, "crdlint")).want(t, 1); !strings.Contains(o.stdout, "[list-type]") {
			t.Errorf("wrong report: %s", o)
		}
	}
}
