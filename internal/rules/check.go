package rules

import (
	"cmp"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/edit"
)

// Check is the code of a rule. The type of the input that it takes declares what the rule needs: Run hands it that input
// and nothing else. Make one with OnAPI, OnCode or On.
type Check interface{ isCheck() }

type checkOf[Input any] func(*Reporter, Input)

func (checkOf[Input]) isCheck() {}

// On returns a check that reads one type of input. It must not change the input, because rules run at the same time.
func On[Input any](check func(*Reporter, Input)) Check { return checkOf[Input](check) }

// Reading returns the rules of a catalog that read one type of input.
func Reading[Input any](c Catalog) Catalog {
	return lists.Filter(c, func(rule Rule) bool {
		_, reads := rule.Check.(checkOf[Input])
		return reads
	})
}

// Outcome is what some rules have to say, in a fixed order.
type Outcome struct {
	Findings []report.Finding
	// Unchecked says what the rules had to leave out.
	Unchecked []string
}

// Run runs those rules of a catalog that read the input's type, all at the same time.
func Run[Input any](c Catalog, input Input) (Outcome, error) {
	var reporters []*Reporter
	var group task.Group
	for _, rule := range Reading[Input](c) {
		reporter := &Reporter{rule: rule}
		reporters = append(reporters, reporter)
		group.Go(func() error {
			rule.Check.(checkOf[Input])(reporter, input)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return Outcome{}, err
	}
	var all Outcome
	for _, r := range reporters {
		all.Findings = append(all.Findings, r.outcome.Findings...)
		all.Unchecked = append(all.Unchecked, r.outcome.Unchecked...)
	}
	all.Findings = report.Sort(all.Findings)
	return all, nil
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

// NoteUnchecked tells the user what the rule had to leave out, and why.
func (r *Reporter) NoteUnchecked(text string) {
	r.outcome.Unchecked = append(r.outcome.Unchecked, r.rule.Name+": "+text)
}

// Finding is what a rule says about a place in Go code.
type Finding struct {
	Message, Hint string
	Fix           *edit.Fix
	Related       []report.Related
	Example       *report.Example
	Cause         report.Share
	// Declaration identifies the finding in a baseline. It and FieldPath default to those of the place.
	Declaration, FieldPath string
}

// at returns the finding at a position, still without its fix.
func (f Finding) at(position report.Position) report.Finding {
	return report.Finding{
		Position: position, Declaration: f.Declaration, FieldPath: f.FieldPath,
		Message: f.Message, Hint: f.Hint, Related: f.Related, Example: f.Example, Cause: f.Cause,
	}
}
