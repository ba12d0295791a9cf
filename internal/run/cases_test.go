package run_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestCases checks each case against its want lines, and pins the wording of its report.
func TestCases(t *testing.T) {
	t.Parallel()
	projects := runtest.NewProjects(t)
	for _, c := range testkit.Archives(t, "testdata/cases") {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			plan := runtest.EnableAndDisable(t, projects.Plan(t, c.Files), c.Header["enable"], nil)
			r := runtest.Must(run.Check(t.Context(), plan))(t)
			text := runtest.ReportText(t, plan, r)
			wants := lists.Without(c.Header["want"], []string{"clean"})
			if len(r.Findings) > 2*len(wants) || runtest.CountFindings(r, "internal") > 0 {
				t.Errorf("unwanted findings:\n%s", text)
			}
			if wantsError := strings.Contains(strings.Join(wants, " "), "error "); !wantsError && r.Count(report.Error) > 0 {
				t.Errorf("an error on a case that installs:\n%s", text)
			}
			for _, want := range wants {
				if !slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return meets(t, plan, f, want) }) {
					t.Errorf("want %s, got:\n%s", want, text)
				}
			}
			if len(wants) > 0 {
				testkit.Golden(t, "testdata/reports/"+c.Name+".txt", []byte(text))
			}
		})
	}
}

// meets reports whether a finding is what a line such as "error a.go:3-5 or b.go:7" asks for.
func meets(t *testing.T, plan *run.Plan, f report.Finding, want string) bool {
	severity, places, _ := strings.Cut(want, " ")
	for place := range strings.SplitSeq(places, " or ") {
		file, lines, _ := strings.Cut(place, ":")
		var first, last int
		if n, _ := fmt.Sscanf(lines, "%d-%d", &first, &last); n == 0 {
			t.Fatalf("malformed want line %q", want)
		}
		if string(f.Severity) == severity && plan.Paths.Display(f.File) == file && first <= f.Line && f.Line <= max(first, last) && f.Hint != "" {
			return true
		}
	}
	return false
}

func TestSavedFormsGiveTheSameReport(t *testing.T) {
	t.Parallel()
	files := txtar.Parse(testkit.Read(t, testkit.RepoPath("testdata/cases/every-stage-at-once.txtar"))).Files
	check := func(t *testing.T, folder string, save func([]byte) []byte) string {
		saved := slices.Clone(files)
		for i := range saved {
			saved[i].Data = save(saved[i].Data)
		}
		dir := filepath.Join(t.TempDir(), folder)
		testkit.WriteModule(t, dir, saved)
		plan := runtest.PlanIn(t, dir)
		return runtest.ReportText(t, plan, runtest.Must(run.Check(t.Context(), plan))(t))
	}
	want := check(t, "plain", bytes.Clone)
	for folder, save := range map[string]func([]byte) []byte{
		"crlf": func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n")) },
		"bom":  func(b []byte) []byte { return append([]byte(report.BOM), b...) },
		"non-ascii": func(b []byte) []byte {
			return bytes.ReplaceAll(b, []byte("example resource"), []byte("Größe, 大小"))
		},
		"a folder, für": bytes.Clone,
	} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			if got := check(t, folder, save); got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestDepthLimit(t *testing.T) {
	t.Parallel()
	projects := runtest.NewProjects(t)
	for levels, want := range map[int]int{190: 0, 210: 1} {
		var code strings.Builder
		code.WriteString("Next *Level0 `json:\"next,omitempty\"`\n\n")
		for i := range levels {
			fmt.Fprintf(&code, "type Level%d struct {\n\tNext *Level%d `json:\"next,omitempty\"`\n}\n\n", i, i+1)
		}
		fmt.Fprintf(&code, "type Level%d string\n", levels)
		plan := projects.Plan(t, testkit.CompleteFragment(code.String()))
		if r := runtest.Must(run.Check(t.Context(), plan))(t); len(r.Findings) != want || runtest.CountFindings(r, "schema-limit") != want {
			t.Errorf("%d levels:\n%s", levels, runtest.ReportText(t, plan, r))
		}
	}
}
