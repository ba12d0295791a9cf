package breaking

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/parser"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func (p pair) compareBounds() {
	for _, pair := range markers.BoundPairs() {
		p.compareBound(pair.Lower)
		p.compareBound(pair.Upper)
	}
	for part := range schemapath.Parts(p.now) {
		if step := part.MultipleOf; step != nil {
			p.compareStep(*step)
		}
	}
}

func (p pair) compareBound(keyword markers.Keyword) {
	const refused = ", so objects beyond it are refused"
	before, after := schemapath.Tightest(p.old, keyword), schemapath.Tightest(p.now, keyword)
	mention := "=" + after.Number()
	if after.Limit == before.Limit {
		mention = "Exclusive"
	}
	switch {
	case !after.TighterThan(before):
	case !before.Exists():
		p.add(BoundTightened, fmt.Sprintf("has gained a %s of %s", keyword, describeBound(after))+refused, "remove the bound, "+newVersion, keyword).Mention = mention
	case p.now.Type != "integer" || after.OnIntegers().TighterThan(before.OnIntegers()):
		p.add(BoundTightened, fmt.Sprintf("has tightened its %s from %s to %s", keyword, describeBound(before), describeBound(after))+refused,
			"keep "+describeBound(before)+", "+newVersion, keyword, markers.ExclusiveMinimum, markers.ExclusiveMaximum).Mention = mention
	}
}

func describeBound(b schemapath.Bound) string {
	if b.Exclusive {
		return b.Number() + " (exclusive)"
	}
	return b.Number()
}

func (p pair) compareStep(step float64) {
	before := "any value"
	for part := range schemapath.Parts(p.old) {
		if old := part.MultipleOf; old != nil && math.Mod(*old, step) == 0 {
			return
		} else if old != nil {
			before = fmt.Sprint("a multiple of ", *old)
		}
	}
	p.add(BoundTightened, fmt.Sprintf("must now be a multiple of %v, not %s, so other objects are refused", step, before),
		"keep the old constraint, "+newVersion, markers.MultipleOf)
}

// enumOf returns the values that every enum of a node allows, and whether it has an enum.
func enumOf(s *schemapath.Schema) (values []string, limited bool) {
	for part := range schemapath.Parts(s) {
		var allowed []string
		for _, value := range part.Enum {
			allowed = append(allowed, asJSON(value))
		}
		if allowed != nil && limited {
			values = without(values, without(values, allowed))
		} else if allowed != nil {
			values, limited = allowed, true
		}
	}
	return values, limited
}

func (p pair) compareEnum() {
	before, had := enumOf(p.old)
	after, has := enumOf(p.now)
	const unhandled, prepare = ", which old clients may not handle", "check that clients cope with values they do not know"
	switch {
	case !had && has:
		p.add(EnumNarrowed, "now allows only "+report.Series(after, "or")+", so objects with any other value are refused", "remove the enum, "+newVersion, markers.Enum)
	case had && !has:
		p.add(EnumWidened, "now allows any value, not only "+report.Series(before, "or")+unhandled, prepare)
	default:
		if lost := without(before, after); len(lost) > 0 {
			p.add(EnumNarrowed, "no longer allows "+report.Series(lost, "or")+", only "+report.Series(after, "or")+", so objects with such a value are refused",
				"keep the value, documented as deprecated, "+newVersion, markers.Enum)
		}
		if gained := without(after, before); len(gained) > 0 {
			p.add(EnumWidened, "now also allows "+report.Series(gained, "and")+unhandled, prepare, markers.Enum)
		}
	}
}

const checkStored = "check that it accepts every stored object, " + newVersion

// compareTexts compares patterns and formats. To drop one only loosens the schema.
func (p pair) compareTexts() {
	for _, text := range []struct {
		reason  Reason
		keyword markers.Keyword
		of      func(*schemapath.Schema) string
	}{
		{PatternChanged, markers.Pattern, func(s *schemapath.Schema) string { return s.Pattern }},
		{FormatChanged, markers.Format, func(s *schemapath.Schema) string { return s.Format }},
	} {
		all := func(s *schemapath.Schema) (values []string) {
			for part := range schemapath.Parts(s) {
				if value := text.of(part); value != "" {
					values = append(values, value)
				}
			}
			return values
		}
		before, after := all(p.old), all(p.now)
		for _, added := range without(after, before) {
			found := p.add(text.reason, describeEdit(string(text.keyword), without(before, after), added), checkStored, text.keyword)
			found.Mention = added
			if p.old.Format == "int32" && added == "int64" {
				found.What, found.Hint = "has grown from int32 to int64, so old clients cannot decode an object with a large value", "update the clients before such values are written"
			}
		}
	}
}

func describeEdit(noun string, dropped []string, added string) string {
	const effect = ", which may refuse objects that were valid"
	if len(dropped) == 0 {
		return fmt.Sprintf("has gained the %s `%s`", noun, added) + effect
	}
	return fmt.Sprintf("has changed its %s from `%s` to `%s`", noun, strings.Join(dropped, "` and `"), added) + effect
}

func (p pair) compareRules() {
	before, after := rulesOf(p.old), rulesOf(p.now)
	dropped, added := without(before, after), without(after, before)
	if len(added) == 0 {
		return
	}
	// Parsing is slow, so only the rules whose text differs are compared by meaning.
	unmatched := func(rules, others []string) []string {
		return slices.DeleteFunc(slices.Clone(rules), func(rule string) bool {
			return slices.ContainsFunc(others, func(other string) bool { return canonical(rule) == canonical(other) })
		})
	}
	dropped, added = unmatched(dropped, added), unmatched(added, dropped)
	for i, rule := range added {
		replaced := dropped
		if len(dropped) == len(added) {
			replaced = dropped[i : i+1]
		}
		p.add(CelChanged, describeEdit("rule", replaced, rule), checkStored,
			markers.CEL, markers.Immutable, markers.ExactlyOneOf, markers.AtMostOneOf, markers.AtLeastOneOf).Mention = strings.TrimSuffix(rule, onCreateToo)
	}
}

// onCreateToo marks a rule with optionalOldSelf, which runs when others like it do not.
const onCreateToo = " (with optionalOldSelf)"

func rulesOf(s *schemapath.Schema) (rules []string) {
	for part := range schemapath.Parts(s) {
		for _, rule := range part.XValidations {
			if rule.OptionalOldSelf != nil && *rule.OptionalOldSelf {
				rule.Rule += onCreateToo
			}
			rules = append(rules, rule.Rule)
		}
	}
	return rules
}

// canonical returns a rule as CEL's own printer writes it.
func canonical(rule string) string {
	expression, _ := strings.CutSuffix(rule, onCreateToo)
	reader, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return rule
	}
	tree, errs := reader.Parse(common.NewTextSource(expression))
	if len(errs.GetErrors()) > 0 {
		return rule
	}
	printed, err := parser.Unparse(tree.Expr(), tree.SourceInfo())
	if err != nil {
		return rule
	}
	return printed + rule[len(expression):]
}
