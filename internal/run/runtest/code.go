package runtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/testkit"
)

// checkControllers runs crdlint controllers on a project. It fails the test if the run has a note, such as one about a
// package that does not compile. The exception is the note about a project without RBAC, which most examples are.
func checkControllers(t *testing.T, plan *run.Plan) Outcome {
	t.Helper()
	r := Must(run.Controllers(t.Context(), plan, nil))(t)
	if slices.ContainsFunc(r.Notes, func(note string) bool { return !strings.HasPrefix(note, "RBAC was not checked") }) {
		t.Fatal(r.Notes, r.Unchecked)
	}
	return Outcome{r, ReportText(t, plan, r)}
}

// CheckWantedLines tests the controller rules on the archives in testdata/lines. Each archive is added to a module with a shared
// API, and its name up to the first dot is the rule under test. That rule must report exactly the lines with a "// want"
// comment and the lines that follow a "// want below" comment. A finding that is shown only under hardening has a question
// mark after that comment. The report and the diff of the fixes must match a golden file, and the fixes must leave only the
// findings that had no fix.
func CheckWantedLines(t *testing.T) {
	t.Helper()
	shared := txtar.File{Name: "v1/types.go", Data: testkit.Read(t, testkit.RepoPath("testdata/module-runtime/api.txt"))}
	for _, a := range testkit.Archives(t, testkit.TestdataPath(t, "lines")) {
		t.Run(a.Name, func(t *testing.T) {
			t.Parallel()
			rule, _, _ := strings.Cut(a.Name, ".")
			plan := PlanIn(t, testkit.ControllerModule(t, append(a.Files, shared)))
			plan = EnableAndDisable(t, plan, []string{rule}, a.Header["disable"])
			outcome := checkControllers(t, plan)
			var got []string
			for _, f := range outcome.Findings {
				got = append(got, fmt.Sprintf("%s:%d %s %t", plan.Paths.Display(f.File), f.Line, f.Rule, f.Hardening))
			}
			if want := wantedLines(a.Files, rule); !slices.Equal(slices.Compact(got), want) {
				t.Errorf("got %q\nwant %q", got, want)
			}
			testkit.Golden(t, testkit.TestdataPath(t, "lines/"+a.Name+".golden"), []byte(outcome.Text+checkFixesAndDiff(t, plan, outcome)))
		})
	}
}

func wantedLines(files []txtar.File, rule string) (want []string) {
	for _, file := range slices.SortedFunc(slices.Values(files), func(a, b txtar.File) int { return strings.Compare(a.Name, b.Name) }) {
		for i, line := range strings.Split(string(file.Data), "\n") {
			if _, rest, ok := strings.Cut(line, "// want"); ok {
				want = append(want, fmt.Sprintf("%s:%d %s %t", file.Name, i+1+strings.Count(rest, "below"), rule, strings.HasSuffix(rest, "?")))
			}
		}
	}
	return want
}

func checkFixesAndDiff(t *testing.T, plan *run.Plan, before Outcome) (diff string) {
	t.Helper()
	unfixable := 0
	for _, f := range before.Findings {
		if f.Fix == nil {
			unfixable++
		}
	}
	if unfixable == len(before.Findings) {
		return ""
	}
	after, draft, err := run.FixControllers(t.Context(), plan, nil, true)
	if err != nil {
		t.Fatal(err)
	}
	if len(after.Findings) != unfixable {
		t.Errorf("the fixes leave:\n%s", ReportText(t, plan, after))
	}
	return "\n" + draft.Diff(plan.Paths)
}
