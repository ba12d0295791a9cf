package server_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/rules/server"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, server.Rules())
}
