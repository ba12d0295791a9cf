package cel_test

import (
	"bytes"
	"testing"

	"github.com/crdlint/crdlint/internal/lint"
	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/rules/cel"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, cel.Rules())
}

// TestCostAsksForNoBoundThatIsThere has a rule that no bound can save, in Go and in the CRD of that Go.
func TestCostAsksForNoBoundThatIsThere(t *testing.T) {
	t.Parallel()
	job := linttest.JobIn(t, testkit.Module(t, testkit.Fragment("// +kubebuilder:validation:MaxLength=300\n"+
		"// +kubebuilder:validation:XValidation:rule=\"matches(url(self).getEscapedPath(), '^/v[0-9]+$')\"\nAddress string `json:\"address\"`")))
	job.KubeVersion = 34
	text := linttest.Text(t, job, linttest.Must(job.Check(t.Context()))(t))
	crd := bytes.NewReader(linttest.Released(t, linttest.Switch(t, job, nil, []string{"cel-cost"})))
	text += linttest.Text(t, job, linttest.Must(job.Validate(t.Context(), lint.Manifests{Paths: []string{"-"}}, lint.Schemas{}, crd))(t))
	testkit.Golden(t, testkit.Beside(t, "cost-beyond-bounds.golden"), []byte(text))
}
