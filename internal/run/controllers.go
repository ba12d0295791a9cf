package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/emit/fix"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/catalog"
	"github.com/crdlint/crdlint/internal/run/policy"
)

// Controllers reports the bugs in the code of controllers and webhooks.
func (j Job) Controllers(ctx context.Context) (*report.Report, error) {
	workspace, err := j.openBuilt(ctx)
	if err != nil {
		return nil, err
	}
	return j.checkCode(ctx, workspace)
}

// FixControllers is Fix for the findings of Controllers.
func (j Job) FixControllers(ctx context.Context, unsafe bool) (*report.Report, *fix.Draft, error) {
	workspace, err := j.openBuilt(ctx)
	if err != nil {
		return nil, nil, err
	}
	j.Overlay = maps.Collect(maps.All(j.Overlay))
	return fixInRounds(j.Overlay, unsafe, func() (*report.Report, error) { return j.checkCode(ctx, workspace) })
}

func (j Job) openBuilt(ctx context.Context) (*load.Workspace, error) {
	j.Stage("listing packages")
	return load.OpenBuilt(ctx, j.Packages)
}

func (j Job) checkCode(ctx context.Context, workspace *load.Workspace) (*report.Report, error) {
	model, err := task.Result(ctx, func() (*operator.Model, error) {
		j.Stage("type-checking packages")
		code, err := workspace.Bodies(ctx, j.Overlay)
		if err != nil {
			return nil, err
		}
		return operator.Build(code), nil
	})
	if err != nil {
		return nil, err
	}
	j.Stage("checking controllers")
	repository := workspace.Repository(j.Paths.Root, j.Overlay)
	input := &rules.CodeInput{Code: model, Repository: repository, Objects: objects.NewRepository(repository.Folders), Release: j.KubeVersion}
	outcome, err := runRules(ctx, j, catalog.Code(), input)
	if err != nil {
		return nil, err
	}
	r := &report.Report{Findings: outcome.Findings, Checked: catalog.Code().Names(), Source: model.Source, OfPackages: true}
	r.Notes = slices.Concat(j.unmatchedPatterns(workspace), outcome.Unchecked)
	suppressions, skipped := policy.NewSuppressions(), map[string]bool{}
	for _, pkg := range model.Packages {
		switch failure := model.Flow.Failures[pkg]; {
		case !pkg.Named:
		case failure == nil:
			r.Summary.Packages++
			suppressions.Read(model.Fset, model.Source, pkg.PkgPath, pkg.Syntax, true)
		default:
			r.Summary.Skipped++
			skipped[pkg.PkgPath] = true
			noteSkipped(r, pkg, failure)
		}
	}
	if r.Summary.Packages == 0 {
		return nil, cmp.Or(r.Unchecked, errNothingChecked(r.Notes))
	}
	r.Summary.Incomplete = r.Summary.Skipped > 0 || len(outcome.Unchecked) > 0
	r.Covers = func(s report.Subject) bool {
		for _, path := range load.PackagePaths(s.Declaration) {
			if skipped[path] {
				return false
			}
		}
		return workspace.Covers(s.Declaration)
	}
	j.Policy.Apply(r, suppressions)
	return r, nil
}

func errNothingChecked(reasons []string) error {
	const problem = "no package could be checked; controllers needs packages that compile, without cgo"
	return errors.New(strings.Join(append([]string{problem}, reasons...), "\n"))
}

// noteSkipped says why a package was not checked. One that could not even be read fails the run.
func noteSkipped(r *report.Report, pkg *load.Package, failure error) {
	if errors.Is(failure, load.ErrTypes) {
		note := fmt.Sprintf("skipped %s, since %v", pkg.PkgPath, failure)
		if strings.Contains(failure.Error(), "DeepCopy") {
			note += "; generate the deep-copy code first, usually with make generate"
		}
		r.Notes = append(r.Notes, note)
		return
	}
	if r.Unchecked == nil {
		r.Unchecked = failure
		r.Notes = append(r.Notes, fmt.Sprintf("skipped %s and any other package that cannot be read, or imports one that cannot", pkg.PkgPath))
	}
}
