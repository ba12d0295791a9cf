package rules

import (
	"cmp"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/edit"
)

// Check is the code of a rule. Create one with OnAPI, OnCode or On. The type of the function's input declares what the
// rule needs, and Run calls the function only when it is given an input of that type.
type Check interface{ isCheck() }

type checkOf[Input any] func(*Reporter, Input)

func (checkOf[Input]) isCheck() {}

// On returns a check that reads one type of input. It must not change the input, because rules run at the same time.
func On[Input any](check func(*Reporter, Input)) Check { return checkOf[Input](check) }

// WithInput returns the rules of a catalog whose check takes the type Input.
func WithInput[Input any](c Catalog) Catalog {
	return lists.Filter(c, func(rule Rule) bool {
		_, reads := rule.Check.(checkOf[Input])
		return reads
	})
}

// Outcome is the result of running some rules. Its order is deterministic.
type Outcome struct {
	Findings []report.Finding
	// Dismissed holds the places that looked like mistakes, but turned out to be harmless. They are never shown. A
	// suppression comment there still counts as used, because an earlier release of crdlint may have reported them.
	Dismissed []Dismissal
	// Unchecked holds notes for the user about what the rules could not check.
	Unchecked []string
	// Notes says what the project gives the rules no way to check. Unlike Unchecked, it does not make the run incomplete.
	Notes []string
}

// Dismissal is a place that a rule suspected, and then decided not to report.
type Dismissal struct {
	Rule string
	At   report.Position
}

// WithDismissed returns a copy of the outcome in which the findings that satisfy isHarmless are moved to Dismissed.
func (o Outcome) WithDismissed(isHarmless func(report.Finding) bool) Outcome {
	rest := Outcome{Dismissed: slices.Clone(o.Dismissed), Unchecked: o.Unchecked, Notes: o.Notes}
	for _, f := range o.Findings {
		if isHarmless(f) {
			rest.Dismissed = append(rest.Dismissed, Dismissal{f.Rule, f.Position})
		} else {
			rest.Findings = append(rest.Findings, f)
		}
	}
	return rest
}

// Join merges several outcomes into one, and sorts the findings.
func Join(outcomes ...Outcome) (all Outcome) {
	for _, o := range outcomes {
		all.Dismissed = append(all.Dismissed, o.Dismissed...)
		all.Unchecked, all.Notes = append(all.Unchecked, o.Unchecked...), append(all.Notes, o.Notes...)
	}
	// A run may have tens of thousands of findings, so they are copied only if there is more than one list.
	found := lists.Map(outcomes, func(o Outcome) []report.Finding { return o.Findings })
	found = lists.Filter(found, func(findings []report.Finding) bool { return len(findings) > 0 })
	if len(found) == 1 {
		all.Findings = found[0]
	} else {
		all.Findings = report.SortAndDeduplicate(slices.Concat(found...))
	}
	return all
}

// Run concurrently runs the rules of a catalog whose check takes the type Input. It ignores the other rules.
func Run[Input any](c Catalog, input Input) (Outcome, error) {
	var reporters []*Reporter
	var group task.Group
	for _, rule := range WithInput[Input](c) {
		reporter := &Reporter{rule: rule}
		reporters = append(reporters, reporter)
		group.Go(func() error {
			rule.Check.(checkOf[Input])(reporter, input)
			reporter.outcome.Findings = report.SortAndDeduplicate(reporter.outcome.Findings)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return Outcome{}, err
	}
	return Join(lists.Map(reporters, func(r *Reporter) Outcome { return r.outcome })...), nil
}

// Reporter collects the findings of one rule.
type Reporter struct {
	rule    Rule
	outcome Outcome
}

// Add records a finding under the rule's name. It gets the rule's severity, unless it has one.
func (r *Reporter) Add(f report.Finding) {
	f.Rule, f.Severity = r.rule.Name, cmp.Or(f.Severity, r.rule.Severity)
	r.outcome.Findings = append(r.outcome.Findings, f)
}

// NoteUnchecked adds a note that tells the user what the rule could not check, and why.
func (r *Reporter) NoteUnchecked(text string) {
	r.outcome.Unchecked = append(r.outcome.Unchecked, r.rule.Name+": "+text)
}

// Note tells the user that the project gives the rule no way to check something.
func (r *Reporter) Note(text string) { r.outcome.Notes = append(r.outcome.Notes, text) }

// Finding is what a rule says about a place in Go code.
type Finding struct {
	Message, Hint string
	Fix           *edit.Fix
	Related       []report.Related
	Example       *report.Example
	Cause         report.SharedCause
	Fold          *report.Fold
	Hardening     bool
	// Declaration identifies the finding in a baseline. If Declaration or FieldPath is empty, Pass.Report takes it from
	// the reported place.
	Declaration, FieldPath string
}

// toReportFinding converts f to a report.Finding at a position. The caller has to resolve and add the fix.
func (f Finding) toReportFinding(position report.Position) report.Finding {
	return report.Finding{
		Position: position, Declaration: f.Declaration, FieldPath: f.FieldPath,
		Message: f.Message, Hint: f.Hint, Related: f.Related, Example: f.Example, Cause: f.Cause, Fold: f.Fold, Hardening: f.Hardening,
	}
}
