package generator

import (
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schema"
)

func internal() rules.Rule {
	return rules.Rule{
		Name: "internal", Group: rules.Generator, Severity: report.Error,
		Summary: "The generator failed in a way that no rule explains.",
		Details: "controller-gen fails on the same input. The finding is on the nearest type, and includes the generator's own error message.",
		Check:   checkForFaults(explainUnexplained),
	}
}

func explainUnexplained(_ *rules.Pass, fault schema.UnclassifiedFailure) rules.Finding {
	return rules.Finding{
		Message: "the generator fails on " + fault.Place().Decl.QualifiedName() + ": " + fault.Cause,
		Hint:    "simplify the declaration until the failure disappears, and report it to crdlint's maintainers, since it deserves a rule",
	}
}
