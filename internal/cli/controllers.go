package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/emit/fix"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run"
)

func controllersCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "controllers [packages]",
		Short: "Find bugs in controllers and webhooks",
		Long: `Controllers reads function bodies, and reports what the compiler and envtest let through: requests that
no RBAC marker grants, lost status changes, invalid conditions, nil optional fields, webhook markers that
do not match their webhook, conversions that drop fields, and kinds that the manager's scheme lacks.
It also holds the roles and webhooks of each shipped chart, kustomization or bundle against the code.

Packages default to ./..., since the packages in the settings are those of the API.`,
		Example: "  crdlint controllers\n  crdlint controllers ./internal/... --fail-on warning\n  crdlint controllers --diff --unsafe-fixes",
	}
	f := newFlags(cmd, all).withPolicyFlags().withTagsFlag().withShippedFlag()
	fixes := newFixFlags(f, "a role or a webhook's configuration")
	cmd.RunE = func(_ *cobra.Command, packages []string) error {
		if err := fixes.checkCombination(); err != nil {
			return err
		}
		return f.runWithPlan(nil, func(ctx context.Context, r *invocation) error {
			check := func(ctx context.Context, p *run.Plan) (*run.Outcome, error) { return run.Controllers(ctx, p, packages) }
			runFix := func(ctx context.Context, p *run.Plan, unsafe bool) (*run.Outcome, *fix.Draft, error) {
				return run.FixControllers(ctx, p, packages, unsafe)
			}
			return fixes.checkOrFix(ctx, r, check, runFix)
		})
	}
	return cmd
}
