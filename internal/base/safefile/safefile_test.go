//go:build unix

package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestAFileKeepsItsOwnerAndMode(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("only root can give a file away")
	}
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte("old"), 0o640), os.Chown(path, 1234, 5678))
	_, err := Write(path, []byte("new"))
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 5678 || info.Mode() != 0o640 || info.Size() != 3 {
		t.Errorf("the file is %d:%d, %v", owner.Uid, owner.Gid, info.Mode())
	}
}

func TestADanglingSymlinkStaysOne(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	must(t, os.MkdirAll(at("real/deep"), 0o777), os.Symlink("real/deep", at("short")),
		os.Symlink("../second", at("short/first")), os.Symlink("file", at("real/second")))
	_, err := Write(at("short/first"), []byte("new"))
	must(t, err)
	if _, err := os.Readlink(at("short/first")); err != nil || string(readFile(t, at("real/file"))) != "new" {
		t.Errorf("the symlink is gone, or its target is not written: %v", err)
	}
	must(t, os.Symlink("loop", at("loop")), os.Symlink("nowhere/file", at("lost")))
	for _, name := range []string{"loop", "lost"} {
		if _, err := Write(at(name), []byte("new")); err == nil {
			t.Errorf("%s was written", name)
		}
	}
}

func TestAPipeIsRefusedWithoutARead(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o666))
	_, writeErr := Write(path, []byte("new"))
	_, updateErr := Update(path, nil, []byte("new"))
	if !errors.Is(writeErr, errNotRegular) || !errors.Is(updateErr, errNotRegular) {
		t.Errorf("got %v and %v", writeErr, updateErr)
	}
}

func TestUpdateYieldsToOtherWriters(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "file")
	writeFile(t, path, []byte("new"))
	if changed, err := Update(path, []byte("old"), []byte("new")); changed || err != nil {
		t.Errorf("the same change made twice gives %v, %v", changed, err)
	}
	if _, err := Update(path, []byte("old"), []byte("mine")); !errors.Is(err, ErrChanged) || string(readFile(t, path)) != "new" {
		t.Errorf("another's change gives %v", err)
	}
}

func TestNothingIsWrittenInsideGit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"repo/.git/config", "repo/.git/trees/fix/.git", "bare/HEAD", "bare/objects/a", "bare/refs/a"} {
		writeFile(t, at(name), []byte("git's"))
	}
	must(t, os.Symlink(".git", at("repo/docs")), os.Symlink(".git/new.md", at("repo/link.md")))
	for name, isRefused := range map[string]bool{
		"repo/.git/config": true, "repo/.git/new/folder/api.md": true, "repo/.GIT/api.md": true, "repo/docs/hooks/api.md": true,
		"repo/link.md": true, "bare/api.md": true, "repo/.git/trees/fix/.git": true,
		"repo/api.md": false, "repo/.git.md": false, "repo/.git/trees/fix/api.md": false,
	} {
		if _, err := Write(at(name), []byte("new")); errors.Is(err, errInGit) != isRefused || !isRefused && err != nil {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCreateReplacesNothing(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "file")
	must(t, Create(path, []byte("first")))
	if err := Create(path, []byte("second")); !errors.Is(err, fs.ErrExist) || string(readFile(t, path)) != "first" {
		t.Errorf("got %v", err)
	}
}

// These tests do not use testkit, because CI runs them under -race, and that would compile its Kubernetes imports again.

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func writeFile(t *testing.T, path string, content []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, 0o666)); err != nil {
		t.Fatal(err)
	}
}
