package emit_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestDrift(t *testing.T) {
	t.Parallel()
	job := runtest.JobIn(t, testkit.Module(t, testkit.Fragment("")))
	job.OutputDir = filepath.Join(job.Paths.Dir, "crds")
	current := runtest.Released(t, job)
	testkit.Write(t, filepath.Join(job.OutputDir, "example.com_widgets.yaml"), bytes.Replace(current, []byte("is a color"), []byte("is a hue"), 1))
	testkit.Write(t, filepath.Join(job.OutputDir, "example.com_gadgets.yaml"), bytes.ReplaceAll(current, []byte("Widget"), []byte("Gadget")))
	r := runtest.Must(job.Compare(t.Context()))(t)
	testkit.Golden(t, testkit.Beside(t, "crd-drift.golden"), []byte(runtest.Text(t, job, r)))
}
