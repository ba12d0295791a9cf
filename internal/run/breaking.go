package run

import (
	"context"
	"fmt"
	"io"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/compare/counterexample"
	"github.com/crdlint/crdlint/internal/input/gitref"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/changes"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// BreakingSinceRef reports how the API breaks the users of the same API at a git ref.
func (j Job) BreakingSinceRef(ctx context.Context, ref string) (*report.Report, error) {
	commit, err := gitref.Resolve(ctx, j.Packages.Dir, ref)
	if err != nil {
		return nil, err
	}
	r, err := reportOn(j.each(), func(one Job) (*report.Report, error) { return one.breakingSince(ctx, commit, ref) })
	return noteDivergence(r, commit, ref), err
}

func (j Job) breakingSince(ctx context.Context, commit *gitref.Commit, ref string) (*report.Report, error) {
	now, err := j.compileWhole(ctx, needs{})
	if err != nil {
		return nil, err
	}
	j.Stage("reading the old commit")
	old, err := inExport(ctx, commit, gitref.IsForGo, func(export string) ([]*apiserver.CRD, error) { return j.crdsIn(ctx, commit, export, now.API) })
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("cannot generate the CRDs of %s: %w\nname a later ref, or compare with the CRD files of that release through --against-crds", ref, err)
	} else if err != nil {
		return nil, context.Cause(ctx)
	}
	r, err := j.breaking(ctx, old, now)
	if file := linkedOutside(now.API, commit.Top); err == nil && file != "" {
		r.Unchecked = j.errOutsideCommit(j.Paths.Display(file), file, ref)
	}
	return r, err
}

// BreakingSinceCRDs reports how the API breaks the users of the CRDs in files.
func (j Job) BreakingSinceCRDs(ctx context.Context, paths []string, stdin io.Reader) (*report.Report, error) {
	j.Stage("reading CRDs")
	released, err := j.readSide(ctx, j.Paths, paths, stdin)
	if err != nil {
		return nil, err
	}
	all, apis := released.crds(), j.each()
	compiledAPIs, err := collect(apis, func(one Job) (*compiled, error) { return one.compileWhole(ctx, needs{}) })
	if err != nil {
		return nil, err
	}
	current := make([][]*apiserver.CRD, len(apis))
	for i, c := range compiledAPIs {
		current[i] = crdsOf(c.API)
	}
	old, err := ownedBy(current, all)
	if err != nil {
		return nil, err
	}
	r, err := reportOn(compiledAPIs, func(c *compiled) (*report.Report, error) {
		i := slices.Index(compiledAPIs, c)
		old[i] = slices.DeleteFunc(old[i], func(d *apiserver.CRD) bool { return c.Options.Skips(d.Spec.Group, d.Spec.Names.Kind) })
		r, err := apis[i].breaking(ctx, old[i], c)
		if err == nil {
			r.Covers = comparedCoverage(r.Covers, old[i], c.API)
		}
		return r, err
	})
	if err == nil {
		noteOtherGroups(r, all, slices.Concat(old...))
	}
	return r, err
}

func crdsOf(model *api.API) (all []*apiserver.CRD) {
	for _, kind := range model.Kinds {
		all = append(all, kind.CRD)
	}
	return all
}

// ownedBy returns the old CRDs of each of some APIs, since a cluster or a bundle also holds those of other projects.
// One goes to the API that has one of its versions, or else its kind, or else its group.
func ownedBy(apis [][]*apiserver.CRD, all []*apiserver.CRD) ([][]*apiserver.CRD, error) {
	owned, taken := make([][]*apiserver.CRD, len(apis)), map[*apiserver.CRD]bool{}
	for _, matches := range []func(old, now *apiserver.CRD) bool{shareVersion, shareKind, shareGroup} {
		for i, current := range apis {
			for _, old := range all {
				isOurs := slices.ContainsFunc(current, func(now *apiserver.CRD) bool { return matches(old, now) })
				if isOurs && !taken[old] {
					owned[i], taken[old] = append(owned[i], old), true
				}
			}
		}
	}
	if len(taken) > 0 {
		return owned, nil
	}
	// With no group in common, a CRD of the same kind is one whose group has changed.
	for i, current := range apis {
		for _, pair := range breaking.Match(all, current) {
			if pair.New != nil {
				owned[i], taken[pair.Old] = append(owned[i], pair.Old), true
			}
		}
	}
	if len(taken) == 0 {
		return nil, fmt.Errorf("found %s, and none of this API; name the files of its released CRDs with --against-crds", report.Quantity(len(all), "CRD"))
	}
	return owned, nil
}

func shareGroup(a, b *apiserver.CRD) bool { return a.Spec.Group == b.Spec.Group }

func shareKind(a, b *apiserver.CRD) bool {
	return shareGroup(a, b) && a.Spec.Names.Kind == b.Spec.Names.Kind
}

func shareVersion(a, b *apiserver.CRD) bool {
	return shareKind(a, b) && slices.ContainsFunc(a.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return schemapath.VersionIn(b, v.Name) != nil
	})
}

func noteOtherGroups(r *report.Report, all, compared []*apiserver.CRD) {
	var others []string
	for _, definition := range all {
		if !slices.Contains(compared, definition) {
			others = append(others, definition.Spec.Group)
		}
	}
	r.Summary.Skipped = len(others)
	if others != nil {
		slices.Sort(others)
		r.Notes = append(r.Notes, "skipped the CRDs of other groups: "+report.Brief(slices.Compact(others), "other group"))
	}
}

func (j Job) breaking(ctx context.Context, old []*apiserver.CRD, now *compiled) (*report.Report, error) {
	j.Stage("comparing CRDs")
	current, converts := crdsOf(now.API), now.Conversions(j.repository(now.API))
	pairs := breaking.Match(old, current)
	for i, pair := range pairs {
		pairs[i].Converted = func() bool { return converts(now.Kinds[slices.Index(current, pair.New)]) }
	}
	found, err := task.Result(ctx, func() ([]breaking.Change, error) { return breaking.Compare(ctx, pairs, breaking.Markers) })
	if err != nil {
		return nil, err
	}
	outcome, err := runRules(ctx, j, changes.Rules(), changes.Input{Changes: found, Locator: changes.InGo{Model: now.API}, Examples: counterexample.NewFinder(j.KubeVersion)})
	if err != nil {
		return nil, err
	}
	r := j.newReport(now, outcome.Findings, changes.Rules())
	j.Policy.Apply(r, suppressionsOf(now))
	return r, nil
}
