package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run/policy"
)

func rulesCommand(all rules.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rules",
		Short:   "List the rules, by group",
		Example: "  crdlint rules\n  crdlint rules --format json",
		Args:    wantArgs(0, "rules takes no arguments; to read about one rule, run crdlint explain RULE"),
	}
	formats := []string{string(report.Text), string(report.JSON), string(report.Markdown)}
	format := cmd.Flags().String("format", string(report.Text), "the list's `form`: text, json or markdown")
	registerCompletion(cmd, "format", formats)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkChoice("--format", *format, formats); err != nil {
			return err
		}
		if *format == string(report.JSON) {
			return report.EncodeJSON(cmd.OutOrStdout(), all)
		}
		text := all.TerminalList()
		if *format == string(report.Markdown) {
			text = all.Markdown()
		}
		_, err := io.WriteString(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}

func explainCommand(all rules.Catalog) *cobra.Command {
	return &cobra.Command{
		Use:     "explain RULE",
		Short:   "Describe a rule, with a bad and a good example",
		Example: "  crdlint explain list-type\n  crdlint explain conventions",
		Args:    wantArgs(1, "explain takes the name of one rule or group; crdlint rules lists them"),
		ValidArgsFunction: func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return completions(all.RuleAndGroupNames(), typed), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := policy.CheckRuleOrGroupName(all, args[0]); err != nil {
				return err
			}
			selected := all.Select(args[0])
			text := selected.TerminalList()
			if selected[0].Name == args[0] {
				text = selected[0].Explain()
			}
			_, err := io.WriteString(cmd.OutOrStdout(), text)
			return err
		},
	}
}

func wantArgs(count int, message string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != count {
			return errors.New(message)
		}
		return nil
	}
}
