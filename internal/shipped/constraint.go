package shipped

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/schemapath"
)

const celRule = "the CEL rule"

// constraint is a keyword with its value, in a form that leaves out order and spacing.
type constraint struct{ keyword, value string }

// spacing matches a space in a CEL rule, or a string, whose spaces count.
var spacing = regexp.MustCompile(`("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')| `)

func (c constraint) equals(other constraint) bool {
	return c == other || c.keyword == celRule && other.keyword == celRule && spacing.ReplaceAllString(c.value, "$1") == spacing.ReplaceAllString(other.value, "$1")
}

func (c constraint) String() string {
	const longest = 60
	if runes := []rune(c.value); len(runes) > longest {
		c.value = string(runes[:longest]) + "..."
	}
	return c.keyword + " " + c.value
}

// constraintsOf returns what a node asks of its own value.
func constraintsOf(node *schemapath.Schema) (all []constraint) {
	add := func(keyword, value string) {
		if value != "" && value != "false" {
			all = append(all, constraint{keyword, value})
		}
	}
	number := func(keyword string, value *float64) {
		if value != nil {
			add(keyword, strconv.FormatFloat(*value, 'f', -1, 64))
		}
	}
	// A lower limit of 0 refuses nothing.
	size := func(keyword string, value *int64) {
		if value != nil && (*value != 0 || strings.HasPrefix(keyword, "max")) {
			add(keyword, strconv.FormatInt(*value, 10))
		}
	}
	set := func(values []string) string { return strings.Join(slices.Sorted(slices.Values(values)), ", ") }
	for s := range schemapath.Parts(node) {
		add("enum", set(schemapath.RawValues(s.Enum)))
		add("pattern", s.Pattern)
		if s.Type != "integer" && s.Type != "number" { // a number's format only names its Go type
			add("format", s.Format)
		}
		number("minimum", s.Minimum)
		number("maximum", s.Maximum)
		number("multipleOf", s.MultipleOf)
		add("exclusiveMinimum", strconv.FormatBool(s.ExclusiveMinimum))
		add("exclusiveMaximum", strconv.FormatBool(s.ExclusiveMaximum))
		size("minLength", s.MinLength)
		size("maxLength", s.MaxLength)
		size("minItems", s.MinItems)
		size("maxItems", s.MaxItems)
		size("minProperties", s.MinProperties)
		size("maxProperties", s.MaxProperties)
		add("nullable", strconv.FormatBool(s.Nullable))
		add("x-kubernetes-int-or-string", strconv.FormatBool(s.XIntOrString))
		add("x-kubernetes-preserve-unknown-fields", strconv.FormatBool(schemapath.KeepsUnknown(s)))
		add("x-kubernetes-list-map-keys", set(s.XListMapKeys))
		if s.XListType != nil && *s.XListType != "atomic" {
			add("x-kubernetes-list-type", *s.XListType)
		}
		if s.Default != nil {
			all = append(all, constraint{"default", string(s.Default.Raw)})
		}
		for _, rule := range s.XValidations {
			all = append(all, constraint{celRule, inTodaysForm(strings.Join(strings.Fields(rule.Rule), " "))})
		}
	}
	return all
}

var oldOneOf = regexp.MustCompile(`^\[(has\(.*\))\]\.filter\(x,x==true\)\.size\(\) (\S+ 1)$`)

// inTodaysForm respells the rule that older releases of controller-gen write for a OneOf marker.
func inTodaysForm(rule string) string {
	match := oldOneOf.FindStringSubmatch(rule)
	switch {
	case match == nil:
		return rule
	case match[2] == ">= 1":
		return strings.ReplaceAll(match[1], ",", "||")
	}
	return "(" + strings.ReplaceAll(match[1], ",", "?1:0)+(") + "?1:0) " + match[2]
}
