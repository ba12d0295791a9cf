package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run"
)

func breakingCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "breaking [packages | --crds PATH | --shipped [PATH...]] --against REF | --against-crds PATH",
		Short: "Report the API changes that break its users, or write release notes",
		Long: `Breaking compares the CRDs of the work tree with those of a git ref, or with CRD files, and
reports each harmful change at the Go or YAML line that makes it. It changes nothing in the repository.

With --changelog, it prints all changes as Markdown for release notes, and exits with status 0.`,
		Example: `  crdlint breaking --against origin/main...HEAD
  crdlint breaking --crds config/crd --against origin/main...HEAD --format markdown
  crdlint breaking ./api/... --against-crds config/crd/bases
  crdlint breaking --against v1.2.0 --changelog
  kubectl get crd -o yaml | crdlint breaking --against-crds -`,
	}
	f, set := newFlags(cmd, all).withPolicyFlags().withGeneratorFlags(), cmd.Flags()
	against := newAgainstFlags(cmd)
	fallback := set.String("default-against", "", "the `ref` to use if neither --against nor --against-crds is given, for hooks and scripts")
	crds := set.StringArray("crds", nil, "take the new CRDs from this `path`, not from Go: a file, a folder, a kustomization, a chart, or - for standard input")
	shipped := set.Bool("shipped", false, "take the new CRDs from each path given as an argument, or else from each path under shipped in the settings")
	asChangelog := set.Bool("changelog", false, "print all changes as Markdown release notes, or as data with --format json")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		old := against.source()
		if old.Paths == nil {
			old.Ref = cmp.Or(old.Ref, *fallback)
		}
		hasRef, hasPaths := old.Ref != "", old.Paths != nil
		switch {
		case hasRef == hasPaths:
			return errors.New("breaking needs one old API to compare with; pass either --against REF or --against-crds PATH")
		case *crds != nil && (len(args) > 0 || *shipped):
			return errors.New("--crds takes the place of packages and of --shipped; give it once for each path")
		case slices.Contains(*crds, ""):
			return errors.New("--crds needs a path")
		case slices.Contains(old.Paths, standardStream) && slices.Contains(slices.Concat(*crds, args), standardStream):
			return errors.New("only one side can come from standard input; save the other in a file")
		case *asChangelog && !slices.Contains([]report.Format{report.Text, report.Markdown, report.JSON}, report.Format(f.format)):
			return errors.New("--changelog prints Markdown, or data with --format json; it has no other format")
		case *asChangelog && f.writeBaseline != "":
			return errors.New("--changelog reports no findings, so there are none for --write-baseline; make two runs")
		}
		isOfFiles, packages := *crds != nil || *shipped, args
		if isOfFiles {
			packages = nil
		}
		return f.runWithPlan(packages, func(ctx context.Context, r *invocation) (err error) {
			var sets [][]config.Shipped
			if isOfFiles {
				if sets, err = r.newCRDSets(ctx, *crds, args); err != nil {
					return err
				}
			}
			var result *run.Outcome
			switch {
			case *asChangelog:
				return r.printChangelog(ctx, sets, old)
			case isOfFiles:
				result, err = run.BreakingFiles(ctx, r.Plan, sets, old)
			default:
				result, err = run.Breaking(ctx, r.Plan, old)
			}
			return r.finish(ctx, r.stdout, result, err)
		})
	}
	return cmd
}

func (r *invocation) printChangelog(ctx context.Context, sets [][]config.Shipped, old run.OldAPISource) error {
	changes, notes, err := run.Changelog(ctx, r.Plan, sets, old)
	if err != nil {
		return err
	}
	for _, note := range notes {
		r.note("crdlint: %s", note)
	}
	if report.Format(r.flags.format) != report.JSON {
		return r.print(ctx, changes.Markdown())
	}
	r.progress.stop()
	return task.Run(ctx, func() error { return report.EncodeJSON(r.stdout, changes) })
}

// againstFlags holds the flags that name the old API.
type againstFlags struct {
	cmd  *cobra.Command
	ref  *string
	crds *[]string
}

func newAgainstFlags(cmd *cobra.Command) againstFlags {
	return againstFlags{
		cmd:  cmd,
		ref:  cmd.Flags().String("against", "", "the git `ref` of the old API; REF...HEAD names the merge base"),
		crds: cmd.Flags().StringArray("against-crds", nil, "the old CRDs: a `path` to a file, a folder, a kustomization or a chart, or - for standard input"),
	}
}

func (f againstFlags) source() run.OldAPISource {
	return run.OldAPISource{Ref: *f.ref, Paths: *f.crds, Stdin: f.cmd.InOrStdin()}
}

// newCRDSets returns the sets of files that hold the new CRDs: one with the paths of --crds or, if there are none, those of --shipped.
// If one of them is standard input, it reads that.
func (r *invocation) newCRDSets(ctx context.Context, crds, shipped []string) (sets [][]config.Shipped, err error) {
	if sets = [][]config.Shipped{r.ShippedAt(crds)}; crds == nil {
		sets = shippedPathSets(r, shipped)
	}
	if sets == nil {
		return nil, errors.New("the settings list nothing under shipped; name the paths after --shipped, or run crdlint init")
	}
	if run.ReadsStdin(slices.Concat(sets...)) {
		r.Piped, err = task.Await(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(r.flags.cmd.InOrStdin(), yamldoc.MaxSize+1)) })
	}
	return sets, err
}

// shippedPathSets returns one single-path set for each distinct path in the parameter named or, if that is empty, in the
// shipped settings. Each copy of the CRDs is compared separately, because different users install each.
func shippedPathSets(r *invocation, named []string) [][]config.Shipped {
	entries := r.AllShipped()
	if len(named) > 0 {
		entries = r.ShippedAt(slices.Compact(slices.Clone(named)))
	}
	return lists.Map(entries, func(entry config.Shipped) []config.Shipped { return []config.Shipped{entry} })
}
