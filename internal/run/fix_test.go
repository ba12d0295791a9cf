package run_test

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
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

// fixed returns the files as --fix leaves them, and the report. It checks that a second run would change nothing,
// and that formatted files stay so.
func fixed(t *testing.T, plan *run.Plan, files []txtar.File, unsafe bool) ([]txtar.File, *run.Outcome) {
	t.Helper()
	r, draft, err := run.Fix(t.Context(), plan, unsafe)
	if err != nil {
		t.Fatal(err)
	}
	// The last round has checked the very bytes of the draft.
	if i := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Fix != nil && (f.Fix.Safe || unsafe) }); i >= 0 {
		t.Errorf("a second run would still repair: %s", r.Findings[i].Message)
	}
	formatted := func(source []byte) bool {
		clean, err := format.Source(source)
		return err == nil && bytes.Equal(clean, source)
	}
	after := slices.Clone(files)
	for i, file := range files {
		if edited, ok := draft.Overlay()[filepath.Join(plan.Paths.Dir, file.Name)]; ok {
			after[i].Data = edited
		}
		if formatted(file.Data) && !formatted(after[i].Data) {
			t.Errorf("%s is no longer formatted", file.Name)
		}
	}
	return after, r
}

func hasFix(f report.Finding) bool { return f.Fix != nil }

// repair is an API before and after each kind of fix.
type repair struct{ before, safe, unsafe []txtar.File }

// repairOf also returns what is left after the unsafe fixes.
func repairOf(t *testing.T, projects *runtest.Projects, files []txtar.File) (repair, *run.Outcome) {
	t.Helper()
	safe, left := fixed(t, projects.Plan(t, files), files, false)
	unsafe := safe
	if slices.ContainsFunc(left.Findings, hasFix) {
		unsafe, left = fixed(t, projects.Plan(t, safe), safe, true)
	}
	return repair{files, safe, unsafe}, left
}

func TestFixes(t *testing.T) {
	t.Parallel()
	projects := runtest.NewProjects(t)
	var mutex sync.Mutex
	repairs := map[string]repair{}
	each := func(t *testing.T, name string, files []txtar.File, check func(*testing.T, repair, *run.Outcome)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, left := repairOf(t, projects, files)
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
			each(t, a.Name, append(testkit.CompleteFragment(string(a.Files[0].Data)), a.Files[1:]...), func(t *testing.T, r repair, left *run.Outcome) {
				for stage, files := range map[string][]txtar.File{"before": r.before, "safe": r.safe, "unsafe": r.unsafe} {
					testkit.Golden(t, "testdata/fixes/"+a.Name+"."+stage+".golden", files[0].Data)
				}
				if slices.ContainsFunc(left.Findings, hasFix) || left.Count(report.Error) > 0 {
					t.Errorf("left after the fixes:\n%s", runtest.ReportText(t, &run.Plan{}, left))
				}
			})
		}
		for _, c := range testkit.Archives(t, "testdata/cases") {
			each(t, c.Name, c.Files, func(t *testing.T, r repair, left *run.Outcome) {
				runtest.CheckFixesAddNoFindings(t, projects.Plan(t, c.Files))
				if c.Header["want"][0] == "clean" && !sameFiles(r.before, r.unsafe) {
					t.Error("a clean case was changed")
				}
				if c.Header["apiserver"][0] == "accepts" && c.Header["controller-gen"][0] == "ok" && left.Count(report.Error) > 0 {
					t.Errorf("the fixes broke an API that installed:\n%s", runtest.ReportText(t, &run.Plan{}, left))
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
		txtar.File{Name: "compare.go", Data: testkit.Read(t, testkit.RepoPath("testdata/fixes/compare.go"))})
	// Without -trimpath, the new folder of each run would defeat the build cache.
	out := testkit.Run(t, testkit.TempModule(t, files), "go", "run", "-trimpath", ".")
	if same := strings.Count(out, "same\n"); same == 0 || same != strings.Count(calls, "compare(") {
		t.Errorf("safe fixes changed the JSON:\n%s", strings.ReplaceAll(out, "same\n", ""))
	}
}

// TestRandomFixes checks that fixes settle, on random APIs.
func TestRandomFixes(t *testing.T) {
	t.Parallel()
	projects, repaired := runtest.NewProjects(t), 0
	for seed := range testkit.SeedCount(t, 200) {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			r, _ := repairOf(t, projects, randomAPI(seed))
			runtest.CheckFixesAddNoFindings(t, projects.Plan(t, r.before))
			if !sameFiles(r.before, r.unsafe) {
				repaired++
			}
			if t.Failed() {
				t.Logf("before:\n%s\nafter:\n%s", r.before[0].Data, r.unsafe[0].Data)
			}
		})
	}
	t.Logf("%d APIs were repaired", repaired)
	if repaired == 0 {
		t.Error("no API was repaired, so nothing was tested")
	}
}

func randomAPI(seed uint64) []txtar.File {
	return testkit.CompleteFragment(testkit.RandomAPI(rand.New(rand.NewPCG(seed, 1))))
}

// TestSafeFixesKeepWhatACRDAccepts compares an API that installs with itself after the safe fixes. Few default rules
// have one for such an API, so the conventions are on.
func TestSafeFixesKeepWhatACRDAccepts(t *testing.T) {
	t.Parallel()
	inputs := map[string]map[string][]txtar.File{"random": {}, "cases": {}}
	for seed := range testkit.SeedCount(t, 200) {
		inputs["random"][fmt.Sprint("seed-", seed)] = randomAPI(seed)
	}
	for _, c := range testkit.Archives(t, "testdata/cases") {
		inputs["cases"][c.Name] = c.Files
	}
	projects := runtest.NewProjects(t)
	for source, apis := range inputs {
		compared := 0
		for name, files := range apis {
			before := acceptance(t, projects.Plan(t, files))
			if before == nil {
				continue
			}
			safe, _ := fixed(t, runtest.EnableAndDisable(t, projects.Plan(t, files), []string{"conventions", "contested"}, nil), files, false)
			if sameFiles(files, safe) {
				continue
			}
			compared++
			if changes := diff.Diff("before", before, "after", acceptance(t, projects.Plan(t, safe))); changes != nil {
				t.Errorf("%s: safe fixes changed the CRD:\n%s\nof:\n%s", name, changes, safe[0].Data)
			}
		}
		t.Logf("%s: %d APIs were compared", source, compared)
		if compared == 0 {
			t.Errorf("%s: no API that installs had a safe fix, so nothing was compared", source)
		}
	}
}

// acceptance returns an API's CRDs without what has no bearing on objects, or nil if they would not install.
func acceptance(t *testing.T, plan *run.Plan) []byte {
	t.Helper()
	_, files, _ := run.Generate(t.Context(), plan) // an API without a kind has no CRDs either
	var text []byte
	for _, file := range files {
		definition := file.Kind.CRD.DeepCopy()
		for _, version := range definition.Spec.Versions {
			crd.EditSchema(version.Schema.OpenAPIV3Schema, withoutWords{})
		}
		text = append(text, runtest.Must(yaml.Marshal(definition))(t)...)
	}
	return text
}

// withoutWords drops descriptions, and a list type that only says what holds anyway.
type withoutWords struct{}

func (w withoutWords) Visit(schema *apiextensionsv1.JSONSchemaProps) crd.SchemaVisitor {
	if schema != nil {
		schema.Description = ""
		if ptr.Deref(schema.XListType, "") == "atomic" {
			schema.XListType = nil
		}
	}
	return w
}

func TestFixKeepsLineEndsAndBOM(t *testing.T) {
	t.Parallel()
	golden := func(stage string) []byte {
		content := testkit.Read(t, testkit.RepoPath("testdata/fixes/tags."+stage+".golden"))
		return append([]byte(report.BOM), bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n"))...)
	}
	files := []txtar.File{{Name: "v1/types.go", Data: golden("before")}}
	after, _ := fixed(t, runtest.PlanIn(t, testkit.TempModule(t, files)), files, true)
	if changes := diff.Diff("want", golden("unsafe"), "got", after[0].Data); changes != nil {
		t.Errorf("%q", changes)
	}
}
