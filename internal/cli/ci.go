package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/project"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run"
)

func ciCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ci [--against REF | --against-crds PATH]",
		Short: "Run every check that the settings describe, with one report",
		Long: `The ci command runs all of these parts that apply to the project, and changes none of its files:

  check        the Go API types and their CRDs, as crdlint with no command does
  generate     whether the generated files are up to date, as crdlint generate --check does
  shipped      the CRDs, roles and webhooks of the charts and other places under shipped
  controllers  the code of controllers and webhooks
  validate     the manifests under samples
  test         the *.crdtest.yaml files
  breaking     the changes since an older API, if --against or --against-crds is given

The report ends with a line for each part. The exit status is 0 if none fails, 1 if one has an
error or a warning, and 2 if one could not be done.`,
		Example: `  crdlint ci
  crdlint ci --against origin/main...HEAD --format github
  crdlint ci --write-baseline crdlint-baseline.json`,
		Args: wantArgs(0, "ci takes no arguments; it reads the packages and samples from .crdlint.yaml, which crdlint init writes"),
	}
	f := newFlags(cmd, all).withPolicyFlags().withGeneratorFlags().withShippedFlag()
	cmd.Flags().Lookup("fail-on").DefValue = string(report.Warning)
	against := newAgainstFlags(cmd)
	summaryFile := cmd.Flags().String("summary-file", "", "also append the report, as Markdown, to this `file`, such as $GITHUB_STEP_SUMMARY")
	cmd.RunE = func(*cobra.Command, []string) error {
		old := against.source()
		if old.Ref != "" && old.Paths != nil {
			return errors.New("ci compares with one old API; pass either --against REF or --against-crds PATH")
		}
		if err := checkStdinReadOnce(old.Paths, f.shipped); err != nil {
			return err
		}
		return f.runWithPlan(nil, func(ctx context.Context, r *invocation) error {
			if !r.FailOnIsSet {
				r.FailOn = report.Warning
			}
			result, err := run.CI(ctx, r.Plan, old)
			if err != nil {
				return err
			}
			result.Notes = append(result.Notes, project.CompareWithMakefile(r.Plan)...)
			err = r.finish(ctx, r.stdout, result, r.reportPartsNotDone(result.Parts))
			if *summaryFile != "" {
				if err := r.appendMarkdown(ctx, *summaryFile, result); err != nil {
					return fmt.Errorf("cannot write --summary-file: %w; name a file in a folder that exists", err)
				}
			}
			return err
		})
	}
	return cmd
}

// reportPartsNotDone prints the whole error of each part that could not be done, of which the report has only the first line. It
// returns errNotDone if there is such a part.
func (r *invocation) reportPartsNotDone(parts []report.Part) error {
	var messages []string
	namesByMessage := map[string][]string{}
	for _, part := range lists.Filter(parts, func(part report.Part) bool { return part.Err != nil }) {
		message := part.Err.Error()
		if !slices.Contains(messages, message) {
			messages = append(messages, message)
		}
		namesByMessage[message] = append(namesByMessage[message], part.Name)
	}
	for _, message := range messages {
		r.note("crdlint: %s could not be done: %s", report.Series(namesByMessage[message], "and"), message)
	}
	if messages == nil {
		return nil
	}
	if r.WritesBaseline {
		r.note("crdlint: no baseline was written, because it would lack the findings of those parts")
	}
	return errNotDone
}

func (r *invocation) appendMarkdown(ctx context.Context, file string, result *run.Outcome) error {
	var text bytes.Buffer
	if err := result.Write(&text, report.WriteOptions{Format: report.Markdown, Paths: r.Paths}); err != nil {
		return err
	}
	// Opening a named pipe may block.
	return task.Run(ctx, func() error { return safefile.Append(safefile.AbsolutePath(r.Paths.Dir, file), text.Bytes()) })
}
