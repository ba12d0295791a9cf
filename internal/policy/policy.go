// Package policy decides which findings a project sees, and how severe they are: by its settings, its suppression
// comments and its baseline.
package policy

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/suggest"
)

// Policy starts from the rules' defaults.
type Policy struct {
	Catalog report.Catalog
	Ignores []Ignore
	// Baseline holds the findings that are accepted for now. It may be nil.
	Baseline Baseline

	// rules holds the rules that are on.
	rules    map[string]report.Rule
	severity map[string]report.Severity
}

// Ignore hides some rules' findings in some files.
type Ignore struct {
	// Rules holds names of rules and groups. Empty means all.
	Rules []string
	// Paths holds globs, relative to Dir and with forward slashes. Empty means all.
	Paths []string
	Dir   string
}

// New returns the policy of a project with no settings.
func New(catalog report.Catalog) *Policy {
	p := &Policy{Catalog: catalog, rules: map[string]report.Rule{}, severity: map[string]report.Severity{}}
	for _, rule := range catalog {
		if !rule.Group.OptIn() {
			p.rules[rule.Name] = rule
		}
	}
	return p
}

// CheckName returns an error unless the name is a rule's or a group's.
func CheckName(catalog report.Catalog, name string) error {
	if len(catalog.Select(name)) > 0 {
		return nil
	}
	return fmt.Errorf("unknown rule %q; %s", name, suggestName(catalog, name))
}

func suggestName(catalog report.Catalog, unknown string) string {
	return suggest.Or(unknown, catalog.Names(), "crdlint rules lists the rules and their groups")
}

// Switch turns rules on and off. A rule's own name wins over its group's, and a later call over an earlier one.
func (p *Policy) Switch(enable, disable []string) error {
	for _, name := range slices.Concat(enable, disable) {
		if err := CheckName(p.Catalog, name); err != nil {
			return err
		}
	}
	for _, rule := range p.Catalog {
		for _, name := range []string{string(rule.Group), rule.Name} {
			if slices.Contains(disable, name) {
				delete(p.rules, rule.Name)
			} else if slices.Contains(enable, name) {
				p.rules[rule.Name] = rule
			}
		}
	}
	return nil
}

// SetSeverity changes the severity of a rule or group. A rule's own name wins over its group's.
func (p *Policy) SetSeverity(name string, severity report.Severity) { p.severity[name] = severity }

// Enabled reports whether a rule is on.
func (p *Policy) Enabled(rule string) bool {
	_, on := p.rules[rule]
	return on
}

// Apply removes from a report what the project does not want to see, counts that, and sorts the rest.
func (p *Policy) Apply(r *report.Report, suppressions *Suppressions) {
	all := report.Sort(r.Findings)
	r.Findings = all[:0] // findings are only ever dropped, so they are filtered in place
	keep := func(f report.Finding) {
		rule, on := p.rules[f.Rule]
		switch {
		case !on:
		case suppressions.hide(f, rule) || slices.ContainsFunc(p.Ignores, func(i Ignore) bool { return i.hides(f, rule) }):
			r.Summary.Suppressed++
		default:
			for _, name := range []string{string(rule.Group), rule.Name} {
				if severity, ok := p.severity[name]; ok {
					f.Severity = severity
				}
			}
			r.Findings = append(r.Findings, f)
		}
	}
	for _, f := range all {
		keep(f)
	}
	for _, f := range suppressions.faults(p, r.Checked) {
		keep(f)
	}
	r.Findings = report.Sort(r.Findings)
	before := len(r.Findings)
	r.Findings = p.Baseline.subtract(r.Findings)
	r.Summary.Baselined += before - len(r.Findings)
}

func (i Ignore) hides(f report.Finding, rule report.Rule) bool {
	if len(i.Rules) > 0 && !slices.ContainsFunc(i.Rules, rule.Answers) {
		return false
	}
	relative, err := filepath.Rel(i.Dir, f.File)
	return len(i.Paths) == 0 || err == nil && slices.ContainsFunc(i.Paths, func(glob string) bool {
		// A glob that matches a folder covers all that is in it.
		name := filepath.ToSlash(relative)
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}
