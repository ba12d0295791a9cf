package lint

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/crdlint/crdlint/internal/output"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/testkit"
)

// TestCorpus pins the findings on published APIs, and compares their CRDs with the real controller-gen's.
func TestCorpus(t *testing.T) {
	t.Parallel()
	for _, api := range testkit.Corpus(t) {
		t.Run(api.Name, func(t *testing.T) {
			t.Parallel()
			job := corpusJob(t, api)
			r, files, err := job.Generate(t.Context())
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
				if err := job.Policy.Switch(nil, []string{"protected-group"}); err != nil {
					t.Fatal(err)
				}
				_, files, _ = job.Generate(t.Context())
			}
			sameAsControllerGen(t, testkit.CorpusDir(), api.Pattern, api.Options, files)
		})
	}
}

func TestOptionsMatchControllerGen(t *testing.T) {
	t.Parallel()
	api := testkit.Fragment(`// Template is a pod's template. It has a second sentence, which a limit cuts off.
Template corev1.PodTemplateSpec ` + "`json:\"template\"`" + `
// +kubebuilder:default=3
Size int32 ` + "`json:\"size,omitempty\"`\nhidden string `json:\"hidden,omitempty\"`")
	for _, options := range []string{
		"", "maxDescLen=0", "maxDescLen=40", "generateEmbeddedObjectMeta=true,allowDangerousTypes=true", "ignoreUnexportedFields=true",
		"crdVersions=v1", "crdVersions={v1,v1}", "headerFile=header.txt,year=2031", "omitToolVersion=true",
		"deprecatedV1beta1CompatibilityPreserveUnknownFields=false",
	} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			dir := testkit.Module(t, api)
			testkit.Write(t, filepath.Join(dir, "header.txt"), []byte("# Copyright YEAR\n"))
			job := newJob(t, dir)
			job.CRDOptions = must(schema.ParseOptions(options, dir))(t)
			_, files, err := job.Generate(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			sameAsControllerGen(t, dir, "./...", options, files)
		})
	}
}

func sameAsControllerGen(t *testing.T, dir, pattern, options string, files []output.File) {
	t.Helper()
	out := t.TempDir()
	testkit.Run(t, dir, testkit.ControllerGen(t), testkit.GeneratorArgs(pattern, options, out)...)
	if written := must(os.ReadDir(out))(t); len(written) != len(files) {
		t.Fatalf("controller-gen wrote %d files, and crdlint %d", len(written), len(files))
	}
	for _, file := range files {
		if changes := diff.Diff("controller-gen", testkit.Read(t, filepath.Join(out, file.Name)), "crdlint", file.Content); changes != nil {
			t.Errorf("%s differs:\n%.2000s", file.Name, changes)
		}
	}
}
