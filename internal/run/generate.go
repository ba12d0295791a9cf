package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema/pinned"
	"github.com/crdlint/crdlint/internal/shipped"
)

// Updated is a folder that is up to date, and how many of its files had to be written.
type Updated struct {
	emit.Folder
	Written int
}

// generation is the outcome of generating every API.
type generation struct {
	apis []*judged
	// files holds the CRDs of each API. It is nil if the report has errors.
	files map[*judged][]emit.File
	// report leaves out the faults of the shipped CRDs, which keep nothing from being written.
	report *report.Report
	outputPlan
}

// generate may return a report with its error.
func (j Job) generate(ctx context.Context) (g generation, err error) {
	if g.apis, err = collect(j.each(), func(one Job) (*judged, error) { return one.judgeForFiles(ctx) }); err != nil {
		return g, err
	}
	g.report, err = reportOn(g.apis, func(d *judged) (*report.Report, error) { return d.report(nil), nil })
	if err != nil || g.report.Count(report.Error) > 0 {
		return g, err
	}
	files := map[*judged][]emit.File{}
	for _, d := range g.apis {
		if files[d], err = d.outputFiles(ctx); err != nil {
			return g, err
		}
	}
	plan, err := task.Result(ctx, func() (*outputPlan, error) { return j.planOutputs(g.apis, files) })
	if err == nil {
		g.files, g.outputPlan = files, *plan
	}
	return g, err
}

// judgeForFiles is judge for a command that needs the CRDs' files, and so runs the pinned controller-gen.
func (j Job) judgeForFiles(ctx context.Context) (*judged, error) {
	read := j.readShipped(ctx)
	// A kustomization may list a file that is yet to be written. Its error is reported afterwards.
	lenient := func() ([]*objects.Copy, error) {
		all, _ := read()
		return all, nil
	}
	var d *judged
	var err error
	if j.Generator.IsBuiltIn() {
		d, err = j.judge(ctx, needs{verdicts: true, files: true}, lenient)
	} else {
		d, err = j.judgePinned(ctx, lenient)
	}
	if d != nil {
		d.copies = read
	}
	return d, err
}

func (d *judged) outputFiles(ctx context.Context) ([]emit.File, error) {
	if d.failure != nil {
		return nil, d.failure
	}
	if !d.Whole() && d.job.Generator.IsBuiltIn() {
		return nil, fmt.Errorf("no CRD was written, because the generator cannot produce them whole: %s; "+
			"a comment, a setting or the baseline suppresses that error, but it has to be repaired", d.job.firstFault(ctx, d.compiled))
	}
	var files []emit.File
	index := map[string]int{}
	for _, kind := range d.Kinds {
		encoded, err := task.Result(ctx, d.files[kind])
		if err != nil {
			return nil, err
		}
		for _, file := range encoded {
			// Of two kinds with one plural, the later overwrites the earlier, as under controller-gen.
			if _, ok := index[file.Name]; !ok {
				index[file.Name], files = len(files), append(files, emit.File{})
			}
			files[index[file.Name]] = d.fileOf(kind, file)
			files[index[file.Name]].Pinned = d.job.Generator != pinned.Generator{}
		}
	}
	if len(files) == 0 {
		return nil, errors.New("there is no CRD to write, since no type in these packages is a kind; see the findings for why")
	}
	return files, nil
}

// Generate checks the API and returns the files of its CRDs. There are none if the report has errors, or if an
// error is returned; a report may come with either.
func (j Job) Generate(ctx context.Context) (*report.Report, []emit.File, error) {
	g, err := j.generate(ctx)
	var files []emit.File
	for _, d := range g.apis {
		files = append(files, g.files[d]...)
	}
	return g.report, files, err
}

// Update checks the API, and unless that fails, writes its outputs. It returns the folders that it has brought up to date.
func (j Job) Update(ctx context.Context) (*report.Report, []Updated, error) {
	g, err := j.generate(ctx)
	if err != nil || g.report.Fails(j.FailOn) {
		return g.report, nil, err
	}
	notes, err := g.checkVersions(ctx)
	if err != nil {
		return g.report, nil, fmt.Errorf("no CRD was written: %w", err)
	}
	written, err := emit.Write(g.folders, j.Paths)
	if err != nil {
		return g.report, nil, err
	}
	updated := make([]Updated, len(g.folders))
	for i, folder := range g.folders {
		updated[i] = Updated{folder, written[i]}
		notes = append(notes, folder.LinksOutside(j.Paths)...)
	}
	if slices.ContainsFunc(updated, func(u Updated) bool { return u.Holds == emit.CRDs && u.Written > 0 }) {
		for _, d := range g.apis {
			d.copies = d.job.readShipped(ctx) // a copy may be made of the new files
		}
	}
	r, err := g.reportWithShipped(ctx)
	if err != nil {
		r = g.report
	}
	r.Notes = slices.Concat(r.Notes, notes, g.notes)
	return r, updated, err
}

func (g generation) reportWithShipped(ctx context.Context) (*report.Report, error) {
	return reportOn(g.apis, func(d *judged) (*report.Report, error) { return d.reportWithShipped(ctx) })
}

func (g generation) checkVersions(ctx context.Context) ([]string, error) {
	notes, err := task.Result(ctx, func() ([][]string, error) {
		return collect(g.apis, func(d *judged) ([]string, error) {
			if d.job.OutputDir == "" {
				return nil, nil
			}
			return d.job.checkVersions(d.API, g.files[d])
		})
	})
	return slices.Concat(notes...), err
}

// Compare is Generate for --check: it adds to the report how the output folders and the shipped CRDs differ from the files.
func (j Job) Compare(ctx context.Context) (*report.Report, error) {
	g, err := j.generate(ctx)
	r := g.report
	if err == nil {
		r, err = g.reportWithShipped(ctx)
	}
	if r != nil {
		r.Checked, r.FailingRule = append(r.Checked, emit.DriftRule().Name), shipped.DriftRule().Name
	}
	if g.files == nil || err != nil {
		return r, err
	}
	if err := task.Run(ctx, func() error { return emit.CheckDestinations(g.folders, j.Paths) }); err != nil {
		return r, err
	}
	r.Notes = append(r.Notes, g.notes...)
	if _, partial := g.checkVersions(ctx); partial != nil {
		r.Notes = append(r.Notes, partial.Error())
	}
	more := &report.Report{Summary: r.Summary}
	for _, folder := range g.folders {
		drift, err := task.Result(ctx, folder.Compare)
		if err != nil {
			return nil, err
		}
		more.Findings = append(more.Findings, drift...)
	}
	j.Policy.Apply(more, nil)
	r.Findings, r.Summary = report.Sort(slices.Concat(r.Findings, more.Findings)), more.Summary
	return r, nil
}
