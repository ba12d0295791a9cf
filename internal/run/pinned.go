package run

import (
	"context"
	"fmt"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schema/pinned"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// checkPinned implements checkForFiles with the controller-gen release that the project pins. The built-in generator runs
// too, so that a failure can be reported at the Go lines that cause it.
func (c compiler) checkPinned(ctx context.Context, shipped awaitShippedFunc) (*generated, error) {
	c, err := c.withWorkspace(ctx)
	if err != nil {
		return nil, err
	}
	installed, err := c.Generator.Install(ctx, c.Stage)
	if err != nil {
		return nil, err
	}
	c.Stage("running " + c.Generator.String())
	written, failure := installed.Run(ctx, c.Workspace.Invocation(), c.CRDOptions)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	filesOf := func(kind *api.Kind) []pinned.File {
		return lists.Filter(written, func(f pinned.File) bool { return f.CRD.Spec.Group == kind.Group && f.CRD.Spec.Names.Kind == kind.Name })
	}
	c.CRDOptions.Replace = func(kind *api.Kind, builtIn *apiserver.CRD) *apiserver.CRD {
		if files := filesOf(kind); files != nil && builtIn != nil {
			return files[0].CRD
		}
		return builtIn
	}
	one, err := c.check(ctx, prefetch{verdicts: true}, shipped)
	if err != nil {
		return nil, err
	}
	g := &generated{checked: one, failure: c.explainFailure(failure)}
	for _, kind := range one.Kinds {
		files := lists.Map(filesOf(kind), func(f pinned.File) schema.File { return f.File })
		one.files[kind] = func() ([]schema.File, error) { return files, nil } //nolint:unparam // the built-in generator's function can fail
		if files == nil && g.failure == nil {
			g.failure = fmt.Errorf("no CRD was written, because %s writes none for %s; if it should have none, name it in skipKinds", c.Generator, kind.Name)
		}
	}
	// The pinned release succeeded, so findings about why the built-in release would fail do not apply to this project.
	if g.failure == nil {
		one.result.found = one.result.found.WithDismissed(c.isGeneratorFinding)
	}
	return g, nil
}

// explainFailure adds advice to an error of the pinned controller-gen, which may be nil.
func (c compiler) explainFailure(failure error) error {
	if failure == nil {
		return nil
	}
	advice := "fix that, or pin a release that takes these types and options"
	if c.SkipKinds != nil {
		advice += "; it also reads the kinds in skipKinds, so give it the crdOptions that those need, or leave their packages out"
	}
	return fmt.Errorf("no CRD was written, because %s fails:\n%w\n%s", c.Generator, failure, advice)
}
