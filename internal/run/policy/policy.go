// Package policy decides which findings a project sees, and how severe they are: by its settings, its suppression
// comments and its baseline.
package policy

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

// Policy starts from the rules' defaults.
type Policy struct {
	Catalog rules.Catalog
	// Baseline holds the findings that are accepted for now. It may be nil.
	Baseline Baseline

	// enabled holds the rules that are on.
	enabled map[string]rules.Rule
	// severity is by rule or group. A rule's own name wins over its group's.
	severity map[string]report.Severity
	ignores  []ignore
	// accepted holds the names of breaking changes.
	accepted []string
}

// ignore hides some rules' findings in some files. An empty list means all.
type ignore struct {
	// rules holds names of rules and groups, and paths globs with forward slashes, relative to dir.
	rules, paths []string
	dir          string
}

// New returns the policy that a project's settings ask for.
func New(catalog rules.Catalog, s *config.Settings) (*Policy, error) {
	p := &Policy{Catalog: catalog, enabled: map[string]rules.Rule{}, severity: map[string]report.Severity{}, accepted: s.AcceptedBreaks}
	var err error
	names := func(values ...config.Value) []string {
		var texts []string
		for _, value := range values {
			err, texts = cmp.Or(err, value.Refuse(CheckName(catalog, value.Text))), append(texts, value.Text)
		}
		return texts
	}
	for _, rule := range catalog {
		if !rule.Group.OptIn() || slices.ContainsFunc(s.House, func(entry config.HouseRule) bool { return entry.Rule == rule.Name }) {
			p.enabled[rule.Name] = rule
		}
	}
	for _, entry := range s.Severities {
		if name := names(entry.Rule)[0]; entry.Level != "" {
			p.severity[name] = report.Severity(entry.Level)
		}
	}
	for _, entry := range s.Ignores {
		p.ignores = append(p.ignores, ignore{rules: names(entry.Rules...), paths: entry.Paths, dir: s.Dir})
	}
	enable, disable := names(s.Enable...), names(s.Disable...)
	if err != nil {
		return nil, err
	}
	return p, p.Switch(enable, disable)
}

// CheckName returns an error unless the name is a rule's or a group's.
func CheckName(catalog rules.Catalog, name string) error {
	if len(catalog.Select(name)) > 0 {
		return nil
	}
	return fmt.Errorf("unknown rule %q; %s", name, suggestName(catalog, name))
}

func suggestName(catalog rules.Catalog, unknown string) string {
	return suggest.Or(unknown, catalog.Choices(), "crdlint rules lists the rules and their groups")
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
				delete(p.enabled, rule.Name)
			} else if slices.Contains(enable, name) {
				p.enabled[rule.Name] = rule
			}
		}
	}
	return nil
}

// Enabled returns those of some rules that are on.
func (p *Policy) Enabled(catalog rules.Catalog) rules.Catalog {
	return slices.DeleteFunc(slices.Clone(catalog), func(rule rules.Rule) bool {
		_, on := p.enabled[rule.Name]
		return !on
	})
}

// ran reports whether a rule, or any rule of a group, is on and among those checked.
func (p *Policy) ran(name string, checked []string) bool {
	return slices.ContainsFunc(checked, func(ruleName string) bool {
		rule, on := p.enabled[ruleName]
		return on && rule.Answers(name)
	})
}

// Apply removes from a report what the project does not want to see, counts that, and sorts the rest.
func (p *Policy) Apply(r *report.Report, suppressions *Suppressions) {
	all := report.Sort(r.Findings)
	r.Findings = all[:0] // findings are only ever dropped, so they are filtered in place
	keep := func(f report.Finding) {
		rule, on := p.enabled[f.Rule]
		switch {
		case !on:
		case f.Waived:
			suppressions.hide(f, rule)
		case suppressions.hide(f, rule) || slices.ContainsFunc(p.ignores, func(i ignore) bool { return i.hides(f, rule) }):
			r.Summary.Suppressed++
		case p.accepts(f):
			r.Summary.Accepted++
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
	r.Findings = p.Baseline.subtract(r.Findings, p.enabled)
	r.Summary.Baselined += before - len(r.Findings)
}

func (p *Policy) accepts(f report.Finding) bool {
	return f.Change != "" && slices.ContainsFunc(append([]string{f.Change}, f.OtherChanges...), func(name string) bool {
		return slices.Contains(p.accepted, strings.TrimSpace(name))
	})
}

func (i ignore) hides(f report.Finding, rule rules.Rule) bool {
	if len(i.rules) > 0 && !slices.ContainsFunc(i.rules, rule.HiddenBy) {
		return false
	}
	relative, err := filepath.Rel(i.dir, f.File)
	return len(i.paths) == 0 || err == nil && slices.ContainsFunc(i.paths, func(glob string) bool {
		// A glob that matches a folder covers all that is in it.
		name := filepath.ToSlash(relative)
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}
