package run

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/emit/reference"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// This file keeps a run on a part of a project from erasing what belongs to the rest.

// checkVersions returns an error if a file would lose a version whose package was merely left out. For each version
// that is really gone, it returns a note.
func (j Job) checkVersions(model *api.API, files []emit.File) (notes []string, err error) {
	unloaded := sync.OnceValue(func() []api.Unloaded { return model.FindUnloaded(j.repository(model)) })
	for _, file := range files {
		lost, known := emit.LostVersions(j.OutputDir, file)
		if known && lost == nil {
			continue
		}
		for _, other := range unloaded() {
			if other.Declares(file.Kind) && !isNamed(model, other.Group+"/"+other.Version) && (!known || slices.Contains(lost, other.Version)) {
				return nil, fmt.Errorf("%s would lose the version %s, which %s still declares; "+
					"name the packages of all versions, as in ./api/..., with any build tags in --tags, or delete the file to drop the version",
					file.Name, other.Version, j.Paths.Display(other.Dir))
			}
		}
		for _, version := range lost {
			notes = append(notes, fmt.Sprintf("%s loses the version %s, which no package declares any more", file.Name, version))
		}
	}
	return notes, nil
}

// keepsReference says why a reference must stay as it is, or returns "". The page of a part of the API would drop the rest.
func (j Job) keepsReference(path string, page []byte, apis []*judged) string {
	if slices.ContainsFunc(j.leftOut, func(o Outputs) bool { return o.Reference == path }) {
		return j.Paths.Display(path) + " is left as it is, since it also describes an entry of apis that this run leaves out"
	}
	current, _ := safefile.Read(path) // a new file loses nothing, and Write reports one that is unreadable
	kept := reference.Subjects(page)
	unloaded := sync.OnceValue(func() []api.Unloaded { return apis[0].FindUnloaded(j.repository(apis[0].API)) })
	for _, lost := range reference.Subjects(current) {
		if slices.Contains(kept, lost) || slices.ContainsFunc(apis, func(d *judged) bool { return isNamed(d.API, lost.APIVersion) }) {
			continue
		}
		for _, other := range unloaded() {
			if other.Group+"/"+other.Version == lost.APIVersion && slices.Contains(other.Types, lost.Kind) {
				return fmt.Sprintf("%s is left as it is, since it would lose %s of %s, which %s still declares; "+
					"name all the packages, or delete the file", j.Paths.Display(path), lost.Kind, lost.APIVersion, j.Paths.Display(other.Dir))
			}
		}
	}
	return ""
}

// isNamed reports whether a version of a group is among the named packages.
func isNamed(model *api.API, apiVersion string) bool {
	return slices.ContainsFunc(model.Packages, func(pkg *api.Package) bool { return pkg.Named && pkg.Group+"/"+pkg.Version == apiVersion })
}

// coverage returns the test of whether a run over an API would have made a baseline's finding, were it still there.
func (j Job) coverage(model *api.API) func(report.Subject) bool {
	unloaded := sync.OnceValue(func() []api.Unloaded { return model.FindUnloaded(j.repository(model)) })
	byPath := map[string]*api.Package{}
	for _, pkg := range model.Packages {
		byPath[pkg.PkgPath] = pkg
	}
	return func(s report.Subject) bool {
		for _, path := range load.PackagePaths(s.Declaration) {
			if pkg := byPath[path]; pkg != nil {
				inPackage := strings.TrimPrefix(s.Declaration[len(path):], ".")
				if name, _, _ := strings.Cut(inPackage, "."); name != "" && pkg.Lookup(name) == nil {
					return !load.DeclaresType(pkg.Dir, name) // in a file that build tags exclude
				}
				return len(unloaded()) == 0 || pkg.Named && standsAlone(pkg, inPackage, unloaded())
			}
		}
		isCRDName := !strings.Contains(s.Declaration, "/")
		return model.Program.Workspace.Deleted(s.Declaration) || isCRDName && len(unloaded()) == 0
	}
}

// comparedCoverage narrows a coverage to what some old CRDs were compared with. A kind that none of them matches may
// be new, or its file may have been left out.
func comparedCoverage(covers func(report.Subject) bool, old []*apiserver.CRD, model *api.API) func(report.Subject) bool {
	return func(s report.Subject) bool {
		if !strings.Contains(s.Declaration, "/") {
			named := func(definition *apiserver.CRD) bool { return definition.Name == s.Declaration }
			return slices.ContainsFunc(old, named) && covers(s)
		}
		matched := breaking.Match(old, crdsOf(model))
		for _, kind := range model.Kinds {
			isMatched := slices.ContainsFunc(matched, func(pair breaking.Pair) bool { return pair.New == kind.CRD })
			if !isMatched && reaches(kind, s.Declaration) {
				return false
			}
		}
		return covers(s)
	}
}

// reaches reports whether a declaration, as a baseline names it, is a type in a kind's schema or a part of one.
func reaches(kind *api.Kind, declaration string) (found bool) {
	for _, version := range kind.Versions {
		version.Root.Walk(func(n *api.Node) bool {
			for _, d := range n.Decls() {
				found = found || strings.HasPrefix(declaration+".", d.Place().Declaration()+".")
			}
			return !found
		})
	}
	return found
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
