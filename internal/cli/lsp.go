package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/lsp"
)

func lspCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lsp",
		Short: "Serve findings, fixes, completion and hover to an editor",
		Long: "Runs a language server on standard input and output, beside gopls. It checks Go files as they are typed,\n" +
			"under the settings in .crdlint.yaml. Your editor starts it; see docs/reference/editors.md.",
		Example: "  crdlint lsp",
		Args:    wantArgs(0, "lsp takes no arguments; it reads the packages from .crdlint.yaml, or finds them"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := lsp.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), version())
			if errors.Is(err, lsp.ErrNoShutdown) {
				return errFindings // the protocol asks for status 1
			}
			return err
		},
	}
	cmd.Flags().Bool("stdio", true, "has no effect; some editors pass it")
	return cmd
}
