package output_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestDrift(t *testing.T) {
	t.Parallel()
	job := linttest.JobIn(t, testkit.Module(t, testkit.Fragment("")))
	job.OutputDir = filepath.Join(job.Paths.Dir, "crds")
	current := linttest.Released(t, job)
	testkit.Write(t, filepath.Join(job.OutputDir, "example.com_widgets.yaml"), bytes.Replace(current, []byte("is a color"), []byte("is a hue"), 1))
	testkit.Write(t, filepath.Join(job.OutputDir, "example.com_gadgets.yaml"), bytes.ReplaceAll(current, []byte("Widget"), []byte("Gadget")))
	r := linttest.Must(job.Compare(t.Context()))(t)
	testkit.Golden(t, testkit.Beside(t, "crd-drift.golden"), []byte(linttest.Text(t, job, r)))
}
