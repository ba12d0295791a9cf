package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/load"
	"github.com/crdlint/crdlint/internal/rules"
)

func controllersCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "controllers [packages]",
		Short: "Find bugs in controllers and webhooks",
		Long: `Controllers reads function bodies, and reports status changes that are silently dropped, optional
fields that crash a webhook, bare validation errors, and outdated webhook markers.

Packages default to ./..., since the packages in the settings are those of the API.`,
		Example: "  crdlint controllers\n  crdlint controllers ./internal/... --fail-on warning",
	}
	f := newFlags(cmd, all).withPolicy().withTags()
	cmd.RunE = func(_ *cobra.Command, packages []string) error {
		return f.run(nil, func(ctx context.Context, r *run) error {
			r.Packages = load.Config{Dir: r.Paths.Dir, Patterns: packages, Tags: r.Packages.Tags}
			result, err := r.Controllers(ctx)
			return r.conclude(ctx, r.stdout, result, err)
		})
	}
	return cmd
}
