package server_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/rules/server"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, server.Rules())
}
