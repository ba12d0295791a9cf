package constraints_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/rules/constraints"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, constraints.Rules())
}
