package history

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/compare/pairing"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/gitref"
	"github.com/crdlint/crdlint/internal/model/api"
)

// Settings returns the settings that the commit has in place of today's settings file, or nil if it has none. If file is "",
// they are the nearest to the working directory. The paths in the result are in the work tree, as those of today's settings are.
func (c Commit) Settings(ctx context.Context, file string) (*config.Settings, error) {
	dir, name := c.paths.Dir, ""
	if file != "" {
		dir, name = filepath.Dir(file), filepath.Base(file)
	}
	isSettings := func(path string) bool {
		return config.IsDefaultName(filepath.Base(path)) || filepath.Base(path) == name
	}
	return WithExport(ctx, c, isSettings, func(e Export) (*config.Settings, error) {
		copied, err := pathInCopy(dir, e.Top, e.dir)
		if err != nil {
			return nil, nil //nolint:nilerr // settings outside the repository have no old form
		}
		old := filepath.Join(copied, name)
		if name == "" || config.IsDefaultName(name) {
			old, _ = config.Find(copied, e.dir) // a commit with both names has no settings that work
		}
		if _, err := os.Stat(old); err != nil {
			return nil, nil //nolint:nilerr // the commit has no settings
		}
		inWorkTree := e.inWorkTree(old)
		return config.ReadAs(old, inWorkTree, e.Ref+":"+e.paths.Display(inWorkTree))
	})
}

// inWorkTree returns the path in the work tree that a path in the export stands for.
func (e Export) inWorkTree(path string) string { return e.Top + strings.TrimPrefix(path, e.dir) }

// IsGoOrIn returns a filter for WithExport that selects what the go command reads, and the files directly in some folders.
func (c Commit) IsGoOrIn(dirs []string) func(name string) bool {
	dirs = lists.Map(dirs, safefile.RealPath)
	return func(name string) bool {
		return gitref.IsGoBuildInput(name) || slices.Contains(dirs, filepath.Dir(filepath.Join(c.Top, name)))
	}
}

// CommittedCRDs returns the CRDs of an API that the commit has in an output folder. It returns nil if the commit has none
// there that can be compared with the API of this run, so that they have to be generated.
func (e Export) CommittedCRDs(ctx context.Context, dir string, scope Scope) pairing.Files {
	for _, pkg := range scope.leftOut() {
		if slices.ContainsFunc(scope.Now.Kinds, pkg.Declares) {
			return nil // the files have a version that this run leaves out
		}
	}
	copied, err := pathInCopy(dir, e.Top, e.dir)
	if err != nil || e.checkFetched([]string{dir}) != nil {
		return nil
	}
	entries, _ := os.ReadDir(copied) // the commit may lack the folder
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() && filepath.Ext(entry.Name()) == ".yaml" && strings.Contains(entry.Name(), "_") { // as in example.com_widgets.yaml
			names = append(names, filepath.Join(copied, entry.Name()))
		}
	}
	files, err := e.readCRDs(ctx, names...)
	if err != nil || slices.ContainsFunc(files, func(file pairing.File) bool { return !safefile.IsInside(e.dir, file.File()) }) {
		return nil // they were turned into templates, or a symlink leads out of the commit
	}
	var ours pairing.Files
	then := scope.Now.FindPackagesIn(e.dir)
	for _, file := range files {
		if ours.Named(file.CRD.Name) == nil && e.belongsToAPI(file, then, scope) {
			ours = append(ours, file)
		}
	}
	return ours
}

// belongsToAPI reports whether an old CRD is one of this run's API, or was. The folder may also hold the CRDs of other APIs, and
// those that are written by hand. then holds the commit's packages.
func (e Export) belongsToAPI(file pairing.File, then []api.PackageOutline, scope Scope) bool {
	kind := &api.Kind{Group: file.CRD.Spec.Group, Name: file.CRD.Spec.Names.Kind}
	declares := func(pkg api.PackageOutline) bool { return pkg.Declares(kind) }
	_, err := os.Stat(e.inWorkTree(file.File()))
	isDeleted := err != nil
	switch {
	case scope.Now.Options.SkipsKind(kind.Group, kind.Name):
		return false
	case slices.ContainsFunc(scope.Now.Kinds, func(now *api.Kind) bool { return now.Group == kind.Group && now.Name == kind.Name }):
		return true
	case slices.ContainsFunc(scope.leftOut(), declares):
		return false
	case scope.hasGroup(kind.Group) && isDeleted:
		return true
	case slices.ContainsFunc(scope.unloaded(), declares):
		return false // its file and its type are both still there, so something else generates it
	}
	return slices.ContainsFunc(lists.Filter(then, declares), func(pkg api.PackageOutline) bool {
		return scope.hasGroup(kind.Group) || scope.Named.Covers(e.inWorkTree(pkg.Dir))
	})
}

// ModuleVersions returns the version of each module that the commit requires, in the go.mod files of today's API. It lacks the
// modules that the commit replaces, and those of a go.mod that it does not have.
func (e Export) ModuleVersions(now *api.API) map[string]string {
	versions := map[string]string{}
	for _, pkg := range now.Packages {
		if !pkg.Named || pkg.Module == nil {
			continue
		}
		copied, _ := pathInCopy(pkg.Module.GoMod, e.Top, e.dir) // one outside the repository has no old form
		text, _ := safefile.Read(copied)
		file, err := modfile.Parse(copied, text, nil)
		if err != nil {
			continue
		}
		for _, required := range file.Require {
			if !slices.ContainsFunc(file.Replace, func(r *modfile.Replace) bool { return r.Old.Path == required.Mod.Path }) {
				versions[required.Mod.Path] = required.Mod.Version
			}
		}
	}
	return versions
}
