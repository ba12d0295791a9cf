package breaking

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/compare/inclusion"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// oldEnumFitsNewConstraints reports whether the old node has an enum, and all of its values satisfy the other keywords of the new node. A
// tighter bound or pattern then rejects nothing.
func (p nodeClassifier) oldEnumFitsNewConstraints() bool {
	values, isEnum := enumOf(p.Old)
	if !isEnum {
		return false
	}
	others := *p.New
	others.Enum = nil
	return !slices.ContainsFunc(values, func(text string) bool {
		var value any
		return utiljson.Unmarshal([]byte(text), &value) != nil || !apiserver.Fits(&others, value, apiserver.Newest())
	})
}

// classifyBound reports a minimum, maximum or size limit that was added or tightened.
func (p nodeClassifier) classifyBound() {
	keyword := p.Keyword
	before, after := schemapath.TightestBound(p.Old, keyword), schemapath.TightestBound(p.New, keyword)
	if !after.TighterThan(before) {
		return
	}
	// For an integer, "<= 10" allows the same values as "< 11", although it is the tighter bound.
	if before.Exists() && p.New.Type == "integer" && !after.OnIntegers().TighterThan(before.OnIntegers()) {
		return
	}
	delta, side := Delta{Keyword: string(keyword), After: after.String()}, "above"
	if strings.HasPrefix(delta.Keyword, "min") {
		side = "below"
	}
	if after.Exclusive {
		side = "at or " + side
	}
	what, hint := fmt.Sprintf("has gained a %s of %s", keyword, delta.After), "remove the bound"
	if before.Exists() {
		delta.Before = before.String()
		what, hint = fmt.Sprintf("has tightened its %s from %s to %s", keyword, delta.Before, delta.After), "keep "+delta.Before
	}
	if after.Limit == before.Limit {
		hint = "keep the bound inclusive"
	}
	found := p.add(BoundTightened, delta, what+", so what is "+side+" it is refused", hint+", "+newVersion)
	found.Hardening = found.Hardening || !before.Exists() && p.rejectsOnlyUselessValues(after)
	written := delta.Keyword
	found.MarkerText = "=" + after.LimitText()
	if after.Limit == before.Limit {
		found.MarkerText, written = "Exclusive", "exclusiveM"+written[1:]
	}
	found.Field = p.keywordPath(written, func(part *schemapath.Schema) bool { return schemapath.TightestBound(part, keyword) == after })
}

// rejectsOnlyUselessValues reports whether a new bound rejects nothing that could have worked: an empty required string, an empty
// object with required fields, a port that does not exist, or a negative count to which the description gives no meaning.
func (p nodeClassifier) rejectsOnlyUselessValues(bound schemapath.Bound) bool {
	if p.Parent == nil {
		return false
	}
	name := strings.ToLower(p.Step().Name)
	isPort := strings.HasSuffix(name, "port")
	isCount := strings.HasSuffix(name, "count") && !mentionsNegative.MatchString(p.Old.Description)
	switch p.Keyword {
	case compare.MinLength:
		return bound.Limit == 1 && schemapath.Requires(p.Parent.Old, p.Step().Name)
	case compare.MinProperties:
		return bound.Limit <= float64(len(p.Old.Required))
	case compare.Minimum:
		return (isPort || isCount) && bound.Limit <= 0 && !bound.Exclusive
	case compare.Maximum:
		return isPort && bound.Limit >= math.MaxUint16
	}
	return false
}

var mentionsNegative = regexp.MustCompile(`(?i)-\d|negative|less than`)

func (p nodeClassifier) classifyMultipleOf(step float64) {
	before, delta := "any value", Delta{Keyword: "multipleOf", After: fmt.Sprint(step)}
	for part := range schemapath.SelfAndAllOf(p.Old) {
		if old := part.MultipleOf; old != nil && math.Mod(*old, step) == 0 {
			return
		} else if old != nil {
			before, delta.Before = fmt.Sprint("a multiple of ", *old), fmt.Sprint(*old)
		}
	}
	p.add(BoundTightened, delta, fmt.Sprintf("must now be a multiple of %v, not %s, so other objects are refused", step, before),
		"keep the old constraint, "+newVersion).Field = p.keywordPath(delta.Keyword, func(part *schemapath.Schema) bool { return part.MultipleOf != nil && *part.MultipleOf == step })
}

// enumOf returns the values that every enum of a node allows, and whether it has an enum.
func enumOf(s *schemapath.Schema) (values []string, limited bool) {
	for part := range schemapath.SelfAndAllOf(s) {
		var allowed []string
		for _, value := range part.Enum {
			allowed = append(allowed, compare.CanonicalJSON(value))
		}
		if allowed != nil && limited {
			values = lists.Filter(values, func(value string) bool { return slices.Contains(allowed, value) })
		} else if allowed != nil {
			values, limited = allowed, true
		}
	}
	return values, limited
}

// UnhandledByOldClients ends the message about a wider enum.
const UnhandledByOldClients = ", which old clients may not handle"

func (p nodeClassifier) classifyEnum() {
	before, had := enumOf(p.Old)
	after, has := enumOf(p.New)
	const prepare = "check that clients cope with values they do not know"
	// The change's name lists only the values that were added or removed. That way an accepted change stays accepted when
	// other values of the enum change.
	listed := func(values []string) string {
		return strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(values)), ";"), `"`, "")
	}
	add := func(reason Reason, before, after, what, hint string) {
		found := p.add(reason, Delta{"enum", before, after}, what, hint)
		found.Field = p.keywordPath("enum", func(part *schemapath.Schema) bool { return part.Enum != nil && p.New.Enum == nil })
		found.Hardening = found.Hardening || reason == EnumWidened
	}
	switch {
	case !had && has:
		add(EnumNarrowed, anyValue, listed(after), "now allows only "+report.Series(after, "or")+", so objects with any other value are refused", "remove the enum, "+newVersion)
	case had && !has:
		add(EnumWidened, listed(before), anyValue, "now allows any value, not only "+report.Series(before, "or")+UnhandledByOldClients, prepare)
	default:
		if lost := lists.Without(before, after); len(lost) > 0 {
			add(EnumNarrowed, listed(lost), "", "no longer allows "+report.Series(lost, "or")+", only "+report.Series(after, "or")+", so objects with such a value are refused",
				"keep the value, documented as deprecated, "+newVersion)
		}
		if gained := lists.Without(after, before); len(gained) > 0 {
			add(EnumWidened, "", listed(gained), "now also allows "+report.Series(gained, "and")+UnhandledByOldClients, prepare)
		}
	}
}

const checkStored = "make sure that it accepts every stored object, " + newVersion

// classifyPatternOrFormat reports each pattern or format that was added or changed. Removing one only loosens the schema, so is not
// reported.
func (p nodeClassifier) classifyPatternOrFormat(reason Reason, valueIn func(*schemapath.Schema) string) {
	keyword := string(p.Keyword)
	for _, added := range p.Added {
		if reason == PatternChanged && p.isImpliedPattern(added) {
			continue
		}
		found := p.add(reason, Delta{keyword, strings.Join(p.Removed, " and "), added}, describeEdit(keyword, p.Removed, added), checkStored)
		found.MarkerText, found.Field = added, p.keywordPath(keyword, func(part *schemapath.Schema) bool { return valueIn(part) == added })
		// Such a format comes from the Go type, and rejects only numbers in the billions.
		found.Hardening = found.Hardening || p.Old.Format == "" && (added == "int32" || added == "int64")
		if p.Old.Format == "int32" && added == "int64" {
			found.What, found.Hint = "has grown from int32 to int64, so old clients cannot decode an object with a large value", "update the clients before such values are written"
		}
	}
}

// isImpliedPattern reports whether a new pattern matches every string that the old node accepted.
func (p nodeClassifier) isImpliedPattern(pattern string) bool {
	for part := range schemapath.SelfAndAllOf(p.Old) {
		if inclusion.Pattern(part.Pattern, pattern) {
			return true
		}
	}
	return false
}

func (p nodeClassifier) classifyRules() {
	for i, rule := range p.Added {
		text, hasOptionalOldSelf := strings.CutSuffix(rule, compare.OptionalOldSelf)
		if inclusion.Rule(p.Node, apiextensionsv1.ValidationRule{Rule: text, OptionalOldSelf: &hasOptionalOldSelf}) {
			continue
		}
		replaced := p.Removed
		if len(p.Removed) == len(p.Added) {
			replaced = p.Removed[i : i+1]
		}
		found := p.add(CelChanged, Delta{Validations, strings.Join(replaced, " and "), rule}, describeEdit("rule", replaced, rule), checkStored)
		found.MarkerText = text
		if at := slices.IndexFunc(p.New.XValidations, func(own apiextensionsv1.ValidationRule) bool { return own.Rule == found.MarkerText }); at >= 0 {
			found.Field = fmt.Sprintf("%s[%d].rule", Validations, at)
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
