package controllers_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/rules/controllers"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, controllers.Rules())
}

func TestLines(t *testing.T) {
	t.Parallel()
	linttest.Lines(t)
}
