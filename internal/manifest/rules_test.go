package manifest_test

import (
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/manifest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, manifest.Rules())
}

func TestLossyMigration(t *testing.T) {
	t.Parallel()
	old := manifest.Rules().Select("removed-api")[0].Bad + "\n"
	job := linttest.JobIn(t, t.TempDir())
	r, _, err := job.Migrate(t.Context(), []string{"-"}, strings.NewReader(old+strings.ReplaceAll(old, "adget", "izmo")))
	if err != nil {
		t.Fatal(err)
	}
	testkit.Golden(t, testkit.Beside(t, "lossy-migration.golden"), []byte(linttest.Text(t, job, r)))
}
