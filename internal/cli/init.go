package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/project"
	"github.com/crdlint/crdlint/internal/report"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write .crdlint.yaml from what the repository already says",
		Long: `Init reads the committed CRDs, Makefiles, scripts, go:generate lines and module files below the
working directory, and runs none of them. It tries its guess by generating the CRDs, deep copies,
roles and webhook configurations again, for which it may install the project's release of
controller-gen into the user's cache. It lists the charts, kustomizations, install manifests and
OLM bundles that hold the project's CRDs, and names each copy that it leaves out.

It never overwrites settings.`,
		Example: "  crdlint init",
		Args:    wantArgs(0, "init takes no arguments; run it at the top of the project"),
	}
	f := &flags{cmd: cmd}
	f.addTimeout()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := workingDir()
		if err != nil {
			return err
		}
		ctx, cancel := f.withTimeLimit()
		defer cancel()
		progress := startProgress(cmd.ErrOrStderr(), isTerminal(cmd.ErrOrStderr()))
		account, err := project.Init(ctx, report.PathsFrom(dir), progress.setStage, progress.announce)
		progress.stop()
		if err == nil {
			_, err = io.WriteString(cmd.OutOrStdout(), report.Printable(account))
		}
		return err
	}
	return cmd
}
