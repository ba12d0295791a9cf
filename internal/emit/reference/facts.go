package reference

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// fact is one labelled line of the reference, such as "Default: 3" or "Length: at most 63". Its text is Markdown.
type fact struct{ label, text string }

func (f fact) String() string { return "**" + f.label + ":** " + f.text }

// factsOf returns the facts about a node and about its list items or map values. It leaves out the CEL rules that are
// declared on a struct type, because the struct's own section lists them.
func factsOf(n *api.Node) []fact {
	facts := slices.Concat(constraintFacts(n), celRuleFacts(n, func(i int) bool { return !isRuleOfStruct(n, i) }))
	if element := elementOf(n); element != nil && !isExternal(namedType(n)) {
		prefix := "Item "
		if element.Step.Edge == schemapath.Values {
			prefix = "Value "
		}
		for _, f := range factsOf(element) {
			facts = append(facts, fact{prefix + strings.ToLower(f.label), f.text})
		}
	}
	return facts
}

func constraintFacts(n *api.Node) (facts []fact) {
	s := n.Schema
	add := func(label, text string) {
		if f := (fact{label, text}); text != "" && !slices.Contains(facts, f) {
			facts = append(facts, f)
		}
	}
	if s.Default != nil {
		add("Default", jsonAsCode(s.Default.Raw))
	}
	add("Range", describeBounds(s, markers.Minimum, markers.Maximum))
	add("Length", describeBounds(s, markers.MinLength, markers.MaxLength))
	add("Items", describeBounds(s, markers.MinItems, markers.MaxItems))
	add("Entries", describeBounds(s, markers.MinProperties, markers.MaxProperties))
	for part := range schemapath.SelfAndAllOf(s) {
		var choices []string
		for _, choice := range part.Enum {
			choices = append(choices, jsonAsCode(choice.Raw))
		}
		add("Choices", strings.Join(choices, ", "))
		if part.MultipleOf != nil {
			add("Multiple of", strconv.FormatFloat(*part.MultipleOf, 'f', -1, 64))
		}
		if s.Type == "string" {
			add("Format", code(part.Format))
		}
		// Leave out a pattern that controller-tools builds in, such as Quantity's. The link to the type's documentation
		// says more.
		if !slices.ContainsFunc(n.Expr.NamedTypeChain(), func(t *api.Type) bool { return t.BuiltIn != nil && t.BuiltIn.Pattern == part.Pattern }) {
			add("Pattern", code(part.Pattern))
		}
	}
	if s.XListType != nil && *s.XListType == "set" {
		add("Unique", "no item may repeat")
	} else if s.XListMapKeys != nil {
		add("Unique", "by "+codeList(s.XListMapKeys))
	}
	if s.Nullable {
		add("Null", "allowed")
	}
	if schemapath.KeepsUnknown(s) && s.Type != "" {
		add("Unknown fields", "kept")
	}
	return facts
}

// describeBounds describes a lower and an upper bound, as in "1 to 10" or "at least 1". It returns "" if there is neither.
func describeBounds(s *schemapath.Schema, lowerKeyword, upperKeyword markers.Keyword) string {
	lower, upper := schemapath.TightestBound(s, lowerKeyword), schemapath.TightestBound(s, upperKeyword)
	if lower.Exists() && upper.Exists() && !lower.Exclusive && !upper.Exclusive {
		if lower.Limit == upper.Limit {
			return "exactly " + lower.LimitText()
		}
		return lower.LimitText() + " to " + upper.LimitText()
	}
	var words []string
	add := func(bound schemapath.Bound, inclusive, exclusive string) {
		if bound.Exclusive {
			words = append(words, exclusive+bound.LimitText())
		} else if bound.Exists() {
			words = append(words, inclusive+bound.LimitText())
		}
	}
	add(lower, "at least ", "above ")
	add(upper, "at most ", "below ")
	return strings.Join(words, " and ")
}

// jsonAsCode formats a JSON value as code. A string that is a plain word loses its quotes, as a user would write it in YAML.
func jsonAsCode(raw []byte) string {
	var text string
	if json.Unmarshal(raw, &text) == nil && markers.FormatEnumValue(text) == text {
		return code(text)
	}
	return code(htmlEscapes.Replace(string(raw)))
}

// htmlEscapes undoes encoding/json's escaping of <, > and &. The first pair skips an escaped backslash, so that the text
// after the backslash is not mistaken for an escape.
var htmlEscapes = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func codeList(words []string) string {
	spans := make([]string, len(words))
	for i, word := range words {
		spans[i] = code(word)
	}
	return strings.Join(spans, ", ")
}

// celRuleFacts returns a fact for each CEL rule of n for which the function wanted returns true, given the rule's index in
// XValidations.
func celRuleFacts(n *api.Node, wanted func(int) bool) (facts []fact) {
	for i, rule := range n.Schema.XValidations {
		if f := (fact{"Rule", ruleText(rule)}); wanted(i) && !slices.Contains(facts, f) {
			facts = append(facts, f)
		}
	}
	return facts
}

func ruleText(rule apiextensionsv1.ValidationRule) string {
	if rule.Message != "" {
		return inlineMarkdown(rule.Message)
	}
	return code(rule.Rule)
}

// isRuleOfStruct reports whether the CEL rule of n at index is declared on a struct type that has its own section of the
// page, rather than on the field that uses the struct.
func isRuleOfStruct(n *api.Node, index int) bool {
	t, sources := namedType(n), n.RuleMarkers(index)
	if t == nil || isExternal(t) || n.Expr.Struct() == nil || len(sources) == 0 {
		return false
	}
	_, onItems := sources[0].Keyword.CutItemsPrefix()
	return !onItems && (n.Field == nil || sources[0].Node != n.Field.Syntax)
}
