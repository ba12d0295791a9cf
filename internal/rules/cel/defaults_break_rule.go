package cel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func defaultsBreakRule() rules.Rule {
	const spec = "// +kubebuilder:validation:XValidation:rule=\"self.least <= self.most\",message=\"least is above most\"\ntype WidgetSpec struct {\n" +
		"\t// +kubebuilder:default=%d\n\tLeast *int32 `json:\"least,omitempty\"`\n\t// +kubebuilder:default=2\n\tMost *int32 `json:\"most,omitempty\"`\n}"
	return rules.Rule{
		Name: "defaults-break-rule", Group: rules.Silent, Severity: report.Warning,
		Summary: "The defaults of an object's fields break the object's own rule.",
		Details: "The server fills in defaults before it runs rules. So it refuses an object that leaves those fields out. If the default " +
			"is on one of the fields of an `ExactlyOneOf` or `AtMostOneOf`, it refuses every object that sets another of them.",
		Bad:  fmt.Sprintf(spec, 3),
		Good: fmt.Sprintf(spec, 1),
		Check: rules.OnAPI(func(p *rules.Pass) {
			mentionsDefaultedField := func(n *api.Node, rule string) bool {
				return !strings.Contains(rule, "oldSelf") && slices.ContainsFunc(schemapath.PropertyNames(n.Schema), func(name string) bool {
					return n.Schema.Properties[name].Default != nil && strings.Contains(rule, name)
				})
			}
			for rule := range markerRules(p, mentionsDefaultedField, markers.CEL, markers.ExactlyOneOf, markers.AtMostOneOf) {
				if field := p.Prover.At(rule.node); field != nil {
					checkRuleAcceptsDefaults(p, rule, field)
				}
			}
		}),
	}
}

// checkRuleAcceptsDefaults reports a CEL rule that rejects an object because of the defaults that the server fills in.
func checkRuleAcceptsDefaults(p *rules.Pass, rule markerRule, field *prover.Field) {
	var defaulted, others []*api.Node
	for _, value := range rule.Values() {
		if len(value.Path) == 0 {
			return
		}
		n := rule.node.Child(value.Path[0])
		switch sameName := func(other *api.Node) bool { return other.Step == n.Step }; {
		case n.Schema.Default == nil && !slices.ContainsFunc(others, sameName):
			others = append(others, n)
		case n.Schema.Default != nil && !slices.ContainsFunc(defaulted, sameName):
			defaulted = append(defaulted, n)
		}
	}
	// If the rule also reads the value of a field that has no default, it may be meant to force users to set that
	// field.
	if defaulted == nil || others != nil && rule.Reads != nil {
		return
	}
	var leftOut []solver.Setting
	var defaults []string
	f := rules.Finding{}
	for _, n := range defaulted {
		leftOut = append(leftOut, solver.Setting{Path: n.Path(), Value: solver.Absent})
		defaults = append(defaults, n.Step.Name+": "+phrase.Abbreviate(string(n.Schema.Default.Raw)))
		f.Related = append(f.Related, p.Related(p.PlaceForFinding(n, n.Markers(markers.Default)), "the default of "+n.Step.Name))
	}
	prove := func(settings ...solver.Setting) {
		sent, answer, _ := field.Solve(func(e solver.Error) bool { return rule.mayHaveCaused(field, e) }, settings...)
		if refusal, refused := rule.findError(field, answer.Errors); refused {
			p.ReportIfProven(p.PlaceOf(rule.marker), field.NewExample().UserSends("a user sends", sent).Rejected(refusal).Example(), f)
		}
	}
	// A dependency's default of "", as on the name of a LocalObjectReference, stands for an unset field. A rule that rejects it
	// is the way to require that field.
	standsForUnset := func(n *api.Node) bool {
		return n.Field != nil && !n.Field.Pkg.Own && solver.Equal(solver.Decode(n.Schema.Default.Raw), solver.Zero(n.Schema))
	}
	if slices.ContainsFunc(defaulted, standsForUnset) {
		p.Dismiss(p.PlaceOf(rule.marker))
		return
	}
	if others == nil {
		f.Message = fmt.Sprintf("the server fills in %s, and this rule then refuses the object", report.Series(defaults, "and"))
		f.Hint = "choose defaults that the rule accepts"
		prove(leftOut...)
	}
	for _, other := range others {
		if _, possible := field.BaseObject(other.Path()); !possible {
			f.Message = fmt.Sprintf("the server always fills in %s, so this rule refuses every object that sets %s", report.Series(defaults, "and"), other.Step.Name)
			f.Hint = "remove the default, and apply it in the controller when no other choice is set"
			prove(append(slices.Clip(leftOut), solver.Setting{Path: other.Path(), Value: solver.Present})...)
		}
	}
}
