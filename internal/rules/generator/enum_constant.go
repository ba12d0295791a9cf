package generator

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/schema"
)

func enumConstant() rules.Rule {
	return rules.Rule{
		Name: "enum-constant", Group: rules.Generator, Severity: report.Error,
		Summary: "A constant of a `+k8s:enum` type has no value of its own.",
		Details: "controller-gen panics on a constant that repeats the one before it implicitly.",
		Bad:     example.SpecWithEnum("Fast"),
		Good:    example.SpecWithEnum(`Fast Mode = "Fast"`),
		Check:   checkForFaults(explainImplicitConstant),
	}
}

func explainImplicitConstant(_ *rules.Pass, fault schema.ImplicitConstant) rules.Finding {
	c := fault.Constant
	return rules.Finding{
		Message: fmt.Sprintf("%s has no value of its own, which crashes the generator on a +k8s:enum type", c.Name),
		Hint:    fmt.Sprintf("write it out: %s %s = %q", c.Name, fault.Place().Decl.Name, c.Value),
	}
}
