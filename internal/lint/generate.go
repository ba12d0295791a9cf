package lint

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/output"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/task"
)

// Generate checks the API and returns the files of its CRDs. There are none if the report has errors, or if an
// error is returned; a report may come with either.
func (j Job) Generate(ctx context.Context) (*report.Report, []output.File, error) {
	c, err := j.compile(ctx, needs{verdicts: true, files: true})
	if err != nil {
		return nil, nil, err
	}
	return j.filesOf(ctx, c)
}

// GenerateInPlace is Generate for files that are to replace those in the output folder.
func (j Job) GenerateInPlace(ctx context.Context) (*report.Report, []output.File, error) {
	c, err := j.compile(ctx, needs{verdicts: true, files: true})
	if err != nil {
		return nil, nil, err
	}
	r, files, err := j.filesOf(ctx, c)
	if err != nil {
		return r, nil, err
	}
	notes, err := task.Result(ctx, func() ([]string, error) { return j.checkVersions(c.API, files) })
	if err != nil {
		return r, nil, fmt.Errorf("no CRD was written: %w", err)
	}
	r.Notes = append(r.Notes, notes...)
	return r, files, nil
}

func (j Job) filesOf(ctx context.Context, c *compiled) (*report.Report, []output.File, error) {
	r, err := j.judge(ctx, c)
	if err != nil || r.Count(report.Error) > 0 {
		return r, nil, err
	}
	if !c.Whole() {
		return r, nil, fmt.Errorf("no CRD was written, because the generator cannot produce them whole: %s; "+
			"a comment, a setting or the baseline suppresses that error, but it has to be repaired", j.firstFault(ctx, c))
	}
	var files []output.File
	index := map[string]int{}
	for _, kind := range c.Kinds {
		encoded, err := task.Result(ctx, c.files[kind])
		if err != nil {
			return nil, nil, err
		}
		for _, file := range encoded {
			// Of two kinds with one plural, the later overwrites the earlier, as under controller-gen.
			if _, ok := index[file.Name]; !ok {
				index[file.Name], files = len(files), append(files, output.File{})
			}
			files[index[file.Name]] = output.File{File: file, Kind: kind, Origin: c.Position(kind.Main().Type.Place())}
		}
	}
	if len(files) == 0 {
		return r, nil, errors.New("there is no CRD to write, since no type in these packages is a kind; see the findings for why")
	}
	return r, files, nil
}

// Compare is Generate for --check: it adds to the report how the output folder differs from the files.
func (j Job) Compare(ctx context.Context) (*report.Report, error) {
	c, err := j.compile(ctx, needs{verdicts: true, files: true})
	if err != nil {
		return nil, err
	}
	r, files, err := j.filesOf(ctx, c)
	if r != nil {
		r.Checked = append(r.Checked, output.DriftRule().Name)
	}
	if files == nil {
		return r, err
	}
	drift, err := task.Result(ctx, func() ([]report.Finding, error) {
		if _, partial := j.checkVersions(c.API, files); partial != nil {
			r.Notes = append(r.Notes, partial.Error())
		}
		return output.Compare(j.OutputDir, files)
	})
	if err != nil {
		return nil, err
	}
	more := &report.Report{Findings: drift, Summary: r.Summary}
	j.Policy.Apply(more, nil)
	r.Findings, r.Summary = report.Sort(slices.Concat(r.Findings, more.Findings)), more.Summary
	return r, nil
}
