package lsp_test

import (
	"path/filepath"
	"strings"
	"testing"

	"go.lsp.dev/protocol"

	"github.com/crdlint/crdlint/internal/testkit"
)

// nextWith returns the next diagnostics of a file that has so many.
func (e *editor) nextWith(name string, count int) []protocol.Diagnostic {
	for {
		if diagnostics := e.next(name); len(diagnostics) == count {
			return diagnostics
		}
	}
}

func TestControllersRunOnSave(t *testing.T) {
	t.Parallel()
	const code, role = "controller/controller.go", "chart/templates/rbac.yaml"
	dir := testkit.Operator(t,
		testkit.Edit{File: ".crdlint.yaml", Old: "shipped:", New: "disable: [manager-scheme]\nshipped:"},
		testkit.Edit{File: role, Old: "verbs: [create]", New: "verbs: [get]"})
	text := string(testkit.Read(t, filepath.Join(dir, code)))
	e := start(t, dir, protocol.ClientCapabilities{})
	e.open(code, text)
	onDisk := e.nextWith(code, 1)
	e.want(onDisk, "shipped-rbac")

	// While the user types, the finding follows its line, and is not shown on a line that has changed.
	e.replace(code, "// Two more\r\n// lines.\r\n"+strings.ReplaceAll(text, "\n", "\r\n")+"// And one below.\r\n")
	if moved := e.await(); len(moved) != 1 || moved[0].Range.Start.Line != onDisk[0].Range.Start.Line+2 {
		t.Errorf("want the finding two lines further down, got %v", moved)
	}
	e.replace(code, strings.Replace(text, "ConfigMap", "Secret", 1))
	e.want(e.await(), "")
	e.replace(code, text)
	e.want(e.await(), "shipped-rbac")

	// A change of the chart on disk counts as a save.
	chart := string(testkit.Read(t, filepath.Join(dir, role)))
	testkit.Write(t, filepath.Join(dir, role), []byte(strings.Replace(chart, "verbs: [get]", "verbs: [create]", 1)))
	e.must(e.server.DidChangeWatchedFiles(t.Context(), &protocol.DidChangeWatchedFilesParams{Changes: []protocol.FileEvent{{URI: e.document(role).URI}}}))
	e.want(e.nextWith(code, 0), "")
}

func TestAFixOfSavedCodeIsOfferedOnlyForThatText(t *testing.T) {
	t.Parallel()
	const code = "controller/controller.go"
	dir := testkit.Operator(t,
		testkit.Edit{File: ".crdlint.yaml", Old: "shipped:", New: "disable: [manager-scheme]\nshipped:"},
		testkit.Edit{File: code, Old: "type Defaulter", New: "// +kubebuilder:rbac:groups=\"\",resources=configmap,verbs=create\n\ntype Defaulter"})
	text := string(testkit.Read(t, filepath.Join(dir, code)))
	e := start(t, dir, protocol.ClientCapabilities{})
	e.open(code, text)
	hasFix := func(d protocol.Diagnostic) bool {
		return strings.HasPrefix(e.actions(code, d.Range)[0].Title, "Unsafe fix")
	}
	if !hasFix(e.nextWith(code, 1)[0]) {
		t.Error("the saved text gets no fix")
	}
	e.replace(code, "// One more line.\n"+text)
	if hasFix(e.await()[0]) {
		t.Error("the edited text gets a fix with the offsets of the saved one")
	}
}
