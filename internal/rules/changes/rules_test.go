package changes_test

import (
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/rules/changes"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	runtest.CheckRuleExamples(t, changes.Rules())
}

// TestPlaces pins where the findings on many changes at once land, and their words.
func TestPlaces(t *testing.T) {
	t.Parallel()
	projects := runtest.NewProjects(t)
	for _, a := range testkit.Archives(t, testkit.TestdataPath(t, "places")) {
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
			outcome := projects.Breaking(t, side("before/"), side("after/"))
			testkit.Golden(t, testkit.TestdataPath(t, "places/"+a.Name+".golden"), []byte(outcome.Text))
		})
	}
}
