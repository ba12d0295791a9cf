package controllergen

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crdlint/crdlint/internal/base/filetree"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/load/driver"
)

// Program is a controller-gen that can be run.
type Program struct {
	Generator
	binary string
	cache  outputCache
	// toolchains holds the answer of the go command in each folder.
	toolchains *task.Memo[string, load.Toolchain]
}

// Job is one run of one of controller-gen's generators.
type Job struct {
	// Generator is controller-gen's name for it, such as crd.
	Generator string
	// Options are the generator's options in controller-gen's syntax, without headerFile. Header is the content of that file.
	Options  []string
	Header   []byte
	Packages *load.PackageSet
}

// File is a file that a generator wrote.
type File struct {
	// Name is relative to the output folder. A file of Go code belongs in the folder of its package instead, which is the
	// one at the index Root of the job's roots.
	Name    string
	Root    int
	Content []byte
	// JSON is set for a CRD. It is much faster to decode than the YAML, so it is cached too.
	JSON []byte
}

// Run returns the files that a job writes, from the cache if it has them. If the generator fails, the error is a *Failure, and
// the files are those that it wrote all the same.
func (p *Program) Run(ctx context.Context, job Job) ([]File, error) {
	if len(job.Packages.Roots()) == 0 {
		return nil, nil
	}
	toolchain, err := p.toolchains.Get(job.Packages.Dir, func() (load.Toolchain, error) { return load.ToolchainIn(ctx, job.Packages.Dir) })
	if err != nil {
		return nil, err
	}
	// A binary that the user names may be a script, whose output can depend on anything.
	if p.Path != "" {
		return p.runUncached(ctx, job, toolchain)
	}
	key, err := p.cacheKey(job, toolchain)
	if err != nil {
		return nil, err
	}
	if files, isCached := p.cache.get(key); isCached {
		return files, nil
	}
	files, err := p.runUncached(ctx, job, toolchain)
	if err != nil {
		return files, err
	}
	// If an imported package was edited during the run, the files may be from either version of it.
	if after, err := p.cacheKey(job, toolchain); err == nil && after == key {
		p.cache.put(key, files)
	}
	return files, nil
}

func (p *Program) runUncached(ctx context.Context, job Job, toolchain load.Toolchain) (files []File, err error) {
	temp, err := safefile.MakeTempFolder(os.TempDir())
	if err != nil {
		return nil, err
	}
	defer func() {
		_ = os.RemoveAll(temp) // a later run removes what is left
	}()
	staged, err := job.Packages.Stage(temp, toolchain)
	if err != nil {
		return nil, err
	}
	outputDir := filepath.Join(temp, "output")
	args, err := job.arguments(temp, outputDir)
	if err != nil {
		return nil, err
	}
	if p.IsBuiltIn() {
		args = slices.Insert(args, 0, driver.GeneratorArgument)
	}
	cmd := exec.CommandContext(ctx, p.binary, args...)
	// controller-gen keeps nearly all that it allocates, so collecting less often saves much time and costs little memory. A
	// GOGC that the user has set comes later, and so overrides this value.
	cmd.Dir, cmd.Env = job.Packages.Dir, slices.Concat([]string{"GOGC=300"}, os.Environ(), staged.Env)
	var output strings.Builder
	runErr := run(cmd, &output)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if job.Generator == objectGenerator {
		files, err = readDeepCopies(staged.RootDirs)
	} else {
		files, err = readOutput(outputDir)
	}
	if err == nil && job.Generator == crdGenerator {
		err = addJSON(ctx, files)
	}
	switch {
	case runErr != nil && err != nil:
		files = nil
	case runErr == nil:
		return files, err
	}
	return files, newFailure(staged.Originals.Replace(output.String()), runErr)
}

// arguments returns controller-gen's arguments for the job, and writes its header into the folder temp.
func (j Job) arguments(temp, outputDir string) ([]string, error) {
	options := j.Options
	if j.Header != nil {
		headerFile := filepath.Join(temp, "header.txt")
		if err := os.WriteFile(headerFile, j.Header, 0o600); err != nil {
			return nil, err
		}
		options = append(slices.Clip(options), "headerFile="+strconv.Quote(headerFile))
	}
	generator := strings.TrimSuffix(j.Generator+":"+strings.Join(options, ","), ":")
	if j.Generator == objectGenerator {
		// This generator writes beside the files that it reads, which are copies. If a wrapper script drops the environment,
		// it would find the originals by their import paths, so it gets a path that only crdlint resolves.
		return []string{generator, "output:object:artifacts:config=" + strconv.Quote(outputDir), "paths=crdlint.invalid/copies"}, nil
	}
	args := []string{generator, "output:" + j.Generator + ":dir=" + strconv.Quote(outputDir)}
	for _, root := range j.Packages.Roots() {
		args = append(args, "paths="+strconv.Quote(root.PkgPath))
	}
	return args, os.Mkdir(outputDir, 0o700)
}

func readOutput(dir string) (files []File, err error) {
	for path := range filetree.Files(dir, func(filetree.Entry) bool { return false }) {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: strings.TrimPrefix(path, dir+string(filepath.Separator)), Content: content})
	}
	return files, nil
}

func readDeepCopies(rootDirs []string) (files []File, err error) {
	for i, dir := range rootDirs {
		switch content, err := os.ReadFile(filepath.Join(dir, DeepCopyFile)); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case IsDeepCopyOutput(content): // otherwise it is the copy of a file of that name which the build tag does not hide
			files = append(files, File{Name: DeepCopyFile, Root: i, Content: content})
		}
	}
	return files, nil
}

// run runs cmd, and writes both of its output streams to output.
func run(cmd *exec.Cmd, output io.Writer) error {
	stopWithChildren(cmd)
	cmd.WaitDelay = time.Second // a child that has left the process group survives the kill, and may keep the output pipe open
	cmd.Stdout, cmd.Stderr = output, output
	return cmd.Run()
}
