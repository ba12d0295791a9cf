package objects

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/kustomize"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// BuildMode says what Load does with a path that is a kustomization or a chart.
type BuildMode int

// The choices.
const (
	// BuildAndReadRest builds the kustomization, and also reads the files in its folder that the build does not use. A
	// kustomization that only lists files is not built, so that findings point at lines of real files. The files of a
	// kustomization that cannot be built are also read as they are. A chart is rendered, and its other files are read too.
	BuildAndReadRest BuildMode = iota
	// BuildOnly reads nothing but the result of the build. If a kustomization cannot be built, Load returns a BuildError.
	BuildOnly
	// NeverBuild reads the files in the folder as they are.
	NeverBuild
)

// BuildError means that a kustomization cannot be built.
type BuildError struct {
	Cause *kustomize.Error

	dir   string
	paths report.Paths
}

func (e *BuildError) Error() string {
	return fmt.Sprintf("cannot build the kustomization in %s: %s\ncorrect that, or if it needs the network or a plugin, "+
		"run kubectl kustomize yourself and pipe it to crdlint --shipped -; for breaking, save both sides and name them with --crds and --against-crds",
		e.paths.Display(e.dir), e.Problem())
}

// Problem says where the build fails and why, without any advice.
func (e *BuildError) Problem() string { return e.Cause.Describe(e.paths) }

// builtKustomization records a kustomization that was built: its file, and the files that the build read, with symlinks resolved.
type builtKustomization struct {
	file   string
	inputs map[string]bool
}

// findSources returns the files to read. For each kustomization or chart among the given paths, its output replaces its
// input files.
func (l *loader) findSources(ctx context.Context, names []string) ([]Source, error) {
	var plain, kustomizations, charts []string
	for _, name := range names {
		file := l.kustomizationAt(name)
		if dir := l.chartAt(name); dir != "" && file == "" {
			charts = append(charts, dir)
		} else if file != "" {
			kustomizations = append(kustomizations, file)
		}
		if file == "" || l.Builds != BuildOnly {
			plain = append(plain, name)
		}
	}
	sources, err := ExpandPaths(l.set.Paths.Dir, plain, func(name string) bool {
		return isManifest(name) || kustomize.IsFileName(name) || l.Markdown == AllMarkdown && yamldoc.IsMarkdown(name)
	})
	sources = append(sources, l.newFilesIn(plain)...)
	for _, dir := range charts {
		if err == nil {
			sources, err = l.replaceWithRendering(ctx, sources, dir)
		}
	}
	for _, file := range kustomizations {
		if err == nil {
			sources, err = l.replaceWithBuildOutput(ctx, sources, file)
		}
	}
	return sources, err
}

// newFilesIn returns the files that only the overlay has, below any of the folders.
func (l *loader) newFilesIn(folders []string) (sources []Source) {
	for _, name := range slices.Sorted(maps.Keys(l.Overlay)) {
		for _, folder := range folders {
			dir := safefile.AbsolutePath(l.set.Paths.Dir, folder)
			below, err := filepath.Rel(safefile.RealPath(dir), name)
			if _, isMissing := os.Stat(name); isMissing != nil && err == nil && filepath.IsLocal(below) {
				sources = append(sources, Source{Name: filepath.Join(dir, below)})
			}
		}
	}
	return sources
}

// kustomizationAt returns the kustomization file that has to be built for a path, or "".
func (l *loader) kustomizationAt(name string) string {
	if name == Stdin || l.Builds == NeverBuild {
		return ""
	}
	dir := safefile.AbsolutePath(l.set.Paths.Dir, name)
	if l.Builds == BuildOnly && isKustomization(dir) {
		dir = filepath.Dir(dir)
	}
	file := kustomize.FileIn(dir)
	if file != "" && l.Builds == BuildAndReadRest && kustomize.OnlyListsFiles(file, isManifest) {
		return ""
	}
	return file
}

// replaceWithBuildOutput builds the kustomization in a file, and returns the sources with the build's output in place of its input files.
func (l *loader) replaceWithBuildOutput(ctx context.Context, sources []Source, file string) ([]Source, error) {
	paths, dir := l.set.Paths, filepath.Dir(file)
	built, err := l.known.build(ctx, dir, l.Overlay)
	failure, isInKustomization := errors.AsType[*kustomize.Error](err)
	switch {
	case isInKustomization && l.Builds == BuildOnly:
		return nil, &BuildError{Cause: failure, dir: dir, paths: paths}
	case isInKustomization:
		l.set.Skipped.Add(SkippedBuild, paths.Display(file)+" ("+failure.Describe(paths)+")")
		if failure.OverLimit {
			l.set.addUnreadable(failure.At, failure.Problem, "give kustomize a regular file of under 64 MiB, with few aliases")
		}
		if i := slices.IndexFunc(sources, func(s Source) bool { return s.Name == file }); i >= 0 {
			sources[i].failedToBuild = true
		}
		return sources, nil
	case err != nil:
		return nil, err
	}
	l.set.built = &builtKustomization{file: file, inputs: built.Read}
	rest := lists.Filter(sources, func(s Source) bool { return s.Named || !built.Read[safefile.RealPath(s.Name)] })
	// The output is not in any file, so findings show <kustomize DIR> as its file name.
	return append(rest, Source{Name: "<kustomize " + paths.Display(dir) + ">", Named: true, content: built.YAML, kustomization: file}), nil
}

func isKustomization(name string) bool {
	return strings.HasPrefix(filepath.Base(name), "kustomization.") || kustomize.IsFileName(name)
}

// patchesOf returns the files that a kustomization applies as patches, which hold only parts of objects.
func patchesOf(file *yamldoc.File) []string {
	var kustomization struct {
		PatchesStrategicMerge []string
		Patches               []struct{ Path string }
	}
	if !isKustomization(file.Name) || yaml.Unmarshal(file.Text, &kustomization) != nil {
		return nil
	}
	names := kustomization.PatchesStrategicMerge
	for _, patch := range kustomization.Patches {
		names = append(names, patch.Path)
	}
	for i, name := range names {
		names[i] = filepath.Join(filepath.Dir(file.Name), name)
	}
	return names
}
