package lint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/breaking"
	"github.com/crdlint/crdlint/internal/gitref"
	"github.com/crdlint/crdlint/internal/manifest"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/changes"
	"github.com/crdlint/crdlint/internal/task"
)

// BreakingSinceRef reports how the API breaks the users of the same API at a git ref.
func (j Job) BreakingSinceRef(ctx context.Context, ref string) (*report.Report, error) {
	commit, err := gitref.Resolve(ctx, j.Packages.Dir, ref)
	if err != nil {
		return nil, err
	}
	return reportOn(j.each(), func(one Job) (*report.Report, error) { return one.breakingSince(ctx, commit, ref) })
}

func (j Job) breakingSince(ctx context.Context, commit *gitref.Commit, ref string) (*report.Report, error) {
	now, err := j.compileWhole(ctx, needs{})
	if err != nil {
		return nil, err
	}
	old, err := j.crdsAt(ctx, commit, now.API)
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("cannot generate the CRDs of %s: %w\nname a later ref, or compare with the CRD files of that release through --against-crds", ref, err)
	} else if err != nil {
		return nil, context.Cause(ctx)
	}
	return j.breaking(ctx, old, now)
}

// BreakingSinceCRDs reports how the API breaks the users of the CRDs in files.
func (j Job) BreakingSinceCRDs(ctx context.Context, paths []string, stdin io.Reader) (*report.Report, error) {
	j.Stage("reading CRDs")
	all, err := task.Result(ctx, func() ([]*apiserver.CRD, error) { return j.readCRDs(ctx, paths, stdin) })
	if err != nil {
		return nil, err
	}
	type side struct {
		Job
		now *compiled
		old []*apiserver.CRD
	}
	sides, err := collect(j.each(), func(one Job) (*side, error) {
		now, err := one.compileWhole(ctx, needs{})
		return &side{Job: one, now: now}, err
	})
	if err != nil {
		return nil, err
	}
	// A cluster or a bundle also holds the CRDs of other projects. Each of ours goes to the API that has its kind, or
	// else its group.
	var old []*apiserver.CRD
	for _, wholeName := range []bool{true, false} {
		for _, s := range sides {
			for _, definition := range all {
				group, name := definition.Spec.Group, definition.Spec.Names.Kind
				isOurs := slices.ContainsFunc(s.now.Kinds, func(kind *api.Kind) bool { return kind.Group == group && (!wholeName || kind.Name == name) })
				if isOurs && !slices.Contains(old, definition) && !s.now.Options.Skips(group, name) {
					old, s.old = append(old, definition), append(s.old, definition)
				}
			}
		}
	}
	if len(old) == 0 {
		// With no group in common, a CRD of the same kind is one whose group has changed.
		for _, s := range sides {
			for i, kind := range breaking.Match(all, s.now.API) {
				if kind != nil {
					old, s.old = append(old, all[i]), append(s.old, all[i])
				}
			}
		}
	}
	if len(old) == 0 {
		return nil, fmt.Errorf("found %s, and none of this API; name the files of its released CRDs with --against-crds", report.Quantity(len(all), "CRD"))
	}
	r, err := reportOn(sides, func(s *side) (*report.Report, error) {
		r, err := s.breaking(ctx, s.old, s.now)
		if err == nil {
			r.Covers = comparedCoverage(r.Covers, s.old, s.now.API)
		}
		return r, err
	})
	if err != nil {
		return nil, err
	}
	var others []string
	for _, definition := range all {
		if !slices.Contains(old, definition) {
			others = append(others, definition.Spec.Group)
		}
	}
	r.Summary.Skipped = len(others)
	if others != nil {
		slices.Sort(others)
		r.Notes = append(r.Notes, "skipped the CRDs of other groups: "+report.Brief(slices.Compact(others), "other group"))
	}
	return r, nil
}

func (j Job) readCRDs(ctx context.Context, paths []string, stdin io.Reader) ([]*apiserver.CRD, error) {
	in, err := manifest.Read(ctx, j.Paths, paths, stdin, manifest.NoMarkdown)
	if err != nil {
		return nil, err
	}
	var all []*apiserver.CRD
	faults := in.Findings
	for _, d := range in.Definitions() {
		all = append(all, d.CRD)
		if d.CRD == nil {
			faults = append(faults, d.Findings[len(d.Findings)-1])
		}
	}
	if len(faults) > 0 {
		return nil, errors.New(j.describe(&faults[0]) + "; " + faults[0].Hint)
	}
	return all, nil
}

func (j Job) breaking(ctx context.Context, old []*apiserver.CRD, now *compiled) (*report.Report, error) {
	j.Stage("comparing CRDs")
	found, err := task.Result(ctx, func() ([]breaking.Change, error) { return breaking.Compare(ctx, old, now.API) })
	if err != nil {
		return nil, err
	}
	findings, err := j.run(ctx, changes.Rules(), rules.Input{Result: now.Result, Changes: found})
	if err != nil {
		return nil, err
	}
	r := j.newReport(now, findings, changes.Rules())
	j.Policy.Apply(r, suppressionsOf(now))
	return r, nil
}
