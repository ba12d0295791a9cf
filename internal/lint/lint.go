// Package lint is the pipeline, from Go packages to a report, and the commands' jobs that are built on it.
package lint

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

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

// compiled is an API's CRDs, with the work on each that starts as soon as it is generated.
type compiled struct {
	*schema.Result
	verdicts map[*api.Kind]func() apiserver.Verdict
	files    map[*api.Kind]func() ([]schema.File, error)
}

// verdict returns what the server makes of a kind's CRD, which is nothing if it has none.
func (c *compiled) verdict(kind *api.Kind) apiserver.Verdict {
	if c.verdicts[kind] == nil {
		return apiserver.Verdict{}
	}
	return c.verdicts[kind]()
}

// needs says what a command wants of each CRD, so that this can overlap with generating the next.
type needs struct{ verdicts, files bool }

func (j Job) open(ctx context.Context, packages load.Config) (*load.Workspace, error) {
	j.Stage("listing packages")
	inBackground(apiserver.WarmUp)
	return load.Open(ctx, packages)
}

// compile takes the packages of a workspace to their CRDs.
func (j Job) compile(ctx context.Context, workspace *load.Workspace, overlay load.Overlay, wanted needs) (*compiled, error) {
	return task.Result(ctx, func() (*compiled, error) {
		j.Stage("reading types")
		program, err := workspace.Check(overlay)
		if err != nil {
			return nil, err
		}
		model, encoder := api.Build(program, j.CRDOptions.Model()), &schema.Encoder{Options: j.CRDOptions}
		c := &compiled{verdicts: map[*api.Kind]func() apiserver.Verdict{}, files: map[*api.Kind]func() ([]schema.File, error){}}
		slots := make(chan struct{}, 4*runtime.GOMAXPROCS(0)) // which bound the copies of CRDs in memory
		start := func(work func()) {
			slots <- struct{}{}
			inBackground(func() {
				defer func() { <-slots }()
				work()
			})
		}
		c.Result, err = schema.Compile(ctx, model, j.CRDOptions, func(kind *api.Kind) {
			j.Stage(fmt.Sprintf("generating CRDs (%d of %d)", len(c.verdicts)+1, len(model.Kinds)))
			verdict := sync.OnceValue(func() apiserver.Verdict { return apiserver.Judge(ctx, kind.CRD) })
			files := sync.OnceValues(func() ([]schema.File, error) { return encoder.Encode(kind.CRD) })
			c.verdicts[kind], c.files[kind] = verdict, files
			if wanted.verdicts {
				start(func() { verdict() })
			}
			if wanted.files {
				start(func() { _, _ = files() }) // whoever asks for them gets the error
			}
		})
		return c, err
	})
}

// inBackground starts work whose result is kept for later. Whoever asks for the result meets its panic again.
func inBackground(work func()) {
	go func() {
		_ = task.Guard(func() error {
			work()
			return nil
		})
	}()
}

func (j Job) openAndCompile(ctx context.Context, packages load.Config, wanted needs) (*compiled, error) {
	workspace, err := j.open(ctx, packages)
	if err != nil {
		return nil, err
	}
	return j.compile(ctx, workspace, nil, wanted)
}

// diagnose runs the rules that are on.
func (j Job) diagnose(ctx context.Context, c *compiled) ([]report.Finding, error) {
	j.Stage("checking schemas")
	enabled := slices.DeleteFunc(rules.All(), func(r rules.Rule) bool { return !j.Policy.Enabled(r.Name) })
	return task.Result(ctx, func() ([]report.Finding, error) {
		return rules.Run(enabled, rules.Input{Result: c.Result, Verdict: c.verdict, Release: j.KubeVersion, House: j.House})
	})
}

// firstFault words, for an error message, the first fault that keeps the CRDs from being whole.
func (j Job) firstFault(c *compiled) string {
	wording := slices.DeleteFunc(rules.All(), func(r rules.Rule) bool {
		return r.Group != report.Generator && r.Name != "list-type" && r.Name != "group-name"
	})
	findings, err := rules.Run(wording, rules.Input{Result: c.Result, Verdict: func(*api.Kind) apiserver.Verdict { return apiserver.Verdict{} }})
	if err != nil {
		return err.Error()
	}
	return j.describe(&report.Sort(findings)[0])
}
