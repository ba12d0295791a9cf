package comments_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/rules/comments"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, comments.Rules())
}
