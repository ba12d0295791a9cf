// Package policy decides which findings a project sees, and how severe they are: by its settings, its suppression
// comments and its baseline. The runner calls Apply once, on the findings of all APIs together, because whether a
// suppression is used or a baseline entry is left over depends on all of them.
package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

// Policy holds a project's choices about findings: which rules are on, their severities, and what is hidden. Anything that
// the project does not set keeps the rule's default.
type Policy struct {
	Catalog rules.Catalog
	// Baseline holds the findings that are accepted for now. It may be nil.
	Baseline Baseline

	// enabled holds the rules that are on.
	enabled map[string]rules.Rule
	// hardened holds the rules whose hardening findings are shown too.
	hardened map[string]bool
	// severity maps the name of a rule or group to a severity. The entry for a rule takes precedence over the entry for
	// its group.
	severity map[string]report.Severity
	ignores  []ignoreEntry
	accepted []config.AcceptedBreak
}

// ignoreEntry hides the findings of some rules in some files. An empty rules list means all rules, and an empty paths list all
// files.
type ignoreEntry struct {
	// rules holds names of rules and groups. paths holds globs with forward slashes, relative to dir.
	rules, paths []string
	dir          string
}

// New returns the policy that a project's settings ask for.
func New(catalog rules.Catalog, s *config.Settings) (*Policy, error) {
	p := &Policy{Catalog: catalog, enabled: map[string]rules.Rule{}, hardened: map[string]bool{}, severity: map[string]report.Severity{}, accepted: s.AcceptedBreaks}
	var err error
	names := func(values ...config.Value) []string {
		var texts []string
		for _, value := range values {
			err, texts = cmp.Or(err, value.WrapError(CheckRuleOrGroupName(catalog, value.Text))), append(texts, value.Text)
		}
		return texts
	}
	for _, rule := range catalog {
		if !rule.IsOptIn() || slices.ContainsFunc(s.House, func(entry config.HouseRule) bool { return entry.Rule == rule.Name }) {
			p.enabled[rule.Name] = rule
		}
	}
	for _, entry := range s.Severities {
		if name := names(entry.Rule)[0]; entry.Level != "" {
			p.severity[name] = report.Severity(entry.Level)
		}
	}
	for _, entry := range s.Ignores {
		p.ignores = append(p.ignores, ignoreEntry{rules: names(entry.Rules...), paths: entry.Paths, dir: s.Dir})
	}
	enable, disable := names(s.Enable...), names(s.Disable...)
	if err != nil {
		return nil, err
	}
	return p, p.EnableAndDisable(enable, disable)
}

// CheckRuleOrGroupName returns an error unless the name is a rule's or a group's.
func CheckRuleOrGroupName(catalog rules.Catalog, name string) error {
	if len(catalog.Select(name)) > 0 {
		return nil
	}
	return fmt.Errorf("unknown rule %q; %s", name, catalog.HintForUnknown(name))
}

// EnableAndDisable turns rules on and off. Naming a rule takes precedence over naming its group, and a later call overrides an
// earlier one. Naming a rule, or the group hardening, also decides about the rule's hardening findings.
func (p *Policy) EnableAndDisable(enable, disable []string) error {
	for _, name := range slices.Concat(enable, disable) {
		if err := CheckRuleOrGroupName(p.Catalog, name); err != nil {
			return err
		}
	}
	for _, rule := range p.Catalog {
		for _, name := range []string{string(rule.Group), rule.Name} {
			if slices.Contains(disable, name) {
				delete(p.enabled, rule.Name)
			} else if slices.Contains(enable, name) && (name == rule.Name || !rule.OnlyByName) {
				p.enabled[rule.Name] = rule
			}
		}
		for _, name := range []string{string(rules.Hardening), rule.Name} {
			if slices.Contains(disable, name) || slices.Contains(enable, name) {
				p.hardened[rule.Name] = !slices.Contains(disable, name)
			}
		}
	}
	return nil
}

// Enabled returns the rules of a catalog that are on.
func (p *Policy) Enabled(catalog rules.Catalog) rules.Catalog {
	return lists.Filter(catalog, func(rule rules.Rule) bool {
		_, on := p.enabled[rule.Name]
		return on
	})
}

// didRun reports whether the named rule, or any rule of the named group, is both enabled and listed in checked.
func (p *Policy) didRun(name string, checked []string) bool {
	return slices.ContainsFunc(checked, func(ruleName string) bool {
		rule, on := p.enabled[ruleName]
		return on && rule.MatchesName(name)
	})
}
