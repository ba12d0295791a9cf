package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/rules"
)

func controllersCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "controllers [packages]",
		Short: "Find bugs in controllers and webhooks",
		Long: `Controllers reads function bodies, and reports what the compiler and envtest let through: requests that
no RBAC marker grants, lost status changes, invalid conditions, nil optional fields, webhook markers that
miss their webhook, conversions that drop fields, and kinds that the manager's scheme lacks.

Packages default to ./..., since the packages in the settings are those of the API.`,
		Example: "  crdlint controllers\n  crdlint controllers ./internal/... --fail-on warning\n  crdlint controllers --diff --unsafe-fixes",
	}
	f := newFlags(cmd, all).withPolicy().withTags()
	fixes := newFixFlags(f, "a role or a webhook's configuration")
	cmd.RunE = func(_ *cobra.Command, packages []string) error {
		if err := fixes.check(); err != nil {
			return err
		}
		return f.run(nil, func(ctx context.Context, r *invocation) error {
			r.Packages = load.Config{Dir: r.Paths.Dir, Patterns: packages, Tags: r.Packages.Tags}
			return fixes.run(ctx, r, r.Controllers, r.FixControllers)
		})
	}
	return cmd
}
