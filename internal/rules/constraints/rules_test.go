package constraints_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/rules/constraints"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, constraints.Rules())
}
