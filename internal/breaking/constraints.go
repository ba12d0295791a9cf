package breaking

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/parser"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// bound is a limit. It is kept as an upper one, so a lower limit is negated.
type bound struct {
	limit     float64
	exclusive bool
}

func (b bound) tighterThan(other bound) bool {
	return b.limit < other.limit || b.limit == other.limit && b.exclusive && !other.exclusive
}

// onIntegers returns the inclusive bound that admits the same integers.
func (b bound) onIntegers() bound {
	if b.exclusive {
		return bound{limit: math.Ceil(b.limit) - 1}
	}
	return bound{limit: math.Floor(b.limit)}
}

// boundsOf returns the bounds that one part of a node sets.
func boundsOf(s *schemapath.Schema) iter.Seq2[markers.Keyword, bound] {
	return func(yield func(markers.Keyword, bound) bool) {
		if s.Minimum != nil && !yield(markers.Minimum, bound{-*s.Minimum, s.ExclusiveMinimum}) ||
			s.Maximum != nil && !yield(markers.Maximum, bound{*s.Maximum, s.ExclusiveMaximum}) {
			return
		}
		for _, count := range []struct {
			keyword markers.Keyword
			value   *int64
			sign    float64
		}{
			{markers.MinLength, s.MinLength, -1}, {markers.MaxLength, s.MaxLength, 1},
			{markers.MinItems, s.MinItems, -1}, {markers.MaxItems, s.MaxItems, 1},
			{markers.MinProperties, s.MinProperties, -1}, {markers.MaxProperties, s.MaxProperties, 1},
		} {
			// A least count of 0 limits nothing.
			if count.value != nil && (count.sign > 0 || *count.value > 0) && !yield(count.keyword, bound{limit: count.sign * float64(*count.value)}) {
				return
			}
		}
	}
}

func tightest(s *schemapath.Schema, wanted markers.Keyword) (best bound, found bool) {
	for part := range schemapath.Parts(s) {
		for keyword, b := range boundsOf(part) {
			if keyword == wanted && (!found || b.tighterThan(best)) {
				best, found = b, true
			}
		}
	}
	return best, found
}

func (p pair) compareBounds() {
	const refused = ", so objects beyond it are refused"
	for part := range schemapath.Parts(p.now) {
		for keyword, after := range boundsOf(part) {
			if best, _ := tightest(p.now, keyword); after != best {
				continue
			}
			describe := func(b bound) string {
				if strings.HasPrefix(string(keyword), "min") {
					b.limit = 0 - b.limit
				}
				return strconv.FormatFloat(b.limit, 'f', -1, 64) + map[bool]string{true: " (exclusive)"}[b.exclusive]
			}
			mention := "=" + strings.Fields(describe(after))[0]
			switch before, had := tightest(p.old, keyword); {
			case !had:
				p.add(boundTightened, fmt.Sprintf("has gained a %s of %s", keyword, describe(after))+refused, "remove the bound, "+newVersion, keyword).mention = mention
			case after.tighterThan(before) && (p.now.Type != "integer" || after.onIntegers().tighterThan(before.onIntegers())):
				if after.limit == before.limit {
					mention = "Exclusive"
				}
				p.add(boundTightened, fmt.Sprintf("has tightened its %s from %s to %s", keyword, describe(before), describe(after))+refused,
					"keep "+describe(before)+", "+newVersion, keyword, markers.ExclusiveMinimum, markers.ExclusiveMaximum).mention = mention
			}
		}
		if step := part.MultipleOf; step != nil {
			p.compareStep(*step)
		}
	}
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
	p.add(boundTightened, fmt.Sprintf("must now be a multiple of %v, not %s, so other objects are refused", step, before),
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
		p.add(enumNarrowed, "now allows only "+report.Series(after, "or")+", so objects with any other value are refused", "remove the enum, "+newVersion, markers.Enum)
	case had && !has:
		p.add(enumWidened, "now allows any value, not only "+report.Series(before, "or")+unhandled, prepare)
	default:
		if lost := without(before, after); len(lost) > 0 {
			p.add(enumNarrowed, "no longer allows "+report.Series(lost, "or")+", only "+report.Series(after, "or")+", so objects with such a value are refused",
				"keep the value, documented as deprecated, "+newVersion, markers.Enum)
		}
		if gained := without(after, before); len(gained) > 0 {
			p.add(enumWidened, "now also allows "+report.Series(gained, "and")+unhandled, prepare, markers.Enum)
		}
	}
}

const checkStored = "check that it accepts every stored object, " + newVersion

// compareTexts compares patterns and formats. To drop one only loosens the schema.
func (p pair) compareTexts() {
	for _, text := range []struct {
		rule    string
		keyword markers.Keyword
		of      func(*schemapath.Schema) string
	}{
		{patternChanged, markers.Pattern, func(s *schemapath.Schema) string { return s.Pattern }},
		{formatChanged, markers.Format, func(s *schemapath.Schema) string { return s.Format }},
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
			found := p.add(text.rule, describeEdit(string(text.keyword), without(before, after), added), checkStored, text.keyword)
			if found.mention = added; p.old.Format == "int32" && added == "int64" {
				found.what, found.hint = "has grown from int32 to int64, so old clients cannot decode an object with a large value", "update the clients before such values are written"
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
		p.add(celChanged, describeEdit("rule", replaced, rule), checkStored,
			markers.CEL, markers.Immutable, markers.ExactlyOneOf, markers.AtMostOneOf, markers.AtLeastOneOf).mention = strings.TrimSuffix(rule, onCreateToo)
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
