package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run"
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
		Example: `  crdlint init                 write .crdlint.yaml from what the repository says
  crdlint                      check the API types
  crdlint --fix                apply the safe fixes
  crdlint generate             check them, then write the CRDs and other generated files
  crdlint ci                   run every check, as a CI job would
  crdlint explain list-type    learn about a rule`,
	}
	f := newFlags(cmd, all).withPolicyFlags().withGeneratorFlags().withShippedFlag()
	fixes := newFixFlags(f, "what a CRD accepts")
	cmd.RunE = func(_ *cobra.Command, packages []string) error {
		if err := fixes.checkCombination(); err != nil {
			return err
		}
		return f.runWithPlan(packages, func(ctx context.Context, r *invocation) error { return fixes.checkOrFix(ctx, r, run.Check, run.Fix) })
	}
	return cmd
}
