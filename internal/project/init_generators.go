package project

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
)

// adoptGenerators tries the deep-copy, RBAC and webhook generators of the project's build, and adds to the guess those that
// reproduce the committed files. It returns the lines to show to the user.
func (g *Guess) adoptGenerators(ctx context.Context, plan *run.Plan) (lines []string) {
	for _, setting := range []string{config.DeepCopy, config.RBAC, config.Webhooks} {
		guesses, streamedAt := g.build.generatorGuesses(setting, g.Paths.Dir)
		trials := lists.Map(guesses, func(guess GeneratorGuess) func() trial {
			return func() trial { return g.tryGenerator(ctx, plan, guess) }
		})
		best, wasTried := bestTrial(trials)
		switch {
		case !wasTried && streamedAt != "":
			lines = append(lines, fmt.Sprintf("left out %s, because %s does not write that output to a folder of the repository", setting, streamedAt))
		case !wasTried:
		case best.problem != "":
			lines = append(lines, fmt.Sprintf("left out %s, so keep that call of controller-gen in %s:\n  %s", setting, best.From, indent(best.problem)))
		case best.files == 0:
			g.Generators = append(g.Generators, best.GeneratorGuess)
			lines = append(lines, fmt.Sprintf("set %s as in %s; no marker generates a file for it yet", setting, best.From))
		default:
			g.Generators = append(g.Generators, best.GeneratorGuess)
			lines = append(lines, fmt.Sprintf("set %s as in %s, which reproduces %s", setting, best.From, report.Quantity(best.files, "committed file")))
		}
	}
	return lines
}

// trial is the result of running a generator with guessed settings.
type trial struct {
	GeneratorGuess
	files int
	// problem says why the committed files are not reproduced, or is "".
	problem string
	// committed is the content of the first file that differs.
	committed []byte
}

// bestTrial runs trials until one reproduces a committed file. Failing that, it returns the first that has a problem, because
// one that writes nothing at all proves nothing.
func bestTrial(trials []func() trial) (best trial, wasTried bool) {
	for i, try := range trials {
		switch t := try(); {
		case t.problem == "" && t.files > 0:
			return t, true
		case i == 0 || best.problem == "" && t.problem != "":
			best = t
		}
	}
	return best, trials != nil
}

// tryGenerator runs a generator. If its files differ from the committed ones, it tries again with their header, which the build
// may add in a later step, or fill in with a year that only it knows.
func (g *Guess) tryGenerator(ctx context.Context, plan *run.Plan, guess GeneratorGuess) trial {
	first := g.runTrial(ctx, plan, guess)
	source, found := g.findHeader(first.committed, guess.HeaderFile.Text)
	if !found || source == (headerSource{guess.HeaderFile.Text, guess.Year}) {
		return first
	}
	guess.HeaderFile.Text, guess.Year = source.file, source.year
	return g.runTrial(ctx, plan, guess)
}

func (g *Guess) runTrial(ctx context.Context, plan *run.Plan, guess GeneratorGuess) trial {
	t := trial{GeneratorGuess: guess}
	guess.HeaderFile.At = guess.From
	folder, err := run.GenerateOther(ctx, plan, guess.Generator)
	if err == nil {
		err = emit.CheckDestinations([]emit.Folder{folder}, g.Paths)
	}
	var outdated []emit.OutdatedFile
	if err == nil {
		outdated, err = folder.FindOutdated()
	}
	if t.files = len(folder.Files); err != nil {
		t.problem = err.Error()
	} else if len(outdated) > 0 {
		t.problem, t.committed = describeOutdated(outdated), outdated[0].Content
	}
	return t
}

// describeOutdated says how the first of some committed files differs from the generated one.
func describeOutdated(outdated []emit.OutdatedFile) string {
	const shownLines = 5
	first, text := outdated[0], outdated[0].Message
	if len(outdated) > 1 {
		text += fmt.Sprintf(" (the first of %d files)", len(outdated))
	}
	if first.Diff == "" {
		return text
	}
	var shown []string
	for _, sign := range []string{"-", "+"} {
		changed := lists.Filter(strings.Split(first.Diff, "\n"), func(line string) bool { return strings.HasPrefix(line, sign) })
		if len(changed) > shownLines {
			changed = append(changed[:shownLines], "...")
		}
		shown = append(shown, changed...)
	}
	return fmt.Sprintf("%s; from line %d on, generating would remove (-) and add (+):\n  %s", text, first.At.Line, strings.Join(shown, "\n  "))
}

func indent(text string) string { return strings.ReplaceAll(text, "\n", "\n  ") }

// withHeader returns each set of crd options with the header of the committed CRDs, if they have one that a file holds.
func (g *Guess) withHeader(sets []SourcedValue, committed []byte) []SourcedValue {
	source, found := g.findHeader(committed, "")
	if !found {
		return nil
	}
	header := SourcedValue{"headerFile=" + optionValue(g.relative(source.file)), "the comment above the CRDs"}
	if source.year != "" {
		header.Value += ",year=" + optionValue(source.year)
	}
	return lists.Map(sets, func(options SourcedValue) SourcedValue {
		return SourcedValue{mergeOptions(header, options).Value, cmp.Or(options.From, header.From)}
	})
}
