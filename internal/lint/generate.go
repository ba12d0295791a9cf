package lint

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/manifest"
	"github.com/crdlint/crdlint/internal/output"
	"github.com/crdlint/crdlint/internal/pinned"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/shipped"
	"github.com/crdlint/crdlint/internal/task"
)

// Folder is an output folder, and the files that belong in it.
type Folder struct {
	Dir   string
	Files []output.File
	// Written is how many of them Update has changed.
	Written int

	// partial means that other files belong there too.
	partial bool
}

// generation is the outcome of generating every API.
type generation struct {
	apis []*judged
	// files holds those of each API.
	files map[*judged][]output.File
	// report leaves out the faults of the shipped CRDs, which keep nothing from being written.
	report *report.Report
	// folders is nil if the report has errors.
	folders []Folder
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
	var folders []Folder
	g.files = map[*judged][]output.File{}
	for _, d := range g.apis {
		files, err := d.outputFiles(ctx)
		if err != nil {
			return g, err
		}
		g.files[d] = files
		i := slices.IndexFunc(folders, func(f Folder) bool { return f.Dir == d.job.OutputDir })
		if i < 0 {
			i, folders = len(folders), append(folders, Folder{Dir: d.job.OutputDir})
		}
		for _, file := range files {
			if d.job.OutputDir != "" && slices.ContainsFunc(folders[i].Files, func(other output.File) bool { return other.Name == file.Name }) {
				return g, fmt.Errorf("two entries of apis would write %s; put all versions of a kind in one entry, or give each its own outputDir", file.Name)
			}
		}
		folders[i].Files, folders[i].partial = append(folders[i].Files, files...), folders[i].partial || d.job.sharesFolder
	}
	g.folders = folders
	return g, nil
}

// judgeForFiles is judge for a command that needs the CRDs' files, and so runs the pinned controller-gen.
func (j Job) judgeForFiles(ctx context.Context) (*judged, error) {
	read := j.readShipped(ctx)
	// A kustomization may list a file that is yet to be written. Its error is reported afterwards.
	lenient := func() ([]*manifest.Copy, error) {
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

func (d *judged) outputFiles(ctx context.Context) ([]output.File, error) {
	if d.failure != nil {
		return nil, d.failure
	}
	if !d.Whole() && d.job.Generator.IsBuiltIn() {
		return nil, fmt.Errorf("no CRD was written, because the generator cannot produce them whole: %s; "+
			"a comment, a setting or the baseline suppresses that error, but it has to be repaired", d.job.firstFault(ctx, d.compiled))
	}
	var files []output.File
	index := map[string]int{}
	for _, kind := range d.Kinds {
		encoded, err := task.Result(ctx, d.files[kind])
		if err != nil {
			return nil, err
		}
		for _, file := range encoded {
			// Of two kinds with one plural, the later overwrites the earlier, as under controller-gen.
			if _, ok := index[file.Name]; !ok {
				index[file.Name], files = len(files), append(files, output.File{})
			}
			files[index[file.Name]] = output.File{
				File: file, Kind: kind, Origin: d.Position(kind.Main().Type.Place()), Pinned: d.job.Generator != pinned.Generator{},
			}
		}
	}
	if len(files) == 0 {
		return nil, errors.New("there is no CRD to write, since no type in these packages is a kind; see the findings for why")
	}
	return files, nil
}

// Generate checks the API and returns the files of its CRDs. There are none if the report has errors, or if an
// error is returned; a report may come with either.
func (j Job) Generate(ctx context.Context) (*report.Report, []output.File, error) {
	g, err := j.generate(ctx)
	var files []output.File
	for _, folder := range g.folders {
		files = append(files, folder.Files...)
	}
	return g.report, files, err
}

// Update checks the API, and unless that fails, writes its CRDs. It returns the folders that it has brought up to date.
func (j Job) Update(ctx context.Context) (*report.Report, []Folder, error) {
	g, err := j.generate(ctx)
	if err != nil || g.report.Fails(j.FailOn) {
		return g.report, nil, err
	}
	notes, err := g.checkVersions(ctx)
	if err != nil {
		return g.report, nil, fmt.Errorf("no CRD was written: %w", err)
	}
	folders := slices.DeleteFunc(g.folders, func(f Folder) bool { return f.Dir == "" })
	for i, folder := range folders {
		if folders[i].Written, err = output.Write(folder.Dir, folder.Files); err != nil {
			return g.report, folders[:i], err
		}
	}
	if slices.ContainsFunc(folders, func(f Folder) bool { return f.Written > 0 }) {
		for _, d := range g.apis {
			d.copies = d.job.readShipped(ctx) // a copy may be made of the new files
		}
	}
	r, err := g.reportWithShipped(ctx)
	if err != nil {
		r = g.report
	}
	r.Notes = append(r.Notes, notes...)
	return r, folders, err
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
		r.Checked, r.FailingRule = append(r.Checked, output.DriftRule().Name), shipped.DriftRule().Name
	}
	if g.folders == nil || err != nil {
		return r, err
	}
	if _, partial := g.checkVersions(ctx); partial != nil {
		r.Notes = append(r.Notes, partial.Error())
	}
	more := &report.Report{Summary: r.Summary}
	for _, folder := range slices.DeleteFunc(g.folders, func(f Folder) bool { return f.Dir == "" }) {
		belongs := func(group, kind string) bool {
			return folder.partial || slices.ContainsFunc(g.apis, func(d *judged) bool { return d.Options.Skips(group, kind) })
		}
		drift, err := task.Result(ctx, func() ([]report.Finding, error) { return output.Compare(folder.Dir, folder.Files, belongs) })
		if err != nil {
			return nil, err
		}
		more.Findings = append(more.Findings, drift...)
	}
	j.Policy.Apply(more, nil)
	r.Findings, r.Summary = report.Sort(slices.Concat(r.Findings, more.Findings)), more.Summary
	return r, nil
}
