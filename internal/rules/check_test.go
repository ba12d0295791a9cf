package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/report"
)

// reportingAt returns a warning rule that reports each line in its input.
func reportingAt(name string) Rule {
	return Rule{Name: name, Severity: report.Warning, Check: On(func(r *Reporter, lines []int) {
		for _, line := range lines {
			r.Add(report.Finding{Position: report.Position{Line: line}})
		}
	})}
}

func summarize(findings []report.Finding) string {
	return strings.Join(lists.Map(findings, func(f report.Finding) string { return fmt.Sprint(f.Line, " ", f.Rule, " ", f.Severity) }), ", ")
}

func TestRunGivesAnInputOnlyToTheRulesThatTakeIt(t *testing.T) {
	t.Parallel()
	other := Rule{Name: "other", Check: On(func(r *Reporter, _ string) { r.Add(report.Finding{}) })}
	for want, catalog := range map[string]Catalog{
		"1 a warning, 2 a warning":                           {reportingAt("a"), other},
		"1 a warning, 1 b warning, 2 a warning, 2 b warning": {reportingAt("b"), other, reportingAt("a")},
	} {
		outcome, err := Run(catalog, []int{2, 1, 2})
		if got := summarize(outcome.Findings); err != nil || got != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestAPanicInARuleIsAnError(t *testing.T) {
	t.Parallel()
	broken := Rule{Name: "broken", Check: On(func(*Reporter, []int) { panic("out of range") })}
	if _, err := Run(Catalog{reportingAt("a"), broken}, []int{1}); !strings.Contains(fmt.Sprint(err), "out of range") {
		t.Errorf("got %v", err)
	}
}

func TestWithDismissedLeavesTheOutcomeAlone(t *testing.T) {
	t.Parallel()
	before, err := Run(Catalog{reportingAt("a")}, []int{1, 2})
	if err != nil {
		t.Fatal(err)
	}
	after := before.WithDismissed(func(f report.Finding) bool { return f.Line == 1 })
	if summarize(after.Findings) != "2 a warning" || !slices.Equal(after.Dismissed, []Dismissal{{"a", report.Position{Line: 1}}}) {
		t.Errorf("got %+v", after)
	}
	if summarize(before.Findings) != "1 a warning, 2 a warning" || before.Dismissed != nil {
		t.Errorf("the first outcome has become %+v", before)
	}
}
