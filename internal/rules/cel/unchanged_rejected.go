package cel

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func celRejectsUnchanged() rules.Rule {
	spec := func(rule string) string {
		return "// +kubebuilder:validation:XValidation:rule=\"" + rule + " || has(self.supplier)\",message=\"supplier cannot be removed\"\n" +
			"type WidgetSpec struct {\n\tGas      bool    `json:\"gas\"`\n\tSupplier *string `json:\"supplier,omitempty\"`\n}"
	}
	return rules.Rule{
		Name: "cel-rejects-unchanged", Group: rules.Silent, Severity: report.Warning,
		Summary: "A rule on `oldSelf` rejects an update that changes nothing.",
		Details: "Such a rule does not run on a create, but it runs on every update, and ratcheting does not apply to it. So the server stores an object that can then " +
			"not be labelled, nor lose its finalizer, until its spec is changed. If the rule fails because a field is absent, see `cel-unguarded`.",
		Bad:  spec("!oldSelf.gas"),
		Good: spec("!has(oldSelf.supplier)"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			mayRejectUnchanged := func(_ *api.Node, rule string) bool {
				return strings.Contains(rule, "oldSelf") && !slices.Contains([]string{"self==oldSelf", "oldSelf==self"}, strings.ReplaceAll(rule, " ", ""))
			}
			for rule := range markerRules(p, mayRejectUnchanged, markers.CEL) {
				if field := p.Prover.At(rule.node); field != nil && rule.Transition && !rule.node.InStatus() {
					checkUnchangedIsAccepted(p, rule, field)
				}
			}
		}),
	}
}

func checkUnchangedIsAccepted(p *rules.Pass, rule markerRule, field *prover.Field) {
	rejection := func(errs []solver.Error) (solver.Error, bool) {
		e, isRejected := rule.findError(field, errs)
		return e, isRejected && e.MissingKey() == ""
	}
	isRejectedByRule := func(object apiserver.Object) bool {
		_, isRejected := rejection(field.RuleErrors(object, object))
		return isRejected
	}
	around, _ := field.BaseObject(field.Path)
	for _, settings := range rule.fieldVariations(field) {
		// Running the rules alone is much cheaper than making the whole object valid.
		if around == nil || !isRejectedByRule(field.With(around, settings...)) {
			continue
		}
		sent, created, ok := field.Solve(nil, append([]solver.Setting{{Path: field.Path, Value: solver.Present}}, settings...)...)
		if !ok || !field.Store(sent, field.Path).Accepted {
			continue
		}
		if e, isRejected := rejection(field.Update(created.Object, created.Object, field.Path).Errors); isRejected {
			example := field.NewExample().UserSends("a user stores", sent).UserSends("any update sends", created.Object).Rejected(e).Example()
			p.ReportIfProven(p.PlaceOf(rule.marker), example, rules.Finding{
				Message: "the rule rejects an update that changes nothing, so such an object can be created, but then neither be labelled nor lose a finalizer",
				Hint: "make the rule compare the old value with the new one, so that it holds where they are equal; " +
					"if such an object should not exist, say that in a rule without oldSelf, which runs on a create too",
			})
			return
		}
	}
}
