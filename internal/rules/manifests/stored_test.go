package manifests_test

import (
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/rules/manifests"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestStoredRules(t *testing.T) {
	t.Parallel()
	const fields = "// +kubebuilder:validation:Maximum=10\nSize int32 `json:\"size,omitempty\"`\n" +
		"// +kubebuilder:validation:XValidation:rule=\"self > oldSelf\",message=\"must rise\"\nRevision int32 `json:\"revision,omitempty\"`"
	plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment(fields)))
	specs := map[string]string{"stored-unreadable": "size: big", "stored-stuck": "revision: 1", "stored-pruned": "color: red", "stored-ratcheted": "size: 11"}
	for _, rule := range manifests.StoredRules() {
		dump := "apiVersion: example.com/v1\nkind: Widget\nmetadata: {namespace: shop, name: one}\nspec:\n  " + specs[rule.Name] + "\n"
		r := runtest.Must(run.ValidateStored(t.Context(), plan, []string{"-"}, run.SchemaSources{}, strings.NewReader(dump)))(t)
		if len(r.Findings) != 1 || r.Findings[0].Rule != rule.Name {
			t.Errorf("%s: want one finding of that rule, got %v", rule.Name, r.Findings)
		}
		testkit.Golden(t, testkit.TestdataPath(t, rule.Name+".golden"), []byte(runtest.ReportText(t, plan, r)))
	}
}
