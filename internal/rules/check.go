package rules

import (
	"cmp"
	"slices"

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
	// Dismissed holds the places that an earlier crdlint may have reported, and that have proved harmless. They are never
	// shown, but a suppression comment there still counts as used.
	Dismissed []Dismissal
	// Unchecked says what the rules had to leave out.
	Unchecked []string
}

// Dismissal is a place at which a rule has nothing to report after all.
type Dismissal struct {
	Rule string
	At   report.Position
}

// Dismissing returns an outcome in which some of the findings are dismissed.
func (o Outcome) Dismissing(isHarmless func(report.Finding) bool) Outcome {
	rest := Outcome{Dismissed: slices.Clone(o.Dismissed), Unchecked: o.Unchecked}
	for _, f := range o.Findings {
		if isHarmless(f) {
			rest.Dismissed = append(rest.Dismissed, Dismissal{f.Rule, f.Position})
		} else {
			rest.Findings = append(rest.Findings, f)
		}
	}
	return rest
}

// Join returns all that is in some outcomes.
func Join(outcomes ...Outcome) (all Outcome) {
	for _, o := range outcomes {
		all.Findings = append(all.Findings, o.Findings...)
		all.Dismissed = append(all.Dismissed, o.Dismissed...)
		all.Unchecked = append(all.Unchecked, o.Unchecked...)
	}
	all.Findings = report.Sort(all.Findings)
	return all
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
