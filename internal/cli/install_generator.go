package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/schema/controllergen"
)

func installGeneratorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install-generator [RELEASE...]",
		Short: "Install the release of controller-gen that the project pins",
		Long: `Install-generator builds a release of controller-gen into the user's cache folder, with go install.
Without arguments, it takes the releases that controllerGen names in the settings.

The plain check and the language server use a pinned release only once it is installed. Most
other commands install it when they need it.`,
		Example: `  crdlint install-generator
  crdlint install-generator v0.19.0`,
	}
	f := &flags{cmd: cmd, format: string(report.Text)}
	f.addConfig()
	f.addTimeout()
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		releases, err := lists.TryMap(args, controllergen.ParseRelease)
		if err != nil {
			return err
		}
		return f.runWithPlan(nil, func(ctx context.Context, r *invocation) error {
			lines, err := run.InstallGenerators(ctx, r.Plan, releases)
			for _, line := range lines {
				r.note("%s", line)
			}
			return err
		})
	}
	return cmd
}
