package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/lint"
	"github.com/crdlint/crdlint/internal/rules"
)

func validateCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check manifests as the API server would",
		Long: `Validate takes the server's steps for creating each object, with strict field validation, and
reports every fault at its YAML line. A PATH is a file, a folder, or - for standard input.

Schemas come from the Go packages of the API, from --crds, and from CRDs among the inputs.`,
		Example: `  crdlint validate config/samples
  crdlint validate examples --api ./pkg/apis/...
  helm template chart | crdlint validate - --crds config/crd/bases`,
		Args: wantPaths("validate needs manifests: files, folders, or - for standard input"),
	}
	f := newFlags(cmd, all).withPolicy().withGenerator()
	packages := cmd.Flags().StringSlice("api", nil, "the Go `packages` of the API (default: those of the settings, else ./...)")
	crds := cmd.Flags().StringArray("crds", nil, "take schemas from the CRDs at this `path`; may be repeated")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		return f.run(*packages, func(ctx context.Context, r *run) error {
			result, err := r.Validate(ctx, paths, lint.Schemas{FromAPI: len(*packages) > 0, CRDs: *crds}, cmd.InOrStdin())
			return r.conclude(ctx, r.stdout, result, err)
		})
	}
	return cmd
}

func wantPaths(complaint string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New(complaint)
		}
		return nil
	}
}
