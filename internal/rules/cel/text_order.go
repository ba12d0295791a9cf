package cel

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func celTextOrder() rules.Rule {
	field := func(rule string) string {
		return "// +kubebuilder:validation:XValidation:rule=\"" + rule + "\",message=\"may only grow\"\nDisk resource.Quantity `json:\"disk\"`"
	}
	return rules.Rule{
		Name: "cel-text-order", Group: rules.Silent, Severity: report.Warning,
		Summary: "A CEL rule orders quantities or durations as text.",
		Details: "To CEL they are strings, so `10Gi` is less than `9Gi`. `quantity()` and `duration()` give values that compare by size.",
		Bad:     field("self >= oldSelf"),
		Good:    field("quantity(string(self)).compareTo(quantity(string(oldSelf))) >= 0"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			orders := func(_ *api.Node, rule string) bool { return strings.ContainsAny(rule, "<>") }
			for rule := range markerRules(p, orders, markers.CEL) {
				for _, c := range rule.Comparisons {
					if o, ok := newOrderComparison(rule, c); ok {
						p.ReportIfProven(p.PlaceOf(rule.marker), o.findWrongResult(p.Prover.At(rule.node)), o.explain())
					}
				}
			}
		}),
	}
}

// orderComparison is a comparison with <, <=, > or >= in a CEL rule, in which at least one operand is a quantity or a
// duration.
type orderComparison struct {
	celexpr.Comparison
	rule markerRule
	// operandNode is the schema node of an operand that is a quantity or a duration.
	operandNode *api.Node
}

func newOrderComparison(rule markerRule, c celexpr.Comparison) (orderComparison, bool) {
	o := orderComparison{Comparison: c, rule: rule}
	for _, side := range []celexpr.Operand{c.Left, c.Right} {
		if side.Value != nil {
			if n := rule.node.Descend(side.Value.Path); n.ComparableCEL("") != "" {
				o.operandNode = n
			}
		}
	}
	return o, c.IsOrdering() && o.operandNode != nil
}

func (o orderComparison) isQuantity() bool { return o.operandNode.Expr.Is(api.Resource, "Quantity") }

// compareBySize parses two quantities or durations and compares their values, like cmp.Compare. The second result is false if
// either string does not parse.
func (o orderComparison) compareBySize(left, right string) (int, bool) {
	if o.isQuantity() {
		a, errA := resource.ParseQuantity(left)
		b, errB := resource.ParseQuantity(right)
		return a.Cmp(b), errA == nil && errB == nil
	}
	a, errA := time.ParseDuration(left)
	b, errB := time.ParseDuration(right)
	return cmp.Compare(a, b), errA == nil && errB == nil
}

// operandSamples returns the strings to try for one operand: the operand's own literals or, if the operand is a field,
// sample values that the field's schema accepts.
func (o orderComparison) operandSamples(field *prover.Field, side celexpr.Operand) (texts []string) {
	values := []any{"9s", "10s", "1s", "2s", "9h", "10h", "1h", "1ms"}
	if o.isQuantity() {
		values = []any{"9Gi", "10Gi", "1Gi", "2Gi", "9Ti", "10Ti", "500m", "1m"}
	}
	if side.Value == nil {
		values = side.Literals
	}
	for _, candidate := range values {
		if text, ok := candidate.(string); ok && (side.Value == nil || field.Fits(side.Value.Schema, text)) {
			texts = append(texts, text)
		}
	}
	return texts
}

// findWrongResult returns an example in which the CEL rule gives the wrong result, or nil. It tries two pairs of values
// whose sizes are in the same order, such as (1Gi, 2Gi) and (9Gi, 10Gi). Only the first pair is in that order as text
// too. If the server accepts one pair and rejects the other, the second pair is the example. A wrong rejection is
// preferred to a wrong acceptance.
func (o orderComparison) findWrongResult(field *prover.Field) *report.Example {
	if field == nil {
		return nil
	}
	// Both maps are keyed by the result of comparing a pair by size. textAgrees has the pairs for which comparing the
	// strings gives the same result, and textDisagrees has the others.
	textAgrees, textDisagrees := map[int][][2]string{}, map[int][][2]string{}
	for _, a := range o.operandSamples(field, o.Left) {
		for _, b := range o.operandSamples(field, o.Right) {
			if order, ok := o.compareBySize(a, b); ok && order == strings.Compare(a, b) {
				textAgrees[order] = append(textAgrees[order], [2]string{a, b})
			} else if ok {
				textDisagrees[order] = append(textDisagrees[order], [2]string{a, b})
			}
		}
	}
	var taken []schemapath.Path
	for _, side := range []celexpr.Operand{o.Left, o.Right} {
		if side.Value != nil {
			taken = append(taken, side.Value.Path)
		}
	}
	var accepted *report.Example
	for _, others := range o.rule.fieldVariations(field, taken...) {
		for _, order := range []int{-1, 1} {
			if textAgrees[order] == nil || textDisagrees[order] == nil {
				continue
			}
			control, controlRefused := o.simulatePair(field, textAgrees[order][0], others)
			proof, refused := o.simulatePair(field, textDisagrees[order][0], others)
			switch {
			case control == nil || proof == nil || refused == controlRefused:
			case refused:
				return proof
			default:
				accepted = proof
			}
		}
		if accepted != nil {
			break
		}
	}
	return accepted
}

// simulatePair sends the server an object in which the two operands have the given pair of values, and reports whether the CEL
// rule rejects it. The others argument holds settings for further fields. The example is nil if the server rejects the
// object for any other reason.
func (o orderComparison) simulatePair(field *prover.Field, pair [2]string, others []solver.Setting) (proof *report.Example, refused bool) {
	var now, before []solver.Setting
	for i, side := range []celexpr.Operand{o.Left, o.Right} {
		switch {
		case side.Value == nil:
		case side.Value.Old:
			before = append(before, solver.Setting{Path: slices.Concat(field.Path, side.Value.Path), Value: pair[i]})
		default:
			now = append(now, solver.Setting{Path: slices.Concat(field.Path, side.Value.Path), Value: pair[i]})
		}
	}
	sent, answer, ok := field.Solve(func(e solver.Error) bool { return o.rule.mayHaveCaused(field, e) }, slices.Concat(now, others, before)...)
	if !ok {
		return nil, false
	}
	builder, verb := field.NewExample(), "a user"
	if o.rule.Transition && answer.Errors == nil {
		builder, verb = builder.UserSends("a user stores", sent), "and then"
		sent = field.With(sent, now...)
		answer = field.Update(answer.Object, sent, field.Path)
	}
	if refusal, refused := o.rule.findError(field, answer.Errors); refused {
		return builder.UserSends(verb+" sends", sent).Rejected(refusal).Example(), true
	}
	if answer.Errors != nil {
		return nil, false
	}
	return builder.UserSends(verb+" stores", sent).Example(), false
}

func (o orderComparison) explain() rules.Finding {
	var operands, parsed [2]string
	for i, side := range []celexpr.Operand{o.Left, o.Right} {
		if side.Value != nil {
			operands[i] = cmp.Or(side.Value.Text, side.Value.Path.String())
		} else if side.Literals != nil {
			operands[i] = fmt.Sprintf("'%v'", side.Literals[0])
		}
		parsed[i] = strings.Replace(o.operandNode.ComparableCEL(operands[i]), "string("+operands[i]+")", operands[i], len(side.Literals))
	}
	what, fixed := "durations as text, in which 10s is less than 9s", parsed[0]+" "+o.Operator+" "+parsed[1]
	if o.isQuantity() {
		what, fixed = "quantities as text, in which 10Gi is less than 9Gi", parsed[0]+".compareTo("+parsed[1]+") "+o.Operator+" 0"
	}
	f := rules.Finding{Message: "the rule compares " + what, Hint: "write " + fixed}
	comparison := regexp.MustCompile(regexp.QuoteMeta(operands[0]) + `\s*` + o.Operator + `\s*` + regexp.QuoteMeta(operands[1]))
	// Offer no fix inside a list or map: the new expression costs more, and could exceed the server's cost budget
	// there.
	outsideCollections := !slices.ContainsFunc(o.operandNode.Path(), func(step schemapath.Step) bool { return step.Name == "" })
	if at := comparison.FindStringIndex(o.rule.marker.Text); at != nil && outsideCollections {
		text := o.rule.marker.Text
		f.Fix = edit.Unsafe("makes the rule compare by size", edit.RewriteMarker(o.rule.marker, text[:at[0]]+fixed+text[at[1]:]))
	}
	return f
}
