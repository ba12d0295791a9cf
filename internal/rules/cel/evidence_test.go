package cel_test

import (
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func specWithRule(rule, fields string) string {
	return "%VXValidation:rule=\"" + rule + "\"\ntype WidgetSpec struct {\n" + fields + "\n}"
}

func TestAFieldThatIsMeantToBeRemoved(t *testing.T) {
	t.Parallel()
	const claim = "%VXValidation:rule=\"self == oldSelf\"\nClaim *string ‹claim,omitempty›\n"
	runtest.CheckEvidence(t, []runtest.Variant{
		{"no sign", claim, "immutable-bypass"},
		{"a comment", "// Claim cannot change, but it can be\n// cleared.\n" + claim, "immutable-bypass?"},
		{"a comment against it", "// Claim cannot be cleared.\n" + claim, "immutable-bypass"},
		{"the code clears it", runtest.WithController(claim, "func f(w *v1.Widget) { w.Spec.Claim = nil }"), "immutable-bypass?"},
		{"the code sets it", runtest.WithController(claim, "func f(w *v1.Widget) { w.Spec.Claim = new(string) }"), "immutable-bypass"},
		{"a union", specWithRule("!(has(self.claim) && has(self.pool))", claim+"Pool *string ‹pool,omitempty›"), "immutable-bypass?"},
	})
}

func TestUpdatesThatChangeNothing(t *testing.T) {
	t.Parallel()
	const fields = "Size int32 ‹size›\nSupplier *string ‹supplier,omitempty›"
	runtest.CheckEvidence(t, []runtest.Variant{
		{"must grow", specWithRule("self.size > oldSelf.size", fields), "cel-rejects-unchanged"},
		{"must not shrink", specWithRule("self.size >= oldSelf.size", fields), ""},
		{"for some values", specWithRule("oldSelf.size < 3 || has(self.supplier)", fields), "cel-rejects-unchanged"},
		{"that no create allows", "%VXValidation:rule=\"has(self.supplier)\"\n" + specWithRule("oldSelf.size < 3 || has(self.supplier)", fields), ""},
		{"an absent field", specWithRule("self.supplier == oldSelf.supplier", fields), "cel-unguarded"},
	})
}

func TestRulesThatFailOnOneFieldAreOneFinding(t *testing.T) {
	t.Parallel()
	rule := func(text string) string { return "// +kubebuilder:validation:XValidation:rule=\"" + text + "\"\n" }
	code := rule("self.low < 5") + rule("self.low != 3") + rule("self.high < 5") +
		"type WidgetSpec struct {\nLow *int32 `json:\"low,omitempty\"`\nHigh *int32 `json:\"high,omitempty\"`\n}"
	plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment(code)))
	outcome := runtest.Must(run.Check(t.Context(), plan))(t)
	if text := runtest.ReportText(t, plan, outcome); len(outcome.Findings) != 3 || !strings.Contains(text, "\n2 warnings in 1 CRD") {
		t.Errorf("want three places in two findings, got:\n%s", text)
	}
}
