package manifest

import (
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/kustomize"
	"github.com/crdlint/crdlint/internal/safefile"
)

// builtName is what findings call the result of a kustomization, whose lines are in no file.
func (in *Inputs) builtName(dir string) string { return "<kustomize " + in.paths.Display(dir) + ">" }

// withBuilds replaces the files of each named kustomization by its result. One that only lists files is left alone,
// so that findings keep their lines, and so is one that cannot be built.
func (in *Inputs) withBuilds(names []string, sources []Source) []Source {
	for _, name := range names {
		dir := safefile.Resolve(in.paths.Dir, name)
		file := kustomize.File(dir)
		if file == "" || kustomize.OnlyLists(file) {
			continue
		}
		built, err := kustomize.Build(dir, nil)
		if err != nil {
			if i := slices.IndexFunc(sources, func(s Source) bool { return s.Name == file }); i >= 0 {
				sources[i].buildFailure = err
			}
			continue
		}
		sources = slices.DeleteFunc(sources, func(s Source) bool {
			actual, _ := filepath.EvalSymlinks(s.Name) // a file that is not there was not read
			return built.Read[actual] && !s.Named
		})
		sources = append(sources, Source{Name: in.builtName(dir), Named: true, built: built.YAML})
	}
	return sources
}
