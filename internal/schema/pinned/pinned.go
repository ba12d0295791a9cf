// Package pinned installs and runs the controller-gen release that a project pins in its settings.
//
// Package schema has one release of controller-tools built in, and other releases write slightly different CRDs.
// Generator.Install builds the pinned release with "go install" into the user's cache folder, once. Generator.Run runs that
// binary, or one that the user names, with a temporary output folder, and returns the CRD files that it wrote.
package pinned

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/semver"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

const command = "sigs.k8s.io/controller-tools/cmd/controller-gen"

// Generator identifies a controller-gen by its release or by the path of its binary. The zero value is the built-in
// generator.
type Generator struct{ Release, Path string }

// ParseRelease validates a release such as v0.19.0 or 0.19.0, and returns it with the leading v. It returns "" for "".
func ParseRelease(text string) (string, error) {
	release := "v" + strings.TrimPrefix(text, "v")
	switch {
	case text == "":
		return "", nil
	case semver.Canonical(release) != release:
		return "", fmt.Errorf("%q is not a release of controller-gen; write one such as v0.19.0, or name a binary with --controller-gen PATH", text)
	}
	return release, nil
}

// IsBuiltIn reports whether g is the release that is built into crdlint, so that no binary needs to run.
func (g Generator) IsBuiltIn() bool {
	return g.Path == "" && (g.Release == "" || g.Release == schema.ToolsVersion())
}

func (g Generator) String() string {
	if g.Path != "" {
		return g.Path
	}
	return "controller-gen " + g.Release
}

// Install returns g with Path set to a binary. If the release is not in the user's cache folder yet, Install passes a
// progress message to the stage callback, and builds the release there.
func (g Generator) Install(ctx context.Context, stage func(string)) (Generator, error) {
	if g.Path != "" {
		return g, nil
	}
	path, err := install(ctx, g.Release, stage)
	if ctx.Err() != nil {
		return g, context.Cause(ctx)
	} else if err != nil {
		return g, fmt.Errorf("cannot install %s: %w\nget a binary of that release in another way, and name it with --controller-gen PATH", g, err)
	}
	return Generator{Release: g.Release, Path: path}, nil
}

func install(ctx context.Context, release string, stage func(string)) (path string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	home := filepath.Join(cache, "crdlint", "controller-gen", release)
	if path, err := exec.LookPath(filepath.Join(home, "controller-gen")); err == nil {
		return path, nil
	}
	stage("installing controller-gen " + release)
	if err := os.MkdirAll(home, 0o777); err != nil {
		return "", err
	}
	temp, err := safefile.MakeTempFolder(home)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temp)) }()
	cmd := exec.CommandContext(ctx, "go", "install", command+"@"+release)
	// The project's own flags, workspace and target platform are not meant for this build.
	cmd.Dir, cmd.Env = temp, append(os.Environ(), "GOBIN="+temp, "GOFLAGS=-buildvcs=false", "GOWORK=off", "GOOS=", "GOARCH=")
	if err := run(cmd); err != nil {
		return "", err
	}
	built, err := exec.LookPath(filepath.Join(temp, "controller-gen"))
	if err != nil {
		return "", err
	}
	// The rename is atomic, so another crdlint that installs the same release at the same time never sees a partial binary.
	path = filepath.Join(home, filepath.Base(built))
	return path, os.Rename(built, path)
}

// File is a file that controller-gen wrote, with the CRD parsed from it.
type File struct {
	schema.File
	CRD *apiserver.CRD
}

// Run generates CRDs with an installed generator, in a temporary folder.
func (g Generator) Run(ctx context.Context, call load.Invocation, options schema.Options) (files []File, err error) {
	temp, err := safefile.MakeTempFolder(os.TempDir())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temp)) }()
	args := []string{options.ControllerGenArg(), "output:crd:dir=" + strconv.Quote(temp)}
	for _, path := range call.Paths {
		args = append(args, "paths="+strconv.Quote(path))
	}
	if len(call.Tags) > 0 {
		args = append(args, "--load-build-tags="+strings.Join(call.Tags, ","))
	}
	cmd := exec.CommandContext(ctx, g.Path, args...)
	cmd.Dir, cmd.Env = call.Dir, call.Env
	if err := run(cmd); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(temp)
	for _, entry := range entries {
		file := File{File: schema.File{Name: entry.Name()}, CRD: &apiserver.CRD{}}
		if file.Content, err = os.ReadFile(filepath.Join(temp, file.Name)); err != nil {
			return nil, err
		}
		if err := yaml.Unmarshal(file.Content, file.CRD); err != nil {
			return nil, fmt.Errorf("its file %s holds no CRD: %w", file.Name, err)
		}
		files = append(files, file)
	}
	return files, err
}

// run runs cmd. If cmd fails, the error holds the first lines of its output, without download progress and usage text.
func run(cmd *exec.Cmd) error {
	const shown = 8
	stopWithChildren(cmd)
	cmd.WaitDelay = time.Second // a child that has left the process group survives the kill, and may keep the output pipe open
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	text, _, _ := strings.Cut(string(out), "\nUsage:")
	text, _, _ = strings.Cut(text, "\nrun `controller-gen")
	var lines []string
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "go: downloading") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	if len(lines) == 0 {
		return err
	} else if len(lines) > shown {
		lines = append(lines[:shown], "... and "+report.Quantity(len(lines)-shown, "more line"))
	}
	return errors.New(strings.Join(lines, "\n"))
}
