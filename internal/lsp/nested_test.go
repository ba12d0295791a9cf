package lsp_test

import (
	"os"
	"path/filepath"
	"testing"

	"go.lsp.dev/protocol"
	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/testkit"
)

const (
	innerSettings = "v1/.crdlint.yaml"
	quietSettings = "disable: [unsigned-minimum]\n"
)

func TestTheNearestSettingsWin(t *testing.T) {
	t.Parallel()
	const outer, text = "zz/outer.go", "package zz\n"
	e := start(t, testkit.TempModule(t, append(testkit.CompleteFragment(unsigned),
		txtar.File{Name: outer, Data: []byte(text)}, txtar.File{Name: innerSettings, Data: []byte(quietSettings)})), protocol.ClientCapabilities{})
	e.open(types, source(badList+"\n"+unsigned))
	e.want(e.await(), "list-type")
	e.open(outer, text) // whose project reads the inner file too, from disk and under other settings
	if params := <-e.published; params.URI != e.document(outer).URI {
		t.Errorf("the outer project spoke of an inner file: %+v", params)
	}
}

func TestOpenFilesFollowTheirSettings(t *testing.T) {
	t.Parallel()
	e := start(t, healthy(t), protocol.ClientCapabilities{})
	e.open(types, source(badList+"\n"+unsigned))
	e.want(e.await(), "list-type unsigned-minimum")
	// While a file moves, its findings may be cleared for a moment.
	afterChange := func() (found []protocol.Diagnostic) {
		e.must(e.server.DidSave(t.Context(), &protocol.DidSaveTextDocumentParams{TextDocument: e.document(innerSettings)}))
		for len(found) == 0 {
			found = e.next(types)
		}
		return found
	}
	for range 2 {
		testkit.Write(t, filepath.Join(e.dir, innerSettings), []byte(quietSettings))
		e.want(afterChange(), "list-type")
		e.must(os.Remove(filepath.Join(e.dir, innerSettings)))
		e.want(afterChange(), "list-type unsigned-minimum")
	}
}
