package solver

import (
	"regexp/syntax"
	"slices"
	"strings"
)

// maxStringLength limits generated strings, so that a huge minLength or repeat count cannot use up all memory.
const maxStringLength = 4096

// StringsMatching returns a few short strings that are likely to match a regular expression. Some of them have at least the
// given length, if the expression allows that. It returns nil for an invalid expression.
func StringsMatching(pattern string, length int) []string {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	var texts []string
	for _, choices := range []textGenerator{{}, {branch: 1}, {letter: 1}, {extraLength: length}, {extraLength: length, letter: 1}, {extraLength: length, branch: 1}, {extraLength: 2 * length}} {
		if text := choices.generate(tree); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// textGenerator generates one string for a regular expression.
type textGenerator struct {
	// branch selects which alternative of a|b to take, and letter which character of a class such as [a-z].
	branch, letter int
	// extraLength is how many characters the repetitions (*, +, ? and {n,m}) may still add beyond their minimum counts.
	extraLength int
}

func (s *textGenerator) generate(e *syntax.Regexp) string {
	switch e.Op {
	case syntax.OpLiteral:
		return string(e.Rune)
	case syntax.OpCharClass:
		return s.pickFromClass(e.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return s.pickFromClass([]rune{'a', 'z'})
	case syntax.OpAlternate:
		return s.generate(e.Sub[s.branch%len(e.Sub)])
	case syntax.OpStar:
		return s.repeat(e.Sub[0], 0, -1)
	case syntax.OpPlus:
		return s.repeat(e.Sub[0], 1, -1)
	case syntax.OpQuest:
		return s.repeat(e.Sub[0], 0, 1)
	case syntax.OpRepeat:
		return s.repeat(e.Sub[0], e.Min, e.Max)
	}
	var text strings.Builder
	for _, part := range e.Sub {
		text.WriteString(s.generate(part))
	}
	return text.String()
}

// repeat generates between minCount and maxCount repetitions of e. A maxCount of -1 means no limit.
func (s *textGenerator) repeat(e *syntax.Regexp, minCount, maxCount int) string {
	var text strings.Builder
	for count := 0; count != maxCount && (count < minCount || s.extraLength > 0) && text.Len() < maxStringLength; count++ {
		part := s.generate(e)
		text.WriteString(part)
		if count >= minCount {
			s.extraLength -= max(len(part), 1)
		}
	}
	return text.String()
}

// pickFromClass picks a character from a character class, preferably a letter or digit. The list holds the first and last
// character of each range in turn.
func (s *textGenerator) pickFromClass(ranges []rune) string {
	var members []rune
	for _, r := range "ab12AB0" {
		for pair := range slices.Chunk(ranges, 2) {
			if pair[0] <= r && r <= pair[1] {
				members = append(members, r)
			}
		}
	}
	if members == nil {
		members = ranges
	}
	if len(members) == 0 {
		return ""
	}
	return string(members[s.letter%len(members)])
}
