package webhooks_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/rules/webhooks"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, webhooks.Rules())
}

func TestLines(t *testing.T) {
	t.Parallel()
	runtest.CheckWantedLines(t)
}
