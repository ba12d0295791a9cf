package controllers_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/lint/linttest"
	"github.com/crdlint/crdlint/internal/rules/controllers"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	linttest.Examples(t, controllers.Rules())
}

// TestLines runs each archive beside a shared API. The rule that it is named after must report exactly the
// lines that end in "// want", and those after "// want below".
func TestLines(t *testing.T) {
	t.Parallel()
	archives := testkit.Archives(t, testkit.Beside(t, "lines"))
	projects := map[string][]txtar.File{"v1": {{Name: "types.go", Data: testkit.Read(t, "testdata/lines/api.txt")}}}
	for _, a := range archives {
		projects[a.Name] = a.Files
	}
	outcomes := linttest.Controllers(t, projects)
	if api := outcomes["v1"]; api.Findings != nil {
		t.Errorf("the API draws:\n%s", api.Text)
	}
	for _, a := range archives {
		var want, got []string
		for _, file := range a.Files {
			for i, line := range strings.Split(string(file.Data), "\n") {
				if _, rest, ok := strings.Cut(line, "// want"); ok {
					want = append(want, fmt.Sprintf("%s:%d %s", file.Name, i+1+strings.Count(rest, "below"), a.Name))
				}
			}
		}
		for _, f := range outcomes[a.Name].Findings {
			_, name, _ := strings.Cut(filepath.ToSlash(f.File), "/"+a.Name+"/")
			got = append(got, fmt.Sprintf("%s:%d %s", name, f.Line, f.Rule))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q\nwant %q", got, want)
		}
		testkit.Golden(t, testkit.Beside(t, "lines/"+a.Name+".golden"), []byte(outcomes[a.Name].Text))
	}
}
