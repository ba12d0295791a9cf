package rules

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func impossibleBounds() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "impossible-bounds", Group: report.Silent, Severity: report.Warning,
			Summary: "No value satisfies a field's bounds.",
			Details: "The CRD installs, and the server then refuses every object that sets the field.",
			Bad:     "// +kubebuilder:validation:Minimum=10\n// +kubebuilder:validation:Maximum=5\nSize int32 `json:\"size\"`",
			Good:    "// +kubebuilder:validation:Minimum=5\n// +kubebuilder:validation:Maximum=10\nSize int32 `json:\"size\"`",
		},
		Check: func(p *Pass) {
			for _, b := range boundKinds() {
				for _, n := range p.constraints(b.lower, b.upper) {
					if problem := b.contradiction(n.Schema); problem != "" {
						reportImpossible(p, n, n.Markers(b.lower, b.upper), problem)
					}
				}
			}
			for m, n := range p.constraints(markers.Enum) {
				if n.Schema.Type == "string" && n.Schema.Enum != nil && !slices.ContainsFunc(n.Schema.Enum, func(value apiextensionsv1.JSON) bool { return mayFit(value, n.Schema) }) {
					reportImpossible(p, n, markers.List{m}, "in the enum and meet the length and pattern too")
				}
			}
			for m, n := range p.constraints(markers.MultipleOf) {
				if step := n.Schema.MultipleOf; step != nil && *step <= 0 {
					reportImpossible(p, n, markers.List{m}, "a multiple of "+number(*step))
				}
			}
		},
	}
}

// mayFit reports whether a value of an enum meets a schema's length and pattern, or is another rule's to judge.
func mayFit(value apiextensionsv1.JSON, schema *schemapath.Schema) bool {
	var text string
	if json.Unmarshal(value.Raw, &text) != nil || trimQuotes(text) != text || trimQuotes(schema.Pattern) != schema.Pattern {
		return true
	}
	low, high := boundKind{lower: markers.MinLength, upper: markers.MaxLength}.effective(schema)
	matches, err := regexp.MatchString(schema.Pattern, text)
	length := float64(utf8.RuneCountInString(text))
	return low > high || err != nil || matches && low <= length && length <= high
}

func reportImpossible(p *Pass, n *api.Node, written markers.List, problem string) {
	p.ReportOnce(p.Locate(n, written), Finding{
		Message: "no value can be " + problem + ", so the server refuses every object that sets this",
		Hint:    "correct the bounds",
	})
}

// boundKind is a pair of keywords that bound one measure of a value.
type boundKind struct {
	lower, upper markers.Keyword
	unit         string
}

func boundKinds() []boundKind {
	return []boundKind{
		{markers.Minimum, markers.Maximum, ""},
		{markers.MinLength, markers.MaxLength, " characters long"},
		{markers.MinItems, markers.MaxItems, " items long"},
		{markers.MinProperties, markers.MaxProperties, " fields large"},
	}
}

// effective returns the tightest bounds in a schema and its allOf, which are infinite where there is none.
func (b boundKind) effective(schema *schemapath.Schema) (low, high float64) {
	low, high = math.Inf(-1), math.Inf(1)
	if schema == nil {
		return low, high
	}
	read := func(part *schemapath.Schema, keyword markers.Keyword, number *float64, otherwise float64) float64 {
		if limit := limitOf(part, keyword); limit != nil && *limit != nil {
			return float64(**limit)
		} else if limit == nil && number != nil {
			return *number
		}
		return otherwise
	}
	for part := range schemapath.Parts(schema) {
		low, high = max(low, read(part, b.lower, part.Minimum, low)), min(high, read(part, b.upper, part.Maximum, high))
	}
	return low, high
}

// contradiction describes the value that a schema asks for, if there is no such value.
func (b boundKind) contradiction(schema *schemapath.Schema) string {
	low, high := b.effective(schema)
	from, to, open := "at least", "at most", 0.0
	if b.unit != "" {
		low = max(low, 0)
	}
	switch {
	case b.lower == markers.MinProperties:
		low = max(low, float64(len(schema.Required)))
		if schema.Properties != nil && !schemapath.KeepsUnknown(schema) && !schema.XEmbeddedResource {
			high = min(high, float64(len(schema.Properties)))
		}
	case b.unit == "":
		if schema.ExclusiveMinimum {
			from, open = "above", open+1
		}
		if schema.ExclusiveMaximum {
			to, open = "below", open+1
		}
		if schema.Format == "int32" && (low > math.MaxInt32 || high < math.MinInt32) {
			return "within these bounds and fit in 32 bits"
		}
	}
	if low > high || open > 0 && low == high || schema.Type == "integer" && high-low < open {
		return fmt.Sprintf("%s %s and %s %s%s", from, number(low), to, number(high), b.unit)
	}
	return ""
}

func number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
