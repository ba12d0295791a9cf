package run

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/safefile"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run/policy"
)

// result is what a command has found, before the project's policy is applied.
type result struct {
	found rules.Outcome
	// scope describes what was checked. It is needed to update the baseline, and to tell whether a suppression is unused.
	scope        policy.Scope
	suppressions []policy.Suppression
	summary      report.Summary
	notes        []string
	generators   []report.Generator
	// unchecked is why a part of the input was not checked.
	unchecked error
	sources   []source
	// part is the part of crdlint ci that findings about the suppressions are counted under.
	part string
	// afterPolicy holds functions that add the notes which depend on what the policy hides.
	afterPolicy []func(*Outcome)
}

// withEachFinding returns a copy of the result in which the function change has been applied to each finding.
func (r result) withEachFinding(change func(*report.Finding)) result {
	r.found.Findings = slices.Clone(r.found.Findings)
	for i := range r.found.Findings {
		change(&r.found.Findings[i])
	}
	return r
}

// source has the text of some of the files that findings may be in. It returns nil for any other file.
type source interface{ Source(file string) []byte }

// runRules runs the enabled rules of a catalog whose check takes the type Input.
func runRules[Input any](ctx context.Context, p *Plan, catalog rules.Catalog, input Input) (result, error) {
	catalog = rules.WithInput[Input](catalog)
	found, err := task.Await(ctx, func() (rules.Outcome, error) { return rules.Run(p.Policy.Enabled(catalog), input) })
	return result{found: found, scope: policy.Scope{Rules: catalog.Names()}}, err
}

// merge joins the results of several APIs, or of several groups of rules.
func merge(results ...result) (all result) {
	for _, r := range results {
		all.scope.Rules = append(all.scope.Rules, r.scope.Rules...)
		all.scope.Parts = append(all.scope.Parts, r.scope.Parts...)
		all.suppressions = append(all.suppressions, r.suppressions...)
		all.summary = all.summary.Plus(r.summary)
		all.notes = append(all.notes, lists.Without(r.notes, all.notes)...)
		all.generators = append(all.generators, lists.Without(r.generators, all.generators)...)
		all.unchecked = cmp.Or(all.unchecked, r.unchecked)
		all.sources = append(all.sources, r.sources...)
		all.part, all.afterPolicy = cmp.Or(all.part, r.part), append(all.afterPolicy, r.afterPolicy...)
	}
	all.found = rules.Join(lists.Map(results, func(r result) rules.Outcome { return r.found })...)
	return all
}

// Outcome is the report of a command, and what the command looked at.
type Outcome struct {
	*report.Report
	// Scopes has one entry for each command that has run. Only crdlint ci runs several.
	Scopes []policy.Scope
	// hardening holds the findings that are left out because that group is off.
	hardening []report.Finding
}

// CheckedRules names the rules that the command runs if they are enabled.
func (o *Outcome) CheckedRules() []string {
	return slices.Concat(lists.Map(o.Scopes, func(s policy.Scope) []string { return s.Rules })...)
}

// finish merges the results of one command, and applies the project's suppressions, ignores and baseline to them.
func finish(p *Plan, results ...result) (*Outcome, error) {
	return finishCommands(p, merge(results...))
}

// finishCommands is finish for several commands, with one result for each. Their scopes stay apart, because a rule of one
// command has not run on what only another command has loaded.
func finishCommands(p *Plan, byCommand ...result) (*Outcome, error) {
	all := merge(byCommand...)
	filtered, err := p.Policy.Apply(all.found, lists.Map(byCommand, func(r result) policy.Comments {
		return policy.Comments{Suppressions: r.suppressions, Checked: r.scope.Rules, Part: r.part}
	})...)
	if err != nil {
		return nil, err
	}
	all.summary.Suppressed, all.summary.Accepted, all.summary.Baselined = filtered.Suppressed, filtered.Accepted, filtered.Baselined
	outcome := all.outcome(filtered.Findings)
	outcome.hardening, outcome.Scopes = filtered.Hardening, lists.Map(byCommand, func(r result) policy.Scope { return r.scope })
	for _, addNotes := range all.afterPolicy {
		addNotes(outcome)
	}
	return outcome, nil
}

func (r result) outcome(findings []report.Finding) *Outcome {
	sources := report.Sources{}
	for _, f := range findings {
		for _, file := range f.Files() {
			if _, isKnown := sources[file]; !isKnown {
				sources[file] = r.textOf(file)
			}
		}
	}
	return &Outcome{Report: &report.Report{Findings: findings, Summary: r.summary, Generators: r.generators, Notes: r.notes, Unchecked: r.unchecked, Sources: sources}}
}

func (r result) textOf(file string) []byte {
	for _, s := range r.sources {
		if text := s.Source(file); text != nil {
			return text
		}
	}
	// The loader does not keep the text of dependencies, or of files that a build tag hides.
	if filepath.Ext(file) == ".go" {
		text, _ := safefile.Read(file) // without it, a finding merely lacks its snippet
		return text
	}
	return nil
}
