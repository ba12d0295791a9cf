package lint

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/testkit"
)

// TestControllers runs each archive beside a shared API. The rule that it is named after must report exactly the
// lines that end in "// want", and those after "// want below".
func TestControllers(t *testing.T) {
	t.Parallel()
	api := txtar.File{Name: "v1/types.go", Data: testkit.Read(t, testkit.Path("testdata/controllers/api.txt"))}
	for _, a := range testkit.Archives(t, "testdata/controllers") {
		t.Run(a.Name, func(t *testing.T) {
			t.Parallel()
			var want, got []string
			for _, file := range a.Files {
				for i, line := range strings.Split(string(file.Data), "\n") {
					if _, rest, ok := strings.Cut(line, "// want"); ok {
						want = append(want, fmt.Sprintf("%s:%d %s", file.Name, i+1+strings.Count(rest, "below"), a.Name))
					}
				}
			}
			job := newJob(t, testkit.ControllerModule(t, append(a.Files, api)))
			r := must(job.Controllers(t.Context()))(t)
			for _, f := range r.Findings {
				got = append(got, fmt.Sprintf("%s:%d %s", job.Paths.Display(f.File), f.Line, f.Rule))
			}
			if !slices.Equal(got, want) || r.Notes != nil {
				t.Errorf("got %q\nwant %q\n%s", got, want, r.Notes)
			}
			testkit.Golden(t, "testdata/controllers/"+a.Name+".golden", []byte(text(t, job.Paths.Dir, r)))
		})
	}
}
