package run

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/generator"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// compiler loads the Go packages of one API, and generates their CRDs. It is passed by value, so a method can change the
// options in its own copy.
type compiler struct {
	*Plan
	Target

	// These caches are nil unless a Session keeps them between checks.
	verdicts *apiserver.VerdictCache
	celCache *solver.CELCache
	// pinned is the run of the project's own controller-gen, once compile has started it. It is nil if the built-in one is used.
	pinned *pinnedRun
	// generatorNote says why the built-in controller-gen is used in place of the project's own, or is "".
	generatorNote string
}

func (p *Plan) compilers() []compiler {
	return lists.Map(p.APIs, func(t *Target) compiler { return compiler{Plan: p, Target: *t} })
}

// compiled is an API with its CRDs. The server's verdict on each CRD, and the CRD's YAML files, are computed on first use.
type compiled struct {
	*schema.Result
	compiler compiler
	verdicts map[*api.Kind]apiserver.Verdict
	files    map[*api.Kind]func() ([]schema.File, error)

	// pinnedFailure says why the project's own controller-gen gave no usable CRDs. The CRDs are then the built-in release's.
	pinnedFailure error
	// builtInOnly holds the faults that only the built-in release has. They have been taken out of Faults.
	builtInOnly []schema.Fault
}

// prefetch says which results a command will need for each CRD. Those are computed in the background while the next CRD is
// generated.
type prefetch struct{ verdicts, files bool }

// withWorkspace returns a copy of the compiler whose Workspace is set. It lists the packages unless that has been done already.
func (c compiler) withWorkspace(ctx context.Context) (_ compiler, err error) {
	if c.Workspace == nil {
		c.Stage("listing packages")
		inBackground(apiserver.WarmUpCEL)
		c.Workspace, err = load.Open(ctx, c.Packages)
	}
	return c, err
}

// listedCompilers returns a compiler for each API, with its packages listed.
func (p *Plan) listedCompilers(ctx context.Context) ([]compiler, error) {
	return lists.TryMap(p.compilers(), func(c compiler) (compiler, error) { return c.withWorkspace(ctx) })
}

func (c compiler) compile(ctx context.Context, wanted prefetch) (*compiled, error) {
	c, err := c.withWorkspace(ctx)
	if err != nil {
		return nil, err
	}
	if c, err = c.startPinned(ctx); err != nil {
		return nil, err
	}
	if c.pinned != nil {
		defer c.pinned.stop()
	}
	return task.Await(ctx, func() (*compiled, error) {
		c.Stage("reading types")
		program, err := c.Workspace.Check(c.Overlay)
		if err != nil {
			return nil, err
		}
		options := c.CRDOptions.ModelOptions()
		options.SkipKinds = c.SkipKinds
		model := api.Build(program, options)
		if c.pinned != nil {
			return c.compileWithPinned(ctx, model, wanted)
		}
		return c.compileModel(ctx, model, wanted)
	})
}

func (c compiler) compileModel(ctx context.Context, model *api.API, wanted prefetch) (*compiled, error) {
	encoder := &schema.Encoder{Options: c.CRDOptions}
	out := &compiled{compiler: c, verdicts: map[*api.Kind]apiserver.Verdict{}, files: map[*api.Kind]func() ([]schema.File, error){}}
	// Each background job holds a copy of a CRD, so the number of jobs is limited to save memory.
	slots := make(chan struct{}, 4*runtime.GOMAXPROCS(0))
	start := func(work func()) {
		slots <- struct{}{}
		inBackground(func() {
			defer func() { <-slots }()
			work()
		})
	}
	var err error
	out.Result, err = schema.Compile(ctx, model, c.CRDOptions, func(kind *api.Kind) {
		c.Stage(fmt.Sprintf("generating CRDs (%d of %d)", len(out.verdicts)+1, len(model.Kinds)))
		newest := c.verdicts.Verdict(ctx, kind.CRD)
		verdict := apiserver.Verdict{Size: newest.Size, Refusals: func() []apiserver.Refusal { return c.KubeVersion.FilterRefusals(newest.Refusals()) }}
		files := sync.OnceValues(func() ([]schema.File, error) { return encoder.Encode(kind.CRD) })
		out.verdicts[kind], out.files[kind] = verdict, files
		if wanted.verdicts {
			start(func() { verdict.Refusals() })
			start(func() { verdict.Size() })
		}
		if wanted.files && kind.CRD != nil {
			start(func() { _, _ = files() }) // an error is cached, and returned to the later caller
		}
	})
	return out, err
}

// inBackground calls the function work in a new goroutine. That function must cache its own result, as a sync.OnceValue
// does. A panic is discarded here, because it is raised again when the result is requested.
func inBackground(work func()) {
	go func() {
		_ = task.CatchPanic(func() error {
			work()
			return nil
		})
	}()
}

var errNoKind = errors.New("found no kind in these packages: a kind is a struct that embeds metav1.TypeMeta and metav1.ObjectMeta; " +
	"name the packages of the API, as in crdlint ./api/..., and pass any build tags with --tags")

// generatorError means that controller-gen would fail on an API.
type generatorError struct{ fault string }

func (e generatorError) problem() string { return "the API does not generate: " + e.fault }

func (e generatorError) Error() string {
	return e.problem() + "; run crdlint on it to see how to fix that"
}

// compileComplete compiles an API for a command that needs correct CRDs.
func (c compiler) compileComplete(ctx context.Context, wanted prefetch) (*compiled, error) {
	out, err := c.compile(ctx, wanted)
	if err != nil {
		return nil, err
	}
	return out.requireComplete(ctx)
}

// requireComplete returns the API itself, or an error if it has no kinds or if controller-gen would fail on it.
func (c *compiled) requireComplete(ctx context.Context) (*compiled, error) {
	switch {
	case len(c.Kinds) == 0:
		return nil, errNoKind
	case !c.isComplete():
		return nil, generatorError{c.describeGeneratorFailure(ctx)}
	}
	return c, nil
}

// apiLoader returns every API of a plan. A command that runs alone compiles them, whereas crdlint ci passes on those of its check.
type apiLoader func() ([]*compiled, error)

// isComplete reports whether the CRDs are those that the project's controller-gen writes, which means that it does not fail.
func (c *compiled) isComplete() bool {
	if c.compiler.pinned != nil {
		return c.pinnedFailure == nil
	}
	return c.MatchesControllerGen()
}

// isNoAPI reports whether an error says that there is no API at all, rather than a broken one.
func isNoAPI(err error) bool {
	return isNoMatch(err) || errors.Is(err, errNoKind) || errors.Is(err, load.ErrNoModule) || errors.Is(err, load.ErrNoToolchain)
}

func isNoMatch(err error) bool {
	_, noMatch := errors.AsType[*load.NoMatchError](err)
	return noMatch
}

// describeGeneratorFailure describes the first reason why controller-gen would fail, for use in an error message. It runs the generator
// rules only to get their messages, so it runs them even if they are disabled.
func (c *compiled) describeGeneratorFailure(ctx context.Context) string {
	outcome, err := c.explainFaults(ctx, c.Faults)
	if err == nil && len(outcome.Findings) == 0 {
		outcome, err = rules.Run(generator.Rules(), c.pinnedErrors())
	}
	switch {
	case err != nil:
		return err.Error()
	case len(outcome.Findings) > 0:
		f := outcome.Findings[0]
		return fmt.Sprintf("%s:%d: %s [%s]", c.compiler.Paths.Display(f.File), f.Line, f.Message, f.Rule)
	case c.pinnedFailure != nil:
		return c.pinnedFailure.Error()
	}
	return "it fails on a type in a dependency"
}

// explainFaults returns the findings that the generator rules make of some faults.
func (c *compiled) explainFaults(ctx context.Context, faults []schema.Fault) (rules.Outcome, error) {
	noVerdict := func(*api.Kind) apiserver.Verdict { return apiserver.NewVerdict(ctx, nil) }
	result := new(*c.Result)
	result.Faults = faults
	return rules.Run(generator.Rules(), &rules.APIInput{Result: result, Verdict: noVerdict})
}

func (c *compiled) crds() []*apiserver.CRD {
	return lists.Map(c.Kinds, func(kind *api.Kind) *apiserver.CRD { return kind.CRD })
}

func (c *compiled) repository() *load.Repository {
	return c.Program.Workspace.Repository(c.compiler.Paths.Root, c.compiler.Overlay)
}

func (c *compiled) suppressions() (all []policy.Suppression) {
	for _, pkg := range c.Packages {
		if pkg.Own {
			all = append(all, policy.ReadSuppressions(c.Program.Fset, c.Program.Source, pkg.Package, pkg.Named && len(c.Kinds) > 0)...)
		}
	}
	return all
}

// resultWithoutFindings returns a result for the API that has no findings, but has its coverage, suppressions, sources, summary and
// notes.
func (c *compiled) resultWithoutFindings() result {
	return merge(c.resultAboutGenerator(), result{
		scope: policy.Scope{Parts: []policy.Coverage{newAPICoverage(c)}}, suppressions: c.suppressions(), sources: []source{c.Program},
		summary: report.Summary{CRDs: len(c.Kinds)}, notes: c.compiler.unmatchedPatterns(c.Program.Workspace),
	})
}
