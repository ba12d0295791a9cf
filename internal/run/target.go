package run

import (
	"cmp"
	"slices"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schema/pinned"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// Target is one API of a project: its packages, and how and where their CRDs are made.
type Target struct {
	Packages load.Config
	Outputs
	CRDOptions schema.Options
	Generator  pinned.Generator
	// Shipped holds the places where users get the CRDs.
	Shipped   []string
	SkipKinds []string
	// Workspace is the packages, if they are listed already.
	Workspace *load.Workspace

	// These are nil unless a session keeps them.
	verdicts *apiserver.Verdicts
	workshop *solver.CELCache
}

// Outputs is where generate writes. Each may be "", for nowhere.
type Outputs struct{ OutputDir, JSONSchemaDir, Reference string }

// newTarget reads the settings of an API. Those are in dir, and the user in workDir.
func newTarget(s config.API, dir, workDir string) (t Target, err error) {
	t = Target{Packages: load.Config{Dir: workDir, Patterns: s.Packages, Tags: s.Tags}, Shipped: s.Shipped, SkipKinds: s.SkipKinds}
	t.Outputs = Outputs{s.OutputDir, s.JSONSchemaDir, s.Reference}
	// The CRDs of a subfolder alone would make the others in the output folder look left over.
	if s.Packages != nil || t.Outputs != (Outputs{}) {
		t.Packages.Dir = dir
	}
	if t.CRDOptions, err = schema.ParseOptions(s.CRDOptions.Text, dir); err != nil {
		return t, s.CRDOptions.Refuse(err)
	}
	t.Generator.Release, err = pinned.ParseRelease(s.ControllerGen.Text)
	return t, s.ControllerGen.Refuse(err)
}

func (t Target) modelOptions() api.Options {
	options := t.CRDOptions.Model()
	options.SkipKinds = t.SkipKinds
	return options
}

// Targets returns the APIs that the job works on, for a command to apply its flags.
func (j *Job) Targets() []*Target {
	if j.apis == nil {
		return []*Target{&j.Target}
	}
	var targets []*Target
	for i := range j.apis {
		targets = append(targets, &j.apis[i])
	}
	return targets
}

// namesPackages reports whether the settings or the user say where the API is.
func (j Job) namesPackages() bool {
	return slices.ContainsFunc(j.Targets(), func(t *Target) bool { return len(t.Packages.Patterns) > 0 })
}

// unmatchedPatterns returns a note for each pattern that matches nothing. If none matched anything, the run has failed.
func (j Job) unmatchedPatterns(workspace *load.Workspace) (notes []string) {
	for _, pattern := range workspace.Unmatched() {
		notes = append(notes, j.Paths.Display(pattern)+" matches no packages; correct it, or take it out")
	}
	return notes
}

// Name narrows the job to the packages that the user names. Each keeps the settings of the API that it is in, and one
// that is in none takes those at the top.
func (j *Job) Name(patterns []string) {
	dir := j.Paths.Dir
	var kept []Target
	for _, t := range j.apis {
		if common := t.Packages.Within(dir, patterns); common != nil {
			t.Packages.Patterns = common
			kept = append(kept, t)
		} else {
			j.leftOut = append(j.leftOut, t.Outputs)
		}
	}
	others := slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool {
		return slices.ContainsFunc(j.apis, func(t Target) bool { return t.Packages.Within(dir, []string{pattern}) != nil })
	})
	j.Packages = load.Config{Dir: dir, Patterns: others, Tags: j.Packages.Tags}
	if j.apis != nil && len(others) > 0 {
		kept = append(kept, j.Target)
	}
	j.apis = kept
}

// each returns a job for each API.
func (j Job) each() []Job {
	var jobs []Job
	for _, t := range j.Targets() {
		one := j
		one.Target, one.apis = *t, nil
		jobs = append(jobs, one)
	}
	return jobs
}

// collect does some work for each of some APIs, up to the first error.
func collect[API, Result any](apis []API, work func(API) (Result, error)) ([]Result, error) {
	var results []Result
	for _, one := range apis {
		result, err := work(one)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// reportOn makes one report of those that some work gives for each API.
func reportOn[API any](apis []API, work func(API) (*report.Report, error)) (*report.Report, error) {
	reports, err := collect(apis, work)
	if err != nil {
		return nil, err
	}
	all := *reports[0]
	for _, r := range reports[1:] {
		all.Findings = report.Sort(slices.Concat(all.Findings, r.Findings))
		all.Summary.CRDs += r.Summary.CRDs
		all.Summary.Suppressed += r.Summary.Suppressed
		all.Summary.Baselined += r.Summary.Baselined
		all.Summary.Accepted += r.Summary.Accepted
		all.Summary.Incomplete = all.Summary.Incomplete || r.Summary.Incomplete
		all.Notes, all.Unchecked = slices.Concat(all.Notes, r.Notes), cmp.Or(all.Unchecked, r.Unchecked)
	}
	all.Covers = func(s report.Subject) bool {
		return slices.ContainsFunc(reports, func(r *report.Report) bool { return r.Covers(s) })
	}
	all.Source = func(file string) []byte {
		for _, r := range reports {
			if content := r.Source(file); content != nil {
				return content
			}
		}
		return nil
	}
	return &all, nil
}
