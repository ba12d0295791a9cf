package rbac_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/rules/rbac"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, rbac.Rules())
}

func TestLines(t *testing.T) {
	t.Parallel()
	linttest.Lines(t)
}
