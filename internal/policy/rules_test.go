package policy_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/policy"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, policy.Rules())
}
