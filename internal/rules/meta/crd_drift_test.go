package meta_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestCRDDrift(t *testing.T) {
	t.Parallel()
	plan := runtest.PlanIn(t, testkit.TempModule(t, testkit.CompleteFragment("")))
	plan.Top.Outputs = config.Outputs{config.OutputDir: filepath.Join(plan.Paths.Dir, "crds")}
	current := runtest.GenerateCRDStream(t, plan)
	testkit.Write(t, filepath.Join(plan.Top.Outputs[config.OutputDir], "example.com_widgets.yaml"), bytes.Replace(current, []byte("is a color"), []byte("is a hue"), 1))
	testkit.Write(t, filepath.Join(plan.Top.Outputs[config.OutputDir], "example.com_gadgets.yaml"), bytes.ReplaceAll(current, []byte("Widget"), []byte("Gadget")))
	r := runtest.Must(run.Compare(t.Context(), plan))(t)
	testkit.Golden(t, testkit.TestdataPath(t, "crd-drift.golden"), []byte(runtest.ReportText(t, plan, r)))
}
