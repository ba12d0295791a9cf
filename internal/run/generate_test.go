package run_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestCorpus pins the findings on published APIs, compares their CRDs with the real controller-gen's, and checks that
// no API breaks the users of its own CRDs.
func TestCorpus(t *testing.T) {
	t.Parallel()
	for _, api := range testkit.Corpus(t) {
		t.Run(api.Name, func(t *testing.T) {
			t.Parallel()
			plan := corpusPlan(t, api)
			plan.Top.Workspace = runtest.Must(load.Open(t.Context(), plan.Top.Packages))(t)
			r, files, err := run.Generate(t.Context(), plan)
			if err != nil {
				t.Fatal(err)
			}
			var pinned bytes.Buffer
			for _, f := range r.Findings {
				_, inModule, _ := strings.Cut(filepath.ToSlash(f.File), "@")
				fmt.Fprintf(&pinned, "%s:%d: %s: %s [%s]\n", inModule, f.Line, f.Severity, f.Message, f.Rule)
			}
			testkit.Golden(t, "testdata/corpus/"+api.Name+".golden", pinned.Bytes())
			if files == nil {
				// gateway-api adds its approval annotation after generating.
				_, files, _ = run.Generate(t.Context(), runtest.EnableAndDisable(t, plan, nil, []string{"protected-group"}))
			}
			sameAsControllerGen(t, testkit.CorpusDir(), api.Pattern, api.Options, files)

			var released bytes.Buffer
			for _, file := range files {
				released.Write(file.Content)
			}
			r = runtest.Must(run.Breaking(t.Context(), plan, run.OldAPISource{Paths: []string{"-"}, Stdin: &released}))(t)
			if len(r.Findings) > 0 || r.Summary.CRDs == 0 || r.Summary.Skipped > 0 {
				t.Errorf("the API breaks itself:\n%s", runtest.ReportText(t, plan, r))
			}
		})
	}
}

func corpusPlan(tb testing.TB, api testkit.PublishedAPI) *run.Plan {
	tb.Helper()
	plan := runtest.PlanIn(tb, testkit.CorpusDir())
	plan.Top.Packages.Patterns = []string{api.Pattern}
	plan.Top.CRDOptions = runtest.Must(schema.ParseOptions(api.Options, ""))(tb)
	return plan
}

func TestOptionsMatchControllerGen(t *testing.T) {
	t.Parallel()
	api := testkit.CompleteFragment(`// Template is what to make. It has a second sentence, which a limit cuts off.
Template Template ` + "`json:\"template\"`" + `
// +kubebuilder:default=3
Size int32 ` + "`json:\"size,omitempty\"`\nhidden string `json:\"hidden,omitempty\"`" + `

type Template struct {
metav1.ObjectMeta ` + "`json:\"metadata,omitempty\"`\nSelector metav1.LabelSelector `json:\"selector\"`\n}")
	for _, options := range []string{
		"", "maxDescLen=0", "maxDescLen=40", "generateEmbeddedObjectMeta=true,allowDangerousTypes=true", "ignoreUnexportedFields=true",
		"crdVersions=v1", "crdVersions={v1,v1}", "headerFile=header.txt,year=2031", "omitToolVersion=true",
		"deprecatedV1beta1CompatibilityPreserveUnknownFields=false",
	} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			dir := testkit.TempModule(t, api)
			testkit.Write(t, filepath.Join(dir, "header.txt"), []byte("# Copyright YEAR\n"))
			plan := runtest.PlanIn(t, dir)
			plan.Top.CRDOptions = runtest.Must(schema.ParseOptions(options, dir))(t)
			_, files, err := run.Generate(t.Context(), plan)
			if err != nil {
				t.Fatal(err)
			}
			sameAsControllerGen(t, dir, "./...", options, files)
		})
	}
}

func sameAsControllerGen(t *testing.T, dir, pattern, options string, files []emit.File) {
	t.Helper()
	out := t.TempDir()
	testkit.Run(t, dir, testkit.ControllerGen(t), testkit.GeneratorArgs(pattern, options, out)...)
	if written := runtest.Must(os.ReadDir(out))(t); len(written) != len(files) {
		t.Fatalf("controller-gen wrote %d files, and crdlint %d", len(written), len(files))
	}
	for _, file := range files {
		if changes := diff.Diff("controller-gen", testkit.Read(t, filepath.Join(out, file.Name)), "crdlint", file.Content); changes != nil {
			t.Errorf("%s differs:\n%.2000s", file.Name, changes)
		}
	}
}
