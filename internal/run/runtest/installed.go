package runtest

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/testkit"
)

// Scenario is the operator of testkit.Operator with some edits, and what a command should say about it.
type Scenario struct {
	Edits []testkit.Edit
	// Rules has the rule of each finding, in order and separated by spaces. The name of one that is shown only under hardening
	// ends in a question mark.
	Rules string
	// Says is a regular expression that the report or its notes must match. If it is "", there must be no note.
	Says string
}

// Controllers is run.Controllers on all packages, for CheckScenarios.
func Controllers(ctx context.Context, p *run.Plan) (*run.Outcome, error) {
	return run.Controllers(ctx, p, nil)
}

// CheckScenarios runs a command on each scenario. If a scenario is named after a rule, its report must match that rule's golden file.
func CheckScenarios(t *testing.T, command func(context.Context, *run.Plan) (*run.Outcome, error), scenarios map[string]Scenario) {
	t.Helper()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plan := EnableAndDisable(t, PlanIn(t, testkit.Operator(t, s.Edits...)), []string{string(rules.Hardening)}, []string{"manager-scheme"})
			r := Must(command(t.Context(), plan))(t)
			text := ReportText(t, plan, r)
			got := strings.Join(lists.Map(r.Findings, func(f report.Finding) string { return f.Rule + map[bool]string{true: "?"}[f.Hardening] }), " ")
			said := text + strings.Join(r.Notes, "\n")
			if got != s.Rules || !regexp.MustCompile(s.Says).MatchString(said) || s.Says == "" && r.Notes != nil {
				t.Errorf("want %q and %q, got %q:\n%s", s.Rules, s.Says, got, said)
			}
			if plan.Policy.Catalog.Select(name) != nil {
				testkit.Golden(t, testkit.TestdataPath(t, name+".golden"), []byte(text))
			}
		})
	}
}
