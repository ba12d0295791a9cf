package cli

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/project"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run"
)

// standardStream is the file name that stands for standard input or output.
const standardStream = "-"

func generateCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate [packages] [-o DIR]",
		Short: "Check the API, then write its CRDs and other generated files",
		Long: `Generate writes the same files as controller-gen crd, byte for byte, unless the check finds an
error. With deepCopy, rbac and webhooks in the settings, it does the same for controller-gen's
object, rbac and webhook generators. It can also write JSON Schemas for kubeconform and editors,
and the API's reference, and update the CRDs in a chart or another shipped copy with write: true.
It leaves unchanged files alone, and never touches other files in a folder.`,
		Example: `  crdlint generate ./api/... -o config/crd/bases
  crdlint generate ./api/... -o config/crd/bases --check
  crdlint generate ./api/... --json-schema schemas --reference docs/api.md
  crdlint generate ./api/... -o - --crd-options maxDescLen=0 | kubectl apply -f -`,
	}
	f := newFlags(cmd, all).withPolicyFlags().withGeneratorFlags().withShippedFlag()
	for _, output := range emit.Outputs() {
		about := output.About()
		cmd.Flags().StringP(about.Flag, about.Shorthand, "", about.Help)
		if !about.IsFile {
			cobra.CheckErr(cmd.MarkFlagDirname(about.Flag))
		}
	}
	check := cmd.Flags().Bool("check", false, "write nothing, and fail if a file is missing, differs or is left over")
	cobra.CheckErr(cmd.Flags().MarkHidden("write-baseline"))
	cmd.RunE = func(_ *cobra.Command, packages []string) error {
		if cmd.Flags().Changed("write-baseline") {
			return errors.New("generate does not write a baseline; run crdlint --write-baseline FILE first, then generate with --baseline FILE")
		}
		named := outputsFromFlags(cmd.Flags())
		besideCRDs := named.With(config.OutputDir, "")
		if slices.Contains(slices.Collect(maps.Values(besideCRDs)), standardStream) {
			return errors.New("only CRDs can go to standard output; give --json-schema a folder, and --reference a file")
		}
		return f.runWithPlan(packages, func(ctx context.Context, r *invocation) error {
			var folders, copies, streams int
			for _, t := range r.APIs {
				if redirectsCRDs(t.Outputs, named, r.Paths.Dir) {
					r.OtherOutputs.Generators, t.Shipped = nil, withoutWrite(t.Shipped)
				}
				t.Outputs = overrideOutputs(t.Outputs, named, r.Paths.Dir)
				switch {
				case t.Outputs[config.OutputDir] == standardStream:
					streams++
				case len(t.Outputs) > 0 || t.WritesShipped():
					folders++
				}
				copies += len(t.Shipped)
			}
			if r.OtherOutputs.Generators != nil && streams == 0 {
				folders++
			}
			switch {
			case folders+streams == 0 && copies > 0 && !*check:
				return errors.New("the settings have no outputDir, since the shipped CRDs come from the project's own build; " +
					"run that build, or compare with crdlint generate --check; to have generate update a copy, set write: true in its entry of shipped")
			case folders+streams+copies == 0:
				return errors.New("generate needs a folder for the CRDs; pass -o DIR, or -o - for standard output, or set outputDir in .crdlint.yaml")
			case *check && streams > 0:
				return errors.New("--check compares the files in a folder; name one with -o")
			case streams > 0 && folders > 0:
				return errors.New("some entries of apis write to standard output, and others to a folder; give each a folder, or pass -o -")
			case *check:
				result, err := run.Compare(ctx, r.Plan)
				if result != nil {
					result.Notes = append(result.Notes, project.CompareWithMakefile(r.Plan)...)
				}
				return r.finish(ctx, r.stdout, result, err)
			case streams > 0 && len(besideCRDs) > 0:
				return errors.New("with the CRDs on standard output, generate writes no file; name a folder with -o, or make two runs")
			case streams > 0:
				r.OtherOutputs.Generators = nil
				return r.generateToStdout(ctx)
			}
			return r.generate(ctx)
		})
	}
	return cmd
}

func withoutWrite(entries []config.Shipped) []config.Shipped {
	return lists.Map(entries, func(entry config.Shipped) config.Shipped {
		entry.Write = false
		return entry
	})
}

// outputsFromFlags returns the paths that the flags give, as the user wrote them.
func outputsFromFlags(set *pflag.FlagSet) (named config.Outputs) {
	for _, output := range emit.Outputs() {
		named = named.With(output.About().Setting, set.Lookup(output.About().Flag).Value.String())
	}
	return named
}

// overrideOutputs returns the outputs from the settings, overridden by the outputs that the flags name.
func overrideOutputs(settings, named config.Outputs, dir string) config.Outputs {
	var fromFlags config.Outputs
	for setting, path := range named {
		if path != standardStream {
			path = safefile.AbsolutePath(dir, path)
		}
		fromFlags = fromFlags.With(setting, path)
	}
	if redirectsCRDs(settings, named, dir) {
		return fromFlags
	}
	for setting, path := range fromFlags {
		settings = settings.With(setting, path)
	}
	return settings
}

// redirectsCRDs reports whether -o sends the CRDs somewhere other than outputDir. The user then does not expect any committed
// file to change, so the other outputs of the settings are dropped too.
func redirectsCRDs(settings, named config.Outputs, dir string) bool {
	committed, flag := settings[config.OutputDir], named[config.OutputDir]
	return committed != "" && flag != "" && committed != flag && committed != safefile.AbsolutePath(dir, flag)
}

func (r *invocation) generateToStdout(ctx context.Context) error {
	result, files, err := run.Generate(ctx, r.Plan)
	if err := r.finishBeforeWriting(ctx, r.stderr, result, err); err != nil {
		return err
	}
	var stream strings.Builder
	for _, file := range files {
		stream.Write(file.Content)
	}
	return r.print(ctx, stream.String())
}

func (r *invocation) generate(ctx context.Context) error {
	result, folders, err := run.Update(ctx, r.Plan)
	if len(folders) == 0 {
		return r.finishBeforeWriting(ctx, r.stdout, result, err)
	}
	err = r.finish(ctx, r.stdout, result, err)
	for _, folder := range folders {
		if len(folder.Files) > 0 {
			r.note("%s: %d written, %d unchanged", folder.Label(r.Paths), folder.Written, len(folder.Files)-folder.Written)
		}
	}
	return err
}

// finishBeforeWriting is like finish, but adds the note "nothing was written" if the findings fail the run.
func (r *invocation) finishBeforeWriting(ctx context.Context, w io.Writer, result *run.Outcome, runErr error) error {
	err := r.finish(ctx, w, result, runErr)
	if errors.Is(err, errFindings) {
		r.note("nothing was written")
	}
	return err
}
