package compare

import (
	"regexp"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/parser"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// OptionalOldSelf is appended to the text of a CEL rule in a Difference if the rule sets optionalOldSelf. The option
// changes the rule's meaning, because the rule then also runs when there is no old value.
const OptionalOldSelf = " (with optionalOldSelf)"

func ruleValue(rule apiextensionsv1.ValidationRule) string {
	if rule.OptionalOldSelf != nil && *rule.OptionalOldSelf {
		return rule.Rule + OptionalOldSelf
	}
	return rule.Rule
}

// withoutEquivalentRules removes the CEL rules that are in both lists and differ only in spacing, quotes or parentheses.
// Parsing is slow, so it parses each rule once, and parses nothing if either list is empty.
func withoutEquivalentRules(removed, added []string) (onlyRemoved, onlyAdded []string) {
	if removed == nil || added == nil {
		return removed, added
	}
	canonicalOf := map[string]string{}
	canonicalSet := func(rules []string) map[string]bool {
		set := map[string]bool{}
		for _, rule := range rules {
			canonicalOf[rule] = canonicalRule(rule)
			set[canonicalOf[rule]] = true
		}
		return set
	}
	inRemoved, inAdded := canonicalSet(removed), canonicalSet(added)
	return lists.Filter(removed, func(rule string) bool { return !inAdded[canonicalOf[rule]] }),
		lists.Filter(added, func(rule string) bool { return !inRemoved[canonicalOf[rule]] })
}

// canonicalRule returns a rule as CEL's own printer writes it, or unchanged if it does not parse.
func canonicalRule(rule string) string {
	expression := strings.TrimSuffix(rule, OptionalOldSelf)
	reader, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return rule
	}
	tree, errs := reader.Parse(common.NewTextSource(modernizeOneOf(expression)))
	if len(errs.GetErrors()) > 0 {
		return rule
	}
	printed, err := parser.Unparse(tree.Expr(), tree.SourceInfo())
	if err != nil {
		return rule
	}
	return printed + rule[len(expression):]
}

var oldOneOf = regexp.MustCompile(`^\[(has\(.*\))\]\.filter\(x,x==true\)\.size\(\) (\S+ 1)$`)

// modernizeOneOf rewrites the rule that older releases of controller-gen generate for a OneOf marker in the current form.
func modernizeOneOf(rule string) string {
	match := oldOneOf.FindStringSubmatch(rule)
	switch {
	case match == nil:
		return rule
	case match[2] == ">= 1":
		return strings.ReplaceAll(match[1], ",", "||")
	}
	return "(" + strings.ReplaceAll(match[1], ",", "?1:0)+(") + "?1:0) " + match[2]
}
