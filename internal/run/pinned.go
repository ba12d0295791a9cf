package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/generator"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schema/controllergen"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// If a project pins a release of controller-gen, every command judges the CRDs of that release. It runs as a program while
// crdlint loads the same packages, and the built-in release runs too:
//
//   - If the pinned release succeeds, its CRDs take the place of the built-in release's, and are linked to the Go
//     declarations in the same way. A fault that only the built-in release has is not reported.
//   - If it fails, the built-in release explains why, and its CRDs are checked, so that one run still finds everything. An
//     error that this does not explain is reported in the pinned release's own words.

// background is work that uses child processes and temporary files, and so must be stopped rather than abandoned.
type background[T any] struct {
	// wait blocks until the work is done, and returns its result.
	wait   func() T
	cancel context.CancelFunc
}

func startInBackground[T any](ctx context.Context, work func(context.Context) T) *background[T] {
	ctx, cancel := context.WithCancel(ctx)
	wait := sync.OnceValue(func() T { return work(ctx) })
	inBackground(func() { wait() })
	return &background[T]{wait, cancel}
}

// stop cancels the work unless it is done, and waits until it has cleaned up.
func (b *background[T]) stop() {
	b.cancel()
	b.wait()
}

// pinnedRun is a run of the project's own controller-gen on the CRDs of one API.
type pinnedRun = background[pinnedOutput]

type pinnedOutput struct {
	files []controllergen.CRDFile
	err   error
}

func (o pinnedOutput) filesOf(kind *api.Kind) []controllergen.CRDFile {
	return lists.Filter(o.files, func(f controllergen.CRDFile) bool {
		return f.CRD.Spec.Group == kind.Group && f.CRD.Spec.Names.Kind == kind.Name
	})
}

// startPinned returns a copy of the compiler in which the project's own controller-gen is running, unless the built-in one is to
// be used. The caller has to stop it.
func (c compiler) startPinned(ctx context.Context) (_ compiler, err error) {
	if c.Generator.IsBuiltIn() || c.pinUse == useBuiltIn {
		return c, nil
	}
	var program *controllergen.Program
	if program, c.generatorNote, err = c.pinnedProgram(ctx, c.Generator); program == nil {
		return c, err
	}
	workspace, overlay, options := c.Workspace, c.Overlay, c.CRDOptions
	c.pinned = startInBackground(ctx, func(ctx context.Context) (out pinnedOutput) {
		out.err = task.CatchPanic(func() (err error) {
			out.files, err = program.CRDs(ctx, workspace, overlay, options)
			return err
		})
		return out
	})
	return c, nil
}

// compileWithPinned is compileModel for a compiler whose pinned release is running.
func (c compiler) compileWithPinned(ctx context.Context, model *api.API, wanted prefetch) (*compiled, error) {
	failure := sync.OnceValue(func() error {
		c.Stage("running " + c.Generator.String())
		return c.pinnedFailureOn(model)
	})
	c.CRDOptions.Replace = func(kind *api.Kind, builtIn *apiserver.CRD) *apiserver.CRD {
		if failure() != nil {
			return builtIn
		}
		return c.pinned.wait().filesOf(kind)[0].CRD
	}
	wanted.files = false // they have been written already
	out, err := c.compileModel(ctx, model, wanted)
	if err != nil {
		return nil, err
	}
	if out.IsTooLarge() {
		out.compiler.pinned = nil // it would not finish, so do not wait for it
		return out, nil
	}
	if out.pinnedFailure = failure(); out.pinnedFailure != nil {
		return out, context.Cause(ctx)
	}
	for _, kind := range out.Kinds {
		files := lists.Map(c.pinned.wait().filesOf(kind), func(f controllergen.CRDFile) schema.File { return f.File })
		out.files[kind] = func() ([]schema.File, error) { return files, nil } //nolint:unparam // the built-in generator's function can fail
	}
	if len(out.Faults) > 0 {
		rejected := out.declarationsNearRefusals()
		out.builtInOnly = lists.Filter(out.Faults, func(f schema.Fault) bool { return !rejected[f.Place().Decl] })
		out.Faults = lists.Filter(out.Faults, func(f schema.Fault) bool { return rejected[f.Place().Decl] })
	}
	return out, nil
}

// pinnedFailureOn waits for the pinned release, and returns why its output cannot be used for the kinds of a model, or nil.
func (c compiler) pinnedFailureOn(model *api.API) error {
	output := c.pinned.wait()
	failure, hasFailed := errors.AsType[*controllergen.Failure](output.err)
	isInUsedType := func(e controllergen.LineError) bool { return model.DeclAtLine(e.At.File, e.At.Line) != nil }
	// controller-gen also reads the kinds in skipKinds. Its errors about those do not affect the other CRDs.
	onlySkippedKindsFail := hasFailed && c.SkipKinds != nil && !failure.HasOtherErrors && !slices.ContainsFunc(failure.Errors, isInUsedType)
	missing := slices.IndexFunc(model.Kinds, func(kind *api.Kind) bool { return output.filesOf(kind) == nil })
	switch {
	case output.err != nil && (!onlySkippedKindsFail || missing >= 0):
		advice := "fix that, or pin a release that takes these types and options"
		if c.SkipKinds != nil {
			advice += "; it also reads the kinds in skipKinds, so give it the crdOptions that those need, or leave their packages out"
		}
		return fmt.Errorf("%s fails:\n%w\n%s", c.Generator, output.err, advice)
	case missing >= 0:
		return fmt.Errorf("%s writes no CRD for %s; if it should have none, name it in skipKinds", c.Generator, model.Kinds[missing].Name)
	}
	return nil
}

// declarationsNearRefusals returns the declarations above, at and below each schema node that the server refuses. A fault there
// still counts if the pinned release has succeeded: that release has then written the unusable schema which the fault predicts,
// as it does for a recursive type.
func (c *compiled) declarationsNearRefusals() map[*api.Decl]bool {
	near := map[*api.Decl]bool{}
	add := func(n *api.Node) bool {
		for _, d := range n.Decls() {
			near[d] = true
		}
		return true
	}
	for _, kind := range c.Kinds {
		for _, refusal := range lists.Filter(c.verdicts[kind].Refusals(), apiserver.Refusal.InSchema) {
			for _, version := range kind.Versions {
				node := version.Root.Descend(refusal.Path)
				node.Walk(add)
				for above := node.Parent; above != nil; above = above.Parent {
					add(above)
				}
			}
		}
	}
	return near
}

// pinnedErrors returns the errors of the pinned release that the faults of the built-in one do not explain.
func (c *compiled) pinnedErrors() (unexplained []generator.ProgramError) {
	failure, ok := errors.AsType[*controllergen.Failure](c.pinnedFailure)
	if !ok {
		return nil
	}
	for _, e := range failure.Errors {
		declaration := c.DeclAtLine(e.At.File, e.At.Line)
		if len(c.Faults) > 0 && c.mayFollowFromFault(e, declaration) {
			continue
		}
		one := generator.ProgramError{LineError: e, Generator: c.compiler.Generator, Declaration: c.Packages[0].PkgPath}
		if declaration != nil {
			one.Declaration = declaration.Place().DeclarationID()
		}
		unexplained = append(unexplained, one)
	}
	return unexplained
}

// mayFollowFromFault reports whether an error of the pinned release may have the same cause as a fault, which has a better
// explanation. The declaration is the one at the error's line, and may be nil.
func (c *compiled) mayFollowFromFault(e controllergen.LineError, declaration *api.Decl) bool {
	// A marker that does not parse makes controller-gen forget every type of its package.
	if declaration == nil || !declaration.Pkg.Own || e.IsAboutUnknownType() {
		return true
	}
	return slices.ContainsFunc(c.Faults, func(f schema.Fault) bool { return mayShareCause(f.Place().Decl, declaration) })
}

// mayShareCause reports whether errors at two declarations may be about one thing, such as a field and the declaration of its
// type. The first may be nil.
func mayShareCause(a, b *api.Decl) bool {
	if a == nil {
		return false
	}
	oneUsesOther := a.ReferencedType() == b.Owner() || b.ReferencedType() == a.Owner()
	isTypeAndItsField := a.Owner() == b.Owner() && (a.Field == nil || b.Field == nil)
	return a == b || oneUsesOther || isTypeAndItsField
}

// resultOfPinned returns the findings about the pinned release's errors.
func (c *compiled) resultOfPinned(ctx context.Context) (result, error) {
	plan, errs := c.compiler.Plan, c.pinnedErrors()
	r, err := runRules(ctx, plan, plan.Policy.Catalog, errs)
	if err != nil {
		return r, err
	}
	if errs == nil && len(c.Faults) == 0 {
		r.unchecked = c.pinnedFailure
	}
	if c.builtInOnly != nil {
		// A suppression of such a fault is not unused, because a machine without the pinned release needs it.
		unreported, err := c.explainFaults(ctx, c.builtInOnly)
		r.found.Dismissed = unreported.WithDismissed(func(report.Finding) bool { return true }).Dismissed
		return r, err
	}
	return r, nil
}

// resultAboutGenerator returns a result that says which controller-gen was used, and why.
func (c *compiled) resultAboutGenerator() result {
	used := controllergen.Generator{}
	if c.compiler.pinned != nil {
		used = c.compiler.Generator
	}
	return result{generators: []report.Generator{used.ForReport()}, notes: lists.Without([]string{c.compiler.generatorNote}, []string{""})}
}
