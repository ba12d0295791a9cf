package cel_test

import (
	"strconv"
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/rules/cel"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, cel.Rules())
}

func TestGuardMustNameTheSameField(t *testing.T) {
	t.Parallel()
	const types = "\ntype WidgetSpec struct {\nFrom End `json:\"from\"`\nTo End `json:\"to\"`\n}\n\ntype End struct {\nPort *int32 `json:\"port,omitempty\"`\n}"
	projects := linttest.NewProjects(t)
	for rule, want := range map[string]int{
		"!has(self.to.port) || self.to.port > 0":   0,
		"!has(self.from.port) || self.to.port > 0": 1,
	} {
		job := projects.Job(t, testkit.Fragment("// +kubebuilder:validation:XValidation:rule="+strconv.Quote(rule)+types))
		if r := linttest.Must(job.Check(t.Context()))(t); len(r.Findings) != want || linttest.Count(r, "cel-unguarded") != want {
			t.Errorf("want %d findings on %s, got:\n%s", want, rule, linttest.Text(t, job, r))
		}
	}
}
