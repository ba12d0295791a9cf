package conventions_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/rules/conventions"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, conventions.Rules())
}

func TestOptionalStatusSparesWhatASpecShares(t *testing.T) {
	t.Parallel()
	const (
		status = "Status Report `json:\"status,omitzero\"`"
		rest   = "\n\ntype Report struct {\n// +required\nCount int32 `json:\"count\"`\n}"
	)
	projects := linttest.NewProjects(t)
	for fields, want := range map[string]int{
		status:                                   1,
		"Spec Report `json:\"spec\"`\n" + status: 0,
		status + "\nWish Report `json:\"wish\"`": 0,
	} {
		job := linttest.Switch(t, projects.Job(t, testkit.Fragment(example.KindWith(fields)+rest)), []string{"optional-status"}, nil)
		if r := linttest.Must(job.Check(t.Context()))(t); linttest.Count(r, "optional-status") != want {
			t.Errorf("want %d findings on\n%s\ngot:\n%s", want, fields, linttest.Text(t, job, r))
		}
	}
}
