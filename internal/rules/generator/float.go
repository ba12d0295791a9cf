package generator

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/schema"
)

func float() rules.Rule {
	return rules.Rule{
		Name: "float", Group: rules.Generator, Severity: report.Error,
		Summary: "A field is a floating-point number.",
		Details: "Floats do not survive every language's JSON round trip, so controller-gen refuses them unless it is run with " +
			"`allowDangerousTypes=true`. `resource.Quantity` is no drop-in replacement: its schema refuses a bare `0.1`, which stored objects may hold.",
		Bad:   "Ratio float64 `json:\"ratio\"`",
		Good:  "Percent int32 `json:\"percent\"`",
		Check: checkForFaults(explainFloat),
	}
}

func explainFloat(p *rules.Pass, fault schema.DisallowedFloat) rules.Finding {
	d, allowFloats := fault.Place().Decl, p.HowToSetCRDOption("allowDangerousTypes=true")
	return rules.Finding{
		Message: fmt.Sprintf("%s holds a %s, and the generator refuses floats", d.Name, fault.Expr),
		Hint:    "use an integer in a smaller unit, or a string; or " + allowFloats + "; or " + edit.SchemalessHint(d),
		Fix:     edit.SchemalessFix(d),
		Cause: report.SharedCause{Subject: fmt.Sprintf("%s holds a %s", d.QualifiedName(), fault.Expr), Cause: report.Cause{
			Message: "the API holds floats, and the generator refuses them",
			Hint:    allowFloats + "; or make each an integer in a smaller unit, or a string",
		}},
	}
}
