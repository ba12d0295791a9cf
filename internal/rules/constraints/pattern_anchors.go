package constraints

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func patternAnchors() rules.Rule {
	const field = "\nExpiry string `json:\"expiry\"`"
	return rules.Rule{
		Name: "pattern-anchors", Group: rules.Silent, Severity: report.Warning,
		Summary: "A pattern's anchors do not hold, so it accepts far more than it describes.",
		Details: "A pattern may match anywhere in a value. `^a|b$` means `^a` or `b$`, and `[a-z]*` matches the empty text in everything. " +
			"A pattern that only demands a prefix or a suffix is not reported.",
		Bad:  "// +kubebuilder:validation:Pattern=`^[0-9]+[smh]|Off$`" + field,
		Good: "// +kubebuilder:validation:Pattern=`^([0-9]+[smh]|Off)$`" + field,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for m, n := range walk.Constraints(p, markers.Pattern) {
				if effect := m.Effect(); effect != nil && p.DeclOf(m).Markers.Get(m.Keyword) == m {
					checkAnchors(p, m, n, effect.Pattern)
				}
			}
		}),
	}
}

var (
	leadingFlags = regexp.MustCompile(`^\(\?[a-zA-Z]+\)`)
	// prefixOrSuffix is a pattern such as ^file://|\.git$, whose alternatives cannot be whole values.
	prefixOrSuffix = regexp.MustCompile(`^[^|]*(?:[/:-]|\\\.)\|[^|]*$|^[^|]*\|(?:[-@]|\\\.)[^|]*$`)
)

// junk is text that no sensible pattern describes.
const junk = " !?"

func checkAnchors(p *rules.Pass, m *markers.Marker, n *api.Node, pattern string) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return // the server refuses it
	}
	flags := leadingFlags.FindString(pattern)
	branches := splitAlternatives(pattern[len(flags):])
	var problem string
	var strays []string
	switch {
	case anchorsAreSplit(branches) && !prefixOrSuffix.MatchString(pattern):
		problem = "| binds more loosely than ^ and $, so each alternative has only one of them, and other text may stand beside it"
		for _, text := range solver.Matching(branches[0], 1) {
			strays = append(strays, text+junk)
		}
		for _, text := range solver.Matching(branches[len(branches)-1], 1) {
			strays = append(strays, junk+text)
		}
	case matchesNothingAt(tree, syntax.OpBeginText) || matchesNothingAt(tree, syntax.OpEndText):
		problem = "all of the pattern is optional, and it lacks ^ or $, so it accepts every value"
		strays = []string{junk + junk, junk[1:2]}
	default:
		return
	}
	for i, branch := range branches {
		if branches[i] = strings.TrimPrefix(branch, "^"); endsInAnchor(branch) {
			branches[i] = strings.TrimSuffix(branches[i], "$")
		}
	}
	whole := flags + "^" + branches[0] + "$"
	if len(branches) > 1 {
		whole = flags + "^(" + strings.Join(branches, "|") + ")$"
	}
	for _, stray := range strays {
		// A pattern such as .* means to take anything.
		if meant, err := regexp.MatchString(whole, stray); meant || err != nil {
			continue
		}
		f := rules.Finding{Message: problem, Hint: "write " + whole, Example: p.Prover.At(n).Accepts(stray)}
		if strconv.CanBackquote(whole) && takesDefault(whole, n.Schema) {
			f.Fix = edit.Unsafe("makes the CRD refuse values that the pattern matches only in part", edit.Rewrite(m, m.Head()+"=`"+whole+"`"))
		}
		if f.Example != nil {
			p.ReportOnce(p.PlaceOf(m), f)
		}
	}
}

// splitAlternatives parts a valid pattern at its outermost bars. The parser's own tree has merged their common parts.
func splitAlternatives(pattern string) (branches []string) {
	for piece := range strings.SplitSeq(pattern, "|") {
		last := len(branches) - 1
		if last >= 0 && !isWholePattern(branches[last]) {
			branches[last] += "|" + piece
		} else {
			branches = append(branches, piece)
		}
	}
	return branches
}

func isWholePattern(text string) bool {
	_, err := syntax.Parse(text, syntax.Perl)
	return err == nil
}

// anchorsAreSplit reports whether a pattern starts and ends with an anchor, though its first alternative lacks the
// one and its last the other.
func anchorsAreSplit(branches []string) bool {
	first, last := branches[0], branches[len(branches)-1]
	return len(branches) > 1 && strings.HasPrefix(first, "^") && endsInAnchor(last) &&
		!strings.Contains(strings.ReplaceAll(first, `\$`, ""), "$") && !strings.Contains(strings.ReplaceAll(last, "[^", ""), "^")
}

func endsInAnchor(pattern string) bool {
	return strings.HasSuffix(pattern, "$") && !strings.HasSuffix(pattern, `\$`)
}

// matchesNothingAt reports whether an expression matches the empty text at one end of any value.
func matchesNothingAt(e *syntax.Regexp, end syntax.Op) bool {
	matches := func(part *syntax.Regexp) bool { return matchesNothingAt(part, end) }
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

func takesDefault(pattern string, schema *schemapath.Schema) bool {
	if schema.Default == nil {
		return true
	}
	text, _ := solver.Decode(schema.Default.Raw).(string)
	matches, _ := regexp.MatchString(pattern, text) // the caller has compiled it
	return matches
}
