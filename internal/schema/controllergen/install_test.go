package controllergen

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/testkit"
)

const (
	goodRelease    = "v0.16.9"
	brokenRelease  = "v0.16.1"
	missingRelease = "v0.16.2"
)

// useLocalProxy makes the go command take two tiny releases of controller-gen from a folder.
func useLocalProxy(t *testing.T) {
	t.Helper()
	const path = "sigs.k8s.io/controller-tools"
	proxy := t.TempDir()
	versions := filepath.Join(proxy, path, "@v")
	testkit.Write(t, filepath.Join(versions, "list"), []byte(goodRelease+"\n"))
	for release, body := range map[string]string{goodRelease: "", brokenRelease: "undefined()"} {
		source, goMod := t.TempDir(), []byte("module "+path+"\n")
		testkit.Write(t, filepath.Join(source, "go.mod"), goMod)
		testkit.Write(t, filepath.Join(source, "cmd", "controller-gen", "main.go"), []byte("package main\n\nfunc main() {"+body+"}\n"))
		testkit.Write(t, filepath.Join(versions, release+".mod"), goMod)
		testkit.Write(t, filepath.Join(versions, release+".info"), []byte(`{"Version": "`+release+`"}`))
		archive, err := os.Create(filepath.Join(versions, release+".zip"))
		check(t, err)
		check(t, errors.Join(zip.CreateFromDir(archive, module.Version{Path: path, Version: release}, source), archive.Close()))
	}
	t.Setenv("GOPROXY", "file:///"+strings.TrimPrefix(filepath.ToSlash(proxy), "/"))
	t.Setenv("GONOSUMDB", path)
	t.Setenv("GOMODCACHE", t.TempDir()) // so that the real module cache never holds these releases
	// The module cache is read-only, which would keep the test's folders from being removed.
	t.Cleanup(func() {
		check(t, exec.CommandContext(context.WithoutCancel(t.Context()), "go", "clean", "-modcache").Run())
	})
}

// recorder keeps what an Installer tells the user.
type recorder struct{ started, stages []string }

func (r *recorder) progress() Progress {
	return Progress{Started: func(s string) { r.started = append(r.started, s) }, Stage: func(s string) { r.stages = append(r.stages, s) }}
}

func TestAReleaseIsBuiltOnce(t *testing.T) { //nolint:paralleltest // it sets the environment
	useLocalProxy(t)
	cacheDir, g := t.TempDir(), Generator{Release: goodRelease}
	if _, err := (&Installer{CacheDir: cacheDir}).Find(t.Context(), g); !errors.Is(err, ErrNotInstalled) {
		t.Fatalf("got %v before the release was installed", err)
	}
	var told recorder
	var program *Program
	for range 2 {
		var err error
		program, err = (&Installer{CacheDir: cacheDir}).Install(t.Context(), g, told.progress())
		check(t, err)
	}
	if len(told.started) != 1 || !slices.ContainsFunc(told.stages, func(stage string) bool { return strings.Contains(stage, "compiled") }) {
		t.Errorf("want one build with progress, got %q", told)
	}

	testkit.Write(t, program.binary, []byte("damaged"))
	program, err := (&Installer{CacheDir: cacheDir}).Install(t.Context(), g, told.progress())
	check(t, err)
	testkit.Run(t, ".", program.binary)
	if len(told.started) != 2 {
		t.Error("a damaged binary was not built again")
	}
}

func TestAReleaseThatDoesNotBuildIsTriedOnce(t *testing.T) { //nolint:paralleltest // it sets the environment
	useLocalProxy(t)
	cacheDir := t.TempDir()
	var told recorder
	for range 2 {
		_, err := (&Installer{CacheDir: cacheDir}).Install(t.Context(), Generator{Release: brokenRelease}, told.progress())
		if _, ok := errors.AsType[*BuildError](err); !ok || !strings.Contains(err.Error(), "move to "+oldestThatBuilds) {
			t.Errorf("got %v", err)
		}
	}
	if len(told.started) != 1 {
		t.Errorf("it was built %d times", len(told.started))
	}
}

func TestAFailedDownloadIsTriedAgain(t *testing.T) { //nolint:paralleltest // it sets the environment
	useLocalProxy(t)
	cacheDir := t.TempDir()
	var told recorder
	for range 2 {
		_, err := (&Installer{CacheDir: cacheDir}).Install(t.Context(), Generator{Release: missingRelease}, told.progress())
		if err == nil || !strings.Contains(err.Error(), "cannot install controller-gen "+missingRelease) {
			t.Errorf("got %v", err)
		}
	}
	if len(told.started) != 2 {
		t.Errorf("it was tried %d times", len(told.started))
	}
}

func TestWithoutAWritableCacheAReleaseLastsForOneRun(t *testing.T) { //nolint:paralleltest // it sets the environment
	useLocalProxy(t)
	installer := &Installer{CacheDir: filepath.Join(t.TempDir(), "file")}
	testkit.Write(t, installer.CacheDir, nil)
	program, err := installer.Install(t.Context(), Generator{Release: goodRelease}, new(recorder).progress())
	check(t, err)
	testkit.Run(t, ".", program.binary)
	installer.Close()
	if _, err := os.Stat(program.binary); err == nil || installer.IsPermanent() {
		t.Error("the binary outlasts the run")
	}
}

func TestANewReleaseThatDoesNotBuildSuggestsTheBuiltInOne(t *testing.T) {
	t.Parallel()
	if got := (&BuildError{"v0.99.0", "go1.26.0"}).Error(); !strings.Contains(got, "move to "+schema.ToolsVersion()) {
		t.Errorf("got %q", got)
	}
}

func TestParseRelease(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{"": "", "0.19.0": "v0.19.0", "v0.19.0": "v0.19.0", "v0.20.0-rc.1": "v0.20.0-rc.1"} {
		if got, err := ParseRelease(text); got != want || err != nil {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"latest", "v0.19", "../v0.19.0", "-x"} {
		if _, err := ParseRelease(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
