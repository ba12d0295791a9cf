package rules

import (
	"fmt"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/crdlint/crdlint/internal/report"
)

const explainWidth = 100

// Explain describes the rule for a terminal.
func (r Rule) Explain() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s\n%s\n\n%s\n", r.Name, r.Summary, r.severityAndGroup(), wordwrap.WrapString(r.wholeDetails(), explainWidth))
	for _, example := range r.examples() {
		code := "\n" + strings.ReplaceAll(example.code, "\t", "    ")
		fmt.Fprintf(&out, "\n%s:\n%s\n", example.label, strings.ReplaceAll(strings.ReplaceAll(code, "\n", "\n    "), "\n    \n", "\n\n"))
	}
	return out.String()
}

// Markdown describes the rule, without a heading.
func (r Rule) Markdown() string {
	language := "go"
	if r.Group == Manifests || r.Group == Tests {
		language = "yaml"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n\n%s\n", r.severityAndGroup(), r.wholeDetails())
	for _, example := range r.examples() {
		fmt.Fprintf(&out, "\n%s:\n\n```%s\n%s\n```\n", example.label, language, example.code)
	}
	return out.String()
}

func (r Rule) wholeDetails() string {
	if r.Hardening == "" {
		return r.Details
	}
	return r.Details + "\n\nOnly under `hardening`, or if the rule is enabled by its name: " + r.Hardening
}

func (r Rule) severityAndGroup() string {
	state := "on"
	if r.IsOptIn() || r.Hardening == AllFindings {
		state = "off"
	}
	return fmt.Sprintf("Severity: %s. Group: %s. Default: %s.", r.Severity, r.Group, state)
}

type example struct{ label, code string }

func (r Rule) examples() []example {
	switch {
	case r.Bad == "":
		return nil
	case r.Group == Breaking:
		return []example{{"Before", r.Good}, {"After", r.Bad}}
	}
	return []example{{"Bad", r.Bad}, {"Good", r.Good}}
}

// Help describes the rules for the report formats that include rule documentation, such as SARIF.
func (c Catalog) Help() []report.RuleHelp {
	help := make([]report.RuleHelp, len(c))
	for i, r := range c {
		help[i] = report.RuleHelp{Name: r.Name, Severity: r.Severity, Summary: r.Summary, Details: r.Details, Text: r.Explain(), Markdown: r.Markdown()}
	}
	return help
}
