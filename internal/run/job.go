// Package run is each command's job, as a short function over the stages.
package run

import (
	"cmp"
	"context"
	"fmt"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/catalog"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
)

// Job is a project's settings in the terms of the stages. A command applies its flags on top.
type Job struct {
	// Paths is the working directory and its repository.
	Paths report.Paths
	// Project is the folder of the settings if they describe the API, and else the working directory.
	Project string
	// Target is the API at the top of the settings, and apis their entries, which take its place if there are any.
	Target
	apis []Target
	// leftOut holds the outputs of the entries that the run leaves out.
	leftOut     []Outputs
	KubeVersion apiserver.Release
	// KubeVersionIsSet is false if neither the settings nor a flag name one, and it is only the default.
	KubeVersionIsSet bool
	Policy           *policy.Policy
	House            []config.HouseRule
	Baseline         string
	FailOn           report.Severity

	// Overlay holds the files that differ from those on disk.
	Overlay load.Overlay
	// Piped is what standard input held, if a shipped copy comes from there.
	Piped []byte
	// Stage is told what the job is busy with. It may be called from any goroutine.
	Stage func(name string)
}

// NewJob reads the settings in a file. If file is "", they are those of the nearest .crdlint.yaml, or the defaults.
func NewJob(paths report.Paths, file string) (Job, error) {
	s, err := readSettings(paths, file)
	if err != nil {
		return Job{}, err
	}
	return jobFrom(paths, s)
}

func jobFrom(paths report.Paths, s *config.Settings) (j Job, err error) {
	j = Job{Paths: paths, House: s.House, Baseline: s.Baseline, FailOn: cmp.Or(report.Severity(s.FailOn), report.Error), Stage: func(string) {}}
	if j.Target, err = newTarget(s.API, s.Dir, paths.Dir); err != nil {
		return j, err
	}
	if j.apis, err = collect(s.APIs, func(entry config.API) (Target, error) { return newTarget(entry, s.Dir, paths.Dir) }); err != nil {
		return j, err
	}
	j.Project = j.Targets()[0].Packages.Dir
	if j.KubeVersion, err = apiserver.ParseRelease(s.KubeVersion.Text); err != nil {
		return j, s.KubeVersion.Refuse(err)
	}
	j.KubeVersionIsSet = s.KubeVersion.Text != ""
	j.Policy, err = policy.New(catalog.All(), s)
	return j, err
}

func readSettings(paths report.Paths, file string) (settings *config.Settings, err error) {
	if file == "" {
		file, err = config.Find(paths.Dir, paths.Root)
	}
	if file == "" {
		return &config.Settings{}, err
	}
	return config.Read(file, paths.Display(file))
}

// describe words a finding for an error message.
func (j Job) describe(f *report.Finding) string {
	return fmt.Sprintf("%s:%d: %s [%s]", j.Paths.Display(f.File), f.Line, f.Message, f.Rule)
}

// runRules runs those of some rules that are on.
func runRules[Input any](ctx context.Context, j Job, family rules.Catalog, input Input) (rules.Outcome, error) {
	return task.Result(ctx, func() (rules.Outcome, error) { return rules.Run(j.Policy.Enabled(family), input) })
}

func (j Job) repository(model *api.API) *load.Repository {
	return model.Program.Workspace.Repository(j.Paths.Root, j.Overlay)
}

func (j Job) apiInput(c *compiled) *rules.APIInput {
	return &rules.APIInput{
		Result: c.Result, Verdict: c.verdict, Prover: prover.New(j.KubeVersion, j.workshop), Repository: j.repository(c.API),
		Release: j.KubeVersion, ReleaseIsSet: j.KubeVersionIsSet, House: j.House, ControllerGen: j.Generator.Release,
	}
}

// findingsOf turns problems into findings.
func findingsOf(problems []objects.Problem) []report.Finding {
	outcome, _ := rules.Run(catalog.All(), problems) // these checks only copy
	return outcome.Findings
}
