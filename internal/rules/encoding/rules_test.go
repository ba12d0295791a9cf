package encoding_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/rules/encoding"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, encoding.Rules())
}
