// Package inclusion decides whether a new constraint accepts all that the old ones did, so that the change rejects no object
// which was valid. It does that for patterns (pattern.go) and for CEL rules (rule.go).
//
// Both searches look for a value that the old constraint accepts and the new one rejects, and both are bounded. The answer
// true is a proof. The answer false only means that there is none.
package inclusion

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
)

// maxPatternSteps bounds the work of comparing two patterns, counted in instructions that are followed. A pattern such as
// a.{30}$ has a billion states.
const maxPatternSteps = 2_000_000

// Pattern reports whether the new pattern matches every string that the old one does. As in a schema, a pattern may match
// anywhere in the string, and "" matches every string.
//
// It runs both patterns side by side on every possible string, one character at a time. A state is the set of instructions that
// each pattern may be at, and there are only so many of those.
func Pattern(old, now string) bool {
	before, after := compilePattern(old), compilePattern(now)
	if before == nil || after == nil {
		return false
	}
	alphabet, steps := distinctCharacters(before, after), 0
	start := patternState{previous: endOfText}
	pending, seen := []patternState{start}, map[string]bool{start.key(): true}
	for len(pending) > 0 {
		state := pending[0]
		pending = pending[1:]
		for _, next := range append(alphabet, endOfText) {
			context := syntax.EmptyOpContext(state.previous, next)
			reached := patternState{state.old.advance(before, context, next, &steps), state.now.advance(after, context, next, &steps), classOf(next)}
			switch {
			case steps > maxPatternSteps:
				return false
			case reached.now.hasMatched:
			case next == endOfText:
				if reached.old.hasMatched {
					return false
				}
			case !seen[reached.key()]:
				pending, seen[reached.key()] = append(pending, reached), true
			}
		}
	}
	return true
}

// endOfText stands for the start or the end of the string, as in syntax.EmptyOpContext.
const endOfText rune = -1

func compilePattern(pattern string) *syntax.Prog {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	program, _ := syntax.Compile(tree.Simplify()) // it fails on nothing that parses
	return program
}

// distinctCharacters returns a character from each range in which both programs treat all characters alike.
func distinctCharacters(programs ...*syntax.Prog) []rune {
	starts := []rune{0, '\n', '\n' + 1, '0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1} // for ^, $ and \b
	for _, program := range programs {
		for _, instruction := range program.Inst {
			if len(instruction.Rune) == 1 {
				// With the flag i, it also matches the other cases of the letter.
				first := instruction.Rune[0]
				starts = append(starts, first, first+1)
				for other := unicode.SimpleFold(first); other != first; other = unicode.SimpleFold(other) {
					starts = append(starts, other, other+1)
				}
				continue
			}
			for bounds := range slices.Chunk(instruction.Rune, 2) {
				starts = append(starts, bounds[0], bounds[1]+1)
			}
		}
	}
	slices.Sort(starts)
	return slices.Clip(slices.DeleteFunc(slices.Compact(starts), func(r rune) bool { return r > unicode.MaxRune }))
}

// classOf returns one character for all those that ^, $ and \b treat alike.
func classOf(r rune) rune {
	switch {
	case r == '\n' || r == endOfText:
		return r
	case syntax.IsWordChar(r):
		return 'a'
	}
	return ' '
}

type patternState struct {
	old, now threads
	previous rune
}

func (s patternState) key() string {
	key := binary.AppendVarint(nil, int64(s.previous))
	for _, t := range []threads{s.old, s.now} {
		count := len(t.at)
		if t.hasMatched {
			count = -1
		}
		key = binary.AppendVarint(key, int64(count))
		for _, pc := range t.at {
			key = binary.AppendUvarint(key, uint64(pc))
		}
	}
	return string(key)
}

// threads is where one pattern is after some characters: it has matched a part of them, or it may be at some instructions.
type threads struct {
	hasMatched bool
	at         []uint32
}

// advance returns the threads after one more character. A match may also start just before that character.
func (t threads) advance(program *syntax.Prog, context syntax.EmptyOp, next rune, steps *int) (after threads) {
	if t.hasMatched {
		return t
	}
	pending, visited := append(slices.Clone(t.at), uint32(program.Start)), map[uint32]bool{}
	for len(pending) > 0 {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if visited[pc] {
			continue
		}
		visited[pc] = true
		*steps++
		switch instruction := &program.Inst[pc]; instruction.Op {
		case syntax.InstMatch:
			return threads{hasMatched: true}
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, instruction.Out, instruction.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, instruction.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(instruction.Arg)&^context == 0 {
				pending = append(pending, instruction.Out)
			}
		default:
			if next != endOfText && instruction.MatchRune(next) {
				after.at = append(after.at, instruction.Out)
			}
		}
	}
	slices.Sort(after.at)
	after.at = slices.Compact(after.at)
	return after
}
