package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/emit/fix"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/rbac"
	"github.com/crdlint/crdlint/internal/run/policy"
)

// Controllers reports the bugs in the code of controllers and webhooks. With no patterns, it reads all packages below the
// working directory.
func Controllers(ctx context.Context, p *Plan, patterns []string) (*Outcome, error) {
	workspace, err := openControllerPackages(ctx, p, p.Paths.Dir, patterns)
	if err != nil {
		return nil, err
	}
	return checkControllerCode(ctx, p, workspace)
}

// FixControllers is Fix for the findings of Controllers.
func FixControllers(ctx context.Context, p *Plan, patterns []string, unsafe bool) (*Outcome, *fix.Draft, error) {
	workspace, err := openControllerPackages(ctx, p, p.Paths.Dir, patterns)
	if err != nil {
		return nil, nil, err
	}
	p = p.withOwnOverlay()
	return fixInRounds(p.Overlay, unsafe, func() (*Outcome, error) { return checkControllerCode(ctx, p, workspace) })
}

// openControllerPackages lists the packages with the build tags of all APIs, since a controller compiles only if its API does.
func openControllerPackages(ctx context.Context, p *Plan, dir string, patterns []string) (*load.Workspace, error) {
	p.Stage("listing packages")
	tags := p.Top.Packages.Tags
	for _, t := range p.APIs {
		tags = slices.Concat(tags, lists.Without(t.Packages.Tags, tags))
	}
	return load.OpenAsCompiled(ctx, load.Config{Dir: dir, Patterns: patterns, Tags: tags})
}

func checkControllerCode(ctx context.Context, p *Plan, workspace *load.Workspace) (*Outcome, error) {
	r, err := resultOfControllers(ctx, p, workspace)
	if err != nil {
		return nil, err
	}
	outcome, err := finish(p, r)
	if err != nil {
		return nil, err
	}
	outcome.CountsPackages = true
	return outcome, nil
}

func resultOfControllers(ctx context.Context, p *Plan, workspace *load.Workspace) (result, error) {
	loading := startInBackground(ctx, p.loadInstallations)
	defer loading.stop()
	model, err := task.Await(ctx, func() (*operator.Model, error) {
		p.Stage("type-checking packages")
		code, err := workspace.CheckWithBodies(ctx, p.Overlay)
		if err != nil {
			return nil, err
		}
		return operator.Build(code), nil
	})
	if err != nil {
		return result{}, err
	}
	p.Stage("checking controllers")
	repository := workspace.Repository(p.Paths.Root, p.Overlay)
	shipped := loading.wait()
	if shipped.err != nil {
		return result{}, shipped.err
	}
	input := &rules.CodeInput{Code: model, Repository: repository, Objects: objects.NewRepository(repository.Folders), Installations: shipped.all, Release: p.KubeVersion}
	r, err := runRules(ctx, p, p.Policy.Catalog, input)
	if err != nil {
		return result{}, err
	}
	inRoles, err := runRules(ctx, p, p.Policy.Catalog, rbac.ShippedRoles(input))
	if err != nil {
		return result{}, err
	}

	coverage := codeCoverage{workspace, map[string]bool{}}
	r.scope.Parts, r.sources = []policy.Coverage{coverage}, []source{model}
	r.notes = slices.Concat(p.unmatchedPatterns(workspace), r.found.Unchecked, r.found.Notes)
	for _, pkg := range model.Packages {
		switch failure := model.Flow.Failures[pkg]; {
		case !pkg.Named:
		case failure == nil:
			r.summary.Packages++
			r.suppressions = append(r.suppressions, policy.ReadSuppressions(model.Fset, model.Source, pkg, true)...)
		default:
			r.summary.Skipped++
			coverage.skipped[pkg.PkgPath] = true
			r.noteSkipped(pkg, failure)
		}
	}
	if r.summary.Packages == 0 {
		const problem = "no package could be checked; controllers needs packages that compile, without cgo"
		return result{}, cmp.Or(r.unchecked, errors.New(strings.Join(append([]string{problem}, r.notes...), "\n")))
	}
	r.summary.Incomplete = r.summary.Skipped > 0 || len(r.found.Unchecked) > 0
	return merge(r, inRoles, shipped.result), nil
}

// noteSkipped says why a package was not checked. A package that could not even be read fails the run.
func (r *result) noteSkipped(pkg *load.Package, failure error) {
	if errors.Is(failure, load.ErrTypes) {
		note := fmt.Sprintf("skipped %s, since %v", pkg.PkgPath, failure)
		if strings.Contains(failure.Error(), "DeepCopy") {
			note += "; generate the deep-copy code first, usually with make generate"
		}
		r.notes = append(r.notes, note)
	} else if r.unchecked == nil {
		r.unchecked = failure
		r.notes = append(r.notes, fmt.Sprintf("skipped %s and any other package that cannot be read, or imports one that cannot", pkg.PkgPath))
	}
}
