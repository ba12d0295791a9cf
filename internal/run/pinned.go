package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schema/pinned"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// runPinned returns what the project's own controller-gen writes. A failure of the run itself comes apart from other errors.
func (j *Job) runPinned(ctx context.Context) (files []pinned.File, failure, err error) {
	if j.Workspace, err = j.open(ctx); err != nil {
		return nil, nil, err
	}
	installed, err := j.Generator.Install(ctx, j.Stage)
	if err != nil {
		return nil, nil, err
	}
	j.Stage("running " + j.Generator.String())
	files, failure = installed.Run(ctx, j.Workspace.Invocation(), j.CRDOptions)
	if failure != nil {
		advice := "mend that, or pin a release that takes these types and options"
		if j.SkipKinds != nil {
			advice += "; it also reads the kinds in skipKinds, so give it the crdOptions that those need, or leave their packages out"
		}
		failure = fmt.Errorf("no CRD was written, because %s fails:\n%w\n%s", j.Generator, failure, advice)
	}
	return files, failure, context.Cause(ctx)
}

// judgePinned judges the CRDs of the project's own controller-gen. If that fails, the built-in one finds the lines.
func (j Job) judgePinned(ctx context.Context, shipped copies) (*judged, error) {
	written, failure, err := j.runPinned(ctx)
	if err != nil {
		return nil, err
	}
	filesOf := func(kind *api.Kind) []pinned.File {
		return slices.DeleteFunc(slices.Clone(written), func(f pinned.File) bool {
			return f.CRD.Spec.Group != kind.Group || f.CRD.Spec.Names.Kind != kind.Name
		})
	}
	j.CRDOptions.Replace = func(kind *api.Kind, builtIn *apiserver.CRD) *apiserver.CRD {
		if files := filesOf(kind); len(files) > 0 && builtIn != nil {
			return files[0].CRD
		}
		return builtIn
	}
	d, err := j.judge(ctx, needs{verdicts: true}, shipped)
	if err != nil {
		return nil, err
	}
	d.failure = failure
	for _, kind := range d.Kinds {
		var files []schema.File
		for _, file := range filesOf(kind) {
			files = append(files, file.File)
		}
		d.files[kind] = func() ([]schema.File, error) { return files, nil }
		if files == nil && d.failure == nil {
			d.failure = fmt.Errorf("no CRD was written, because %s writes none for %s; if it should have none, name it in skipKinds", j.Generator, kind.Name)
		}
	}
	if d.failure == nil {
		for i, f := range d.findings {
			d.findings[i].Waived = f.Waived || j.Policy.Catalog.Select(f.Rule)[0].Group == rules.Generator
		}
	}
	return d, nil
}
