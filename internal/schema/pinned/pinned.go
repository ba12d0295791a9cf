// Package pinned installs and runs the release of controller-gen that a project pins.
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

// Generator is a release of controller-gen, or a binary of it. Its zero value is the built-in one.
type Generator struct{ Release, Path string }

// ParseRelease reads a release, such as v0.19.0, which may lack its v. It returns "" for "".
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

// IsBuiltIn reports whether crdlint's own code writes the same bytes.
func (g Generator) IsBuiltIn() bool {
	return g.Path == "" && (g.Release == "" || g.Release == schema.ToolsVersion())
}

func (g Generator) String() string {
	if g.Path != "" {
		return g.Path
	}
	return "controller-gen " + g.Release
}

// Install returns the generator with its binary, which it first builds into the user's cache if need be.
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
	temp, err := safefile.TempFolder(home)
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
	// Another run may be at the same work, and must never find half a file.
	path = filepath.Join(home, filepath.Base(built))
	return path, os.Rename(built, path)
}

// File is one that the generator wrote, with its CRD.
type File struct {
	schema.File
	CRD *apiserver.CRD
}

// Run generates CRDs with an installed generator, in a temporary folder.
func (g Generator) Run(ctx context.Context, call load.Invocation, options schema.Options) (files []File, err error) {
	temp, err := safefile.TempFolder(os.TempDir())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temp)) }()
	args := []string{options.Argument(), "output:crd:dir=" + strconv.Quote(temp)}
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

// run returns an error with the first lines that a failed command printed.
func run(cmd *exec.Cmd) error {
	const shown = 8
	stopWithChildren(cmd)
	cmd.WaitDelay = time.Second // a process that has left its group may still hold the pipe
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
