package rules

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
)

const enumExample = "type WidgetSpec struct {\n\tMode Mode `json:\"mode\"`\n}\n\n// +k8s:enum\ntype Mode string\n\nconst (\n\tSlow Mode = \"Slow\"\n\t%s\n)"

func enumConstant() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "enum-constant", Group: report.Generator, Severity: report.Error,
			Summary: "A constant of a `+k8s:enum` type has no value of its own.",
			Details: "controller-gen panics on a constant that repeats the one before it implicitly.",
			Bad:     fmt.Sprintf(enumExample, "Fast"),
			Good:    fmt.Sprintf(enumExample, `Fast Mode = "Fast"`),
		},
		Check: onFaults(explainImplicitConstant),
	}
}

func explainImplicitConstant(_ *Pass, fault schema.ImplicitConstant) Finding {
	c := fault.Constant
	return Finding{
		Message: fmt.Sprintf("%s has no value of its own, which crashes the generator on a +k8s:enum type", c.Name),
		Hint:    fmt.Sprintf("write it out: %s %s = %q", c.Name, fault.Place().Decl.Name, c.Value),
	}
}
