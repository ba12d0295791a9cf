package manifest

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/kustomize"
	"github.com/crdlint/crdlint/internal/report"
)

// builtSource returns the result of a kustomization file. Its lines are in no file, so findings call it <kustomize DIR>.
func builtSource(paths report.Paths, file string, built kustomize.Built) Source {
	return Source{Name: "<kustomize " + paths.Display(filepath.Dir(file)) + ">", Named: true, built: built.YAML, kustomization: file}
}

// withBuilds replaces the files of each named kustomization by its result. One that only lists files is left alone,
// so that findings keep their lines, and so is one that cannot be built.
func (in *Inputs) withBuilds(ctx context.Context, names []string, sources []Source) ([]Source, error) {
	for _, name := range names {
		dir := safefile.Resolve(in.paths.Dir, name)
		file := kustomize.File(dir)
		if file == "" || kustomize.OnlyLists(file, isManifest) {
			continue
		}
		built, err := kustomize.Build(ctx, dir, nil)
		if failure, ok := errors.AsType[*kustomize.Error](err); ok {
			in.addBuildFailure(file, failure)
			if i := slices.IndexFunc(sources, func(s Source) bool { return s.Name == file }); i >= 0 {
				sources[i].failedToBuild = true
			}
			continue
		} else if err != nil {
			return nil, err
		}
		sources = slices.DeleteFunc(sources, func(s Source) bool {
			actual, _ := filepath.EvalSymlinks(s.Name) // a file that is not there was not read
			return built.Read[actual] && !s.Named
		})
		sources = append(sources, builtSource(in.paths, file, built))
	}
	return sources, nil
}

func (in *Inputs) addBuildFailure(file string, failure *kustomize.Error) {
	in.skipped.addFile(unbuilt, in.paths.Display(file)+" ("+failure.Describe(in.paths)+")")
	if failure.OverLimit {
		in.refuse(failure.At, failure.Problem, "give kustomize a regular file of under 64 MiB, with few aliases")
	}
}
