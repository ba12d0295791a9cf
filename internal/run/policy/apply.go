package policy

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/meta"
)

// Filtered is the findings that the user sees, and how many others were hidden for each reason.
type Filtered struct {
	Findings                        []report.Finding
	Suppressed, Accepted, Baselined int
	// Hardening holds the findings that are not shown because the group hardening is off.
	Hardening []report.Finding
}

// Comments holds the suppression comments that one command has read.
type Comments struct {
	Suppressions []Suppression
	// Checked names the rules that the command runs if they are enabled. A comment can only be unused for those.
	Checked []string
	// Part is the report.Finding.Part of the findings about these comments.
	Part string
}

// Apply removes the findings that the project's suppressions, settings and baseline hide, and adds findings about
// malformed or unused suppressions. It does not modify its arguments.
func (p *Policy) Apply(outcome rules.Outcome, byCommand ...Comments) (Filtered, error) {
	result := Filtered{Findings: slices.Grow([]report.Finding(nil), len(outcome.Findings))}
	comments := newSuppressor(slices.Concat(lists.Map(byCommand, func(c Comments) []Suppression { return c.Suppressions })...))
	for _, d := range outcome.Dismissed {
		comments.hides(p.enabled[d.Rule], d.At)
	}
	p.filter(&result, outcome.Findings, comments)

	var aboutComments []report.Finding
	for _, c := range byCommand {
		audited := comments.audit(c.Suppressions, func(name string) bool { return p.didRun(name, c.Checked) })
		found, err := rules.Run(p.Enabled(p.Catalog), meta.SuppressionInput{Suppressions: audited, Catalog: p.Catalog})
		if err != nil {
			return Filtered{}, err
		}
		for _, f := range found.Findings {
			f.Part = c.Part
			aboutComments = append(aboutComments, f)
		}
	}
	p.filter(&result, report.SortAndDeduplicate(aboutComments), comments)

	found := report.SortAndDeduplicate(result.Findings)
	before := len(found)
	result.Findings = p.Baseline.subtract(found, p.enabled)
	result.Baselined = before - len(result.Findings)
	return result, nil
}

// filter adds findings to a result, with the severity that the project gives them, or counts them as hidden.
func (p *Policy) filter(result *Filtered, findings []report.Finding, comments *suppressor) {
	for _, f := range findings {
		rule := p.enabled[f.Rule]
		severity := cmp.Or(p.severity[rule.Name], p.severity[string(rule.Group)], f.Severity)
		if f.Hardening {
			// Such a finding belongs to the group hardening too.
			rule.SplitFrom = append(slices.Clip(rule.SplitFrom), string(rules.Hardening))
			severity = cmp.Or(p.severity[rule.Name], p.severity[string(rules.Hardening)], severity)
		}
		isIgnored := slices.ContainsFunc(p.ignores, func(i ignoreEntry) bool { return i.hides(rule, f.File) })
		// A suppression counts as used even if the finding is not shown, because an earlier release showed it.
		switch isSuppressed := comments.hides(rule, f.Position) || isIgnored; {
		case f.Hardening && !p.hardened[f.Rule]:
			result.Hardening = append(result.Hardening, f)
		case isSuppressed:
			result.Suppressed++
		case f.Change != "" && p.ReasonsToAccept(f.ChangeNames()...) != nil:
			result.Accepted++
		default:
			f.Severity = severity
			result.Findings = append(result.Findings, f)
		}
	}
}

// ReasonsToAccept returns the reasons that the settings give for accepting a breaking change, which may go by several names. There
// are several if it was accepted in steps, and none if it is not accepted.
func (p *Policy) ReasonsToAccept(names ...string) (reasons []string) {
	accepted := lists.Map(p.accepted, func(entry config.AcceptedBreak) string { return entry.Change })
	for _, name := range names {
		for _, change := range breaking.AcceptedBy(strings.TrimSpace(name), accepted) {
			if reason := p.accepted[slices.Index(accepted, change)].Reason; !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
		}
	}
	return reasons
}

func (i ignoreEntry) hides(rule rules.Rule, file string) bool {
	if len(i.rules) > 0 && !slices.ContainsFunc(i.rules, rule.HiddenBy) {
		return false
	}
	relative, err := filepath.Rel(i.dir, file)
	return len(i.paths) == 0 || err == nil && slices.ContainsFunc(i.paths, func(glob string) bool {
		// A glob that matches a folder covers all that is in it.
		name := filepath.ToSlash(relative)
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}
