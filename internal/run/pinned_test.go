package run_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

func pinnedTo(release, code string) []txtar.File {
	return append(testkit.CompleteFragment(code), txtar.File{Name: ".crdlint.yaml", Data: []byte("controllerGen: " + release)})
}

// TestFixesFollowThePin needs no release to be installed, because a fix has to be right then too.
func TestFixesFollowThePin(t *testing.T) {
	t.Parallel()
	const (
		noComma  = "Size int32 `json:\"size omitzero\"`"
		oneOf    = "// +kubebuilder:validation:AtMostOnceOf=a;b\ntype WidgetSpec struct {\nA *bool `json:\"a,omitempty\"`\nB *bool `json:\"b,omitempty\"`\n}"
		ownType  = "// +kubebuilder:validation:MaxLenght=10\nName Name `json:\"name\"`\n\ntype Name string"
		imported = "// +kubebuilder:validation:MaxLenght=10\nID types.UID `json:\"id\"`"
	)
	for _, c := range []struct {
		// The fix adds the marker under the release with. Under the release without, it does not, and the hint says why.
		code, marker, with, without, hint string
	}{
		{noComma, "+optional", "v0.21.0", "v0.22.0", ""},
		{oneOf, "AtMostOneOf", "v0.19.0", "v0.18.0", "that needs controller-gen v0.19.0 or later"},
		{ownType, "MaxLength", "v0.20.0", "v0.19.0", "put that marker on the type Name"},
		{imported, "MaxLength", "v0.20.0", "v0.19.0", "that needs controller-gen v0.20.0 or later"},
	} {
		for release, want := range map[string]bool{c.with: true, c.without: false} {
			files := pinnedTo(release, c.code)
			plan := runtest.PlanIn(t, testkit.TempModule(t, files))
			after, outcome := fixed(t, plan, files, true)
			if bytes.Contains(after[0].Data, []byte(c.marker)) != want {
				t.Errorf("with %s, whether the fix adds %s should be %t:\n%s", release, c.marker, want, after[0].Data)
			}
			if text := runtest.ReportText(t, plan, outcome); !want && !strings.Contains(text, c.hint) {
				t.Errorf("with %s, want the hint %q:\n%s", release, c.hint, text)
			}
		}
	}
}

func TestTheEditorRunsThePinOnlyOnSavedFiles(t *testing.T) {
	t.Parallel()
	// Only the built-in release knows this marker, and fails on its value. The stand-in writes what was generated before.
	dir := testkit.TempModule(t, pinnedTo("v0.19.0", ""))
	canned, file := t.TempDir(), filepath.Join(dir, "v1", "types.go")
	testkit.Run(t, dir, testkit.ControllerGen(t), testkit.GeneratorArgs("./...", "", canned)...)
	saved := bytes.Replace(testkit.Read(t, file), []byte("// color is"), []byte("// +k8s:maximum=many\n\t// color is"), 1)
	testkit.Write(t, file, saved)

	session := run.NewSession(dir)
	session.CacheDir = t.TempDir()
	check := func(buffer []byte) *run.Snapshot {
		return runtest.Must(session.Check(t.Context(), load.Overlay{file: buffer}))(t)
	}
	if s := check(saved); s.Count(report.Error) != 1 || !strings.Contains(strings.Join(s.Notes, ""), "install-generator") {
		t.Errorf("without the release, got %v and the notes %q", s.Findings, s.Notes)
	}

	standIn := testkit.InstallStandIn(t, session.CacheDir, "v0.19.0", `cp '`+canned+`'/* "$out"`)
	typed := append(slices.Clone(saved), "// typed\n"...)
	for i, step := range []struct {
		buffer, onDisk []byte
		wantRuns       int
	}{{saved, saved, 1}, {typed, saved, 1}, {typed, typed, 2}} {
		testkit.Write(t, file, step.onDisk)
		if s := check(step.buffer); s.Count(report.Error) != 0 || standIn.Runs(t) != step.wantRuns {
			t.Errorf("step %d: the release has run %d times, and the findings are %v", i, standIn.Runs(t), s.Findings)
		}
	}
}
