package cel_test

import (
	"bytes"
	"testing"

	"github.com/crdlint/crdlint/internal/rules/cel"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, cel.Rules())
}

// TestCostAsksForNoBoundThatIsThere has a rule that no bound can save, in Go and in the CRD of that Go.
func TestCostAsksForNoBoundThatIsThere(t *testing.T) {
	t.Parallel()
	plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment("// +kubebuilder:validation:MaxLength=300\n"+
		"// +kubebuilder:validation:XValidation:rule=\"matches(url(self).getEscapedPath(), '^/v[0-9]+$')\"\nAddress string `json:\"address\"`")))
	plan.KubeVersion = 34
	text := runtest.ReportText(t, plan, runtest.Must(run.Check(t.Context(), plan))(t))
	crd := bytes.NewReader(runtest.GenerateCRDStream(t, runtest.EnableAndDisable(t, plan, nil, []string{"cel-cost"})))
	text += runtest.ReportText(t, plan, runtest.Must(run.Validate(t.Context(), plan, run.Manifests{Paths: []string{"-"}}, run.SchemaSources{}, crd))(t))
	testkit.Golden(t, testkit.TestdataPath(t, "cost-beyond-bounds.golden"), []byte(text))
}
