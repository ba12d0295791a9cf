package policy_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.Examples(t, policy.Rules())
}
