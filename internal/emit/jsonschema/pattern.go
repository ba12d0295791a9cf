package jsonschema

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
)

// The API server and kubeconform read a pattern as a Go regular expression, but editors read it as a JavaScript one with
// the u flag. This file rewrites patterns so that they mean the same in both languages.

const (
	escapedSymbol = `\\[dwnt\\^$.*+?()[\]{}|/]`
	// commonAtom matches a character, a character class or the end of a group, written in a way that Go and JavaScript
	// share.
	commonAtom = `[^\\.^$*+?()[\]{}|]|\\[DW]|` + escapedSymbol + `|\[\^?(?:[^\\[\]^]|\\-|` + escapedSymbol + `)+\]|\)`
	repetition = `(?:[*+?]|\{\d+(?:,\d*)?\})\??`
)

var (
	commonSyntax = regexp.MustCompile(`^(?:(?:` + commonAtom + `)(?:` + repetition + `)?|\((?:\?:)?|[|^$])*$`)
	// rangeOfClass matches a hyphen next to \d or \w, as in [\w-.]. Go reads a literal hyphen, but JavaScript rejects it as
	// a range.
	rangeOfClass = regexp.MustCompile(`\\[dw]-[^\]]|[^[]-\\[dw]`)
)

// portablePattern returns a pattern that means in both Go and JavaScript what the given pattern means in Go. It returns "" if
// there is no such pattern, or if it would be too long.
func portablePattern(pattern string) string {
	const longest = 4000 // a class such as \pL has hundreds of ranges
	if commonSyntax.MatchString(pattern) && !rangeOfClass.MatchString(pattern) {
		return pattern
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return ""
	}
	var p patternPrinter
	p.print(tree)
	if p.failed || p.Len() > longest {
		return ""
	}
	return p.String()
}

// patternPrinter writes a parsed Go regular expression in the syntax that Go and JavaScript share. It sets failed if it cannot.
type patternPrinter struct {
	strings.Builder
	failed bool
}

func (p *patternPrinter) print(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpEmptyMatch:
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			p.printLiteral(r, re.Flags&syntax.FoldCase != 0)
		}
	case syntax.OpCharClass:
		p.printClass(re.Rune)
	case syntax.OpAnyCharNotNL:
		p.WriteString(`[^\n]`)
	case syntax.OpAnyChar:
		p.WriteString(`[\s\S]`)
	case syntax.OpBeginText:
		p.WriteString("^")
	case syntax.OpEndText:
		p.WriteString("$")
	case syntax.OpWordBoundary:
		p.WriteString(`\b`)
	case syntax.OpCapture:
		p.printGroup("(", re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if part.Op == syntax.OpAlternate {
				p.printGroup("(?:", part)
			} else {
				p.print(part)
			}
		}
	case syntax.OpAlternate:
		for i, part := range re.Sub {
			if i > 0 {
				p.WriteString("|")
			}
			p.print(part)
		}
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		p.printRepeat(re)
	default: // such as the anchors of (?m), for which JSON Schema has no flag
		p.failed = true
	}
}

func (p *patternPrinter) printGroup(opening string, re *syntax.Regexp) {
	p.WriteString(opening)
	p.print(re)
	p.WriteString(")")
}

func (p *patternPrinter) printRepeat(re *syntax.Regexp) {
	switch part := re.Sub[0]; {
	case part.Op == syntax.OpCharClass, part.Op == syntax.OpAnyCharNotNL, part.Op == syntax.OpCapture, part.Op == syntax.OpLiteral && len(part.Rune) == 1:
		p.print(part)
	default:
		p.printGroup("(?:", part)
	}
	switch {
	case re.Op != syntax.OpRepeat:
		p.WriteString(map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[re.Op])
	case re.Max == re.Min:
		fmt.Fprintf(p, "{%d}", re.Min)
	case re.Max < 0:
		fmt.Fprintf(p, "{%d,}", re.Min)
	default:
		fmt.Fprintf(p, "{%d,%d}", re.Min, re.Max)
	}
}

func (p *patternPrinter) printLiteral(r rune, anyCase bool) {
	if !anyCase || unicode.SimpleFold(r) == r {
		p.printChar(r, `\^$.*+?()[]{}|`)
		return
	}
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	p.printClass(ranges)
}

// printClass writes a character class. ranges holds pairs of a first and a last character. A class that includes both the lowest
// and the highest code point is written in negated form, such as [^a].
func (p *patternPrinter) printClass(ranges []rune) {
	negated := len(ranges) > 0 && ranges[0] == 0 && ranges[len(ranges)-1] == unicode.MaxRune
	inward := rune(0)
	p.WriteString("[")
	if negated {
		ranges, inward = ranges[1:len(ranges)-1], 1
		p.WriteString("^")
	}
	p.failed = p.failed || len(ranges) == 0
	const special = `\^[]-`
	for i := 0; i < len(ranges); i += 2 {
		first, last := ranges[i]+inward, ranges[i+1]-inward
		p.printChar(first, special)
		if last > first {
			p.WriteString("-")
			p.printChar(last, special)
		}
	}
	p.WriteString("]")
}

func (p *patternPrinter) printChar(r rune, special string) {
	switch {
	case strings.ContainsRune(special, r):
		p.WriteString(`\` + string(r))
	case unicode.IsControl(r):
		fmt.Fprintf(p, `\x%02x`, r)
	default:
		p.failed = p.failed || unicode.Is(unicode.Cs, r)
		p.WriteRune(r)
	}
}
