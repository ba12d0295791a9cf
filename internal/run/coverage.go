package run

import (
	"slices"
	"strings"
	"sync"

	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/compare/pairing"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// This file decides which baseline entries --write-baseline may remove. An entry may be removed only if this run would
// have reported the finding again, had the problem still been there. A run on a part of a project must keep the entries of
// the rest.

// apiCoverage is the policy.Coverage of a run on Go API types.
type apiCoverage struct {
	model    *api.API
	packages map[string]*api.Package
	unloaded func() []api.PackageOutline
}

func newAPICoverage(c *compiled) apiCoverage {
	coverage := apiCoverage{
		model: c.API, packages: map[string]*api.Package{},
		unloaded: sync.OnceValue(func() []api.PackageOutline { return c.FindUnloaded(c.repository()) }),
	}
	for _, pkg := range c.Packages {
		coverage.packages[pkg.PkgPath] = pkg
	}
	return coverage
}

func (c apiCoverage) Covers(s report.BaselineSubject) bool {
	for _, path := range load.CandidateImportPaths(s.Declaration) {
		pkg := c.packages[path]
		if pkg == nil {
			continue
		}
		inPackage := strings.TrimPrefix(s.Declaration[len(path):], ".")
		if name, _, _ := strings.Cut(inPackage, "."); name != "" && pkg.Lookup(name) == nil {
			return !load.DeclaresType(pkg.Dir, name) // the type may still exist in a file that build tags exclude
		}
		return len(c.unloaded()) == 0 || pkg.Named && isIndependentOf(c.unloaded(), pkg, inPackage)
	}
	return c.model.Program.Workspace.IsInDeletedPackage(s.Declaration) || isCRDName(s) && len(c.unloaded()) == 0
}

// isCRDName reports whether a subject is a whole CRD, and not a declaration in a Go package.
func isCRDName(s report.BaselineSubject) bool { return !strings.Contains(s.Declaration, "/") }

// comparedCoverage is the policy.Coverage of a comparison between Go types and old CRD files. It excludes each kind that
// has no old CRD: the kind may be new, but the user may also have left out its file.
type comparedCoverage struct {
	now *compiled
	all apiCoverage
	old []*apiserver.CRD
}

func (c comparedCoverage) Covers(s report.BaselineSubject) bool {
	if isCRDName(s) {
		return slices.ContainsFunc(c.old, func(old *apiserver.CRD) bool { return old.Name == s.Declaration }) && c.all.Covers(s)
	}
	matched := pairing.Match(c.old, c.now.crds())
	for _, kind := range c.now.Kinds {
		isMatched := slices.ContainsFunc(matched, func(pair breaking.Pair) bool { return pair.New == kind.CRD })
		if !isMatched && kindUses(kind, s.Declaration) {
			return false
		}
	}
	return c.all.Covers(s)
}

// crdCoverage is the policy.Coverage of a comparison between CRD files. It holds the old CRDs.
type crdCoverage []*apiserver.CRD

func (c crdCoverage) Covers(s report.BaselineSubject) bool {
	name, _, _ := strings.Cut(s.Declaration, " ")
	return slices.ContainsFunc(c, func(old *apiserver.CRD) bool { return old.Name == name })
}

// codeCoverage is the policy.Coverage of crdlint controllers: the named packages, except those that were skipped because
// they do not compile.
type codeCoverage struct {
	workspace *load.Workspace
	skipped   map[string]bool
}

func (c codeCoverage) Covers(s report.BaselineSubject) bool {
	isSkipped := slices.ContainsFunc(load.CandidateImportPaths(s.Declaration), func(path string) bool { return c.skipped[path] })
	return !isSkipped && c.workspace.IsInNamedOrDeletedPackage(s.Declaration)
}

// kindUses reports whether a kind's schema uses a Go declaration: a type or field in the schema, or a member of one. The
// declaration is named as in a baseline.
func kindUses(kind *api.Kind, declaration string) (found bool) {
	for _, version := range kind.Versions {
		version.Root.Walk(func(n *api.Node) bool {
			for _, d := range n.Decls() {
				found = found || strings.HasPrefix(declaration+".", d.Place().DeclarationID()+".")
			}
			return !found
		})
	}
	return found
}

// isIndependentOf reports whether a declaration, such as Widget.Spec, gets the same findings without the unloaded packages.
func isIndependentOf(unloaded []api.PackageOutline, pkg *api.Package, declaration string) bool {
	name, _, isField := strings.Cut(declaration, ".")
	switch t := pkg.Lookup(name); {
	case t == nil:
		return true
	case t.Version != nil && !isField:
		return !slices.ContainsFunc(unloaded, func(other api.PackageOutline) bool { return other.Declares(t.Version.Kind) })
	default:
		return t.Reached
	}
}
