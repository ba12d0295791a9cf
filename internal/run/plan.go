// Package run is the pipeline that every command goes through:
//
//	settings and flags -> Plan -> load the inputs -> rules -> result -> finish -> Outcome
//
// A command is a function of a Plan. It loads what its rules need, runs them, and collects what they find in a result. The
// results of all APIs are merged, and finish then applies the suppressions, ignores and baseline once. Nothing changes a
// finding that an earlier stage made. CI does the work of several commands on one compiled API, and finishes them together.
//
// This package only connects the stages. How to load, compare or write something is in the packages that it calls.
package run

import (
	"cmp"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/catalog"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schema/controllergen"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Plan is a project's validated settings, with defaults filled in. A command then overrides fields from its flags.
type Plan struct {
	// Paths is the working directory and its repository.
	Paths report.Paths
	// Project is the folder of the settings file if that file says where the API is, and otherwise the working directory.
	Project string
	// APIs has one Target for each entry of the apis setting. Without that setting, it holds only Top.
	APIs []*Target
	// Top is the API that the top level of the settings describes.
	Top *Target
	// OtherOutputs describes the deep copies, roles and webhook configurations that generate writes.
	OtherOutputs OtherOutputs

	KubeVersion apiserver.Release
	// KubeVersionIsSet is false if KubeVersion is only the default, because neither the settings nor a flag name a
	// version.
	KubeVersionIsSet bool
	Policy           *policy.Policy
	House            []config.HouseRule
	Baseline         string
	FailOn           report.Severity
	// FailOnIsSet is false if FailOn is only the default, which crdlint ci replaces.
	FailOnIsSet bool
	// Samples holds the manifests that the settings list.
	Samples []string
	// Overlay holds file contents to use in place of those on disk, such as unsaved editor buffers or the results of
	// --fix.
	Overlay load.Overlay
	// Piped is the content of standard input, if shipped CRDs are read from there.
	Piped []byte
	// Stage is called with the name of each stage as it starts, to show progress. It may be called from any goroutine.
	Stage func(name string)
	// Announce is called with a sentence before a step that takes minutes. It may be called from any goroutine.
	Announce func(sentence string)
	// Installer finds the pinned releases of controller-gen. A caller whose command may install one has to close it.
	Installer *controllergen.Installer
	// WritesBaseline makes every command install the pinned release, so that the baseline does not depend on the machine.
	WritesBaseline bool
	// ApplyFlags overrides the settings of an API with the command's flags. crdlint breaking needs it for the settings of the
	// old commit.
	ApplyFlags func(*Target)

	// settings is what the plan was made from, before any flag or argument changed it.
	settings *config.Settings
	// declaredPackages holds the packages of each API in those settings.
	declaredPackages []load.Config
	pinUse           pinUse
	// leftOut holds the output paths of the entries of the apis setting that this run does not include.
	leftOut []config.Outputs
}

// Target is one API of a project: its packages, and how and where their CRDs are generated.
type Target struct {
	Packages   load.Config
	Outputs    config.Outputs
	CRDOptions schema.Options
	Generator  controllergen.Generator
	// Shipped holds the places from which users install the project.
	Shipped   []config.Shipped
	SkipKinds []string
	// Workspace holds the listed packages. If it is nil, they are listed when first needed.
	Workspace *load.Workspace
}

// ReadPlan reads the settings in a file. If file is "", they are those of the nearest .crdlint.yaml, or the defaults.
func ReadPlan(paths report.Paths, file string) (plan *Plan, err error) {
	if file == "" {
		if file, err = config.Find(paths.Dir, paths.Root); err != nil {
			return nil, err
		}
	}
	settings := &config.Settings{}
	if file != "" {
		if settings, err = config.Read(file, paths.Display(file)); err != nil {
			return nil, err
		}
	}
	return NewPlan(paths, settings)
}

// NewPlan validates the settings, and returns their plan.
func NewPlan(paths report.Paths, s *config.Settings) (p *Plan, err error) {
	p = &Plan{
		Paths: paths, House: s.House, Baseline: s.Baseline, FailOn: cmp.Or(report.Severity(s.FailOn), report.Error), FailOnIsSet: s.FailOn != "", Samples: s.Samples, settings: s,
		Stage: func(string) {}, Announce: func(string) {}, Installer: controllergen.NewInstaller(), ApplyFlags: func(*Target) {},
	}
	if p.Top, err = newTarget(s.API, s.Dir, paths.Dir); err != nil {
		return nil, err
	}
	if p.APIs, err = lists.TryMap(s.APIs, func(entry config.API) (*Target, error) { return newTarget(entry, s.Dir, paths.Dir) }); err != nil {
		return nil, err
	}
	if p.APIs == nil {
		p.APIs = []*Target{p.Top}
	}
	if s.Generators != nil {
		// As in newTarget: the project has outputs, so a run in a subfolder must still cover all of it.
		p.Top.Packages.Dir = s.Dir
	}
	p.Project = p.APIs[0].Packages.Dir
	p.OtherOutputs = OtherOutputs{Generators: s.Generators, Dir: s.Dir, ControllerGen: cmp.Or(p.Top.Generator, p.APIs[0].Generator)}
	for _, t := range p.APIs {
		p.declaredPackages = append(p.declaredPackages, t.Packages)
		p.OtherOutputs.Tags = append(p.OtherOutputs.Tags, lists.Without(t.Packages.Tags, p.OtherOutputs.Tags)...)
	}
	if p.KubeVersion, err = apiserver.ParseRelease(s.KubeVersion.Text); err != nil {
		return nil, s.KubeVersion.WrapError(err)
	}
	p.KubeVersionIsSet = s.KubeVersion.Text != ""
	p.Policy, err = policy.New(catalog.All(), s)
	return p, err
}

// newTarget returns the Target for one API's settings. dir is the folder of the settings file, and workDir the working
// directory.
func newTarget(s config.API, dir, workDir string) (t *Target, err error) {
	t = &Target{Packages: load.Config{Dir: workDir, Patterns: s.Packages, Tags: s.Tags}, Outputs: s.Outputs, Shipped: s.Shipped, SkipKinds: s.SkipKinds}
	// A run in a subfolder must still cover the whole API, or the other files in the output folder would look left over.
	if s.Packages != nil || len(s.Outputs) > 0 {
		t.Packages.Dir = dir
	}
	if t.CRDOptions, err = schema.ParseOptions(s.CRDOptions.Text, dir); err != nil {
		return nil, s.CRDOptions.WrapError(err)
	}
	t.Generator.Release, err = controllergen.ParseRelease(s.ControllerGen.Text)
	return t, s.ControllerGen.WrapError(err)
}

// ShippedAt returns an entry for each path on the command line. A path that the settings list under shipped keeps its values and
// other settings.
func (p *Plan) ShippedAt(paths []string) []config.Shipped {
	var known []config.Shipped
	for _, entry := range p.settings.Entries() {
		known = append(known, entry.Shipped...)
	}
	return lists.Map(paths, func(path string) config.Shipped {
		if i := slices.IndexFunc(known, func(entry config.Shipped) bool { return entry.Path == safefile.AbsolutePath(p.Paths.Dir, path) }); i >= 0 {
			return known[i]
		}
		return config.Shipped{Path: path}
	})
}

// AllShipped returns the shipped places of all APIs, each once.
func (p *Plan) AllShipped() (all []config.Shipped) {
	for _, t := range p.APIs {
		for _, entry := range t.Shipped {
			if !slices.ContainsFunc(all, func(other config.Shipped) bool {
				return other.Path == entry.Path && slices.Equal(other.Values, entry.Values)
			}) {
				all = append(all, entry)
			}
		}
	}
	return all
}

// ReadsStdin reports whether any of the places is standard input.
func ReadsStdin(places []config.Shipped) bool {
	return slices.ContainsFunc(places, func(entry config.Shipped) bool { return entry.Path == objects.Stdin })
}

// SettingsDir returns the folder of the settings file, or "" if there is none.
func (p *Plan) SettingsDir() string { return p.settings.Dir }

// LimitToPackages limits the plan to the packages that the user names on the command line. A package that belongs to an entry of
// the apis setting keeps that entry's settings. Any other package gets the top-level settings.
func (p *Plan) LimitToPackages(patterns []string) {
	dir, entries := p.Paths.Dir, lists.Without(p.APIs, []*Target{p.Top})
	inNoEntry := lists.Filter(patterns, func(pattern string) bool {
		return !slices.ContainsFunc(entries, func(t *Target) bool { return t.Packages.IntersectPatterns(dir, []string{pattern}) != nil })
	})
	p.APIs = nil
	for _, t := range entries {
		if t.Packages.Patterns = t.Packages.IntersectPatterns(dir, patterns); t.Packages.Patterns != nil {
			p.APIs = append(p.APIs, t)
		} else {
			p.leftOut = append(p.leftOut, t.Outputs)
		}
	}
	if inNoEntry != nil {
		p.Top.Packages = load.Config{Dir: dir, Patterns: inNoEntry, Tags: p.Top.Packages.Tags}
		p.APIs = append(p.APIs, p.Top)
	}
}

// unmatchedPatterns returns a note for each pattern that matches nothing. If none matched anything, the run has failed already.
func (p *Plan) unmatchedPatterns(workspace *load.Workspace) []string {
	return lists.Map(workspace.UnmatchedPatterns(), func(pattern string) string {
		return p.Paths.Display(pattern) + " matches no packages; correct it, or take it out"
	})
}
