package encoding_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/rules/encoding"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, encoding.Rules())
}
