package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/rbac"
	"github.com/crdlint/crdlint/internal/rules/shipped"
	"github.com/crdlint/crdlint/internal/rules/webhooks"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// crdlint ci does the work of six commands at the same time. They call the same functions as when they run alone, but share
// one compiled API, and are finished together. The report has seven parts, because what the check and controllers find in the
// shipped places is counted as a part of its own.

// ciRun holds what the parts of one run share. Each function does its work on the first call, and may be called by several parts.
type ciRun struct {
	*Plan
	old OldAPISource

	listedAPIs      func() ([]compiler, error)
	checkedAPIs     func() ([]*checked, error)
	installableAPIs apiLoader
}

// ciPart is one part of a run, and what it has found.
type ciPart struct {
	report.Part
	result result
}

// CI runs everything that the settings describe, and compares the API with an older one if old names any. A part that cannot be
// done has its error in the outcome's Parts, and does not stop the others.
func CI(ctx context.Context, p *Plan, old OldAPISource) (*Outcome, error) {
	run := newCIRun(ctx, p.withPinUse(installOrFallBack), old)
	var group task.Group
	start := func(name string, work func(context.Context, *ciPart) error) *ciPart {
		part := &ciPart{Part: report.Part{Name: name}}
		group.Go(func() error {
			part.Err = task.CatchPanic(func() error { return work(ctx, part) })
			return nil
		})
		return part
	}
	check, generate, shippedPart, controllers := start("check", run.check), start("generate", run.generate), start("shipped", run.shippedCRDs), start("controllers", run.controllers)
	samples, tests, changes := start("validate", run.validate), start("test", run.test), start("breaking", run.breaking)
	if err := cmp.Or(group.Wait(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	if controllers.Err != nil && shippedPart.Checked != "" {
		shippedPart.Checked += ", without roles and webhooks"
	}
	ofControllers := controllers.labelled().withEachFinding(func(f *report.Finding) {
		if isAboutInstallation(*f) {
			f.Part = shippedPart.Name
		}
	})
	outcome, err := finishCommands(p, merge(check.labelled(), shippedPart.labelled()), generate.labelled(), ofControllers, samples.labelled(), tests.labelled(), changes.labelled())
	if err != nil {
		return nil, err
	}
	outcome.Parts = lists.Map([]*ciPart{check, generate, shippedPart, controllers, samples, tests, changes}, func(part *ciPart) report.Part { return part.withUnchecked(p, outcome) })
	outcome.Summary.CRDs, outcome.Unchecked = check.result.summary.CRDs, nil
	outcome.PartsFailOn, outcome.FailingRule = p.FailOn, shipped.Drift
	return outcome, nil
}

func newCIRun(ctx context.Context, p *Plan, old OldAPISource) *ciRun {
	run := &ciRun{Plan: p, old: old}
	run.listedAPIs = sync.OnceValues(func() ([]compiler, error) { return p.listedCompilers(ctx) })
	run.checkedAPIs = sync.OnceValues(func() ([]*checked, error) {
		compilers, err := run.listedAPIs()
		if err != nil {
			return nil, err
		}
		return lists.TryMap(compilers, func(c compiler) (*checked, error) {
			return c.check(ctx, prefetch{verdicts: true, files: run.hasOutputs()})
		})
	})
	run.installableAPIs = sync.OnceValues(func() ([]*compiled, error) {
		return forEachChecked(run, func(api *checked) (*compiled, error) { return api.asInstalled(ctx, api.shipped) })
	})
	return run
}

func forEachChecked[T any](run *ciRun, convert func(*checked) (T, error)) ([]T, error) {
	apis, err := run.checkedAPIs()
	if err != nil {
		return nil, err
	}
	return lists.TryMap(apis, convert)
}

// labelled returns the part's result, with the part's name on each finding.
func (part *ciPart) labelled() result {
	r := part.result.withEachFinding(func(f *report.Finding) { f.Part = part.Name })
	r.part = part.Name
	return r
}

// withUnchecked returns the part for the report. As in a command that runs alone, input that could not be checked is an error
// only if no finding of the part fails the run, since such a finding usually says why.
func (part *ciPart) withUnchecked(p *Plan, outcome *Outcome) report.Part {
	own := report.Report{Findings: lists.Filter(outcome.Findings, func(f report.Finding) bool { return f.Part == part.Name })}
	shown := part.Part
	if shown.Err == nil && (p.WritesBaseline || !own.Fails(p.FailOn)) {
		shown.Err = part.result.unchecked
	}
	return shown
}

func isAboutInstallation(f report.Finding) bool {
	return slices.Contains([]string{rbac.ShippedRBAC, rbac.ShippedBinding, rbac.UnknownResource, webhooks.ShippedWebhook}, f.Rule)
}

// describeCounts says what a part has checked, as in "3 objects (1 skipped)".
func describeCounts(checked int, noun string, skipped int) string {
	if skipped == 0 {
		return report.Quantity(checked, noun)
	}
	return report.Quantity(checked, noun) + " (" + report.FormatNumber(skipped) + " skipped)"
}

func (run *ciRun) check(_ context.Context, part *ciPart) error {
	results, err := forEachChecked(run, func(api *checked) (result, error) { return api.result, nil })
	if err != nil {
		return err
	}
	part.result = merge(results...)
	part.Checked, part.FixCommand = report.Quantity(part.result.summary.CRDs, "CRD"), "crdlint"
	return nil
}

func (run *ciRun) hasOutputs() bool {
	return run.OtherOutputs.Generators != nil || slices.ContainsFunc(run.APIs, func(t *Target) bool { return len(t.Outputs) > 0 })
}

func (run *ciRun) generate(ctx context.Context, part *ciPart) error {
	switch {
	case !run.hasOutputs():
		part.NotRun = "the settings have no outputDir or other output"
		return nil
	case slices.ContainsFunc(run.APIs, func(t *Target) bool { return t.Outputs[config.OutputDir] == "-" }):
		part.NotRun = "outputDir is standard output, so there are no files to compare"
		return nil
	}
	g, err := run.planFiles(ctx)
	part.result = g.ofOthers
	if failure, ok := errors.AsType[generationError](err); ok {
		return failure.cause
	} else if err != nil {
		return err
	}
	if g.folders == nil {
		part.NotRun = "nothing is generated until the errors of the check are fixed"
		return nil
	}
	outdated, err := g.findOutdatedFiles(ctx, run.Plan)
	files := 0
	for _, folder := range g.folders {
		files += len(folder.Files)
	}
	part.result, part.Checked = merge(part.result, outdated), report.Quantity(files, "file")
	return err
}

func (run *ciRun) planFiles(ctx context.Context) (generation, error) {
	compilers, err := run.listedAPIs()
	if err != nil {
		return generation{}, err
	}
	others, err := run.startOtherGenerators(ctx, compilers)
	if err != nil {
		return generation{}, err
	}
	defer others.stop()
	apis, err := forEachChecked(run, func(api *checked) (*generated, error) {
		// The other parts make do with the built-in controller-gen if the pinned one cannot be installed, but this one cannot.
		_, err := run.Install(ctx, api.compiler.Generator)
		return api.forFiles(ctx), err
	})
	if err != nil {
		return generation{}, err
	}
	return planFiles(ctx, run.Plan, apis, others)
}

func (run *ciRun) shippedCRDs(ctx context.Context, part *ciPart) error {
	if run.AllShipped() == nil {
		part.NotRun = "the settings list nothing under shipped"
		return nil
	}
	isCompared := true
	results, err := forEachChecked(run, func(api *checked) (result, error) {
		isCompared = isCompared && api.isComplete()
		return api.resultOfShipped(ctx)
	})
	if err != nil {
		return err
	}
	part.result, part.Checked = merge(results...), report.Quantity(len(run.AllShipped()), "place")
	if !isCompared {
		part.Checked, part.NotRun = "", "the CRDs cannot be compared until the API generates"
	}
	return nil
}

func (run *ciRun) controllers(ctx context.Context, part *ciPart) error {
	// A run in a subfolder covers the whole project, as it does for the API.
	dir := run.Paths.Dir
	if safefile.IsInside(run.Project, dir) {
		dir = run.Project
	}
	workspace, err := openControllerPackages(ctx, run.Plan, dir, nil)
	if _, hasNoCode := errors.AsType[*load.NoMatchError](err); hasNoCode {
		part.NotRun = "the project has no Go packages of its own"
		return nil
	} else if err != nil {
		return err
	}
	if part.result, err = resultOfControllers(ctx, run.Plan, workspace); err != nil {
		return err
	}
	if unreadable := part.result.unchecked; unreadable != nil {
		// go build reports such a package, and the summary says that it was skipped.
		part.result.notes, part.result.unchecked = append(part.result.notes, unreadable.Error()), nil
	}
	part.Checked, part.FixCommand = describeCounts(part.result.summary.Packages, "package", part.result.summary.Skipped), "crdlint controllers"
	return nil
}

func (run *ciRun) validate(ctx context.Context, part *ciPart) (err error) {
	if run.Samples == nil {
		part.NotRun = "the settings list nothing under samples"
		return nil
	}
	if part.result, err = validateManifests(ctx, run.Plan, run.SampleManifests(), SchemaSources{}, run.installableAPIs, strings.NewReader("")); err != nil {
		return err
	}
	part.Checked = describeCounts(part.result.summary.Objects, "object", part.result.summary.Skipped)
	return nil
}

func (run *ciRun) test(ctx context.Context, part *ciPart) error {
	suite, err := readTests(ctx, run.Plan, []string{run.Project}, nil)
	if err != nil {
		return err
	}
	if suite.Empty() {
		part.NotRun = "the project has no *.crdtest.yaml file"
		return nil
	}
	schemas := validate.NewSchemas(run.KubeVersion)
	apis, err := addAPISchemas(run.installableAPIs, schemas)
	if err != nil {
		return err
	}
	if part.result, err = runTests(ctx, run.Plan, suite, schemas, apis, false); err != nil {
		return err
	}
	part.Checked = describeCounts(part.result.summary.Tests, "test", part.result.summary.Skipped)
	return nil
}

func (run *ciRun) breaking(ctx context.Context, part *ciPart) error {
	if run.old.Ref == "" && run.old.Paths == nil {
		part.NotRun = "it needs --against REF or --against-crds PATH"
		return nil
	}
	u, err := loadUpgrade(ctx, run.Plan, run.old, func() ([]*compiled, error) {
		return forEachChecked(run, func(api *checked) (*compiled, error) { return api.requireComplete(ctx) })
	})
	if err != nil {
		return err
	}
	if part.result, err = u.findBreakingChanges(ctx, run.Plan); err != nil {
		return err
	}
	part.Checked = report.Quantity(part.result.summary.CRDs, "CRD") + " against " + cmp.Or(run.old.Ref, report.Series(run.old.Paths, "and"))
	return nil
}
