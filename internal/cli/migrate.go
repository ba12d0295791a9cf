package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/emit/migrate"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run"
)

func migrateCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate PATH...",
		Short: "Convert v1beta1 CRDs to v1",
		Long: `Migrate converts apiextensions.k8s.io/v1beta1 CRDs, which Kubernetes 1.22 removed, so that the
server prunes none of the data that it kept before. It prints the converted files, with findings
on standard error, unless --write is given.`,
		Example: "  crdlint migrate manifests/crds\n  crdlint migrate manifests/crds --write",
		Args:    wantPaths("migrate needs CRDs: files, folders, or - for standard input"),
	}
	f := newFlags(cmd, all)
	write := cmd.Flags().Bool("write", false, "replace the files, unless the server would reject the result or anything else in them would be lost")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if *write && slices.Contains(paths, objects.Stdin) {
			return errors.New("--write cannot replace standard input; leave it out, and redirect the output")
		}
		return f.runWithPlan(nil, func(ctx context.Context, r *invocation) error {
			result, migrations, err := run.Migrate(ctx, r.Plan, paths, cmd.InOrStdin())
			switch {
			case err != nil:
				return err
			case result.Summary.CRDs == 0 && len(result.Findings) == 0:
				r.note("nothing to migrate: every CRD is v1 already")
			}
			if !*write {
				return r.finish(ctx, r.stderr, result, r.print(ctx, migrate.JoinAsYAMLStream(migrations)))
			}
			written, err := migrate.Write(migrations)
			r.note("%s replaced", report.Quantity(written, "file"))
			return r.finish(ctx, r.stdout, result, err)
		})
	}
	return cmd
}
