package run_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/testkit"
)

// agrees checks some buffers in a session, and again with nothing kept but the packages. It returns the session's snapshot.
func agrees(t *testing.T, session *run.Session, dir string, buffers load.Overlay) *run.Snapshot {
	t.Helper()
	snapshot := runtest.Must(session.Check(t.Context(), buffers))(t)
	plan := runtest.PlanIn(t, dir)
	plan.Overlay, plan.Top.Workspace = buffers, snapshot.APIs[0].Program.Workspace
	describe := func(r *report.Report, result *schema.Result) []byte {
		text := runtest.Must(json.MarshalIndent(r.Findings, "", " "))(t)
		for _, kind := range result.Kinds {
			text = append(text, runtest.Must(json.MarshalIndent(kind.CRD, "", " "))(t)...)
		}
		return text
	}
	fresh := describe(runtest.Must(run.Check(t.Context(), plan))(t).Report, runtest.Compiled(t, plan))
	if kept := describe(snapshot.Report, snapshot.APIs[0].Result); !bytes.Equal(fresh, kept) {
		t.Fatalf("%.3000s", diff.Diff("fresh", fresh, "session", kept))
	}
	return snapshot
}

var (
	markerLine = regexp.MustCompile(`(?m)^\t// \+.*\n`)
	fieldLine  = regexp.MustCompile("(?m)^\t\\w.*`json:.*\n")
)

// edited returns a file with one marker or field removed, or with a marker added.
func edited(random *rand.Rand, source []byte) []byte {
	markers, fields := markerLine.FindAllIndex(source, -1), fieldLine.FindAllIndex(source, -1)
	added := []string{
		"nullable", "required", "optional", "listType=set", "listType=map", "kubebuilder:default=1", "kubebuilder:default={}",
		"kubebuilder:validation:MaxLength=3", "kubebuilder:validation:MaxItems=2", "kubebuilder:validation:UniqueItems=true",
		"kubebuilder:validation:Pattern=`(`", "kubebuilder:validation:Schemaless", "kubebuilder:validation:Type=object",
		`kubebuilder:validation:XValidation:rule="self == oldSelf"`, `kubebuilder:validation:XValidation:rule="self.all(a, self.all(b, a == b))"`,
	}
	switch choice := random.IntN(6); {
	case choice < 2 && markers != nil:
		at := testkit.Pick(random, markers)
		return slices.Concat(source[:at[0]], source[at[1]:])
	case fields == nil:
		return source
	case choice == 2:
		if at := testkit.Pick(random, fields); !bytes.Contains(source[at[0]:at[1]], []byte("Meta")) {
			return slices.Concat(source[:at[0]], source[at[1]:])
		}
	}
	at := testkit.Pick(random, fields)
	return slices.Concat(source[:at[0]], []byte("\t// +"+testkit.Pick(random, added)+"\n"), source[at[0]:])
}

func TestSessionAgreesOnRandomAPIs(t *testing.T) {
	t.Parallel()
	dir := testkit.TempModule(t, testkit.CompleteFragment(""))
	file, session := filepath.Join(dir, "v1", "types.go"), run.NewSession(dir)
	// All the APIs get the same imports, so that the packages are listed once.
	imports := regexp.MustCompile(`(?s)import \(.*?\)`)
	var all []string
	var sources [][]byte
	for seed := range testkit.SeedCount(t, 100) / 2 {
		source := testkit.CompleteFragmentFile(testkit.RandomAPI(rand.New(rand.NewPCG(seed, 9))), "v1")
		all, sources = append(all, regexp.MustCompile(`\w+ ".*"|".*"`).FindAllString(string(imports.Find(source)), -1)...), append(sources, source)
	}
	slices.Sort(all)
	var compared, withFindings int
	for seed, source := range sources {
		random := rand.New(rand.NewPCG(uint64(seed), 10))
		source = imports.ReplaceAll(source, []byte("import (\n"+strings.Join(slices.Compact(slices.Clone(all)), "\n")+"\n)"))
		for range 6 {
			compared++
			withFindings += min(len(agrees(t, session, dir, load.Overlay{file: source}).Findings), 1)
			source = edited(random, source)
		}
	}
	if t.Logf("%d states, %d with findings", compared, withFindings); withFindings == 0 || withFindings == compared {
		t.Error("the states do not cover both outcomes")
	}
}

func TestSessionAgreesOnTheCorpus(t *testing.T) {
	t.Parallel()
	for _, published := range testkit.Corpus(t) {
		t.Run(published.Name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for _, name := range []string{"go.mod", "go.sum"} {
				testkit.Write(t, filepath.Join(dir, name), testkit.Read(t, filepath.Join(testkit.CorpusDir(), name)))
			}
			testkit.Write(t, filepath.Join(dir, ".crdlint.yaml"), fmt.Appendf(nil, "packages: [%s]\ncrdOptions: %q\n", published.Pattern, published.Options))
			session, buffers, random := run.NewSession(dir), load.Overlay{}, rand.New(rand.NewPCG(1, 11))
			first := runtest.Must(session.Check(t.Context(), nil))(t).APIs[0]
			// A fresh check is slow, so each comparison follows several edits, which the session sees one by one.
			for range max(testkit.SeedCount(t, 100)/100, 1) {
				for made := 0; made < 4; {
					if f := testkit.Pick(random, first.Fields); f.Pkg.Own {
						runtest.Must(session.Check(t.Context(), buffers))(t)
						file := first.Position(f.Place()).File
						buffers[file] = edited(random, first.Program.Source(file))
						made++
					}
				}
				agrees(t, session, dir, buffers)
			}
		})
	}
}

const unsigned = "Count uint32 `json:\"count\"`"

func rulesIn(snapshot *run.Snapshot) string {
	var names []string
	for _, f := range snapshot.Findings {
		names = append(names, filepath.Base(f.File)+" "+f.Rule)
	}
	for _, fault := range snapshot.Broken {
		names = append(names, filepath.Base(fault.At.Filename)+" broken")
	}
	return strings.Join(names, ", ")
}

func TestSessionListsAgainOnlyWhenItMust(t *testing.T) {
	t.Parallel()
	files := testkit.CompleteFragment(unsigned)
	dir := testkit.TempModule(t, files)
	types, session, buffers := filepath.Join(dir, "v1", "types.go"), run.NewSession(dir), load.Overlay{}
	replace := func(old, with string) func() {
		return func() { buffers[types] = bytes.Replace(files[0].Data, []byte(old), []byte(with), 1) }
	}
	write := func(name, content string) func() {
		return func() { testkit.Write(t, filepath.Join(dir, name), []byte(content)) }
	}
	var last *load.Workspace
	for _, step := range []struct {
		name   string
		change func()
		lists  bool
		want   string
	}{
		{"the first check", func() {}, true, "types.go unsigned-minimum"},
		{"an edit", replace("uint32", "int32"), false, ""},
		{"a save", write("v1/types.go", string(files[0].Data)+"\n// saved\n"), false, ""},
		{"an import", replace("import (", "import (\n_ \"time\""), true, "types.go unsigned-minimum"},
		{"an import being typed", replace("import (", "import (\n_ \"ti"), false, "types.go broken"},
		{"a file on disk", func() { replace("", "")(); write("v1/doc.go", "package v1\n")() }, true, "types.go unsigned-minimum"},
		{"a new buffer", func() { buffers[filepath.Join(dir, "v1", "new.go")] = []byte("package v1\n") }, true, "types.go unsigned-minimum"},
		{"a test file", write("v1/types_test.go", "package v1\nimport _ \"testing\"\n"), false, "types.go unsigned-minimum"},
		{"go.mod", write("go.mod", string(testkit.Read(t, filepath.Join(dir, "go.mod")))+"\n// changed\n"), true, "types.go unsigned-minimum"},
		{"a rule in the settings", write(".crdlint.yaml", "disable: [unsigned-minimum]\n"), false, ""},
		{"tags in the settings", write(".crdlint.yaml", "tags: [more]\n"), true, "types.go unsigned-minimum"},
		{"a new package", write("v2/types.go", strings.ReplaceAll(string(testkit.CompleteFragmentFile(unsigned, "v2")), "Widget", "Gadget")), true, "types.go unsigned-minimum, types.go unsigned-minimum"},
	} {
		step.change()
		session.Refresh()
		snapshot := runtest.Must(session.Check(t.Context(), buffers))(t)
		now := snapshot.APIs[0].Program.Workspace
		if got := rulesIn(snapshot); got != step.want || (now != last) != step.lists {
			t.Errorf("after %s: got %q and a new listing is %t; want %q and %t", step.name, got, now != last, step.want, step.lists)
		}
		last = now
	}
}

func TestSessionGetsPastBrokenFiles(t *testing.T) {
	t.Parallel()
	other := "package v1\n\ntype Other struct {\n\tSize uint32 `json:\"size\"`\n}\n"
	dir := testkit.TempModule(t, append(testkit.CompleteFragment(unsigned+"\nOther Other `json:\"other\"`"), txtar.File{Name: "v1/other.go", Data: []byte(other)}))
	file, session := filepath.Join(dir, "v1", "other.go"), run.NewSession(dir)
	const both, kept = "other.go unsigned-minimum, types.go unsigned-minimum", "types.go unsigned-minimum, other.go broken"
	for _, step := range [][2]string{
		{other, both},
		{other + "func {", kept},
		{"", kept},
		{"package v1\nimport \"example.com/widgets/absent\"\n", kept},
		{"package v1\nimport (\n\t\"\"\n)\n", kept},
		{strings.Replace(other, "uint32", "corev1.Pod", 1), kept},
		{strings.Replace(other, "package v1", "package v", 1), kept},
		{other, both},
	} {
		snapshot, err := session.Check(t.Context(), load.Overlay{file: []byte(step[0])})
		if err != nil {
			t.Errorf("%q: %v", step[0], err)
		} else if got := rulesIn(snapshot); got != step[1] {
			t.Errorf("%q: got %q, want %q", step[0], got, step[1])
		}
	}
	testkit.Write(t, filepath.Join(dir, "v1", "new.go"), nil)
	if got := rulesIn(runtest.Must(session.Check(t.Context(), nil))(t)); got != both+", new.go broken" {
		t.Errorf("with an empty file on disk, got %q", got)
	}
}

func TestSessionLeavesOtherProjectsAlone(t *testing.T) {
	t.Parallel()
	dir := testkit.TempModule(t, []txtar.File{{Name: "main.go", Data: []byte("package main\nimport \"absent\"\n")}})
	session := run.NewSession(dir)
	if snapshot := runtest.Must(session.Check(t.Context(), nil))(t); snapshot.APIs != nil || snapshot.Findings != nil {
		t.Errorf("got %+v", snapshot)
	}
	if err := os.Mkdir(filepath.Join(dir, "v1"), 0o777); err != nil {
		t.Fatal(err)
	}
	file, source := filepath.Join(dir, "v1", "types.go"), testkit.CompleteFragmentFile(unsigned, "v1")
	if session.DependsOn(filepath.Join(dir, "main.go"), []byte("package main\n")) || !session.DependsOn(file, source) {
		t.Error("only the file with an API should call for a check")
	}
	if got := rulesIn(runtest.Must(session.Check(t.Context(), load.Overlay{file: source}))(t)); got != "types.go unsigned-minimum" {
		t.Errorf("an API that was never saved gives %q", got)
	}
}
