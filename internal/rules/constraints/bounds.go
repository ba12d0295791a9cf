package constraints

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func impossibleBounds() rules.Rule {
	return rules.Rule{
		Name: "impossible-bounds", Group: rules.Silent, Severity: report.Warning,
		Summary: "No value satisfies a field's bounds.",
		Details: "The CRD installs, and the server then refuses every object that sets the field. From Kubernetes 1.36, it also does so if a bound " +
			"is outside the range of the field's format, as `Maximum=4294967295` is for a `uint32`, whose format is `int32`. That is reported under any `--kube-version`.",
		Bad:  "// +kubebuilder:validation:Minimum=10\n// +kubebuilder:validation:Maximum=5\nSize int32 `json:\"size\"`",
		Good: "// +kubebuilder:validation:Minimum=5\n// +kubebuilder:validation:Maximum=10\nSize int32 `json:\"size\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			reportOutOfRange(p)
			for _, pair := range markers.BoundPairs() {
				for _, n := range walk.MarkersWithNodes(p, pair.Lower, pair.Upper) {
					if problem := describeContradictoryBounds(n.Schema, pair); problem != "" {
						reportImpossible(p, n, n.Markers(pair.Lower, pair.Upper), problem)
					}
				}
			}
			for m, n := range walk.MarkersWithNodes(p, markers.Enum) {
				if n.Schema.Type == "string" && n.Schema.Enum != nil && !slices.ContainsFunc(n.Schema.Enum, func(value apiextensionsv1.JSON) bool { return mayFitLengthAndPattern(value, n.Schema) }) {
					reportImpossible(p, n, markers.List{m}, "in the enum and meet the length and pattern too")
				}
			}
			for m, n := range walk.MarkersWithNodes(p, markers.MultipleOf) {
				if step := n.Schema.MultipleOf; step != nil && *step <= 0 {
					reportImpossible(p, n, markers.List{m}, "a multiple of "+strconv.FormatFloat(*step, 'f', -1, 64))
				}
			}
		}),
	}
}

// mayFitLengthAndPattern reports whether an enum value satisfies the length bounds and the pattern of the schema. It also returns true
// when the value or the schema has a mistake that is reported separately, such as stray quotes or an invalid pattern.
func mayFitLengthAndPattern(value apiextensionsv1.JSON, schema *schemapath.Schema) bool {
	var text string
	if json.Unmarshal(value.Raw, &text) != nil || markers.TrimQuotes(text) != text || markers.TrimQuotes(schema.Pattern) != schema.Pattern {
		return true
	}
	low, high := schemapath.TightestBound(schema, markers.MinLength).Limit, schemapath.TightestBound(schema, markers.MaxLength).Limit
	matches, err := regexp.MatchString(schema.Pattern, text)
	length := float64(utf8.RuneCountInString(text))
	return low > high || err != nil || matches && low <= length && length <= high
}

func reportImpossible(p *rules.Pass, n *api.Node, candidates markers.List, problem string) {
	proof := p.Prover.At(n).ExampleSampleRejected()
	if low := schemapath.TightestBound(n.Schema, markers.Minimum).OnIntegers(); low.Exists() && math.Abs(low.Limit) < math.MaxInt64 {
		proof = p.Prover.At(n).ExampleRejected(int64(low.Limit))
	}
	p.ReportIfProven(p.PlaceForFinding(n, candidates), proof, rules.Finding{
		Message: "no value can be " + problem + ", so the server refuses every object that sets this",
		Hint:    "correct the bounds",
	})
}

// describeContradictoryBounds returns a phrase such as "at least 10 and at most 5" if no value satisfies both the lower and the upper
// bound of pair in the schema. Otherwise it returns "".
func describeContradictoryBounds(schema *schemapath.Schema, pair markers.BoundPair) string {
	low, high := schemapath.TightestBound(schema, pair.Lower), schemapath.TightestBound(schema, pair.Upper)
	unit := map[markers.Keyword]string{markers.MinLength: " characters long", markers.MinItems: " items long", markers.MinProperties: " fields large"}[pair.Lower]
	if unit != "" {
		low.Limit = max(low.Limit, 0)
	}
	if pair.Lower == markers.MinProperties {
		low.Limit = max(low.Limit, float64(len(schema.Required)))
		if schema.Properties != nil && !schemapath.KeepsUnknown(schema) && !schema.XEmbeddedResource {
			high.Limit = min(high.Limit, float64(len(schema.Properties)))
		}
	}
	if admitsValue(low, high, schema.Type) {
		return ""
	}
	from, to := "at least", "at most"
	if low.Exclusive {
		from = "above"
	}
	if high.Exclusive {
		to = "below"
	}
	return fmt.Sprintf("%s %s and %s %s%s", from, low.LimitText(), to, high.LimitText(), unit)
}

func admitsValue(low, high schemapath.Bound, jsonType string) bool {
	if jsonType == "integer" {
		low, high = low.OnIntegers(), high.OnIntegers()
	}
	return low.Limit < high.Limit || low.Limit == high.Limit && !low.Exclusive && !high.Exclusive
}
