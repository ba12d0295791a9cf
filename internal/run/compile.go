package run

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/generator"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// compiled is an API's CRDs, with the work on each that starts as soon as it is generated.
type compiled struct {
	*schema.Result
	verdicts map[*api.Kind]apiserver.Verdict
	files    map[*api.Kind]func() ([]schema.File, error)
}

func (c *compiled) verdict(kind *api.Kind) apiserver.Verdict { return c.verdicts[kind] }

// needs says what a command wants of each CRD, so that this can overlap with generating the next.
type needs struct{ verdicts, files bool }

func (j Job) open(ctx context.Context) (*load.Workspace, error) {
	if j.Workspace != nil {
		return j.Workspace, nil
	}
	j.Stage("listing packages")
	inBackground(apiserver.WarmUp)
	return load.Open(ctx, j.Packages)
}

// compile takes the job's packages to their CRDs.
func (j Job) compile(ctx context.Context, wanted needs) (*compiled, error) {
	workspace, err := j.open(ctx)
	if err != nil {
		return nil, err
	}
	return task.Result(ctx, func() (*compiled, error) {
		j.Stage("reading types")
		program, err := workspace.Check(j.Overlay)
		if err != nil {
			return nil, err
		}
		return j.compileModel(ctx, api.Build(program, j.modelOptions()), wanted)
	})
}

func (j Job) compileModel(ctx context.Context, model *api.API, wanted needs) (*compiled, error) {
	encoder := &schema.Encoder{Options: j.CRDOptions}
	c := &compiled{verdicts: map[*api.Kind]apiserver.Verdict{}, files: map[*api.Kind]func() ([]schema.File, error){}}
	// Each piece of work holds a copy of a CRD, so only a few may be under way.
	slots := make(chan struct{}, 4*runtime.GOMAXPROCS(0))
	start := func(work func()) {
		slots <- struct{}{}
		inBackground(func() {
			defer func() { <-slots }()
			work()
		})
	}
	var err error
	c.Result, err = schema.Compile(ctx, model, j.CRDOptions, func(kind *api.Kind) {
		j.Stage(fmt.Sprintf("generating CRDs (%d of %d)", len(c.verdicts)+1, len(model.Kinds)))
		newest := j.verdicts.Judge(ctx, kind.CRD)
		verdict := apiserver.Verdict{Size: newest.Size, Refusals: func() []apiserver.Refusal { return j.KubeVersion.Among(newest.Refusals()) }}
		files := sync.OnceValues(func() ([]schema.File, error) { return encoder.Encode(kind.CRD) })
		c.verdicts[kind], c.files[kind] = verdict, files
		if wanted.verdicts {
			start(func() { verdict.Refusals() })
			start(func() { verdict.Size() })
		}
		if wanted.files && kind.CRD != nil {
			start(func() { _, _ = files() }) // whoever asks for them gets the error
		}
	})
	return c, err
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

// firstFault words the first fault that keeps the CRDs from being whole, for the message of a command that cannot go
// on. The rules are needed only for their words, so it does not matter whether they are on.
func (j Job) firstFault(ctx context.Context, c *compiled) string {
	noVerdict := func(*api.Kind) apiserver.Verdict { return apiserver.Judge(ctx, nil) }
	outcome, err := rules.Run(generator.Rules(), &rules.APIInput{Result: c.Result, Verdict: noVerdict})
	if err != nil {
		return err.Error()
	}
	return j.describe(&outcome.Findings[0])
}
