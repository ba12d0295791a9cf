package controllergen

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"

	"golang.org/x/mod/semver"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
)

const command = "sigs.k8s.io/controller-tools/cmd/controller-gen"

// oldestThatBuilds is the oldest release that builds with Go 1.25 and later. Those before it need a version of
// golang.org/x/tools that depends on the layout of go/token's private types.
const oldestThatBuilds = "v0.16.4"

// ErrNotInstalled means that a release is not in the user's cache folder.
var ErrNotInstalled = errors.New("not installed")

// BuildError means that a release does not compile with the user's Go, so that another attempt would fail too.
type BuildError struct{ Release, GoVersion string }

func (e *BuildError) Error() string {
	nearest := oldestThatBuilds
	if semver.Compare(e.Release, oldestThatBuilds) >= 0 {
		nearest = schema.ToolsVersion()
	}
	return fmt.Sprintf("controller-gen %s does not build with %s; move to %s, the nearest release that is known to, "+
		"or name a binary of %[1]s with --controller-gen PATH", e.Release, e.GoVersion, nearest)
}

// Progress tells the user about a build.
type Progress struct {
	// Started is called once before the build, with a whole sentence. Stage is called with a few words as it goes on.
	Started, Stage func(string)
}

// Installer finds and installs releases of controller-gen. It tries to build each release only once, and is safe for
// concurrent use.
type Installer struct {
	// CacheDir holds the installed releases and their cached output. It need not exist. If it is "", nothing is kept.
	CacheDir string

	found, installed task.Memo[string, string]
	toolchains       task.Memo[string, load.Toolchain]

	mutex sync.Mutex
	// temporary holds the folders of the releases that could not be installed in the user's cache folder.
	temporary []string
}

// NewInstaller returns an installer that uses crdlint's part of the user's cache folder.
func NewInstaller() *Installer {
	cache, err := os.UserCacheDir()
	if err != nil {
		return &Installer{}
	}
	return &Installer{CacheDir: filepath.Join(cache, "crdlint")}
}

// Find returns the program of a generator without installing anything. If there is none, the error is ErrNotInstalled, or a
// BuildError if an earlier build has failed.
func (i *Installer) Find(ctx context.Context, g Generator) (_ *Program, err error) {
	p := i.newProgram(g, g.Path)
	switch {
	case g.IsBuiltIn():
		p.binary, err = os.Executable()
	case g.Path == "":
		p.binary, err = i.found.Get(g.Release, func() (string, error) { return i.findInstalled(ctx, g.Release) })
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Install is like Find, but builds a release that is not installed.
func (i *Installer) Install(ctx context.Context, g Generator, progress Progress) (*Program, error) {
	if p, err := i.Find(ctx, g); !errors.Is(err, ErrNotInstalled) {
		return p, err
	}
	return i.Build(ctx, g.Release, progress)
}

// Build builds a release, even if that has failed before.
func (i *Installer) Build(ctx context.Context, release string, progress Progress) (*Program, error) {
	binary, err := i.installed.Get(release, func() (string, error) { return i.build(ctx, release, progress) })
	_, doesNotCompile := errors.AsType[*BuildError](err)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case doesNotCompile:
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("cannot install controller-gen %s: %w\nget a binary of that release in another way, and name it with --controller-gen PATH", release, err)
	}
	return i.newProgram(Generator{Release: release}, binary), nil
}

func (i *Installer) newProgram(g Generator, binary string) *Program {
	return &Program{Generator: g, binary: binary, cache: newOutputCache(i.CacheDir), toolchains: &i.toolchains}
}

// IsPermanent reports whether every release that has been built is in the user's cache folder, and so outlasts Close.
func (i *Installer) IsPermanent() bool {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return i.temporary == nil
}

// Close removes the releases that were built only for this run.
func (i *Installer) Close() {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	for _, dir := range i.temporary {
		_ = os.RemoveAll(dir) // a later run removes what is left
	}
}

func (i *Installer) folderOf(release string) string {
	return filepath.Join(i.CacheDir, "controller-gen", release)
}

func (i *Installer) findInstalled(ctx context.Context, release string) (string, error) {
	if i.CacheDir == "" {
		return "", ErrNotInstalled
	}
	home := i.folderOf(release)
	// A binary that does not start is damaged, or was built for another machine that shares the cache.
	if binary, err := exec.LookPath(filepath.Join(home, "controller-gen")); err == nil && exec.CommandContext(ctx, binary, "--version").Run() == nil {
		return binary, nil
	}
	if failures, _ := filepath.Glob(failureRecord(home, "*")); failures != nil {
		toolchain, err := load.ToolchainIn(ctx, home)
		if _, statErr := os.Stat(failureRecord(home, toolchain.Version)); err == nil && statErr == nil {
			return "", &BuildError{release, toolchain.Version}
		}
	}
	return "", ErrNotInstalled
}

// failureRecord returns the name of an empty file that records that a release does not compile with a version of Go.
func failureRecord(home, goVersion string) string {
	return filepath.Join(home, "does-not-build-with-"+goVersion)
}

var (
	// compilerError matches the compiler's error about a line of Go, as against a failed download or a full disk.
	compilerError = regexp.MustCompile(`(?m)^# \S+\n.*\.go:\d+:\d+: `)
	// packageName matches the lines of go install -v.
	packageName = regexp.MustCompile(`(?m)^[\w./-]+\n`)
)

func (i *Installer) build(ctx context.Context, release string, progress Progress) (binary string, err error) {
	home, temp, err := i.makeBuildFolder(release)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temp)) }()
	progress.Started("building controller-gen " + release + ", which is needed only once and can take a few minutes")
	progress.Stage("downloading controller-gen " + release)
	cmd := exec.CommandContext(ctx, "go", "install", "-v", command+"@"+release)
	// The project's own flags, workspace and target platform are not meant for this build.
	cmd.Dir, cmd.Env = temp, append(os.Environ(), "GOBIN="+temp, "GOFLAGS=-buildvcs=false", "GOWORK=off", "GOOS=", "GOARCH=")
	output := &buildOutput{onPackage: func(count int) {
		progress.Stage(fmt.Sprintf("building controller-gen %s (%s compiled)", release, report.Quantity(count, "package")))
	}}
	if err := run(cmd, output); err != nil {
		text := packageName.ReplaceAllString(output.text.String(), "")
		toolchain, toolchainErr := load.ToolchainIn(ctx, temp)
		if toolchainErr != nil || !compilerError.MatchString(text) {
			return "", summarize(text, err)
		}
		_ = os.WriteFile(failureRecord(home, toolchain.Version), nil, 0o666) // without the record, the next run merely tries again
		return "", &BuildError{release, toolchain.Version}
	}
	built, err := exec.LookPath(filepath.Join(temp, "controller-gen"))
	if err != nil {
		return "", err
	}
	// The rename is atomic, so another crdlint that installs the same release at the same time never sees a partial binary.
	binary = filepath.Join(home, filepath.Base(built))
	return binary, os.Rename(built, binary)
}

// makeBuildFolder returns the folder to install a release in, and an empty folder inside it. If the user's cache folder cannot
// be written, the release is installed only until Close.
func (i *Installer) makeBuildFolder(release string) (home, temp string, err error) {
	if home = i.folderOf(release); i.CacheDir != "" && os.MkdirAll(home, 0o777) == nil {
		if temp, err = safefile.MakeTempFolder(home); err == nil {
			return home, temp, nil
		}
	}
	if home, err = safefile.MakeTempFolder(os.TempDir()); err != nil {
		return "", "", err
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.temporary = append(i.temporary, home)
	temp, err = safefile.MakeTempFolder(home)
	return home, temp, err
}

// buildOutput collects the output of go install -v, and counts the packages that it names.
type buildOutput struct {
	text      bytes.Buffer
	count     int
	onPackage func(count int)
}

func (o *buildOutput) Write(text []byte) (int, error) {
	if named := len(packageName.FindAll(text, -1)); named > 0 {
		o.count += named
		o.onPackage(o.count)
	}
	return o.text.Write(text)
}
