// Package lint is the pipeline, from Go packages to a report, and the commands' jobs that are built on it.
package lint

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/config"
	"github.com/crdlint/crdlint/internal/load"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/task"
)

// Job is a project's settings, with the flags applied, and a way to tell of progress.
type Job struct {
	*config.Settings
	// Stage is told what the job is busy with. It may be called from any goroutine.
	Stage func(name string)
}

// analysis is one pass over an API, before the project's policy has filtered the findings.
type analysis struct {
	*rules.Pass
	// files holds each kind's YAML, in the order of the kinds, if that was asked for.
	files [][]schema.File
}

// analyze loads the packages once, and takes them through every stage. A fault at one stage is set aside, so that
// the later stages still run.
func (j Job) analyze(ctx context.Context, packages load.Config, encode bool) (*analysis, error) {
	workspace, err := j.open(ctx, packages)
	if err != nil {
		return nil, err
	}
	return j.analyzeIn(ctx, workspace, nil, encode)
}

func (j Job) open(ctx context.Context, packages load.Config) (*load.Workspace, error) {
	j.Stage("listing packages")
	go apiserver.WarmUp()
	return load.Open(ctx, packages)
}

func (j Job) analyzeIn(ctx context.Context, workspace *load.Workspace, overlay load.Overlay, encode bool) (*analysis, error) {
	return task.Result(ctx, func() (*analysis, error) {
		j.Stage("reading types")
		program, err := workspace.Check(overlay)
		if err != nil {
			return nil, err
		}
		model := api.Build(program, j.CRDOptions.Model())
		// Default rules run even if they are off, since they set faults aside.
		active := slices.DeleteFunc(rules.All(), func(r rules.Rule) bool { return r.Group.OptIn() && !j.Policy.Enabled(r.Name) })
		a := &analysis{Pass: &rules.Pass{API: model, Release: j.KubeVersion, House: j.House}}
		a.CheckSource(active)
		if err := j.generate(ctx, a, encode); err != nil {
			return nil, err
		}
		j.Stage("checking schemas")
		a.CheckSchemas(active)
		return a, nil
	})
}

// generate makes the CRDs one by one, and has each judged and encoded while the next is made.
func (j Job) generate(ctx context.Context, a *analysis, encode bool) error {
	generator, err := schema.NewGenerator(a.API, j.CRDOptions)
	if err != nil {
		return err
	}
	encoder := &schema.Encoder{Options: j.CRDOptions}
	a.Verdicts, a.files = map[*api.Kind]*rules.Verdict{}, make([][]schema.File, len(a.Kinds))
	var work task.Group
	for i, kind := range a.Kinds {
		if ctx.Err() != nil {
			break
		}
		j.Stage(fmt.Sprintf("generating %s (%d of %d)", kind.Name, i+1, len(a.Kinds)))
		if generator.Generate(kind); kind.CRD == nil {
			continue
		}
		verdict := &rules.Verdict{}
		a.Verdicts[kind] = verdict
		work.Go(func() error {
			verdict.Refusals, verdict.Size = apiserver.CheckCRD(ctx, kind.CRD), apiserver.Measure(kind.CRD)
			return nil
		})
		if encode {
			work.Go(func() (err error) {
				a.files[i], err = encoder.Encode(kind.CRD)
				return err
			})
		}
	}
	a.Failures = generator.Failures
	return errors.Join(work.Wait(), ctx.Err())
}

// incomplete returns a finding that kept the generator from producing the CRDs whole, or nil.
func (a *analysis) incomplete() *report.Finding {
	for _, f := range report.Sort(slices.Clone(a.Findings)) {
		if f.StopsGenerator {
			return &f
		}
	}
	return nil
}
