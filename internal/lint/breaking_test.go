package lint

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/testkit"
)

// released returns an API's CRDs as one YAML stream.
func released(t *testing.T, job Job) *bytes.Buffer {
	t.Helper()
	if err := job.Policy.Switch(nil, []string{"protected-group"}); err != nil {
		t.Fatal(err)
	}
	r, files, err := job.Generate(t.Context())
	if files == nil {
		t.Fatalf("the old API does not generate: %v\n%s", err, text(t, job.Paths.Dir, r))
	}
	var stream bytes.Buffer
	for _, file := range files {
		stream.Write(file.Content)
	}
	return &stream
}

func breakingBetween(t *testing.T, before, after string) (Job, *report.Report) {
	t.Helper()
	old := released(t, newJob(t, testkit.Module(t, testkit.Fragment(before))))
	job := newJob(t, testkit.Module(t, testkit.Fragment(after)))
	return job, must(job.BreakingSinceCRDs(t.Context(), []string{"-"}, old))(t)
}

// TestBreakingPlaces pins where findings land, and their words.
func TestBreakingPlaces(t *testing.T) {
	t.Parallel()
	for _, a := range testkit.Archives(t, "testdata/breaking") {
		t.Run(a.Name, func(t *testing.T) {
			t.Parallel()
			side := func(prefix string) string {
				var files txtar.Archive
				for _, file := range a.Files {
					if name, ok := strings.CutPrefix(file.Name, prefix); ok {
						files.Files = append(files.Files, txtar.File{Name: name, Data: file.Data})
					}
				}
				return string(txtar.Format(&files))
			}
			job, r := breakingBetween(t, side("before/"), side("after/"))
			testkit.Golden(t, "testdata/breaking/"+a.Name+".golden", []byte(text(t, job.Paths.Dir, r)))
		})
	}
}

func TestCorpusDoesNotBreakItself(t *testing.T) {
	t.Parallel()
	for _, api := range testkit.Corpus(t) {
		t.Run(api.Name, func(t *testing.T) {
			t.Parallel()
			job := corpusJob(t, api)
			r := must(job.BreakingSinceCRDs(t.Context(), []string{"-"}, released(t, corpusJob(t, api))))(t)
			if len(r.Findings) > 0 || r.Summary.CRDs == 0 || r.Summary.Skipped > 0 {
				t.Error(text(t, job.Paths.Dir, r))
			}
		})
	}
}
