package run

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/generator"
	"github.com/crdlint/crdlint/internal/rules/wiring"
	"github.com/crdlint/crdlint/internal/schema/controllergen"
)

// OtherOutputs says how to generate the deep copies, roles and webhook configurations. They belong to the whole project, and
// not to one API.
type OtherOutputs struct {
	Generators []config.Generator
	// Dir is the folder that the generators' packages are relative to.
	Dir           string
	ControllerGen controllergen.Generator
	Tags          []string
}

// otherOutput is the result of one of those generators.
type otherOutput struct {
	controllergen.Output
	from     OtherOutputs
	settings config.Generator
	err      error
}

// startOtherGenerators runs the generators other than crd in the background. The compilers must have listed their
// packages, which saves listing them again.
func (p *Plan) startOtherGenerators(ctx context.Context, compilers []compiler) (*background[[]otherOutput], error) {
	o, workspaces := p.OtherOutputs, lists.Map(compilers, func(c compiler) *load.Workspace { return c.Workspace })
	var program *controllergen.Program
	if o.Generators != nil {
		var err error
		if program, err = p.Install(ctx, o.ControllerGen); err != nil {
			return nil, err
		}
	}
	return startInBackground(ctx, func(ctx context.Context) []otherOutput { return o.generate(ctx, program, workspaces) }), nil
}

func (o OtherOutputs) generate(ctx context.Context, program *controllergen.Program, workspaces []*load.Workspace) []otherOutput {
	hasAnyMarker := func(source load.Source) bool {
		return slices.ContainsFunc(o.Generators, func(g config.Generator) bool { return controllergen.HasMarker(g.Setting, source) })
	}
	// The generators mostly have the same patterns, which are then searched only once.
	var searches task.Memo[string, *load.Marked]
	var group task.Group
	outputs := make([]otherOutput, len(o.Generators))
	for i, settings := range o.Generators {
		out := &outputs[i]
		out.from, out.settings = o, settings
		group.Go(func() error {
			out.err = task.CatchPanic(func() error {
				found, err := searches.Get(strings.Join(settings.Packages, "\n"), func() (*load.Marked, error) {
					return load.FindMarked(ctx, load.Config{Dir: o.Dir, Patterns: settings.Packages, Tags: o.Tags}, hasAnyMarker)
				})
				if err == nil {
					out.Output, err = program.Generate(ctx, settings, found, workspaces)
				}
				return err
			})
			return nil
		})
	}
	_ = group.Wait() // each output holds its own error
	return outputs
}

// lineErrors returns the generator's errors that name a line.
func (o otherOutput) lineErrors() []generator.ProgramError {
	failure, ok := errors.AsType[*controllergen.Failure](o.err)
	if !ok {
		return nil
	}
	return lists.Map(failure.Errors, func(e controllergen.LineError) generator.ProgramError {
		return generator.ProgramError{LineError: e, Generator: o.from.ControllerGen, Setting: o.settings.Setting, Declaration: o.settings.Setting}
	})
}

func (p *Plan) resultOfOtherGenerators(ctx context.Context, outputs []otherOutput) (result, error) {
	return runRules(ctx, p, p.Policy.Catalog, slices.Concat(lists.Map(outputs, otherOutput.lineErrors)...))
}

// folder returns the files of the output, or an error if the generator has failed.
func (o otherOutput) folder() (emit.Folder, error) {
	if o.err == nil {
		return emit.GeneratorFolder(o.settings, o.Output, o.from.Dir), nil
	}
	if noMatch, ok := errors.AsType[*load.NoMatchError](o.err); ok {
		return emit.Folder{}, generationError{fmt.Errorf("%s matches no package (%s); correct packages under %s in the settings, "+
			"and end a folder in /... to include those below it", noMatch.Pattern, noMatch.Why, o.settings.Setting)}
	}
	if _, ok := errors.AsType[*controllergen.Failure](o.err); !ok {
		return emit.Folder{}, generationError{fmt.Errorf("%s cannot be generated: %w", o.settings.Setting, o.err)}
	}
	advice := "fix that, or take " + o.settings.Setting + " out of the settings"
	if o.lineErrors() != nil {
		advice = suppressedButNeeded
	} else if !o.from.ControllerGen.IsBuiltIn() {
		advice += "; an older release may also lack an option, or fail on Go that a newer one takes, so try --controller-gen '' for the built-in one"
	}
	return emit.Folder{}, generationError{fmt.Errorf("%s fails for %s:\n%w\n%s", o.from.ControllerGen, o.settings.Setting, o.err, advice)}
}

// isFixedByDeepCopies reports whether a finding is about a stale deep-copy file that is among the outputs. generate replaces
// that file, and generate --check reports it as a whole.
func isFixedByDeepCopies(f report.Finding, outputs []otherOutput) bool {
	isBeside := func(file controllergen.OutputFile) bool { return filepath.Dir(file.Path) == filepath.Dir(f.File) }
	return f.Rule == wiring.StaleDeepCopy && slices.ContainsFunc(outputs, func(o otherOutput) bool {
		return o.settings.Setting == config.DeepCopy && slices.ContainsFunc(o.Files, isBeside)
	})
}

// GenerateOther runs one of the generators other than crd, and returns its files. It does not check the API.
func GenerateOther(ctx context.Context, p *Plan, settings config.Generator) (emit.Folder, error) {
	o := p.OtherOutputs
	o.Generators = []config.Generator{settings}
	program, err := p.Install(ctx, o.ControllerGen)
	if err != nil {
		return emit.Folder{}, err
	}
	out := o.generate(ctx, program, nil)[0]
	return emit.GeneratorFolder(settings, out.Output, o.Dir), out.err
}
