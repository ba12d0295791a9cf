package constraints

import (
	"fmt"
	"go/ast"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/example"
)

func enumIncomplete() rules.Rule {
	return rules.Rule{
		Name: "enum-incomplete", Group: rules.Silent, Severity: report.Warning,
		Summary: "A `+k8s:enum` leaves out one of its type's constants.",
		Details: "controller-gen takes only the constants that are written as a plain string literal, so the server refuses the values of the others.",
		Bad:     example.Enum(`Fast      = Mode("Fast")`),
		Good:    example.Enum(`Fast Mode = "Fast"`),
		Check: func(p *rules.Pass) {
			for _, t := range p.Types {
				if t.EnumOfConstants() != nil {
					checkEnumConstants(p, t)
				}
			}
		},
	}
}

func checkEnumConstants(p *rules.Pass, t *api.Type) {
	constants, inEnum := t.Constants(), map[string]bool{}
	for _, c := range constants {
		if _, isLiteral := c.Written.(*ast.BasicLit); isLiteral {
			inEnum[c.Value] = true
		}
	}
	for _, c := range constants {
		if !inEnum[c.Value] {
			p.Report(t.PlaceOf(c.Name), rules.Finding{
				Message: fmt.Sprintf("+k8s:enum leaves out %s, which is not a plain string literal, so the server refuses %q", c.Name, c.Value),
				Hint:    fmt.Sprintf("write it as %s %s = %q", c.Name, t.Name, c.Value),
			})
		}
	}
}
