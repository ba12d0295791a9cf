package kinds_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/rules/kinds"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, kinds.Rules())
}
