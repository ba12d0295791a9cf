package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/suggest"
)

// Catalog is a list of rules.
type Catalog []Rule

// Select returns the rule with a name, or the rules of the group with that name. It is empty for an unknown name.
func (c Catalog) Select(name string) Catalog {
	return lists.Filter(c, func(r Rule) bool { return r.MatchesName(name) })
}

// Names returns the names of the rules.
func (c Catalog) Names() []string {
	names := make([]string, len(c))
	for i, r := range c {
		names[i] = r.Name
	}
	return names
}

// RuleAndGroupNames returns the names of the rules, and then those of their groups.
func (c Catalog) RuleAndGroupNames() []string {
	names := c.Names()
	for _, group := range c.Groups() {
		names = append(names, string(group))
	}
	return names
}

// HintForUnknown returns the hint for a name that is neither a rule's nor a group's.
func (c Catalog) HintForUnknown(unknown string) string {
	return suggest.DidYouMeanOr(unknown, c.RuleAndGroupNames(), "crdlint rules lists the rules and their groups")
}

// Groups returns the groups that have rules, in the order of the manual.
func (c Catalog) Groups() []Group {
	all := []Group{Generator, Server, Silent, Hardening, Conventions, Contested, Manifests, Tests, Breaking, Controllers, Meta}
	return slices.DeleteFunc(all, func(g Group) bool { return len(c.Select(string(g))) == 0 })
}

// MatchesName reports whether name is the name of the rule or of its group.
func (r Rule) MatchesName(name string) bool { return r.Name == name || string(r.Group) == name }

// HiddenBy reports whether suppressing name hides this rule's findings. The name may be that of the rule, its group, or a
// rule that it was split from.
func (r Rule) HiddenBy(name string) bool {
	return r.MatchesName(name) || slices.Contains(r.SplitFrom, name)
}

// TerminalList describes each rule in a line, under its group, for a terminal.
func (c Catalog) TerminalList() string {
	width := 0
	for _, r := range c {
		width = max(width, len(r.Name))
	}
	var out strings.Builder
	for _, group := range c.Groups() {
		fmt.Fprintf(&out, "\n%s: %s\n", group, group.description())
		for _, r := range c.Select(string(group)) {
			fmt.Fprintf(&out, "  %-*s  %-7s  %s\n", width, r.Name, r.Severity, r.Summary)
		}
	}
	return strings.TrimPrefix(out.String(), "\n")
}

// Markdown is the manual's page of rules.
func (c Catalog) Markdown() string {
	var out strings.Builder
	out.WriteString("# Rules\n\n<!-- Written by make golden, from the rules' values. -->\n\n" +
		"`crdlint rules` prints this list, and `crdlint explain RULE` one entry. A group's name is accepted wherever a rule's is.\n" +
		"Examples leave out the package clause, the imports and the kind around them.\n\n| Group | Holds |\n|---|---|\n")
	for _, group := range c.Groups() {
		fmt.Fprintf(&out, "| [`%s`](#%[1]s) | %s |\n", group, group.description())
	}
	for _, group := range c.Groups() {
		fmt.Fprintf(&out, "\n## %s\n\n| Rule | Finds |\n|---|---|\n", group)
		for _, r := range c.Select(string(group)) {
			fmt.Fprintf(&out, "| [`%s`](#%[1]s) | %s |\n", r.Name, r.Summary)
		}
		if group == Hardening {
			out.WriteString("\nThese rules of other groups have findings that are reported only under `hardening`, or if the rule is enabled by its name:\n\n| Rule | Only then |\n|---|---|\n")
			for _, r := range lists.Filter(c, func(r Rule) bool { return r.Hardening != "" }) {
				fmt.Fprintf(&out, "| [`%s`](#%[1]s) | %s |\n", r.Name, strings.TrimSuffix(r.Hardening, "."))
			}
		}
		for _, r := range c.Select(string(group)) {
			fmt.Fprintf(&out, "\n### %s\n\n%s", r.Name, r.Markdown())
		}
	}
	return out.String()
}
