package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/rules"
)

func breakingCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "breaking [packages] --against REF | --against-crds PATH",
		Short: "Report the API changes that break its users",
		Long: `Breaking compares the CRDs of the work tree with those of a git ref, or with CRD files, and
reports each harmful change at the Go line that makes it. It changes nothing in the repository.`,
		Example: `  crdlint breaking --against origin/main
  crdlint breaking ./api/... --against-crds config/crd/bases
  kubectl get crd -o yaml | crdlint breaking --against-crds -`,
	}
	f := newFlags(cmd, all).withPolicy().withGenerator()
	ref := cmd.Flags().String("against", "", "the git `ref` of the old API")
	crds := cmd.Flags().StringArray("against-crds", nil, "the old CRDs: a `path` to a file or folder, or - for standard input")
	cmd.RunE = func(_ *cobra.Command, packages []string) error {
		if (*ref == "") == (*crds == nil) {
			return errors.New("breaking needs one old API to compare with; pass either --against REF or --against-crds PATH")
		}
		return f.run(packages, func(ctx context.Context, r *run) error {
			if *ref != "" {
				result, err := r.BreakingSinceRef(ctx, *ref)
				return r.conclude(ctx, r.stdout, result, err)
			}
			result, err := r.BreakingSinceCRDs(ctx, *crds, cmd.InOrStdin())
			return r.conclude(ctx, r.stdout, result, err)
		})
	}
	return cmd
}
