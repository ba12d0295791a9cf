package lint

import (
	"strings"
	"testing"

	"github.com/crdlint/crdlint/internal/config"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/testkit"
)

// newJob returns the job of running crdlint in a folder, under the settings file that is there.
func newJob(tb testing.TB, dir string) Job {
	tb.Helper()
	settings, err := config.Load(report.Paths{Dir: dir, Root: dir}, "", Catalog())
	if err != nil {
		tb.Fatal(err)
	}
	return Job{Settings: settings, Stage: func(string) {}}
}

func corpusJob(tb testing.TB, api testkit.PublishedAPI) Job {
	tb.Helper()
	job := newJob(tb, testkit.CorpusDir())
	job.Packages.Patterns = []string{api.Pattern}
	job.CRDOptions = must(schema.ParseOptions(api.Options, ""))(tb)
	return job
}

// must ends the test if a call failed: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

// text returns a report as text, with file names relative to dir.
func text(tb testing.TB, dir string, r *report.Report) string {
	tb.Helper()
	var out strings.Builder
	if err := r.Write(&out, report.Style{Format: report.Text, Paths: report.Paths{Dir: dir, Root: dir}}); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

func count(r *report.Report, rule string) (n int) {
	for _, f := range r.Findings {
		if f.Rule == rule {
			n++
		}
	}
	return n
}
