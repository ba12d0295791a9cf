package meta

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

// SuppressionInput is the suppression comments of the packages that were checked, and all the rules that they may name.
type SuppressionInput struct {
	Suppressions []Suppression
	Catalog      rules.Catalog
}

// Suppression is one +crdlint:ignore comment, with the result of applying it.
type Suppression struct {
	At report.Position
	// Package is the import path of the package that contains the comment.
	Package string
	// Names holds the rules and groups that the comment names. If the comment is malformed, Names is empty, and Problem
	// says why.
	Names   []string
	Problem string
	// Unused holds the entries of Names whose rules were run, and reported nothing for this comment to hide.
	Unused []string
}

func (s Suppression) finding(message, hint string) report.Finding {
	return report.Finding{Position: s.At, Declaration: s.Package, Message: message, Hint: hint}
}

const suppressionForm = "// +crdlint:ignore RULE[,RULE] reason"

func suppressionSyntax() rules.Rule {
	return rules.Rule{
		Name: "suppression-syntax", Group: rules.Meta, Severity: report.Warning,
		Summary: "A suppression lacks its rule or its reason, and so hides nothing.",
		Details: "The form is `" + suppressionForm + "`, above a field, a type, a function, a statement or the package clause.",
		Bad:     "// +crdlint:ignore unsigned-minimum\nCount uint32 `json:\"count\"`",
		Good:    "// +crdlint:ignore unsigned-minimum a webhook checks the range\nCount uint32 `json:\"count\"`",
		Check: rules.On(func(r *rules.Reporter, in SuppressionInput) {
			for _, s := range in.Suppressions {
				if s.Problem != "" {
					r.Add(s.finding("the suppression "+s.Problem+", so it hides nothing", "write it as "+suppressionForm))
				}
				for _, name := range s.Names {
					if len(in.Catalog.Select(name)) == 0 {
						r.Add(s.finding(fmt.Sprintf("the suppression names an unknown rule %q", name), in.Catalog.HintForUnknown(name)))
					}
				}
			}
		}),
	}
}

func unusedSuppression() rules.Rule {
	return rules.Rule{
		Name: "unused-suppression", Group: rules.Meta, Severity: report.Warning,
		Summary: "A suppression no longer hides anything.",
		Details: "It would hide the next real finding of that rule. Only a command that runs the suppressed rule reports this.",
		Bad:     "// +crdlint:ignore unsigned-minimum a webhook checks the range\nCount int32 `json:\"count\"`",
		Good:    "Count int32 `json:\"count\"`",
		Check: rules.On(func(r *rules.Reporter, in SuppressionInput) {
			for _, s := range in.Suppressions {
				if s.Unused == nil {
					continue
				}
				hint := "remove the comment, or move it to the declaration that has the finding"
				if len(s.Unused) < len(s.Names) {
					hint = "remove " + report.Series(s.Unused, "and") + " from the comment"
				}
				r.Add(s.finding(fmt.Sprintf("there is no %s finding here to suppress", report.Series(s.Unused, "or")), hint))
			}
		}),
	}
}
