package solver

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
)

// candidateFixes returns the changes that might fix an error, each of which sets or removes one value. For a CEL error they
// change the values that the rule reads. For another error they change the node with the error.
func (m *Maker) candidateFixes(e Error) (fixes []Setting) {
	node, indexes := m.SourceRules(e)
	for _, i := range indexes {
		rule := node.In(m.Schema).XValidations[i].Rule
		facts := m.reader.Analyze(rule, node.In(m.Schema))
		for _, value := range facts.Values() {
			path := slices.Concat(node, value.Path)
			if len(path) == 1 && path[0].Name == "metadata" {
				for _, name := range facts.Literals {
					fixes = append(fixes, Setting{path, map[string]any{"name": name}})
				}
				continue
			}
			for _, choice := range m.ValuesToTryForRule(path, rule, facts) {
				fixes = append(fixes, Setting{path, choice})
			}
		}
	}
	if indexes != nil || len(e.Node) == 0 {
		return fixes
	}
	for _, value := range m.SampleValues(e.Node) {
		fixes = append(fixes, Setting{e.Node, value})
	}
	if e.Keyword == "minProperties" {
		for _, name := range scalarsFirst(e.Node.In(m.Schema)) {
			fixes = append(fixes, Setting{e.Node.Join(schemapath.Step{Name: name}), Present})
		}
	}
	return fixes
}

// ValuesToTryForRule returns the values to try at path in order to change the result of a rule that reads that path. They include
// Absent if the field is optional. The facts must be those of the same rule.
func (m *Maker) ValuesToTryForRule(path schemapath.Path, rule string, facts celexpr.Facts) (choices []any) {
	if len(path) == 0 {
		return nil
	}
	schema, last := path.In(m.Schema), len(path)-1
	if schemapath.MayBeAbsent(path[:last].In(m.Schema), path[last]) {
		choices = append(choices, Absent)
	}
	choices = append(choices, m.SampleValues(path)...)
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
				texts = append(StringsMatching(literal, 1), literal)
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
