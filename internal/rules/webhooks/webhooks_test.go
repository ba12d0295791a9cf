package webhooks_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/rules/webhooks"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, webhooks.Rules())
}

func TestLines(t *testing.T) {
	t.Parallel()
	linttest.Lines(t)
}
