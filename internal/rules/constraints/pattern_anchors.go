package constraints

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func patternAnchors() rules.Rule {
	const field = "\nExpiry string `json:\"expiry\"`"
	return rules.Rule{
		Name: "pattern-anchors", Group: rules.Silent, Severity: report.Warning,
		Summary: "A pattern's `^` and `$` are missing or do not cover all of it, so it accepts far more than it describes.",
		Details: "A pattern may match anywhere in a value. `^a|b$` means `^a` or `b$`, and `[a-z]*` matches every value, because it can match the empty string. " +
			"A pattern that only demands a prefix or a suffix is not reported. No fix is offered that would reject a value in the field's comment, example or default.",
		Bad:  "// +kubebuilder:validation:Pattern=`^[0-9]+[smh]|Off$`" + field,
		Good: "// +kubebuilder:validation:Pattern=`^([0-9]+[smh]|Off)$`" + field,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for m, n := range walk.MarkersWithNodes(p, markers.Pattern) {
				if effect := m.AppliedToEmptySchema(); effect != nil && p.DeclOf(m).Markers.Get(m.Keyword) == m {
					checkAnchors(p, m, n, effect.Pattern)
				}
			}
		}),
	}
}

var (
	leadingFlags = regexp.MustCompile(`^\(\?[a-zA-Z]+\)`)
	// prefixOrSuffix matches a pattern such as ^file://|\.git$, which is meant to test for a prefix or a suffix. Its
	// alternatives end or start with punctuation, so they cannot be meant as whole values.
	prefixOrSuffix = regexp.MustCompile(`^[^|]*(?:[/:-]|\\\.)\|[^|]*$|^[^|]*\|(?:[-@]|\\\.)[^|]*$`)
)

// junk is text that no sensible pattern is meant to match. It is used to build values that a pattern wrongly accepts.
const junk = " !?"

func checkAnchors(p *rules.Pass, m *markers.Marker, n *api.Node, pattern string) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return // the server rejects a CRD with an invalid pattern, which another rule reports
	}
	flags := leadingFlags.FindString(pattern)
	branches := splitAlternatives(pattern[len(flags):])
	var problem string
	var junkValues []string
	switch {
	case anchorsAreSplit(branches) && !prefixOrSuffix.MatchString(pattern):
		problem = "| binds more loosely than ^ and $, so each alternative has only one of them, and other text may stand beside it"
		for _, text := range solver.StringsMatching(branches[0], 1) {
			junkValues = append(junkValues, text+junk)
		}
		for _, text := range solver.StringsMatching(branches[len(branches)-1], 1) {
			junkValues = append(junkValues, junk+text)
		}
	case matchesEmptyAt(tree, syntax.OpBeginText) || matchesEmptyAt(tree, syntax.OpEndText):
		problem = "all of the pattern is optional, and it lacks ^ or $, so it accepts every value"
		junkValues = []string{junk + junk, junk[1:2]}
	default:
		return
	}
	for i, branch := range branches {
		if branches[i] = strings.TrimPrefix(branch, "^"); endsInAnchor(branch) {
			branches[i] = strings.TrimSuffix(branches[i], "$")
		}
	}
	anchored := flags + "^" + branches[0] + "$"
	if len(branches) > 1 {
		anchored = flags + "^(" + strings.Join(branches, "|") + ")$"
	}
	for _, junkValue := range junkValues {
		// If the fully anchored pattern accepts the value too, as .* does, then accepting it is intended.
		if meant, err := regexp.MatchString(anchored, junkValue); meant || err != nil {
			continue
		}
		f := rules.Finding{Message: problem, Hint: "write " + anchored, Example: p.Prover.At(n).ExampleAccepted(junkValue)}
		if relied := valueOnlyUnanchoredAccepts(pattern, anchored, n); relied != "" {
			f.Hint = fmt.Sprintf("rewrite it with ^ and $ around all of it; %s would reject %q, which passes today and is meant to", anchored, relied)
		} else if strconv.CanBackquote(anchored) {
			f.Fix = edit.Unsafe("makes the CRD refuse values that the pattern matches only in part", edit.RewriteMarker(m, m.Head()+"=`"+anchored+"`"))
		}
		if f.Example != nil {
			p.ReportOnce(p.PlaceOf(m), f)
		}
	}
}

// splitAlternatives splits a valid regular expression at each top-level |. It works on the text, because regexp/syntax
// factors common prefixes out of alternatives, so its tree does not have them as they were written.
func splitAlternatives(pattern string) (branches []string) {
	for piece := range strings.SplitSeq(pattern, "|") {
		last := len(branches) - 1
		if last >= 0 && !isValidPattern(branches[last]) {
			branches[last] += "|" + piece
		} else {
			branches = append(branches, piece)
		}
	}
	return branches
}

func isValidPattern(text string) bool {
	_, err := syntax.Parse(text, syntax.Perl)
	return err == nil
}

// anchorsAreSplit reports whether the alternatives have the form ^a|b$: the first has ^ but no $, and the last has $
// but no ^.
func anchorsAreSplit(branches []string) bool {
	first, last := branches[0], branches[len(branches)-1]
	return len(branches) > 1 && strings.HasPrefix(first, "^") && endsInAnchor(last) &&
		!strings.Contains(strings.ReplaceAll(first, `\$`, ""), "$") && !strings.Contains(strings.ReplaceAll(last, "[^", ""), "^")
}

func endsInAnchor(pattern string) bool {
	return strings.HasSuffix(pattern, "$") && !strings.HasSuffix(pattern, `\$`)
}

// matchesEmptyAt reports whether the expression can match the empty string at one end of any value: the start for
// syntax.OpBeginText, or the end for syntax.OpEndText. Such a pattern accepts every value.
func matchesEmptyAt(e *syntax.Regexp, end syntax.Op) bool {
	matches := func(part *syntax.Regexp) bool { return matchesEmptyAt(part, end) }
	switch e.Op {
	case end, syntax.OpEmptyMatch, syntax.OpStar, syntax.OpQuest:
		return true
	case syntax.OpRepeat:
		return e.Min == 0 || matches(e.Sub[0])
	case syntax.OpAlternate:
		return slices.ContainsFunc(e.Sub, matches)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return !slices.ContainsFunc(e.Sub, func(part *syntax.Regexp) bool { return !matches(part) })
	}
	return false
}

// quotedOrCode matches a value that a comment shows in quotes or backquotes.
var quotedOrCode = regexp.MustCompile("\"([^\"]+)\"|`([^`]+)`|(?:^|\\W)'([^']+)'")

// valueOnlyUnanchoredAccepts returns a value from a node's default, example or comments that a pattern accepts and its anchored form
// rejects, or "".
func valueOnlyUnanchoredAccepts(pattern, anchored string, n *api.Node) string {
	today, later := regexp.MustCompile(pattern), regexp.MustCompile(anchored) // the caller has compiled both
	for _, written := range []*apiextensionsv1.JSON{n.Schema.Default, n.Schema.Example} {
		if written == nil {
			continue
		}
		if text, _ := solver.Decode(written.Raw).(string); today.MatchString(text) && !later.MatchString(text) {
			return text
		}
	}
	var values []string
	decls := n.Decls()
	if n.Field == nil && n.Parent != nil {
		decls = append(decls, n.Parent.Decls()...) // the node is the item of a list
	}
	for _, d := range decls {
		for _, match := range quotedOrCode.FindAllStringSubmatch(d.Prose(), -1) {
			values = append(values, strings.Join(match[1:], ""))
		}
		// A word with a digit in it, such as 9-17, is a value even without quotes.
		for word := range strings.FieldsSeq(d.Prose()) {
			if strings.ContainsAny(word, "0123456789") && !strings.Contains(word, "://") {
				values = append(values, strings.Trim(word, "\"'`().,;:"))
			}
		}
	}
	for _, value := range values {
		// A pattern that matches the empty string anywhere accepts every word, which shows nothing.
		if today.FindString(value) != "" && !later.MatchString(value) {
			return value
		}
	}
	return ""
}
