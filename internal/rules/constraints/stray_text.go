package constraints

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

func strayText() rules.Rule {
	const field = "\nMode string `json:\"mode\"`"
	return rules.Rule{
		Name: "stray-text", Group: rules.Silent, Severity: report.Warning,
		Summary: "A remark or punctuation has become part of a marker's value.",
		Details: "A value without quotes runs to the end of the line, so a comment after it, a full stop or brackets around an enum go into the CRD.",
		Bad:     "// +kubebuilder:validation:Enum=Fast;Slow // the modes" + field,
		Good:    "// +kubebuilder:validation:Enum=Fast;Slow" + field,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for m := range walk.MarkersWithNodes(p, markers.Enum, markers.Default, markers.Pattern) {
				keyword, _ := m.Keyword.CutItemsPrefix()
				if value, stray := splitStrayText(m.Argument(), keyword == markers.Enum); stray != "" {
					text := strings.TrimSuffix(m.Text, m.Argument()) + value
					p.Report(p.PlaceOf(m), rules.Finding{
						Message: fmt.Sprintf("%q is part of the %s in the CRD", stray, keyword),
						Hint:    "write " + text + ", or quote the value if that text belongs to it",
						Fix:     edit.Unsafe("takes the text out of the CRD's "+string(keyword), edit.RewriteMarker(m, text)),
					})
				}
			}
		}),
	}
}

var (
	trailingRemark = regexp.MustCompile(`\s+(?://|# ).*$`)
	enumSentence   = regexp.MustCompile(`^[^.]*;[^.]*\w\.$`)
)

// splitStrayText splits a marker's unquoted argument into the intended value and the text that does not belong to it: a
// trailing comment or, for an enum, surrounding brackets or a final full stop. stray is "" if there is no such text.
func splitStrayText(argument string, isEnum bool) (value, stray string) {
	switch remark := trailingRemark.FindString(argument); {
	case strings.ContainsAny(strings.TrimSuffix(argument, remark), "\"`'{"):
	case remark != "":
		return strings.TrimSuffix(argument, remark), strings.TrimSpace(remark)
	case isEnum && markers.IsBracketedList(argument):
		return argument[1 : len(argument)-1], argument[:1]
	case isEnum && enumSentence.MatchString(argument):
		return strings.TrimSuffix(argument, "."), "."
	}
	return argument, ""
}
