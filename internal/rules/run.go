package rules

import (
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/prover"
)

// Outcome is what some rules have to say, in a fixed order.
type Outcome struct {
	Findings []report.Finding
	// Unchecked says what the rules had to leave out.
	Unchecked []string
}

// Run runs the checks of some rules at the same time.
func (c Catalog) Run(input Input) (Outcome, error) {
	passes := make([]*Pass, len(c))
	lab := prover.NewLab(input.Release, input.Workshop)
	var group task.Group
	for i, rule := range c {
		passes[i] = &Pass{Input: input, Lab: lab, rule: rule, seen: map[part]bool{}}
		group.Go(func() error {
			rule.Check(passes[i])
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return Outcome{}, err
	}
	var all Outcome
	for _, p := range passes {
		all.Findings, all.Unchecked = append(all.Findings, p.findings...), append(all.Unchecked, p.unchecked...)
	}
	all.Findings = report.Sort(all.Findings)
	return all, nil
}
