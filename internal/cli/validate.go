package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run"
)

func validateCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate [PATH...]",
		Short: "Check manifests, or a cluster's stored objects, as the API server would",
		Long: `Validate checks each object as the server does on creation, with strict field validation, and
reports every problem at its YAML line. A PATH is a file, a folder, a kustomization, or - for
standard input. With no PATH, it checks what the settings list under samples, Markdown included.

With --old, an object that also exists at that path is checked as an update of the old object.
In a Markdown file, the objects are read from the fenced code blocks.

With --stored, each PATH is the output of kubectl get, and validate says which of those objects
would be unreadable, stuck, pruned or only ratcheted after an upgrade to the new CRDs.

Schemas come from the Go packages of the API, from --crds, and from CRDs among the manifests.`,
		Example: `  crdlint validate config/samples
  crdlint validate examples --api ./pkg/apis/...
  helm template chart | crdlint validate - --crds config/crd/bases
  kubectl get widgets -A -o yaml | crdlint validate deploy --old -
  kubectl get widgets -A -o yaml | crdlint validate --stored -
  crdlint validate README.md docs --markdown`,
	}
	f := newFlags(cmd, all).withPolicyFlags().withGeneratorFlags()
	schemas := newSchemaFlags(cmd)
	old := cmd.Flags().StringArray("old", nil, "check objects as updates of those at this `path`; may be repeated")
	markdown := cmd.Flags().Bool("markdown", false, "read the Markdown files in folders too")
	stored := cmd.Flags().Bool("stored", false, "take each PATH as the objects of a cluster, and check whether they survive the new CRDs")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		switch err := checkStdinReadOnce(paths, *old, schemas.crds, []string{schemas.shipped}); {
		case err != nil:
			return err
		case *stored && (*old != nil || *markdown):
			return errors.New("--stored reads only the objects of a cluster; leave out --old and --markdown")
		case *stored && len(paths) == 0:
			return errors.New("--stored needs the output of kubectl get KIND -A -o yaml: name its file, or - for standard input")
		case *stored:
			return f.runWithPlan(schemas.packages, func(ctx context.Context, r *invocation) error {
				result, err := run.ValidateStored(ctx, r.Plan, paths, schemas.schemaSources(), cmd.InOrStdin())
				return r.finish(ctx, r.stdout, result, err)
			})
		}
		return f.runWithPlan(schemas.packages, func(ctx context.Context, r *invocation) error {
			manifests := run.Manifests{Paths: paths, Markdown: objects.NamedMarkdown}
			if len(paths) == 0 {
				manifests = r.SampleManifests()
			}
			if manifests.Paths == nil {
				return errors.New("validate needs manifests: files, folders, or - for standard input; or list them under samples in .crdlint.yaml")
			}
			if manifests.Old = *old; *markdown {
				manifests.Markdown = objects.AllMarkdown
			}
			result, err := run.Validate(ctx, r.Plan, manifests, schemas.schemaSources(), cmd.InOrStdin())
			return r.finish(ctx, r.stdout, result, err)
		})
	}
	return cmd
}

// schemaFlags holds the flags that choose the schemas against which objects are validated.
type schemaFlags struct {
	packages, crds []string
	shipped        string
}

func newSchemaFlags(cmd *cobra.Command) *schemaFlags {
	s := &schemaFlags{}
	cmd.Flags().StringSliceVar(&s.packages, "api", nil, "the Go `packages` of the API (default: those of the settings, else those that declare one)")
	cmd.Flags().StringArrayVar(&s.crds, "crds", nil, "take schemas from the CRDs at this `path`; may be repeated")
	cmd.Flags().StringVar(&s.shipped, "shipped", "", "take schemas from the CRDs that users get from this `path`, which may be a kustomization or a chart")
	cmd.MarkFlagsMutuallyExclusive("crds", "shipped")
	return s
}

func (s *schemaFlags) schemaSources() run.SchemaSources {
	return run.SchemaSources{FromAPI: len(s.packages) > 0, CRDs: s.crds, Shipped: s.shipped}
}

// checkStdinReadOnce returns an error if more than one list of paths names standard input.
func checkStdinReadOnce(lists ...[]string) error {
	readers := slices.DeleteFunc(lists, func(paths []string) bool { return !slices.Contains(paths, objects.Stdin) })
	if len(readers) > 1 {
		return errors.New("standard input can be read only once; save one of the inputs in a file, and name that in place of -")
	}
	return nil
}

func wantPaths(message string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New(message)
		}
		return nil
	}
}
