package constraints

import (
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func unknownFormat() rules.Rule {
	return rules.Rule{
		Name: "unknown-format", Group: rules.Silent, Severity: report.Warning,
		Summary: "The server does not know a format.",
		Details: "It ignores a format that it does not know for the field's type, so nothing is checked. Which formats it knows depends on `--kube-version`.",
		Bad:     "// +kubebuilder:validation:Format=url\nHomepage string `json:\"homepage\"`",
		Good:    "// +kubebuilder:validation:Format=uri\nHomepage string `json:\"homepage\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for m, n := range walk.MarkersWithNodes(p, markers.Format) {
				if jsonType, format := n.Schema.Type, m.AppliedToEmptySchema().Format; jsonType != "array" && !p.Release.KnowsFormat(jsonType, format) {
					p.Report(p.PlaceOf(m), explainUnknownFormat(p, m, jsonType, format))
				}
			}
		}),
	}
}

func explainUnknownFormat(p *rules.Pass, m *markers.Marker, jsonType, format string) rules.Finding {
	for release := p.Release + 1; release <= apiserver.Newest(); release++ {
		if release.KnowsFormat(jsonType, format) {
			return rules.Finding{
				Message: fmt.Sprintf("the format %q needs Kubernetes %s, and %s checks nothing", format, release, p.Release),
				Hint:    "use a Pattern, or raise --kube-version",
			}
		}
	}
	usual := apiserver.UsualFormats(jsonType)
	f := rules.Finding{Message: fmt.Sprintf("the server knows no format %q for %s, and checks nothing", phrase.Abbreviate(format), phrase.TypeWithArticle(jsonType)), Hint: "remove the marker"}
	meant := ""
	if strings.ContainsAny(format, "^$[*+") && jsonType == "string" {
		meant = strings.TrimSuffix(m.Head(), "Format") + "Pattern=" + m.Argument()
	} else if closest := suggest.Closest(format, usual); closest != "" {
		meant = m.Head() + "=" + closest
	}
	if meant != "" {
		f.Hint, f.Fix = "use "+meant, edit.Unsafe("corrects the marker, which the CRD then enforces", edit.RewriteMarker(m, meant))
	} else if usual != nil {
		f.Hint += ", or use one of " + report.Series(usual, "and")
	}
	return f
}

func quotedValue() rules.Rule {
	return rules.Rule{
		Name: "quoted-value", Group: rules.Silent, Severity: report.Warning,
		Summary: "A pattern, enum value or default includes its quotes.",
		Details: "A marker's value can be put in double quotes or backquotes. Single and curly quotes become part of the value.",
		Bad:     "// +kubebuilder:validation:Pattern='^[a-z]+$'\nColor string `json:\"color\"`",
		Good:    "// +kubebuilder:validation:Pattern=`^[a-z]+$`\nColor string `json:\"color\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for m, n := range walk.MarkersWithNodes(p, markers.Pattern, markers.Enum, markers.Default) {
				keyword, _ := m.Keyword.CutItemsPrefix()
				words := []string{strings.TrimSpace(m.Argument())}
				if keyword == markers.Enum {
					words = strings.Split(words[0], ";")
				}
				if effect := m.AppliedToEmptySchema(); keyword == markers.Pattern && effect != nil && strings.HasPrefix(markers.TrimQuotes(effect.Pattern), "^") {
					words[0] = effect.Pattern // the pattern may have a second pair of quotes inside the marker's own
				} else if strings.HasPrefix(words[0], `"`) {
					continue
				}
				if markers.TrimQuotes(words[0]) == words[0] {
					continue
				}
				proof := quotedValueExample(p.Prover.At(n), keyword, markers.TrimQuotes(strings.TrimSpace(words[0])))
				for i, word := range words {
					words[i] = "`" + markers.TrimQuotes(strings.TrimSpace(word)) + "`"
				}
				text := strings.TrimSuffix(m.Text, m.Argument()) + strings.Join(words, ";")
				consequence := "the server refuses every value without them"
				if keyword == markers.Default {
					consequence = "objects are stored with them"
				}
				p.ReportIfProven(p.PlaceOf(m), proof, rules.Finding{
					Message: fmt.Sprintf("the quotes are part of the %s, so %s", keyword, consequence),
					Hint:    "write " + text,
					Fix:     edit.Unsafe("takes the quotes out of the CRD's "+string(keyword), edit.RewriteMarker(m, text)),
				})
			}
		}),
	}
}

// quotedValueExample returns an example of the harm that the stray quotes do. The meant argument is the marker's value
// without the quotes. For a default, the example shows what the server stores. For an enum it shows that the server
// rejects the unquoted value, and for a pattern that it rejects a string that the unquoted pattern matches.
func quotedValueExample(field *prover.Field, keyword markers.Keyword, meant string) *report.Example {
	switch keyword {
	case markers.Default:
		return field.ExampleAltered(solver.Absent)
	case markers.Pattern:
		return field.ExampleRejected(append(solver.StringsMatching(meant, 1), "a")[0])
	}
	return field.ExampleRejected(meant)
}
