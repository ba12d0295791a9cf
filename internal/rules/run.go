package rules

import (
	"slices"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/task"
	"github.com/crdlint/crdlint/internal/trial"
)

// Run runs the checks of some rules at the same time, and returns their findings in order.
func (c Catalog) Run(input Input) ([]report.Finding, error) {
	found := make([][]report.Finding, len(c))
	lab := trial.NewLab(input.Release, input.Workshop)
	var group task.Group
	for i, rule := range c {
		group.Go(func() error {
			p := &Pass{Input: input, Lab: lab, rule: rule, seen: map[part]bool{}}
			rule.Check(p)
			found[i] = p.findings
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return report.Sort(slices.Concat(found...)), nil
}
