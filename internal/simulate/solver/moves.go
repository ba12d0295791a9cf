package solver

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
)

// moves returns the changes that might fix an error, each of which sets or removes one value. For a CEL error they
// change the values that the rule reads. For another error they change the node with the error.
func (m *Maker) moves(e Error) (moves []Setting) {
	node, indexes := m.SourceRules(e)
	for _, i := range indexes {
		rule := node.In(m.Schema).XValidations[i].Rule
		facts := m.reader.Facts(rule, node.In(m.Schema))
		for _, value := range facts.Values() {
			path := slices.Concat(node, value.Path)
			if len(path) == 1 && path[0].Name == "metadata" {
				for _, name := range facts.Literals {
					moves = append(moves, Setting{path, map[string]any{"name": name}})
				}
				continue
			}
			for _, choice := range m.Choices(path, rule, facts) {
				moves = append(moves, Setting{path, choice})
			}
		}
	}
	if indexes != nil || len(e.Node) == 0 {
		return moves
	}
	for _, value := range m.Values(e.Node) {
		moves = append(moves, Setting{e.Node, value})
	}
	if e.Keyword == "minProperties" {
		for _, name := range scalarsFirst(e.Node.In(m.Schema)) {
			moves = append(moves, Setting{e.Node.Join(schemapath.Step{Name: name}), Present})
		}
	}
	return moves
}

// Choices returns the values to try at path in order to change the result of a rule that reads that path. They include
// Absent if the field is optional. facts must be the Facts of rule.
func (m *Maker) Choices(path schemapath.Path, rule string, facts celexpr.Facts) (choices []any) {
	if len(path) == 0 {
		return nil
	}
	schema, last := path.In(m.Schema), len(path)-1
	if schemapath.MayBeAbsent(path[:last].In(m.Schema), path[last]) {
		choices = append(choices, Absent)
	}
	choices = append(choices, m.Values(path)...)
	for _, guess := range append(guessesFrom(rule, facts), Zero(schema)) {
		isNew := !slices.ContainsFunc(choices, func(choice any) bool { return Equal(choice, guess) })
		_, isObject := guess.(map[string]any)
		wouldBePruned := isObject && schema.AdditionalProperties == nil && !Equal(guess, Zero(schema))
		if guess != nil && isNew && !wouldBePruned && m.Fits(schema, guess) {
			choices = append(choices, guess)
		}
	}
	return choices
}

// guessesFrom derives values from the text of a rule: its literals, the neighbors of its integers, strings that match
// its regular expressions, and a sample for each function such as duration() that parses a string.
func guessesFrom(rule string, facts celexpr.Facts) (guesses []any) {
	parts := []string{"a"} // joined below, for a rule that requires several substrings in one string
	for _, literal := range facts.Literals {
		switch literal := literal.(type) {
		case int64:
			guesses = append(guesses, literal, literal+1, literal-1)
		case string:
			parts = append(parts, literal)
			guesses = append(guesses, map[string]any{literal: "a"}, []any{literal})
			texts := []string{literal}
			if strings.Contains(rule, "matches(") {
				texts = append(Matching(literal, 1), literal)
			}
			for _, text := range texts {
				guesses = append(guesses, text)
			}
		default:
			guesses = append(guesses, literal)
		}
	}
	for _, hint := range [][2]string{{"duration(", "duration"}, {"url(", "uri"}, {"ip(", "ipv4"}, {"cidr(", "cidr"}, {"timestamp(", "date-time"}} {
		if strings.Contains(strings.ToLower(rule), hint[0]) {
			guesses = append(guesses, samplesOfFormat(hint[1])[0])
		}
	}
	return append(guesses, strings.Join(parts, ""))
}
