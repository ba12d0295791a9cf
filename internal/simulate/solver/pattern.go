package solver

import (
	"regexp/syntax"
	"slices"
	"strings"
)

// longestString keeps a huge minLength or repeat from taking all memory.
const longestString = 4096

// Matching returns a few short texts that a regular expression is likely to match, some with at least a given length.
func Matching(pattern string, length int) []string {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	var texts []string
	for _, choices := range []speller{{}, {branch: 1}, {letter: 1}, {spare: length}, {spare: length, letter: 1}, {spare: length, branch: 1}, {spare: 2 * length}} {
		if text := choices.spell(tree); text != "" && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// speller writes one text for an expression.
type speller struct {
	// branch and letter say which alternative and which member of a class to take.
	branch, letter int
	// spare is how many characters the repeats may still add beyond their least.
	spare int
}

func (s *speller) spell(e *syntax.Regexp) string {
	switch e.Op {
	case syntax.OpLiteral:
		return string(e.Rune)
	case syntax.OpCharClass:
		return s.member(e.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return s.member([]rune{'a', 'z'})
	case syntax.OpAlternate:
		return s.spell(e.Sub[s.branch%len(e.Sub)])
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
		text.WriteString(s.spell(part))
	}
	return text.String()
}

// repeat takes a most of -1 for none.
func (s *speller) repeat(e *syntax.Regexp, least, most int) string {
	var text strings.Builder
	for count := 0; count != most && (count < least || s.spare > 0) && text.Len() < longestString; count++ {
		part := s.spell(e)
		text.WriteString(part)
		if count >= least {
			s.spare -= max(len(part), 1)
		}
	}
	return text.String()
}

// member picks a readable character from ranges, which are given as pairs of their ends.
func (s *speller) member(ranges []rune) string {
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
