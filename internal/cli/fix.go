package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/crdlint/crdlint/internal/emit/fix"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
)

// fixFlags holds --fix, --diff and --unsafe-fixes, for the commands that can fix what they find.
type fixFlags struct {
	flags               *flags
	apply, diff, unsafe *bool
}

func newFixFlags(f *flags, unsafeChanges string) fixFlags {
	return fixFlags{
		flags:  f,
		apply:  f.cmd.Flags().Bool("fix", false, "apply the safe fixes, and report what is left"),
		diff:   f.cmd.Flags().Bool("diff", false, "print the fixes as a unified diff, and change nothing"),
		unsafe: f.cmd.Flags().Bool("unsafe-fixes", false, "with --fix or --diff, include the fixes that change "+unsafeChanges),
	}
}

func (f fixFlags) checkCombination() error {
	if *f.unsafe && !*f.apply && !*f.diff {
		return errors.New("--unsafe-fixes needs --fix to apply them, or --diff to show them")
	}
	return cmp.Or(
		f.flags.checkExclusive("fix", "diff", "use --diff to see the changes, then --fix to make them"),
		f.flags.checkExclusive("diff", "write-baseline", "--diff writes nothing"),
	)
}

type (
	checkFunc func(context.Context, *run.Plan) (*run.Outcome, error)
	fixFunc   func(ctx context.Context, p *run.Plan, unsafe bool) (*run.Outcome, *fix.Draft, error)
)

// checkOrFix calls the function runFix if --fix or --diff is given, and otherwise the function check. It then writes the files,
// the diff or the report.
func (f fixFlags) checkOrFix(ctx context.Context, r *invocation, check checkFunc, runFix fixFunc) error {
	if !*f.apply && !*f.diff {
		result, err := check(ctx, r.Plan)
		return r.finish(ctx, r.stdout, result, err)
	}
	result, draft, err := runFix(ctx, r.Plan, *f.unsafe)
	switch {
	case err != nil:
		return err
	case *f.diff:
		return r.printDiff(ctx, result, draft)
	}
	if err := draft.Write(); err != nil {
		return err
	}
	return r.finish(ctx, r.stdout, result, nil)
}

func (r *invocation) printDiff(ctx context.Context, result *run.Outcome, draft *fix.Draft) error {
	patch := draft.Diff(r.Paths)
	if err := r.print(ctx, patch); err != nil {
		return err
	}
	if patch == "" {
		return r.finish(ctx, r.stderr, result, nil)
	}
	r.note("this diff fixes %s and leaves %d; --fix applies it", report.Quantity(len(result.Fixed), "finding"), len(result.Findings))
	switch draft.FarthestLocation(r.Paths) {
	case fix.InRepository:
		r.note("crdlint: it changes files outside this folder, which git apply silently skips; run git apply in %s", r.Paths.Display(r.Paths.Root))
	case fix.OutsideRepository:
		r.note("crdlint: it changes files outside this repository, which git apply cannot reach; use --fix, or run crdlint where they are")
	}
	for _, note := range r.flags.uncheckedRuleNotes(result.CheckedRules()) {
		r.note("crdlint: %s", note)
	}
	return errFindings
}
