package rules

import (
	"github.com/crdlint/crdlint/internal/report"
)

func internal() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "internal", Group: report.Generator, Severity: report.Error,
			Summary: "The generator failed in a way that no rule explains.",
			Details: "controller-gen fails on the same input. The finding is on the nearest type, and carries the generator's own words.",
		},
		Schema: func(p *Pass) {
			for _, failure := range p.Failures {
				if !isTypeConflict(failure) {
					p.Report(failure.At.Place(), Finding{
						Message: "the generator fails on " + failure.At.QualifiedName() + ": " + failure.Message,
						Hint:    "simplify the declaration until the failure goes, and report it to crdlint's maintainers, since it deserves a rule",
					})
				}
			}
		},
	}
}
