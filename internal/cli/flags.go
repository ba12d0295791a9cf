package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/meta"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schema/controllergen"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// flags holds the flags that commands share. Each command registers those that apply to it.
type flags struct {
	cmd     *cobra.Command
	catalog rules.Catalog

	format, configFile      string
	timeout                 time.Duration
	enable, disable         []string
	failOn                  string
	baseline, writeBaseline string
	tags                    []string
	crdOptions, kubeVersion string
	controllerGen           string
	shipped                 []string
}

// newFlags registers --format, --config and --timeout on a command that writes a report, and returns the struct that
// receives their values. Its with methods register further flags.
func newFlags(cmd *cobra.Command, all rules.Catalog) *flags {
	f := &flags{cmd: cmd, catalog: all}
	set := cmd.Flags()
	set.StringVar(&f.format, "format", string(report.Text), "the report's `form`: "+report.Series(report.Formats(), "or"))
	f.addConfig()
	f.addTimeout()
	registerCompletion(cmd, "format", report.Formats())
	return f
}

func (f *flags) addConfig() {
	f.cmd.Flags().StringVar(&f.configFile, "config", "", "the settings `file` (default: the nearest .crdlint.yaml)")
}

func (f *flags) addTimeout() {
	f.cmd.Flags().DurationVar(&f.timeout, "timeout", 5*time.Minute, "give up after this long; 0 means never")
}

// withPolicyFlags adds the flags that select which findings are reported and which fail the run.
func (f *flags) withPolicyFlags() *flags {
	set := f.cmd.Flags()
	set.StringSliceVar(&f.enable, "enable", nil, "turn on these `rules` or groups")
	set.StringSliceVar(&f.disable, "disable", nil, "turn off these `rules` or groups")
	set.StringVar(&f.failOn, "fail-on", string(report.Error), "the lowest `severity` that fails the run: error or warning")
	set.StringVar(&f.baseline, "baseline", "", "report only the findings that are not in this `file`")
	set.StringVar(&f.writeBaseline, "write-baseline", "", "accept the current findings, by writing them to this `file`, or - for standard output")
	registerCompletion(f.cmd, "enable", f.catalog.RuleAndGroupNames())
	registerCompletion(f.cmd, "disable", f.catalog.RuleAndGroupNames())
	registerCompletion(f.cmd, "fail-on", []string{string(report.Error), string(report.Warning)})
	return f
}

// withTagsFlag adds the flag of a command that loads Go packages.
func (f *flags) withTagsFlag() *flags {
	f.cmd.Flags().StringSliceVar(&f.tags, "tags", nil, "Go build `tags`")
	return f
}

// withGeneratorFlags adds the flags of a command that generates CRDs.
func (f *flags) withGeneratorFlags() *flags {
	set := f.cmd.Flags()
	set.StringVar(&f.crdOptions, "crd-options", "", "controller-gen's crd `options`, as in maxDescLen=0,allowDangerousTypes=true")
	set.StringVar(&f.kubeVersion, "kube-version", apiserver.Newest().String(), "the oldest Kubernetes `version` to support")
	set.StringVar(&f.controllerGen, "controller-gen", "", "the project's controller-gen: a `release` such as v0.19.0, or the path of a binary")
	return f.withTagsFlag()
}

// withShippedFlag adds the flag that says where the project publishes its CRDs.
func (f *flags) withShippedFlag() *flags {
	f.cmd.Flags().StringArrayVar(&f.shipped, "shipped", nil, "check what users install from this `path`: a file, a folder, a kustomization, a chart, or - for standard input")
	return f
}

// registerCompletion registers shell completion for a flag. In a comma-separated list, it completes the last item.
func registerCompletion(cmd *cobra.Command, flag string, choices []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return completions(choices, typed), cobra.ShellCompDirectiveNoFileComp
	}))
}

func completions(choices []string, typed string) []string {
	earlier := typed[:strings.LastIndexByte(typed, ',')+1]
	var offers []string
	for _, choice := range choices {
		if strings.HasPrefix(earlier+choice, typed) {
			offers = append(offers, earlier+choice)
		}
	}
	return offers
}

func workingDir() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("cannot find the working directory: %w", err)
	}
	return dir, nil
}

// buildPlan reads the settings file, and overrides its values with the flags and the packages from the command line.
func (f *flags) buildPlan(packages []string) (*run.Plan, error) {
	if err := checkChoice("--format", f.format, report.Formats()); err != nil {
		return nil, err
	}
	dir, err := workingDir()
	if err != nil {
		return nil, err
	}
	// file returns the absolute path for the value of a file flag, or "" if the value is empty.
	file := func(name string) string {
		if name == "" {
			return ""
		}
		return safefile.AbsolutePath(dir, name)
	}
	p, err := run.ReadPlan(report.PathsFrom(dir), file(f.configFile))
	if err != nil {
		return nil, err
	}
	if len(packages) > 0 {
		p.LimitToPackages(packages)
	}
	var errs []error
	f.cmd.Flags().Visit(func(flag *pflag.Flag) {
		var err error
		for _, t := range append([]*run.Target{p.Top}, p.APIs...) {
			err = f.applyFlagToTarget(p, t, flag.Name)
		}
		switch flag.Name {
		case "controller-gen":
			p.OtherOutputs.ControllerGen = p.Top.Generator
		case "tags":
			p.OtherOutputs.Tags = p.Top.Packages.Tags
		case "shipped":
			if slices.Contains(f.shipped, standardStream) {
				p.Piped, err = io.ReadAll(io.LimitReader(f.cmd.InOrStdin(), yamldoc.MaxSize+1))
			}
		case "kube-version":
			p.KubeVersion, err = apiserver.ParseRelease(f.kubeVersion)
			p.KubeVersionIsSet = f.kubeVersion != ""
		case "fail-on":
			p.FailOn, p.FailOnIsSet, err = report.Severity(f.failOn), true, config.CheckSeverity(f.failOn)
		case "baseline":
			p.Baseline = file(f.baseline)
		case "write-baseline":
			p.WritesBaseline = f.writeBaseline != ""
			if isStandardOutput(f.writeBaseline, f.cmd.OutOrStdout()) {
				f.writeBaseline = standardStream
			} else {
				f.writeBaseline = file(f.writeBaseline)
			}
		case "timeout":
			if f.timeout < 0 {
				err = errors.New("it cannot be negative; 0 means no limit")
			}
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("--%s: %w", flag.Name, err))
		}
	})
	p.ApplyFlags = func(t *run.Target) {
		f.cmd.Flags().Visit(func(flag *pflag.Flag) {
			_ = f.applyFlagToTarget(p, t, flag.Name) // a wrong value has been reported above
		})
	}
	errs = append(errs, p.Policy.EnableAndDisable(config.SplitNames(f.enable...), config.SplitNames(f.disable...)))
	if p.Baseline != "" && f.writeBaseline == "" && f.cmd.Flags().Lookup("baseline") != nil {
		p.Policy.Baseline, err = policy.ReadBaseline(p.Baseline)
	}
	return p, errors.Join(append(errs, err)...)
}

// applyFlagToTarget overrides a setting of the API t with the value of the named flag.
func (f *flags) applyFlagToTarget(p *run.Plan, t *run.Target, flag string) (err error) {
	dir := p.Paths.Dir
	switch flag {
	case "tags":
		t.Packages.Tags = config.SplitNames(f.tags...)
	case "crd-options":
		t.CRDOptions, err = schema.ParseOptions(f.crdOptions, dir)
	case "shipped":
		// In crdlint breaking, --shipped is a boolean flag, and f.shipped stays nil.
		if f.shipped != nil {
			t.Shipped = p.ShippedAt(lists.Without(f.shipped, []string{""}))
		}
	case "controller-gen":
		if release, notRelease := controllergen.ParseRelease(f.controllerGen); notRelease == nil {
			t.Generator = controllergen.Generator{Release: release}
			return nil
		}
		name := f.controllerGen
		if strings.ContainsAny(name, `/\`) {
			name = safefile.AbsolutePath(dir, name)
		}
		if t.Generator.Path, err = exec.LookPath(name); err != nil {
			return fmt.Errorf("%q is neither a release, such as v0.19.0, nor a program that can be run; correct it, or leave the flag out", f.controllerGen)
		}
	}
	return err
}

// isStandardOutput reports whether a file name stands for a command's output, as - and /dev/stdout do.
func isStandardOutput(name string, out io.Writer) bool {
	file, isFile := out.(*os.File)
	if name == standardStream || !isFile {
		return name == standardStream
	}
	stream, streamErr := file.Stat()
	named, namedErr := os.Stat(name)
	return streamErr == nil && namedErr == nil && os.SameFile(stream, named)
}

func checkChoice(what, value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%s must be %s, not %q", what, report.Series(choices, "or"), value)
}

func explainFlagError(cmd *cobra.Command, err error) error {
	help := "see " + cmd.CommandPath() + " --help"
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		help = suggest.DidYouMeanOr("--"+unknown.GetSpecifiedName(), names, help)
	}
	return fmt.Errorf("%w; %s", err, help)
}

// checkExclusive returns an error if both flags are set.
func (f *flags) checkExclusive(first, second, why string) error {
	if f.cmd.Flags().Changed(first) && f.cmd.Flags().Changed(second) {
		return fmt.Errorf("--%s and --%s do not go together: %s", first, second, why)
	}
	return nil
}

// uncheckedRuleNotes returns a note for --enable and for --disable if the flag names rules that this command does not
// check, and so has no effect on them.
func (f *flags) uncheckedRuleNotes(checked []string) []string {
	if f.cmd.Name() != "validate" && f.cmd.Name() != "test" {
		// Every other command also checks the suppression comments in Go files.
		checked = slices.Concat(checked, meta.SuppressionRules().Names())
	}
	isChecked := func(name string) bool {
		return slices.ContainsFunc(f.catalog, func(rule rules.Rule) bool {
			isNamed := rule.MatchesName(name) || name == string(rules.Hardening) && rule.Hardening != ""
			return isNamed && slices.Contains(checked, rule.Name)
		})
	}
	var notes []string
	for _, flag := range []struct {
		name  string
		rules []string
	}{{"--enable", f.enable}, {"--disable", f.disable}} {
		unchecked := slices.DeleteFunc(config.SplitNames(flag.rules...), isChecked)
		if len(unchecked) > 0 {
			notes = append(notes, fmt.Sprintf("%s %s has no effect, since %s does not check that; crdlint rules says which command does",
				flag.name, strings.Join(unchecked, ","), f.cmd.CommandPath()))
		}
	}
	return notes
}
