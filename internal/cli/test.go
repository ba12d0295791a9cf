package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run"
)

func testCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run *.crdtest.yaml files against the API, without a cluster",
		Long: `Test creates and updates objects as the API server would, and compares the errors and the stored
objects with what the test files expect. A PATH is a file or a folder, and defaults to the project.

A test file looks like this:

  version: 1
  base: {apiVersion: example.com/v1, kind: Widget, spec: {size: 1}}
  tests:
    - name: size has a ceiling
      create: {spec: {size: 11}}
      errors: [{field: spec.size, message: less than or equal to 10}]

A test may also have existing, update, updateStatus, stored and strict.`,
		Example: `  crdlint test
  crdlint test api/v1 --coverage
  crdlint test tests --crds config/crd/bases --kube-version 1.30`,
	}
	f := newFlags(cmd, all).withPolicyFlags().withGeneratorFlags()
	schemas := newSchemaFlags(cmd)
	coverage := cmd.Flags().Bool("coverage", false, "report each CEL rule that does not reject an object in any test")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if err := checkStdinReadOnce(paths, schemas.crds, []string{schemas.shipped}); err != nil {
			return err
		}
		return f.runWithPlan(schemas.packages, func(ctx context.Context, r *invocation) error {
			result, err := run.Test(ctx, r.Plan, paths, schemas.schemaSources(), *coverage, cmd.InOrStdin())
			return r.finish(ctx, r.stdout, result, err)
		})
	}
	return cmd
}
