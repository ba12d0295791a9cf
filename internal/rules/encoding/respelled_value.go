package encoding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func respelledValue() rules.Rule {
	return rules.Rule{
		Name: "respelled-value", Group: rules.Silent, Severity: report.Warning,
		Summary: "The server refuses Go's spelling of a duration or quantity.",
		Details: "Go reads `1h` and writes `1h0m0s`, and it turns `1024Mi` into `1Gi`. If a pattern or an enum refuses that, or a rule such as " +
			"`self == oldSelf` on the field treats it as a change, no controller can update the object.",
		Bad:  "// +kubebuilder:validation:Pattern=`^[0-9]+(s|m|h)$`\n" + cooldownField,
		Good: "// +kubebuilder:validation:Pattern=`^([0-9]+(s|m|h))+$`\n" + cooldownField,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				switch e := f.Node.Leaf().Expr; {
				case f.Inline():
				case e.IsDuration():
					checkReformattedValue(p, f, []any{"1h", "1m", "90s", "1500ms"})
				case e.Is(api.Resource, "Quantity"):
					checkReformattedValue(p, f, []any{"1024Mi", "0.5"})
				}
			}
		}),
	}
}

// checkReformattedValue reports a duration or quantity field if the server accepts a value from a user, but rejects the same
// value as Go formats it, such as 1h0m0s for 1h. spellings are values to try that Go formats differently.
func checkReformattedValue(p *rules.Pass, f *api.Field, spellings []any) {
	isConstrained := f.Node.Leaf().Markers(markers.Pattern, markers.Enum, markers.MaxLength, markers.CEL, markers.Immutable) != nil || f.Node.Schema.XValidations != nil
	for use := range walk.UsesToSimulate(p, &f.Decl, isConstrained) {
		proverField := p.Prover.At(use.Leaf())
		for _, value := range slices.Concat(spellings, proverField.Samples()) {
			trip := proverField.RoundTrip(value)
			if trip.Outcome != prover.Rejected || isExemptRejection(p, proverField, trip.Refusal) {
				continue
			}
			m := proverField.SourceMarker(trip.Refusal)
			finding := rules.Finding{
				Message: fmt.Sprintf("Go writes %s back as %s, which the server refuses for %s", prover.ShortJSON(value), prover.ShortJSON(trip.Sent), f.Name),
				Hint:    "make the field accept Go's spelling too, and put any bounds in a rule on " + proverField.Node.ComparableCEL("self"),
			}
			at := p.PlaceForFinding(proverField.Node, proverField.Node.Markers(markers.Keyword(trip.Refusal.Keyword)))
			switch {
			case m == nil:
			case !strings.Contains(m.Text, "oldSelf") && m.Keyword != markers.Immutable:
				finding.Related = p.RelatedAt(p.PlaceOf(m), "the rule")
			case p.DeclOf(m) == &f.Decl && use == proverField.Node && strings.Contains(m.Text, `"self == oldSelf"`):
				at, finding.Hint = p.PlaceOf(m), "compare the values and not their text, as in "+proverField.Node.ImmutabilityRule()
				finding.Fix = edit.Unsafe("lets an update spell the same value in another way", edit.RewriteMarker(m, strings.Replace(m.Text, "self == oldSelf", proverField.Node.ImmutabilityRule(), 1)))
			default:
				finding.Hint = "compare the values and not their text, as " + proverField.Node.ImmutabilityRule() + " does"
				finding.Related = p.RelatedAt(p.PlaceOf(m), "the rule")
			}
			p.ReportIfProven(at, trip.Example, finding)
			return
		}
		checkReformattedDefault(p, f, proverField)
	}
}

// checkReformattedDefault reports a default that the server rejects once Go has reformatted it. Unlike
// checkReformattedValue, it also reports a rejection by a CEL rule that compares a whole enclosing object: every object
// that omits the field is affected, and changing the default marker fixes the problem.
func checkReformattedDefault(p *rules.Pass, f *api.Field, proverField *prover.Field) {
	if proverField.Node.Schema.Default == nil {
		return
	}
	value := solver.Decode(proverField.Node.Schema.Default.Raw)
	if trip := proverField.RoundTrip(value); trip.Outcome == prover.Rejected && trip.Sent != nil {
		p.ReportIfProven(p.PlaceForFinding(proverField.Node, proverField.Node.Markers(markers.Default)), trip.Example, rules.Finding{
			Message: fmt.Sprintf("Go writes the default %s back as %s, which the server refuses for %s", prover.ShortJSON(value), prover.ShortJSON(trip.Sent), f.Name),
			Hint:    "write the default as Go does: " + prover.ShortJSON(trip.Sent),
		})
	}
}

// isExemptRejection reports whether respelled-value should ignore the server's error. It ignores a CEL rule that orders
// values with < or >, which cel-text-order reports. It also ignores a CEL rule that compares a whole enclosing object,
// because no marker can fix that.
func isExemptRejection(p *rules.Pass, proverField *prover.Field, refusal solver.Error) bool {
	path, indexes := proverField.SourceRules(refusal)
	return slices.ContainsFunc(indexes, func(i int) bool {
		node := path.In(proverField.Schema)
		facts := p.Prover.CEL.Analyze(node.XValidations[i].Rule, node)
		readsNonStruct := slices.ContainsFunc(facts.Reads, func(read celexpr.Read) bool {
			return proverField.Node.Version.Root.Descend(slices.Concat(path, read.Path)).Expr.Struct() == nil
		})
		return !readsNonStruct || slices.ContainsFunc(facts.Comparisons, func(c celexpr.Comparison) bool {
			return c.IsOrdering() && (c.Left.Value != nil || c.Right.Value != nil)
		})
	})
}
