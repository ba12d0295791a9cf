package generator

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/schema"
)

func markerSyntax() rules.Rule {
	return rules.Rule{
		Name: "marker-syntax", Group: rules.Generator, Severity: report.Error,
		Summary: "A marker does not parse.",
		Details: "One marker that does not parse makes controller-gen drop every type of its package, even if no kind uses the type that it is on.",
		Bad:     "// +kubebuilder:validation:Enum=Round,Square\nShape string `json:\"shape\"`",
		Good:    "// +kubebuilder:validation:Enum=Round;Square\nShape string `json:\"shape\"`",
		Check:   checkForFaults(explainUnparsedMarker),
	}
}

func explainUnparsedMarker(p *rules.Pass, fault schema.UnparsedMarker) rules.Finding {
	m := fault.Marker
	target := markers.TargetOf(m.Node)
	definition := p.Markers.Lookup(m.Text, target)
	f := rules.Finding{
		Message: fmt.Sprintf("+%s does not parse: %s", m.Name, markers.ParseErrorMessage(m.ParseErr)),
		Hint:    "write it as " + markerUsage(definition),
	}
	for _, guess := range syntaxFixes(m, definition) {
		if guess.text != m.Text && p.Markers.Parses(guess.text, target) {
			f.Hint, f.Fix = guess.why+": "+guess.text, edit.Safe(edit.RewriteMarker(m, guess.text))
			break
		}
	}
	return f
}

type syntaxFix struct{ why, text string }

var (
	// listComma matches a comma, together with the "name=" after it if the comma starts another argument. It also matches
	// quoted strings and braces as a whole, so that the commas inside them are skipped.
	listComma     = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|\\{[^}]*\\}|,\\s*(?:\\w+=)?")
	trailingWords = regexp.MustCompile(`\s+(?://|#).*$|[.,;]$`)
)

// syntaxFixes returns corrected versions of a marker that does not parse, the likeliest first. They may not parse either.
func syntaxFixes(m *markers.Marker, definition *ctmarkers.Definition) []syntaxFix {
	argument := strings.TrimSpace(m.Argument())
	head := strings.TrimSuffix(m.Text, m.Argument())
	quoted := strings.ContainsAny(argument, "\"`")
	candidates := []syntaxFix{{"use straight quotes", strings.NewReplacer("“", `"`, "”", `"`).Replace(m.Text)}}
	offer := func(applies bool, why, text string) {
		if applies {
			candidates = append(candidates, syntaxFix{why, text})
		}
	}
	keyword, _ := m.Keyword.CutItemsPrefix()
	offer(definition.Empty() && argument == "true", "it takes no value", "+"+m.Name)
	if opposite := map[markers.Keyword]string{markers.Required: "+optional", markers.Optional: "+required"}[keyword]; opposite != "" {
		offer(argument == "false", "it takes no value, so use the opposite marker", opposite)
	}
	if keyword == markers.Enum && markers.IsBracketedList(argument) {
		argument = argument[1 : len(argument)-1]
	}
	offer(keyword == markers.Enum || keyword == markers.Resource || strings.HasSuffix(m.Name, "OneOf"), "separate values with semicolons",
		head+listComma.ReplaceAllStringFunc(strings.TrimRight(argument, ","), func(match string) string {
			if match[0] == ',' && !strings.HasSuffix(match, "=") {
				return ";"
			}
			return match
		}))
	offer(keyword == markers.Pattern && !strings.Contains(argument, "`"), "put the pattern in backquotes", head+"`"+markers.TrimQuotes(argument)+"`")
	offer(keyword == markers.Default && !quoted && !strings.ContainsAny(argument, "{["), "quote the value", head+strconv.Quote(markers.TrimQuotes(argument)))
	offer(keyword.AcceptedJSONTypes() != nil && keyword != markers.Pattern, "write the value without quotes", head+markers.TrimQuotes(argument))
	offer(keyword != markers.Default, "end the line after the value", trailingWords.ReplaceAllString(m.Text, ""))
	if unknown := markers.UnknownArgument(m.ParseErr); unknown != "" {
		meant := suggest.Closest(unknown, slices.Sorted(maps.Keys(definition.Fields)))
		offer(meant != "", "the argument is called "+meant, strings.Replace(m.Text, unknown+"=", meant+"=", 1))
	}
	return candidates
}

// markerUsage returns the syntax of a marker for a hint, such as "+kubebuilder:validation:MaxLength=<integer>".
func markerUsage(definition *ctmarkers.Definition) string {
	switch {
	case definition.Empty():
		return "+" + definition.Name + ", with no value"
	case definition.Name == "default":
		return `+default=<JSON>, such as +default="text"`
	case definition.AnonymousField():
		return "+" + definition.Name + "=" + argumentPlaceholder(definition.Fields[""])
	}
	var required, optional []string
	for _, name := range slices.Sorted(maps.Keys(definition.Fields)) {
		if argument := definition.Fields[name]; argument.Optional {
			optional = append(optional, name)
		} else {
			required = append(required, name+"="+argumentPlaceholder(argument))
		}
	}
	if required == nil {
		return "+" + definition.Name + ":<name>=<value>,... with the names " + report.Series(optional, "and")
	}
	text := "+" + definition.Name + ":" + strings.Join(required, ",")
	if optional != nil {
		text += "; it also takes " + report.Series(optional, "and")
	}
	return text
}

func argumentPlaceholder(argument ctmarkers.Argument) string {
	switch argument.Type {
	case ctmarkers.IntType:
		return "<integer>"
	case ctmarkers.NumberType:
		return "<number>"
	case ctmarkers.BoolType:
		return "true"
	case ctmarkers.StringType:
		return `"<text>"`
	case ctmarkers.SliceType:
		return "<value>;<value>"
	}
	return `<value>, such as 1, "text", {"a","b"} or {key: 1}`
}
