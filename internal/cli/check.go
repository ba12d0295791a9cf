package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/fix"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func checkCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crdlint [packages]",
		Short: "Check Go API types and the CRDs that they generate",
		Long: `crdlint generates the CRDs of Go API packages with controller-gen's own code, asks the API
server's own code whether they would install, and reports each problem at the Go line that
causes it, with the fix.

Packages are Go patterns, import paths, folders or .go files, and default to those that declare
an API.
The exit status is 0 without errors, 1 with errors, and 2 if the job could not be done.`,
		Example: `  crdlint init                           write .crdlint.yaml from what the repository says
  crdlint ./api/...                      check an API
  crdlint ./api/... --fix                repair what is safe to repair
  crdlint generate ./api/... -o crds     check it, then write its CRDs
  crdlint explain list-type              learn about a rule`,
	}
	f := newFlags(cmd, all).withPolicy().withGenerator().withBuild()
	apply := cmd.Flags().Bool("fix", false, "apply the safe fixes, and report what is left")
	diff := cmd.Flags().Bool("diff", false, "print the fixes as a unified diff, and change nothing")
	unsafe := cmd.Flags().Bool("unsafe-fixes", false, "with --fix or --diff, include the fixes that change what a CRD accepts")
	cmd.RunE = func(_ *cobra.Command, packages []string) error {
		if *unsafe && !*apply && !*diff {
			return errors.New("--unsafe-fixes needs --fix to apply them, or --diff to show them")
		}
		if err := cmp.Or(
			f.exclusive("fix", "diff", "use --diff to see the changes, then --fix to make them"),
			f.exclusive("diff", "write-baseline", "--diff writes nothing"),
		); err != nil {
			return err
		}
		return f.run(packages, func(ctx context.Context, r *run) error {
			switch {
			case *apply:
				return r.fix(ctx, *unsafe)
			case *diff:
				return r.diff(ctx, *unsafe)
			}
			result, err := r.Check(ctx)
			return r.conclude(ctx, r.stdout, result, err)
		})
	}
	return cmd
}

func (r *run) fix(ctx context.Context, unsafe bool) error {
	result, draft, err := r.Fix(ctx, unsafe)
	if err != nil {
		return err
	}
	if err := draft.Write(); err != nil {
		return err
	}
	return r.conclude(ctx, r.stdout, result, nil)
}

func (r *run) diff(ctx context.Context, unsafe bool) error {
	result, draft, err := r.Fix(ctx, unsafe)
	if err != nil {
		return err
	}
	patch := draft.Diff(r.Paths)
	if err := r.print(ctx, patch); err != nil {
		return err
	}
	if patch == "" {
		return r.conclude(ctx, r.stderr, result, nil)
	}
	r.note("this diff repairs %s and leaves %d; --fix applies it", report.Quantity(len(result.Fixed), "finding"), len(result.Findings))
	switch draft.Reach(r.Paths) {
	case fix.InRepository:
		r.note("crdlint: it changes files outside this folder, which git apply skips without a word; run git apply in %s", r.Paths.Display(r.Paths.Root))
	case fix.OutsideRepository:
		r.note("crdlint: it changes files outside this repository, which git apply cannot reach; use --fix, or run crdlint where they are")
	}
	for _, note := range r.flags.idleRules(result.Checked) {
		r.note("crdlint: %s", note)
	}
	return errFindings
}
