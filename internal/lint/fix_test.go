package lint

import (
	"bytes"
	"fmt"
	"go/format"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/testkit"
)

// fixed returns the files as --fix leaves them, and the report. It checks that a second run would change nothing,
// and that formatted files stay so.
func fixed(t *testing.T, files []txtar.File, unsafe bool) ([]txtar.File, *report.Report) {
	t.Helper()
	dir := testkit.Module(t, files)
	r, draft, err := newJob(t, dir).Fix(t.Context(), unsafe)
	if err != nil {
		t.Fatal(err)
	}
	if err := draft.Write(); err != nil {
		t.Fatal(err)
	}
	// The last round has checked the very bytes that were written.
	if i := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Fix != nil && (f.Fix.Safe || unsafe) }); i >= 0 {
		t.Errorf("a second run would still repair: %s", r.Findings[i].Message)
	}
	formatted := func(source []byte) bool {
		clean, err := format.Source(source)
		return err == nil && bytes.Equal(clean, source)
	}
	after := slices.Clone(files)
	for i, file := range files {
		if after[i].Data = testkit.Read(t, filepath.Join(dir, file.Name)); formatted(file.Data) && !formatted(after[i].Data) {
			t.Errorf("%s is no longer formatted", file.Name)
		}
	}
	return after, r
}

// repair is an API before and after each kind of fix.
type repair struct{ before, safe, unsafe []txtar.File }

// repairOf also returns what is left after the unsafe fixes.
func repairOf(t *testing.T, files []txtar.File) (repair, *report.Report) {
	t.Helper()
	safe, left := fixed(t, files, false)
	unsafe := safe
	if len(withFix(left.Findings, false)) > 0 {
		unsafe, left = fixed(t, safe, true)
	}
	return repair{files, safe, unsafe}, left
}

func TestFixes(t *testing.T) {
	t.Parallel()
	var mutex sync.Mutex
	repairs := map[string]repair{}
	each := func(t *testing.T, name string, files []txtar.File, check func(*testing.T, repair, *report.Report)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, left := repairOf(t, files)
			check(t, r, left)
			if len(left.Fixed) > 0 || !sameFiles(r.before, r.safe) {
				mutex.Lock()
				defer mutex.Unlock()
				repairs[name] = r
			}
		})
	}
	t.Run("repair", func(t *testing.T) {
		for _, a := range testkit.Archives(t, "testdata/fixes") {
			each(t, a.Name, append(testkit.Fragment(string(a.Files[0].Data)), a.Files[1:]...), func(t *testing.T, r repair, left *report.Report) {
				for stage, files := range map[string][]txtar.File{"before": r.before, "safe": r.safe, "unsafe": r.unsafe} {
					testkit.Golden(t, "testdata/fixes/"+a.Name+"."+stage+".golden", files[0].Data)
				}
				if len(withFix(left.Findings, false)) > 0 || left.Count(report.Error) > 0 {
					t.Errorf("left after the fixes:\n%s", text(t, "", left))
				}
			})
		}
		for _, c := range testkit.Archives(t, "testdata/cases") {
			each(t, c.Name, c.Files, func(t *testing.T, r repair, left *report.Report) {
				if c.Header["want"][0] == "clean" && !sameFiles(r.before, r.unsafe) {
					t.Error("a clean case was changed")
				}
				if c.Header["apiserver"][0] == "accepts" && c.Header["controller-gen"][0] == "ok" && left.Count(report.Error) > 0 {
					t.Errorf("the fixes broke an API that installed:\n%s", text(t, "", left))
				}
			})
		}
	})
	compileAndCompareJSON(t, repairs)
}

func sameFiles(a, b []txtar.File) bool {
	return slices.EqualFunc(a, b, func(x, y txtar.File) bool { return bytes.Equal(x.Data, y.Data) })
}

// compileAndCompareJSON builds all stages of all repairs into one program, which checks that Widget's JSON is the same
// before and after the safe fixes.
func compileAndCompareJSON(t *testing.T, repairs map[string]repair) {
	const module = "example.com/widgets/"
	var files []txtar.File
	imports, calls := "", ""
	for i, name := range slices.Sorted(maps.Keys(repairs)) {
		r := repairs[name]
		kind := slices.IndexFunc(r.before, func(f txtar.File) bool { return bytes.Contains(f.Data, []byte("type Widget struct")) })
		if kind < 0 || strings.HasPrefix(name, "blowup") { // a value of 2^30 parts cannot be filled in
			continue
		}
		for stage, sources := range map[string][]txtar.File{"before": r.before, "safe": r.safe, "unsafe": r.unsafe} {
			prefix := fmt.Sprint(stage, i)
			for _, file := range sources {
				files = append(files, txtar.File{Name: prefix + "/" + file.Name, Data: bytes.ReplaceAll(file.Data, []byte(module), []byte(module+prefix+"/"))})
			}
			imports += fmt.Sprintf("import %s %q\n", prefix, module+prefix+"/"+filepath.Dir(sources[kind].Name))
		}
		calls += fmt.Sprintf("compare(%q, &before%d.Widget{}, &safe%[2]d.Widget{})\n_ = unsafe%[2]d.Widget{}\n", name, i)
	}
	files = append(files,
		txtar.File{Name: "main.go", Data: []byte("package main\n" + imports + "func main() {\n" + calls + "}\n")},
		txtar.File{Name: "compare.go", Data: testkit.Read(t, testkit.Path("testdata/fixes/compare.go"))})
	out := testkit.Run(t, testkit.Module(t, files), "go", "run", ".")
	if same := strings.Count(out, "same\n"); same != strings.Count(calls, "compare(") {
		t.Errorf("safe fixes changed the JSON:\n%s", strings.ReplaceAll(out, "same\n", ""))
	}
}

// TestRandomFixes checks that fixes settle, and that safe ones leave an installable CRD as it is.
func TestRandomFixes(t *testing.T) {
	t.Parallel()
	for seed := range testkit.Seeds(t, 30) {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			files := testkit.Fragment(testkit.RandomAPI(rand.New(rand.NewPCG(seed, 1))))
			generate := func(files []txtar.File) []byte {
				if _, crds, _ := newJob(t, testkit.Module(t, files)).Generate(t.Context()); crds != nil {
					return crds[0].Content
				}
				return nil
			}
			r, _ := repairOf(t, files)
			if !sameFiles(files, r.safe) {
				if before := generate(files); before != nil {
					if changes := diff.Diff("before", before, "after", generate(r.safe)); changes != nil {
						t.Errorf("safe fixes changed the CRD:\n%s", changes)
					}
				}
			}
			if t.Failed() {
				t.Logf("before:\n%s\nafter:\n%s", files[0].Data, r.unsafe[0].Data)
			}
		})
	}
}

func TestFixKeepsLineEndsAndBOM(t *testing.T) {
	t.Parallel()
	golden := func(stage string) []byte {
		content := testkit.Read(t, testkit.Path("testdata/fixes/tags."+stage+".golden"))
		return append([]byte(report.BOM), bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n"))...)
	}
	after, _ := fixed(t, []txtar.File{{Name: "v1/types.go", Data: golden("before")}}, true)
	if changes := diff.Diff("want", golden("unsafe"), "got", after[0].Data); changes != nil {
		t.Errorf("%q", changes)
	}
}
