package emit

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
)

// Folder is the files of one output that belong in a folder.
type Folder struct {
	Dir    string
	Output Output
	Files  []File
	// IsShared means that the folder also has files which this run does not generate, so none counts as left over.
	IsShared bool
	// Models are the APIs of the run. The file of a kind that one of them skips is not left over.
	Models []*api.API

	// These are set only by GeneratorFolder. configured is the outputDir of the generator, if it has one, and ownNames holds
	// the names that it would give to its files.
	configured string
	ownNames   []string
}

// Plan generates every output of some APIs in memory, and returns the files grouped by folder. leftOut has the output
// paths of the project's other APIs, which this run does not include. Each note explains why an output is left unchanged.
func Plan(apis []*API, leftOut []config.Outputs, paths report.Paths) (folders []Folder, notes []string, err error) {
	models := lists.Map(apis, func(one *API) *api.API { return one.Model })
	for _, output := range Outputs() {
		about := output.About()
		for _, d := range groupByDestination(about.Setting, apis) {
			d.Paths = paths
			d.IsPartial = slices.ContainsFunc(leftOut, func(other config.Outputs) bool { return other[about.Setting] == d.Path })
			files, note, err := output.Generate(d)
			if err != nil {
				return nil, nil, err
			}
			if note != "" {
				notes = append(notes, note)
				continue
			}
			folder := Folder{Dir: d.Path, Output: output, Files: files, IsShared: d.IsPartial, Models: models}
			if about.IsFile {
				folder.Dir = filepath.Dir(d.Path)
			}
			folders = append(folders, folder)
		}
	}
	return folders, notes, nil
}

// groupByDestination groups the APIs by the path that they give for one setting, such as outputDir. APIs that do not set it are
// left out.
func groupByDestination(setting string, apis []*API) (all []Destination) {
	for _, one := range apis {
		path := one.Outputs[setting]
		if i := slices.IndexFunc(all, func(d Destination) bool { return d.Path == path }); i >= 0 {
			all[i].APIs = append(all[i].APIs, one)
		} else if path != "" {
			all = append(all, Destination{Path: path, APIs: []*API{one}})
		}
	}
	return all
}

// Path returns the path that the user configured: the folder, or the file for an output that is a single file.
func (f Folder) Path() string {
	if f.Output.About().IsFile {
		return filepath.Join(f.Dir, f.Files[0].Name)
	}
	return cmp.Or(f.configured, f.Dir)
}

// Label names the folder for the user.
func (f Folder) Label(paths report.Paths) string {
	if f.Output == (deepCopies{}) {
		return "deep copies"
	}
	return paths.DisplayDestination(f.Path())
}

// checkNames returns an error if a file name would lead out of the folder. File names contain the API group and plural,
// and an invalid one such as "../x" can get this far if the finding about it is suppressed.
func (f Folder) checkNames() error {
	about := f.Output.About()
	for _, file := range f.Files {
		if file.Kind == nil {
			continue // its name comes from the settings, or from the folder of a package
		}
		folder := "."
		if about.HasGroupFolders {
			folder = filepath.Base(file.Kind.Group)
		}
		if !filepath.IsLocal(file.Name) || filepath.Dir(file.Name) != folder {
			return fmt.Errorf("the %s name %q is not a plain file name; correct the kind's group, version or plural", about.Noun, file.Name)
		}
	}
	return nil
}
