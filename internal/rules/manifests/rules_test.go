package manifests_test

import (
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/rules/manifests"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, manifests.Rules())
}

func TestLossyMigration(t *testing.T) {
	t.Parallel()
	old := manifests.Rules().Select("removed-api")[0].Bad + "\n"
	plan := runtest.PlanIn(t, t.TempDir())
	r, _, err := run.Migrate(t.Context(), plan, []string{"-"}, strings.NewReader(old+strings.ReplaceAll(old, "adget", "izmo")))
	if err != nil {
		t.Fatal(err)
	}
	testkit.Golden(t, testkit.TestdataPath(t, "lossy-migration.golden"), []byte(runtest.ReportText(t, plan, r)))
}

func TestUnreadableObject(t *testing.T) {
	t.Parallel()
	plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment("Waits []metav1.Duration `json:\"waits\"`\n// +kubebuilder:default=300\nWeight *int8 `json:\"weight,omitempty\"`")))
	const head = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: one}\nspec:\n"
	objects := head + "  weight: 1\n  waits:\n    - 1h\n    - 1d\n---\n" + head + "  waits: []\n---\n" + head + "  weight: 1\n  waits: [1s]\n"
	r := runtest.Must(run.Validate(t.Context(), plan, run.Manifests{Paths: []string{"-"}}, run.SchemaSources{}, strings.NewReader(objects)))(t)
	testkit.Golden(t, testkit.TestdataPath(t, "unreadable-object.golden"), []byte(runtest.ReportText(t, plan, r)))
}
