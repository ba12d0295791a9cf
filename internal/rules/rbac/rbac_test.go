package rbac_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/rules/rbac"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, rbac.Rules())
}

func TestLines(t *testing.T) {
	t.Parallel()
	runtest.CheckWantedLines(t)
}
