package comments_test

import (
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/rules/comments"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, comments.Rules())
}
