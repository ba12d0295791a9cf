package conventions_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/rules/conventions"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, conventions.Rules())
}

func TestOptionalStatusSparesWhatASpecShares(t *testing.T) {
	t.Parallel()
	const (
		status = "Status Report `json:\"status,omitzero\"`"
		rest   = "\n\ntype Report struct {\n// +required\nCount int32 `json:\"count\"`\n}"
	)
	projects := runtest.NewProjects(t)
	for fields, want := range map[string]int{
		status:                                   1,
		"Spec Report `json:\"spec\"`\n" + status: 0,
		status + "\nWish Report `json:\"wish\"`": 0,
	} {
		plan := runtest.EnableAndDisable(t, projects.Plan(t, testkit.CompleteFragment(example.KindWith(fields)+rest)), []string{"optional-status"}, nil)
		if r := runtest.Must(run.Check(t.Context(), plan))(t); runtest.CountFindings(r, "optional-status") != want {
			t.Errorf("want %d findings on\n%s\ngot:\n%s", want, fields, runtest.ReportText(t, plan, r))
		}
	}
}
