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

// controllers checks the function bodies of a project, all of which must compile.
func controllers(t *testing.T, plan *run.Plan) Outcome {
	t.Helper()
	r := Must(run.Controllers(t.Context(), plan, nil))(t)
	if r.Notes != nil {
		t.Fatal(r.Notes, r.Unchecked)
	}
	return Outcome{r, Text(t, plan, r)}
}

// Lines runs each archive in testdata/lines beside a shared API. The rule that it is named after, up to any dot, must
// report exactly the lines that end in "// want", and those after "// want below". A golden file pins the words and the
// fixes, which must leave only the findings that had none.
func Lines(t *testing.T) {
	t.Helper()
	shared := txtar.File{Name: "v1/types.go", Data: testkit.Read(t, testkit.Path("testdata/module-runtime/api.txt"))}
	for _, a := range testkit.Archives(t, testkit.Beside(t, "lines")) {
		t.Run(a.Name, func(t *testing.T) {
			t.Parallel()
			rule, _, _ := strings.Cut(a.Name, ".")
			plan := PlanIn(t, testkit.ControllerModule(t, append(a.Files, shared)))
			plan = Switch(t, plan, nil, a.Header["disable"])
			outcome := controllers(t, plan)
			var got []string
			for _, f := range outcome.Findings {
				got = append(got, fmt.Sprintf("%s:%d %s", plan.Paths.Display(f.File), f.Line, f.Rule))
			}
			if want := wantedLines(a.Files, rule); !slices.Equal(slices.Compact(got), want) {
				t.Errorf("got %q\nwant %q", got, want)
			}
			testkit.Golden(t, testkit.Beside(t, "lines/"+a.Name+".golden"), []byte(outcome.Text+fixesOf(t, plan, outcome)))
		})
	}
}

func wantedLines(files []txtar.File, rule string) (want []string) {
	for _, file := range slices.SortedFunc(slices.Values(files), func(a, b txtar.File) int { return strings.Compare(a.Name, b.Name) }) {
		for i, line := range strings.Split(string(file.Data), "\n") {
			if _, rest, ok := strings.Cut(line, "// want"); ok {
				want = append(want, fmt.Sprintf("%s:%d %s", file.Name, i+1+strings.Count(rest, "below"), rule))
			}
		}
	}
	return want
}

func fixesOf(t *testing.T, plan *run.Plan, before Outcome) (diff string) {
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
		t.Errorf("the fixes leave:\n%s", Text(t, plan, after))
	}
	return "\n" + draft.Diff(plan.Paths)
}
