package controllers_test

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/rules/controllers"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, controllers.Rules())
}

func TestLines(t *testing.T) {
	t.Parallel()
	runtest.CheckWantedLines(t)
}

func TestOptionalDerefIsBounded(t *testing.T) {
	t.Parallel()
	for layers, isCutShort := range map[int]bool{5: false, 12: true} {
		plan := runtest.PlanIn(t, testkit.ControllerModule(t, []txtar.File{
			{Name: "v1/types.go", Data: testkit.Read(t, testkit.RepoPath("testdata/module-runtime/api.txt"))},
			{Name: "control/widget.go", Data: []byte(testkit.ControllerWithHelperLayers(layers, "println(*w.Spec.Size)"))},
		}))
		r := runtest.Must(run.Controllers(t.Context(), runtest.EnableAndDisable(t, plan, nil, []string{"rbac-missing"}), nil))(t)
		hasNote := len(r.Notes) == 1 && strings.Contains(r.Notes[0], "optional-deref: the search was cut short in example.com/widgets/control.Reconciler.Reconcile")
		if isFound := runtest.CountFindings(r, "optional-deref") == 1; hasNote != isCutShort || r.Summary.Incomplete != isCutShort || isFound == isCutShort {
			t.Errorf("%d layers: got the notes %q and:\n%s", layers, r.Notes, runtest.ReportText(t, plan, r))
		}
	}
}

// TestOldControllerRuntime uses a stand-in for release 0.12, where Get takes no options and a watch names its kind in a struct.
func TestOldControllerRuntime(t *testing.T) {
	t.Parallel()
	files := txtar.Parse(testkit.Read(t, filepath.Join("testdata", "old-runtime.txtar"))).Files
	dir := testkit.ControllerModule(t, append(files, txtar.File{Name: "v1/types.go", Data: testkit.Read(t, testkit.RepoPath("testdata/module-runtime/api.txt"))}))
	testkit.Run(t, dir, "go", "mod", "edit", "-replace", "sigs.k8s.io/controller-runtime=./testdata/runtime")
	plan := runtest.PlanIn(t, dir)
	r := runtest.Must(run.Controllers(t.Context(), plan, nil))(t)
	if text := runtest.ReportText(t, plan, r); runtest.CountFindings(r, "optional-deref") != 1 || !strings.Contains(text, "list or watch on pods") {
		t.Errorf("got the notes %q and:\n%s", r.Notes, text)
	}
}
