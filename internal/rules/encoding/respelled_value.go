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
			"`self == oldSelf` on the field takes it for a change, no controller can update the object.",
		Bad:  "// +kubebuilder:validation:Pattern=`^[0-9]+(s|m|h)$`\n" + cooldownField,
		Good: "// +kubebuilder:validation:Pattern=`^([0-9]+(s|m|h))+$`\n" + cooldownField,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.PlainFields(p) {
				switch e := f.Node.Leaf().Expr; {
				case f.Inline():
				case e.IsDuration():
					checkSpelling(p, f, []any{"1h", "1m", "90s", "1500ms"})
				case e.Is(api.Resource, "Quantity"):
					checkSpelling(p, f, []any{"1024Mi", "0.5"})
				}
			}
		}),
	}
}

func checkSpelling(p *rules.Pass, f *api.Field, spellings []any) {
	isConstrained := f.Node.Leaf().Markers(markers.Pattern, markers.Enum, markers.MaxLength, markers.CEL, markers.Immutable) != nil || f.Node.Schema.XValidations != nil
	for use := range walk.UsesToTry(p, &f.Decl, isConstrained) {
		site := p.Prover.At(use.Leaf())
		for _, value := range slices.Concat(spellings, site.Samples()) {
			trip := site.RoundTrip(value)
			if trip.Fate != prover.Refused || isPassedOver(p, site, trip.Refusal) {
				continue
			}
			m := site.MarkerBehind(trip.Refusal)
			finding := rules.Finding{
				Message: fmt.Sprintf("Go writes %s back as %s, which the server refuses for %s", prover.JSON(value), prover.JSON(trip.Sent), f.Name),
				Hint:    "let the field take Go's spelling too, and put any bounds in a rule on " + site.Node.Measured("self"),
			}
			at := p.Locate(site.Node, site.Node.Markers(markers.Keyword(trip.Refusal.Keyword)))
			switch {
			case m == nil:
			case !strings.Contains(m.Text, "oldSelf") && m.Keyword != markers.Immutable:
				finding.Related = p.See(p.PlaceOf(m), "the rule")
			case p.DeclOf(m) == &f.Decl && use == site.Node && strings.Contains(m.Text, `"self == oldSelf"`):
				at, finding.Hint = p.PlaceOf(m), "compare the values and not their text, as in "+site.Node.SameValue()
				finding.Fix = edit.Unsafe("lets an update spell the same value in another way", edit.Rewrite(m, strings.Replace(m.Text, "self == oldSelf", site.Node.SameValue(), 1)))
			default:
				finding.Hint = "compare the values and not their text, as " + site.Node.SameValue() + " does"
				finding.Related = p.See(p.PlaceOf(m), "the rule")
			}
			p.Prove(at, trip.Example, finding)
			return
		}
		checkDefaultSpelling(p, f, site)
	}
}

// checkDefaultSpelling covers a rule that compares a whole parent too: every object that leaves the field out is
// affected, and a marker can mend it.
func checkDefaultSpelling(p *rules.Pass, f *api.Field, site *prover.Field) {
	if site.Node.Schema.Default == nil {
		return
	}
	value := solver.Decode(site.Node.Schema.Default.Raw)
	if trip := site.RoundTrip(value); trip.Fate == prover.Refused && trip.Sent != nil {
		p.Prove(p.Locate(site.Node, site.Node.Markers(markers.Default)), trip.Example, rules.Finding{
			Message: fmt.Sprintf("Go writes the default %s back as %s, which the server refuses for %s", prover.JSON(value), prover.JSON(trip.Sent), f.Name),
			Hint:    "write the default as Go does: " + prover.JSON(trip.Sent),
		})
	}
}

// isPassedOver reports whether a refusal comes from a rule that orders values, which cel-text-order reports,
// or from one that compares a whole parent, which no marker can mend.
func isPassedOver(p *rules.Pass, site *prover.Field, refusal solver.Error) bool {
	path, indexes := site.RulesBehind(refusal)
	return slices.ContainsFunc(indexes, func(i int) bool {
		node := path.In(site.Schema)
		facts := p.Prover.CEL.Facts(node.XValidations[i].Rule, node)
		namesField := slices.ContainsFunc(facts.Reads, func(read celexpr.Read) bool {
			return site.Node.Version.Root.Descend(slices.Concat(path, read.Path)).Expr.Struct() == nil
		})
		return !namesField || slices.ContainsFunc(facts.Comparisons, func(c celexpr.Comparison) bool {
			return c.Orders() && (c.Left.Value != nil || c.Right.Value != nil)
		})
	})
}
