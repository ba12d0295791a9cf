package project

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/compare/drift"
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/input/chart"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schema/controllergen"
)

// Init writes .crdlint.yaml for the project in the working directory, and returns a summary to show to the user. It calls
// the functions stage and announce to report progress, as a run.Plan does.
func Init(ctx context.Context, paths report.Paths, stage, announce func(string)) (summary string, err error) {
	if err := checkNoSettings(paths); err != nil {
		return "", err
	}
	stage("reading the repository")
	guess, err := task.Await(ctx, func() (*Guess, error) { return GuessSettings(ctx, paths) })
	if err != nil {
		return "", err
	}
	var lines []string
	plan, err := run.NewPlan(paths, &config.Settings{})
	if err != nil {
		return "", err
	}
	defer plan.Installer.Close()
	plan.Stage, plan.Announce = stage, announce
	uninstallable := map[string]bool{}
	for _, a := range guess.APIs {
		*plan.Top = run.Target{Packages: load.Config{Dir: paths.Dir}}
		t := &guessVerifier{Plan: plan, Target: plan.Top, guess: guess, api: a, uninstallable: uninstallable}
		if err := t.loadPackages(ctx); err != nil {
			return "", cmp.Or(context.Cause(ctx), fmt.Errorf("nothing was written, because the packages of the API do not load: %w", err))
		}
		if err := t.verify(ctx); ctx.Err() != nil {
			return "", context.Cause(ctx)
		} else if err != nil {
			guess.Notes = append(guess.Notes, "could not verify the settings for "+paths.Display(a.Packages[0])+": "+err.Error())
		}
		if a.OutputDir == "" {
			a.Shipped = slices.Concat(lists.Filter(a.Files, a.isOutsideShipped), a.Shipped)
		}
		t.findExactCopies(ctx)
		lines = append(lines, t.lines...)
	}
	stage("trying the other generators")
	plan.OtherOutputs = run.OtherOutputs{Dir: paths.Dir, ControllerGen: controllergen.Generator{Release: guess.APIs[0].Release.Value}}
	if lines = append(lines, guess.adoptGenerators(ctx, plan)...); ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	settings := guess.SettingsYAML()
	// The user may have saved settings while the packages were loading.
	if err := checkNoSettings(paths); err != nil {
		return "", err
	}
	if err := safefile.Create(filepath.Join(paths.Dir, ".crdlint.yaml"), settings); err != nil {
		return "", err
	}
	for _, note := range slices.Concat(guess.Notes, guess.leftOutNotes(), guess.notesOnLeftOutCopies()) {
		lines = append(lines, "note: "+note)
	}
	return fmt.Sprintf("wrote .crdlint.yaml:\n\n    %s\n\n%s\n\n%s",
		strings.ReplaceAll(strings.TrimSpace(string(settings)), "\n", "\n    "), strings.Join(lines, "\n"), guess.nextCommands()), nil
}

// nextCommands names the two commands to run after init.
func (g *Guess) nextCommands() string {
	first := "crdlint generate    check the API, and write the generated files"
	if g.Generators == nil && !slices.ContainsFunc(g.APIs, func(a *API) bool { return a.OutputDir != "" }) {
		first = "crdlint             check the API"
	}
	return "next, run:\n  " + first + "\n  crdlint ci          run every check; add --write-baseline FILE to accept today's findings\n"
}

func checkNoSettings(paths report.Paths) error {
	existing, err := config.Find(paths.Dir, paths.Root)
	if existing != "" {
		return fmt.Errorf("%s already exists, and init never overwrites settings; edit it, or move it away and run init again", paths.Display(existing))
	}
	return err
}

// guessVerifier checks the guess about one API by loading its packages and generating its CRDs, and corrects the guess. lines
// collects the messages for the user.
type guessVerifier struct {
	*run.Plan
	*run.Target
	guess *Guess
	api   *API
	lines []string
	kinds []*api.Kind
	// generated holds the CRDs that the API's settings give, or nil if the generator has not run or has failed.
	generated *emit.API
	// uninstallable holds the releases that the user has been told cannot be installed.
	uninstallable map[string]bool
}

func (t *guessVerifier) addMessage(format string, args ...any) {
	t.lines = append(t.lines, fmt.Sprintf(format, args...))
}

func (t *guessVerifier) loadPackages(ctx context.Context) error {
	a := t.api
	workspace, kinds, err := t.loadKinds(ctx, a.Packages)
	if err != nil {
		return err
	}
	if a.Tree != "" {
		// The pattern also matches other packages near the API. Use it only if those packages add nothing to the CRDs.
		if wider, all, err := t.loadKinds(ctx, []string{a.Tree}); err == nil && slices.Equal(versionsOf(all), versionsOf(kinds)) {
			workspace, a.Packages = wider, []string{a.Tree}
		}
	}
	t.Workspace, t.kinds = workspace, kinds
	return nil
}

func (t *guessVerifier) verify(ctx context.Context) error {
	a, kinds := t.api, t.kinds
	where := t.Paths.Display(a.Packages[0])
	if len(a.Packages) > 1 {
		where += " and others"
	}
	t.addMessage("found %s in %s", report.Quantity(len(kinds), "kind"), where)
	if a.Release.Value == "" {
		t.addMessage("  could not tell the release of controller-gen, so the built-in %s is used; if the project pins one, set controllerGen", schema.ToolsVersion())
	}
	if a.Files == nil {
		if a.OutputDir = a.Folder; a.Folder == "" {
			t.addMessage("  could not tell where the CRDs go; set outputDir to use crdlint generate")
		}
		return nil
	}
	for _, kind := range kinds {
		if !t.guess.HasCommittedCRD(kind.Group, kind.Name) {
			a.SkipKinds = append(a.SkipKinds, skipKindsName(kind, kinds))
		}
	}
	if t.SkipKinds = a.SkipKinds; a.SkipKinds != nil {
		t.addMessage("  no CRD is committed for %s; if there should be one, take it out of skipKinds", report.Series(a.SkipKinds, "and"))
	}
	t.Generator.Release = a.Release.Value
	if !t.Generator.IsBuiltIn() {
		if _, err := t.Install(ctx, t.Generator); err != nil {
			if !t.uninstallable[a.Release.Value] {
				t.addMessage("  %s says %s, but controllerGen is left out: %s", a.Release.From, a.Release.Value, indent(indent(err.Error())))
			}
			t.uninstallable[a.Release.Value] = true
			t.Generator.Release, a.Release = "", SourcedValue{}
		}
	}
	messages, options := t.lines, a.Options
	if err := t.tryOptions(ctx); err != nil || t.generated != nil || t.Generator.IsBuiltIn() {
		return err
	}
	// Some old releases build with today's Go, and then crash on its standard library. With such a pin, no command would work.
	pinned, withPinned := a.Release, t.lines
	t.Generator.Release, t.lines, a.Options = "", slices.Clip(messages), options
	t.addMessage("  %s says %s, but controllerGen is left out, because that release fails on these packages and the built-in one does not", pinned.From, pinned.Value)
	if err := t.tryOptions(ctx); err != nil || t.generated == nil {
		t.Generator.Release, t.lines = pinned.Value, withPinned
		return err
	}
	a.Release = SourcedValue{}
	return nil
}

// versionsOf returns the name of each kind, and of each version that is in its CRD.
func versionsOf(kinds []*api.Kind) (names []string) {
	for _, kind := range kinds {
		names = append(names, kind.Name+"."+kind.Group)
		for _, version := range kind.Versions {
			if !version.Skipped() {
				names = append(names, version.Name)
			}
		}
	}
	return names
}

// skipKindsName returns the name of a kind for skipKinds: Kind.group if another kind has the same name, else Kind.
func skipKindsName(kind *api.Kind, all []*api.Kind) string {
	if kind.MainVersion().Type.Pkg.PlaceholderGroup || !slices.ContainsFunc(all, func(other *api.Kind) bool { return other != kind && other.Name == kind.Name }) {
		return kind.Name
	}
	return kind.Name + "." + kind.Group
}

// tryOptions generates the CRDs with each candidate set of crd options, and keeps the first set that reproduces the
// committed files.
func (t *guessVerifier) tryOptions(ctx context.Context) error {
	a, folder := t.api, t.Paths.Display(t.api.Folder)
	var why string
	var usable []SourcedValue
	for _, options := range a.Options {
		var err error
		if t.CRDOptions, err = schema.ParseOptions(options.Value, t.Paths.Dir); err != nil {
			t.addMessage("  could not use the options in %s: %v", options.From, err)
			continue
		}
		usable = append(usable, options)
		generated, err := run.GenerateIgnoringFindings(ctx, t.Plan)
		if err != nil {
			return err
		}
		difference, err := t.describeDrift(generated)
		if difference == "" || len(usable) == 1 {
			t.generated = generated
		}
		if err != nil {
			return err
		} else if difference == "" {
			a.Options, a.OutputDir = []SourcedValue{options}, a.Folder
			t.addMessage("  generated their CRDs, which match the files in %s", folder)
			return nil
		}
		why = cmp.Or(why, difference)
	}
	// Append an empty set of options, so that Options[0] exists even if no candidate could be parsed.
	a.Options = slices.Concat(usable, []SourcedValue{{}})
	t.addMessage("  the files in %s are not the generator's plain output: %s", folder, indent(why))
	t.addMessage("  so they are listed under shipped, with no outputDir; if they are merely out of date, move that folder from shipped to outputDir")
	return nil
}

// loadKinds lists some packages, and returns their kinds.
func (t *guessVerifier) loadKinds(ctx context.Context, patterns []string) (*load.Workspace, []*api.Kind, error) {
	t.Stage("listing packages")
	workspace, err := load.Open(ctx, load.Config{Dir: t.Paths.Dir, Patterns: patterns})
	if err != nil {
		return nil, nil, err
	}
	kinds, err := task.Await(ctx, func() ([]*api.Kind, error) {
		program, err := workspace.Check(nil)
		if err != nil {
			return nil, err
		}
		return api.Build(program, api.Options{}).Kinds, nil
	})
	return workspace, kinds, err
}

// describeDrift says how the committed files differ from the generator's, or returns "".
func (t *guessVerifier) describeDrift(generated *emit.API) (string, error) {
	if generated == nil {
		return "the generator fails on these packages, and crdlint will say where", nil
	}
	folder := emit.CRDFolder(t.api.Folder, generated.Model, generated.CRDs)
	folder.IsShared = t.guess.SharesFolder(t.api)
	outdated, err := folder.FindOutdated()
	if len(outdated) == 0 {
		return "", err
	}
	return describeOutdated(outdated), nil
}

// isOutsideShipped reports whether a path is neither one of the shipped places nor inside one, as the crds folder of a chart is.
func (a *API) isOutsideShipped(path string) bool {
	return !slices.ContainsFunc(a.Shipped, func(place string) bool {
		return place == path || chart.IsChart(place) && safefile.IsInside(place, path)
	})
}

// findExactCopies finds the shipped places whose CRDs are just the generated ones, and tells the user which of those generate
// could update.
func (t *guessVerifier) findExactCopies(ctx context.Context) {
	var writable []string
	for _, path := range t.api.Shipped {
		c, err := t.guess.loadCopy(ctx, path)
		if err != nil || t.generated == nil {
			continue
		}
		for _, note := range c.Notes() {
			t.addMessage("  %s", note)
		}
		differs := func(file emit.File) bool {
			d := c.Find(file.Kind.CRD.Name)
			return d == nil || drift.ExactGaps(file.Kind.CRD, d.CRD, false) != nil
		}
		if c.IsChart && !c.IsRendered() || slices.ContainsFunc(t.generated.CRDs, differs) || drift.LeftOverIn(c, t.generated.Model, t.generated.Repository) != nil {
			continue
		}
		t.api.Exact = append(t.api.Exact, path)
		file := c.Find(t.generated.CRDs[0].Kind.CRD.Name).From.File
		isInOutputDir := t.api.OutputDir != "" && safefile.IsInside(t.api.OutputDir, file.Name)
		if !c.IsBuilt && !isInOutputDir && !file.IsPacked && filepath.Ext(file.Name) != ".json" {
			writable = append(writable, t.Paths.Display(path))
		}
	}
	if writable != nil {
		t.addMessage("  the CRDs in %s have the same spec as the generated ones; to have crdlint generate update them, change exact to write in the settings", report.Series(writable, "and"))
	}
}
