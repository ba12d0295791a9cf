package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema/controllergen"
)

// generated is a checked API for a command that also needs its CRD files.
type generated struct {
	*checked
	// failure says why the generator produced no usable files, or is nil.
	failure error
}

// checkForFiles is like check, for a command that needs the CRD files.
func (c compiler) checkForFiles(ctx context.Context) (*generated, error) {
	one, err := c.check(ctx, prefetch{verdicts: true, files: true})
	if err != nil {
		return nil, err
	}
	return one.forFiles(ctx), nil
}

// forFiles returns a copy of a checked API that says whether its CRD files can be used.
func (c *checked) forFiles(ctx context.Context) *generated {
	g := &generated{checked: new(*c)}
	switch {
	case c.result.unchecked != nil:
		g.failure, g.result.unchecked = c.result.unchecked, nil
	case !c.isComplete():
		g.failure = fmt.Errorf("the generator cannot produce complete CRDs: %s; %s", c.describeGeneratorFailure(ctx), suppressedButNeeded)
	}
	return g
}

// generationError says why the files cannot be generated.
type generationError struct{ cause error }

func (e generationError) Error() string { return "nothing was written, because " + e.cause.Error() }

func (e generationError) Unwrap() error { return e.cause }

const suppressedButNeeded = "a comment, a setting or the baseline suppresses that error, but it has to be fixed"

// toEmitAPI returns the API with the files of its CRDs.
func (g *generated) toEmitAPI(ctx context.Context) (*emit.API, error) {
	if g.failure != nil {
		return nil, generationError{g.failure}
	}
	out := &emit.API{Model: g.API, Outputs: g.compiler.Outputs, Repository: g.repository()}
	for _, kind := range g.Kinds {
		encoded, err := task.Await(ctx, g.files[kind])
		if err != nil {
			return nil, err
		}
		for _, content := range encoded {
			file := emit.NewFile(g.API, kind, content)
			file.Pinned = g.compiler.Generator != controllergen.Generator{}
			// If two kinds have the same plural, the later file replaces the earlier one, as it does with controller-gen.
			if i := slices.IndexFunc(out.CRDs, func(other emit.File) bool { return other.Name == file.Name }); i >= 0 {
				out.CRDs[i] = file
			} else {
				out.CRDs = append(out.CRDs, file)
			}
		}
	}
	if out.CRDs == nil {
		return nil, errors.New("there is no CRD to write, since no type in these packages is a kind; see the findings for why")
	}
	return out, nil
}

// GenerateIgnoringFindings returns the plan's first API with its CRD files, even if the rules report errors. It returns nil if the
// generator fails.
func GenerateIgnoringFindings(ctx context.Context, p *Plan) (*emit.API, error) {
	g, err := p.withPinUse(installOrFail).compilers()[0].checkForFiles(ctx)
	if err != nil || g.failure != nil {
		return nil, err
	}
	return g.toEmitAPI(ctx)
}

// generation is the outcome of generating every API.
type generation struct {
	apis []*generated
	// ofOthers holds the errors of the generators other than crd.
	ofOthers result
	// outcome omits the findings about the shipped CRDs, because those never prevent writing the files.
	outcome *Outcome
	// emitted and folders are nil if the outcome has errors.
	emitted []*emit.API
	folders []emit.Folder
	notes   []string
}

// generate checks every API, and generates all files in memory. g.outcome may be set even if an error is returned.
func generate(ctx context.Context, p *Plan) (g generation, err error) {
	p = p.withPinUse(installOrFail)
	compilers, err := p.listedCompilers(ctx)
	if err != nil {
		return g, err
	}
	others, err := p.startOtherGenerators(ctx, compilers)
	if err != nil {
		return g, err
	}
	defer others.stop()
	apis, err := lists.TryMap(compilers, func(c compiler) (*generated, error) { return c.checkForFiles(ctx) })
	if err != nil {
		return g, err
	}
	return planFiles(ctx, p, apis, others)
}

// planFiles waits for the other generators and then, unless there are errors, decides which files belong in which folder.
func planFiles(ctx context.Context, p *Plan, apis []*generated, others *background[[]otherOutput]) (g generation, err error) {
	g.apis = apis
	p.Stage("running controller-gen")
	otherOutputs := others.wait()
	if ctx.Err() != nil {
		return g, context.Cause(ctx)
	}
	if g.ofOthers, err = p.resultOfOtherGenerators(ctx, otherOutputs); err != nil {
		return g, err
	}
	for _, one := range g.apis {
		one.result.found = one.result.found.WithDismissed(func(f report.Finding) bool { return isFixedByDeepCopies(f, otherOutputs) })
	}
	g.outcome, err = finish(p, append(lists.Map(g.apis, func(one *generated) result { return one.result }), g.ofOthers)...)
	// The errors of a run that writes a baseline are about to be accepted.
	if err != nil || g.outcome.Count(report.Error) > 0 && !p.WritesBaseline {
		return g, err
	}
	otherFolders, err := lists.TryMap(otherOutputs, otherOutput.folder)
	if err != nil {
		return g, err
	}
	emitted, err := lists.TryMap(g.apis, func(one *generated) (*emit.API, error) { return one.toEmitAPI(ctx) })
	if err != nil {
		return g, err
	}
	planned, err := task.Await(ctx, func() (planned generation, err error) {
		planned.folders, planned.notes, err = emit.Plan(emitted, p.leftOut, p.Paths)
		return planned, err
	})
	if err == nil {
		g.emitted, g.folders, g.notes = emitted, slices.Concat(planned.folders, otherFolders), planned.notes
	}
	return g, err
}

func (g generation) resultWithShippedFindings(ctx context.Context) (result, error) {
	results, err := lists.TryMap(g.apis, func(one *generated) (result, error) { return one.resultWithShippedFindings(ctx) })
	return merge(append(results, g.ofOthers)...), err
}

func (g generation) checkLostVersions(ctx context.Context, paths report.Paths) ([]string, error) {
	notes, err := task.Await(ctx, func() ([][]string, error) {
		return lists.TryMap(g.emitted, func(one *emit.API) ([]string, error) { return one.CheckLostVersions(paths) })
	})
	return slices.Concat(notes...), err
}

// Generate checks the APIs and returns the files of their CRDs. There are none if the outcome has errors, or if an error is
// returned. An outcome may come with an error.
func Generate(ctx context.Context, p *Plan) (*Outcome, []emit.File, error) {
	g, err := generate(ctx, p)
	var files []emit.File
	for _, one := range g.emitted {
		files = append(files, one.CRDs...)
	}
	return g.outcome, files, err
}

// UpdatedFolder is a folder that is up to date, and how many of its files had to be written.
type UpdatedFolder struct {
	emit.Folder
	Written int
}

// Update checks the APIs and, unless that check fails, writes their outputs and the shipped copies that ask for it. The shipped CRDs are checked after writing,
// because a kustomization may include the new files, so the outcome can have errors even though files were written.
// Update returns the folders that it has brought up to date.
func Update(ctx context.Context, p *Plan) (*Outcome, []UpdatedFolder, error) {
	g, err := generate(ctx, p)
	if err != nil || g.outcome.Fails(p.FailOn) {
		return g.outcome, nil, err
	}
	notes, err := g.checkLostVersions(ctx, p.Paths)
	if err != nil {
		return g.outcome, nil, fmt.Errorf("nothing was written: %w", err)
	}
	inCopies, aboutCopies, err := g.planShippedFiles(ctx)
	if err != nil {
		return g.outcome, nil, fmt.Errorf("nothing was written: %w", err)
	}
	g.folders, notes = slices.Concat(g.folders, inCopies), append(notes, aboutCopies...)
	written, err := emit.Write(g.folders, p.Paths)
	if err != nil {
		return g.outcome, nil, err
	}
	updated := make([]UpdatedFolder, len(g.folders))
	for i, folder := range g.folders {
		updated[i] = UpdatedFolder{folder, written[i]}
		notes = slices.Concat(notes, folder.SymlinkEscapeNotes(p.Paths), folder.LeftOverNotes())
	}
	if slices.ContainsFunc(updated, func(u UpdatedFolder) bool { return u.Written > 0 }) {
		for _, one := range g.apis {
			one.shipped = one.shippedCopies(ctx) // reload, since a kustomization may include the new files
		}
	}
	all, err := g.resultWithShippedFindings(ctx)
	if err != nil {
		g.outcome.Notes = slices.Concat(g.outcome.Notes, notes, g.notes)
		return g.outcome, updated, err
	}
	outcome, err := finish(p, all, result{notes: append(notes, g.notes...)})
	return outcome, updated, err
}
