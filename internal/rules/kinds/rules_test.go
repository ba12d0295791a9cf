package kinds_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/rules/kinds"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, kinds.Rules())
}
