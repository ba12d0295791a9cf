package breaking

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/parser"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// sparesEnum reports whether the old node has an enum, all of whose values meet the new node's other keywords.
func (p pair) sparesEnum() bool {
	values, isEnum := enumOf(p.old)
	if !isEnum {
		return false
	}
	others := *p.now
	others.Enum = nil
	return !slices.ContainsFunc(values, func(text string) bool {
		var value any
		return utiljson.Unmarshal([]byte(text), &value) != nil || !apiserver.Fits(&others, value, apiserver.Newest())
	})
}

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
	before, after := schemapath.Tightest(p.old, keyword), schemapath.Tightest(p.now, keyword)
	if !after.TighterThan(before) || before.Exists() && p.now.Type == "integer" && !after.OnIntegers().TighterThan(before.OnIntegers()) {
		return
	}
	delta, side := Delta{Keyword: string(keyword), After: describeBound(after)}, "above"
	if strings.HasPrefix(delta.Keyword, "min") {
		side = "below"
	}
	if after.Exclusive {
		side = "at or " + side
	}
	what, hint := fmt.Sprintf("has gained a %s of %s", keyword, delta.After), "remove the bound"
	if before.Exists() {
		delta.Before = describeBound(before)
		what, hint = fmt.Sprintf("has tightened its %s from %s to %s", keyword, delta.Before, delta.After), "keep "+delta.Before
	}
	if after.Limit == before.Limit {
		hint = "keep the bound inclusive"
	}
	found := p.add(BoundTightened, delta, what+", so what is "+side+" it is refused", hint+", "+newVersion)
	written := delta.Keyword
	found.Mention = "=" + after.Number()
	if after.Limit == before.Limit {
		found.Mention, written = "Exclusive", "exclusiveM"+written[1:]
	}
	found.Field = p.fieldIn(written, func(part *schemapath.Schema) bool { return schemapath.Tightest(part, keyword) == after })
}

func describeBound(b schemapath.Bound) string {
	if b.Exclusive {
		return b.Number() + " (exclusive)"
	}
	return b.Number()
}

func (p pair) compareStep(step float64) {
	before, delta := "any value", Delta{Keyword: "multipleOf", After: fmt.Sprint(step)}
	for part := range schemapath.Parts(p.old) {
		if old := part.MultipleOf; old != nil && math.Mod(*old, step) == 0 {
			return
		} else if old != nil {
			before, delta.Before = fmt.Sprint("a multiple of ", *old), fmt.Sprint(*old)
		}
	}
	p.add(BoundTightened, delta, fmt.Sprintf("must now be a multiple of %v, not %s, so other objects are refused", step, before),
		"keep the old constraint, "+newVersion).Field = p.fieldIn(delta.Keyword, func(part *schemapath.Schema) bool { return part.MultipleOf != nil && *part.MultipleOf == step })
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
	// Only what differs is named, so that an accepted change does not depend on the rest of the list.
	listed := func(values []string) string {
		return strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(values)), ";"), `"`, "")
	}
	add := func(reason Reason, before, after, what, hint string) {
		p.add(reason, Delta{"enum", before, after}, what, hint).Field = p.fieldIn("enum", func(part *schemapath.Schema) bool { return part.Enum != nil && p.now.Enum == nil })
	}
	switch {
	case !had && has:
		add(EnumNarrowed, "any", listed(after), "now allows only "+report.Series(after, "or")+", so objects with any other value are refused", "remove the enum, "+newVersion)
	case had && !has:
		add(EnumWidened, listed(before), "any", "now allows any value, not only "+report.Series(before, "or")+unhandled, prepare)
	default:
		if lost := without(before, after); len(lost) > 0 {
			add(EnumNarrowed, listed(lost), "", "no longer allows "+report.Series(lost, "or")+", only "+report.Series(after, "or")+", so objects with such a value are refused",
				"keep the value, documented as deprecated, "+newVersion)
		}
		if gained := without(after, before); len(gained) > 0 {
			add(EnumWidened, "", listed(gained), "now also allows "+report.Series(gained, "and")+unhandled, prepare)
		}
	}
}

const checkStored = "check that it accepts every stored object, " + newVersion

// compareTexts compares patterns and formats. To drop one only loosens the schema.
func (p pair) compareTexts() {
	for _, text := range []struct {
		reason  Reason
		keyword string
		of      func(*schemapath.Schema) string
	}{
		{PatternChanged, "pattern", func(s *schemapath.Schema) string { return s.Pattern }},
		{FormatChanged, "format", func(s *schemapath.Schema) string { return s.Format }},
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
			dropped := without(before, after)
			found := p.add(text.reason, Delta{text.keyword, strings.Join(dropped, " and "), added}, describeEdit(text.keyword, dropped, added), checkStored)
			found.Mention, found.Field = added, p.fieldIn(text.keyword, func(part *schemapath.Schema) bool { return text.of(part) == added })
			if p.old.Format == "int32" && added == "int64" {
				found.What, found.Hint = "has grown from int32 to int64, so old clients cannot decode an object with a large value", "update the clients before such values are written"
			}
		}
	}
}

func describeEdit(noun string, dropped []string, added string) string {
	const effect = ", which may refuse objects that were valid"
	const mostQuoted = 6
	if len(dropped) == 0 {
		return fmt.Sprintf("has gained the %s `%s`", noun, added) + effect
	}
	if len(dropped) > mostQuoted {
		return fmt.Sprintf("has lost %d %ss and gained `%s`", len(dropped), noun, added) + effect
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
	dropped, added = withoutEquivalent(dropped, added)
	for i, rule := range added {
		if p.isVacuous(rule) {
			continue
		}
		replaced := dropped
		if len(dropped) == len(added) {
			replaced = dropped[i : i+1]
		}
		found := p.add(CelChanged, Delta{Validations, strings.Join(replaced, " and "), rule}, describeEdit("rule", replaced, rule), checkStored)
		found.Mention = strings.TrimSuffix(rule, onCreateToo)
		if at := slices.IndexFunc(p.now.XValidations, func(own apiextensionsv1.ValidationRule) bool { return own.Rule == found.Mention }); at >= 0 {
			found.Field = fmt.Sprintf("%s[%d].rule", Validations, at)
		}
	}
}

// withoutEquivalent removes the rules that both lists have in different spellings. It parses each rule once.
func withoutEquivalent(dropped, added []string) (onlyDropped, onlyAdded []string) {
	canonicalOf := map[string]string{}
	canonicalSet := func(rules []string) map[string]bool {
		set := map[string]bool{}
		for _, rule := range rules {
			canonicalOf[rule] = canonical(rule)
			set[canonicalOf[rule]] = true
		}
		return set
	}
	inDropped, inAdded := canonicalSet(dropped), canonicalSet(added)
	return slices.DeleteFunc(dropped, func(rule string) bool { return inAdded[canonicalOf[rule]] }),
		slices.DeleteFunc(added, func(rule string) bool { return inDropped[canonicalOf[rule]] })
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
