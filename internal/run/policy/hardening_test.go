package policy_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestWhenAHardeningFindingIsShown(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"{}":                           "[warning]",
		"enable: [silent]":             "[warning]",
		"enable: [hardening]":          "[warning warning]",
		"enable: [duration-unchecked]": "[warning warning]",
		"{enable: [duration-unchecked], disable: [hardening]}":  "[warning warning]",
		"{enable: [hardening], disable: [duration-unchecked]}":  "[]",
		"{enable: [hardening], ignore: [{rules: [hardening]}]}": "[warning]",
		"{enable: [hardening], ignore: [{rules: [silent]}]}":    "[]",
		"{enable: [hardening], severity: {hardening: error}}":   "[warning error]",
	} {
		dir := t.TempDir()
		testkit.Write(t, filepath.Join(dir, ".crdlint.yaml"), []byte(settings))
		usual := report.Finding{Rule: "duration-unchecked", Severity: report.Warning, Message: "a"}
		weak := report.Finding{Rule: usual.Rule, Severity: report.Warning, Message: "b", Hardening: true}
		var found rules.Outcome
		policy := runtest.PlanIn(t, dir).Policy
		if policy.Enabled(policy.Catalog.Select(usual.Rule)) != nil {
			found.Findings = []report.Finding{usual, weak}
		}
		severities := []report.Severity{}
		for _, f := range runtest.Must(policy.Apply(found))(t).Findings {
			severities = append(severities, f.Severity)
		}
		if got := fmt.Sprint(severities); got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}
