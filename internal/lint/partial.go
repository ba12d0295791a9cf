package lint

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/load"
	"github.com/crdlint/crdlint/internal/output"
	"github.com/crdlint/crdlint/internal/report"
)

// This file keeps a run on a part of a project from erasing what belongs to the rest.

// checkVersions returns an error if a file would lose a version whose package was merely left out. For each version
// that is really gone, it returns a note.
func (j Job) checkVersions(model *api.API, files []output.File) (notes []string, err error) {
	unloaded := sync.OnceValue(func() []api.Unloaded { return model.FindUnloaded(j.Paths.Root) })
	for _, file := range files {
		for _, version := range output.LostVersions(j.OutputDir, file) {
			loaded := slices.ContainsFunc(model.Packages, func(pkg *api.Package) bool {
				return pkg.Group == file.Kind.Group && pkg.Version == version && pkg.Named
			})
			i := slices.IndexFunc(unloaded(), func(pkg api.Unloaded) bool { return pkg.Version == version && pkg.Declares(file.Kind) })
			if i >= 0 && !loaded {
				return nil, fmt.Errorf("no CRD was written, because %s would lose the version %s, which %s still declares; "+
					"name the packages of all versions, as in ./api/..., with any build tags in --tags, or delete the file to drop the version",
					file.Name, version, j.Paths.Display(unloaded()[i].Dir))
			}
			notes = append(notes, fmt.Sprintf("%s loses the version %s, which no package declares any more", file.Name, version))
		}
	}
	return notes, nil
}

// coverage returns the test of whether a run over an API would have made a baseline's finding, were it still there.
func (j Job) coverage(model *api.API) func(report.Subject) bool {
	unloaded := sync.OnceValue(func() []api.Unloaded { return model.FindUnloaded(j.Paths.Root) })
	byPath := map[string]*api.Package{}
	for _, pkg := range model.Packages {
		byPath[pkg.PkgPath] = pkg
	}
	return func(s report.Subject) bool {
		for _, path := range load.PackagePaths(s.Declaration) {
			if pkg := byPath[path]; pkg != nil {
				inPackage := strings.TrimPrefix(s.Declaration[len(path):], ".")
				return len(unloaded()) == 0 || pkg.Named && standsAlone(pkg, inPackage, unloaded())
			}
		}
		isCRDName := !strings.Contains(s.Declaration, "/")
		return model.Program.Workspace.Deleted(s.Declaration) || isCRDName && len(unloaded()) == 0
	}
}

// standsAlone reports whether a declaration, such as Widget.Spec, is judged the same without the unloaded packages.
func standsAlone(pkg *api.Package, declaration string, unloaded []api.Unloaded) bool {
	name, _, isField := strings.Cut(declaration, ".")
	switch t := pkg.Lookup(name); {
	case t == nil:
		return true
	case t.Version != nil && !isField:
		return !slices.ContainsFunc(unloaded, func(other api.Unloaded) bool { return other.Declares(t.Version.Kind) })
	default:
		return t.Reached
	}
}
