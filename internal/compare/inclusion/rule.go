package inclusion

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// A CEL rule is compared with the old ones by evaluating them on an unknown object that was valid under the old schema
// (evaluate.go). Whenever the result depends on something that is not known, such as whether an optional field is present or
// whether self.a < self.b, the evaluation asks a question. The search tries every combination of answers, and the same question
// gets the same answer in the old and the new rules. The rule is harmless if, in each combination, it passes or an old rule fails.
//
// A field that is new has no question: it is absent, or has its default. Some combinations are impossible, such as a < b and
// b < a. Trying those too can only lose a proof.

// maxEvaluations bounds the combinations of answers that are tried for one rule.
const maxEvaluations = 4096

// Rule reports whether a rule on a node of the new schema accepts every object that was valid under the old one.
func Rule(node *compare.Node, rule apiextensionsv1.ValidationRule) bool {
	reader, err := parser.NewParser(parser.EnableOptionalSyntax(true)) // without macros, has and all are plain calls
	keepsUnknownThroughList := node.KeptUnknown() && !schemapath.KeepsUnknown(node.Old)
	if err != nil || keepsUnknownThroughList {
		return false
	}
	parse := func(rule apiextensionsv1.ValidationRule, at *location) (parsedRule, bool) {
		tree, errs := reader.Parse(common.NewTextSource(rule.Rule))
		if len(errs.GetErrors()) > 0 {
			return parsedRule{}, false
		}
		return parsedRule{tree.Expr(), at, usesOldSelf(rule), hasOptionalOldSelf(rule)}, true
	}
	self := locationOf(node)
	now, ok := parse(rule, self)
	if !ok {
		return false
	}
	var premises []parsedRule
	for _, old := range oldRulesAround(self, rule) {
		if premise, ok := parse(old.ValidationRule, old.at); ok {
			premises = append(premises, premise)
		}
	}
	s := &search{answers: map[string]bool{}, evaluationsLeft: new(maxEvaluations), differsAt: &task.Memo[string, bool]{}}
	for at := self; at != nil; at = at.parent {
		// The rule runs only where its node is present, in the old object too if it uses that.
		s.present = append(s.present, at.name)
		if now.usesOldSelf && !now.hasOptionalOldSelf {
			s.present = append(s.present, at.inStored().name)
		}
	}
	return s.holdsAlways(func() bool {
		// The first evaluation of the new rule mostly settles it. The second also knows what the old rules say about items.
		return s.passes(now, newSchema) || slices.ContainsFunc(premises, func(old parsedRule) bool { return !s.passes(old, oldSchema) }) ||
			len(s.aboutItems) > 0 && s.passes(now, newSchema)
	})
}

func usesOldSelf(rule apiextensionsv1.ValidationRule) bool {
	return strings.Contains(rule.Rule, "oldSelf")
}

func hasOptionalOldSelf(rule apiextensionsv1.ValidationRule) bool {
	return rule.OptionalOldSelf != nil && *rule.OptionalOldSelf
}

type parsedRule struct {
	expression                      ast.Expr
	at                              *location
	usesOldSelf, hasOptionalOldSelf bool
}

type oldRule struct {
	apiextensionsv1.ValidationRule
	at *location
}

// oldRulesAround returns the old rules that may bear on a new one: those of its node, of the nodes above it, and of its node's
// fields. A rule that moves to a parent or a child is then no change.
func oldRulesAround(self *location, now apiextensionsv1.ValidationRule) (found []oldRule) {
	add := func(at *location, isRelated func(rule string) bool) {
		for part := range schemapath.SelfAndAllOf(at.schemas[oldSchema]) {
			for _, old := range part.XValidations {
				// A rule on oldSelf says nothing about a create.
				runsWheneverNewDoes := !usesOldSelf(old) || hasOptionalOldSelf(old) || usesOldSelf(now) && !hasOptionalOldSelf(now)
				if runsWheneverNewDoes && isRelated(old.Rule) {
					found = append(found, oldRule{old, at})
				}
			}
		}
	}
	if self.schemas[oldSchema] == nil {
		return nil
	}
	mentioned := slices.DeleteFunc(schemapath.PropertyNames(self.schemas[oldSchema]), func(name string) bool { return !celexpr.MayMentionField(now.Rule, name) })
	add(self, func(rule string) bool {
		return len(mentioned) == 0 || slices.ContainsFunc(mentioned, func(name string) bool { return celexpr.MayMentionField(rule, name) })
	})
	for below := self; below.parent != nil; below = below.parent {
		add(below.parent, func(rule string) bool { return celexpr.MayMentionField(rule, below.step.Name) })
	}
	for _, name := range mentioned {
		add(self.child(schemapath.Step{Name: name}), func(string) bool { return true })
	}
	return found
}

// search holds the answers of the combination that is being tried.
type search struct {
	answers map[string]bool
	// asked holds the questions that are not answered by an enclosing search, in the order in which they came up.
	asked []string
	// present holds the names of the locations that are known to have a value.
	present []string
	// aboutItems holds what is known of every item of a list, by the list's name.
	aboutItems      map[string][]itemFact
	evaluationsLeft *int
	// differsAt caches hasOtherFieldsOrDefaults by the name of the location, since every evaluation asks for the same ones.
	differsAt *task.Memo[string, bool]
	// depth counts the searches around this one.
	depth int
}

// ask returns the answer to a question. A new question is first answered with true.
func (s *search) ask(question string) bool {
	answer, isKnown := s.answers[question]
	if !isKnown {
		answer, s.answers[question], s.asked = true, true, append(s.asked, question)
	}
	return answer
}

// holdsAlways reports whether a claim holds for every combination of answers to the questions that it asks.
func (s *search) holdsAlways(claim func() bool) bool {
	inherited := s.aboutItems
	for {
		s.aboutItems = maps.Collect(maps.All(inherited))
		if *s.evaluationsLeft--; *s.evaluationsLeft < 0 || !claim() {
			return false
		}
		// Go back to the last question that has not been tried with false.
		for len(s.asked) > 0 && !s.answers[s.asked[len(s.asked)-1]] {
			delete(s.answers, s.asked[len(s.asked)-1])
			s.asked = s.asked[:len(s.asked)-1]
		}
		if len(s.asked) == 0 {
			return true
		}
		s.answers[s.asked[len(s.asked)-1]] = false
	}
}

// nested returns a search that starts from the answers so far, and does not change them.
func (s *search) nested() *search {
	return &search{answers: maps.Clone(s.answers), present: s.present, aboutItems: s.aboutItems, evaluationsLeft: s.evaluationsLeft, differsAt: s.differsAt, depth: s.depth + 1}
}

// passes reports whether a rule does not reject the object. A rule does not run where its node is absent.
func (s *search) passes(rule parsedRule, under schemaAge) bool {
	e := evaluation{search: s, under: under}
	self, oldSelf := e.valueAt(rule.at), constant(solver.Absent)
	if rule.usesOldSelf {
		oldSelf = e.valueAt(rule.at.inStored())
	}
	if self.isAbsent() || rule.usesOldSelf && oldSelf.isAbsent() && !rule.hasOptionalOldSelf {
		return true
	}
	oldSelf.isOptional = rule.hasOptionalOldSelf
	e = e.withVariable("self", self).withVariable("oldSelf", oldSelf)
	return e.truthOf(e.evaluate(rule.expression)) == isTrue
}
