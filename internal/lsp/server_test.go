package lsp_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.lsp.dev/protocol"
	"golang.org/x/tools/txtar"

	"github.com/crdlint/crdlint/internal/lsp"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run/runtest"
	"github.com/crdlint/crdlint/internal/testkit"
)

const (
	types    = "v1/types.go"
	unsigned = "Count uint32 `json:\"count\"`"
	badList  = "// +listType=names\nNames []string `json:\"names,omitempty\"`"
)

func source(fields string) string { return string(testkit.CompleteFragmentFile(fields, "v1")) }

func healthy(t *testing.T) string { return testkit.TempModule(t, testkit.CompleteFragment("")) }

func TestColumnsFollowTheEncoding(t *testing.T) {
	t.Parallel()
	dir := healthy(t)
	for encoding, column := range map[protocol.PositionEncodingKind]uint32{"utf-8": 12, "utf-16": 9, "utf-32": 8, "ebcdic": 9} {
		e := start(t, dir, protocol.ClientCapabilities{General: &protocol.GeneralClientCapabilities{PositionEncodings: []protocol.PositionEncodingKind{encoding}}})
		e.open(types, source("/*é😀*/ Count uint32")) // after a tab
		found := e.await()
		if len(found) == 0 || found[0].Range.Start.Character != column || found[0].Range.End.Character != column+5 {
			t.Errorf("%s: want column %d, got %+v", encoding, column, found)
		}
	}
}

func TestActionsEndTheFinding(t *testing.T) {
	t.Parallel()
	dir := healthy(t)
	for _, saved := range []func(string) string{
		func(text string) string { return text },
		func(text string) string { return report.BOM + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		e := start(t, dir, protocol.ClientCapabilities{})
		e.open(types, source(""))
		for _, test := range []struct {
			fields, rule, title string
			only                []protocol.CodeActionKind
		}{
			{badList, "list-type", "Fix: use +listType=atomic", nil},
			{badList, "list-type", "Apply crdlint's safe fixes", []protocol.CodeActionKind{"source.fixAll"}},
			{"Ratio float64 `json:\"ratio\"`", "float", "Unsafe fix: marks Ratio as a schemaless number", nil},
			{"// +groupName=example.com\n// +versionname=v2\npackage v1\n", "marker-typo", "Ignore marker-typo in this package", nil},
			{unsigned, "unsigned-minimum", "Ignore unsigned-minimum here", []protocol.CodeActionKind{"quickfix"}},
		} {
			e.replace(types, saved(source(test.fields)))
			found := e.await()
			e.want(found, test.rule)
			for _, action := range e.actions(types, found[0].Range, test.only...) {
				if strings.Contains(action.Title, test.title) {
					e.apply(types, &action.Edit.Changes[e.document(types).URI][0])
					found = e.await()
				}
			}
			e.want(found, "")
		}
	}
}

func TestEditsNameTheirVersion(t *testing.T) {
	t.Parallel()
	edits := &protocol.WorkspaceEditClientCapabilities{DocumentChanges: new(true)}
	e := start(t, healthy(t), protocol.ClientCapabilities{Workspace: &protocol.WorkspaceClientCapabilities{WorkspaceEdit: edits}})
	e.open(types, source(""))
	e.replace(types, source(badList))
	actions := e.actions(types, protocol.Range{End: protocol.Position{Line: 1000}}) // asked before the check has ended
	if len(actions) != 2 || *actions[0].Edit.DocumentChanges[0].(*protocol.TextDocumentEdit).TextDocument.Version != e.version {
		t.Errorf("got %+v", actions)
	}
}

func TestTheLastEditWins(t *testing.T) {
	t.Parallel()
	e := start(t, healthy(t), protocol.ClientCapabilities{})
	e.open(types, source(""))
	for i := range 50 {
		e.replace(types, source(fmt.Sprintf("Count%d uint32 `json:\"count\"`", i)))
	}
	e.replace(types, source(badList))
	e.want(e.await(), "list-type")
	e.must(e.server.DidClose(t.Context(), &protocol.DidCloseTextDocumentParams{TextDocument: e.document(types)}))
	e.want(e.next(types), "")
}

func TestSyntaxErrorLeavesOtherFilesAlone(t *testing.T) {
	t.Parallel()
	const other, text = "v1/other.go", "package v1\n"
	e := start(t, testkit.TempModule(t, append(testkit.CompleteFragment(unsigned), txtar.File{Name: other, Data: []byte(text)})), protocol.ClientCapabilities{})
	e.open(other, text)
	e.want(e.next(types), "unsigned-minimum")
	e.replace(other, text+"func {")
	e.want(e.next(other), "unchecked")
	e.replace(other, text)
	if params := <-e.published; params.URI != e.document(other).URI || len(params.Diagnostics)+len(e.messages) > 0 {
		t.Errorf("got %+v, and %d messages", params, len(e.messages))
	}
}

func TestFailureIsToldOnce(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ content, cause string }{
		".crdlint.yaml": {"disable: [no-such-rule]\n", "no-such-rule"},
		"go.mod":        {"modul broken\n", "go.mod"},
	} {
		dir := healthy(t)
		file := filepath.Join(dir, name)
		good, _ := os.ReadFile(file) // there are no settings yet
		testkit.Write(t, file, []byte(test.content))
		e := start(t, dir, protocol.ClientCapabilities{})
		e.open(types, source(unsigned))
		e.want(e.await(), "")
		e.replace(types, source(badList))
		e.want(e.await(), "")
		testkit.Write(t, file, good)
		e.must(e.server.DidChangeWatchedFiles(t.Context(), &protocol.DidChangeWatchedFilesParams{Changes: []protocol.FileEvent{{URI: e.document(name).URI, Type: 2}}}))
		e.want(e.await(), "list-type")
		if len(e.messages) != 1 || !strings.Contains(<-e.messages, test.cause) {
			t.Errorf("%s: want one message that names %s", name, test.cause)
		}
	}
}

func TestSettingsApply(t *testing.T) {
	t.Parallel()
	dir := healthy(t)
	testkit.Write(t, filepath.Join(dir, ".crdlint.yaml"), []byte("severity: {marker-conflict: error}\ndisable: [unsigned-minimum]\n"))
	e := start(t, dir, protocol.ClientCapabilities{})
	e.open(types, source("// +kubebuilder:validation:Maximum=1\n// +kubebuilder:validation:Maximum=2\n"+unsigned))
	found := e.await()
	if e.want(found, "marker-conflict"); found[0].Severity != protocol.DiagnosticSeverityError || len(found[0].RelatedInformation) != 1 {
		t.Errorf("got %+v", found)
	}
}

func TestCompletionAndHover(t *testing.T) {
	t.Parallel()
	e, text := start(t, healthy(t), protocol.ClientCapabilities{}), source(badList)
	e.open(types, text)
	at := protocol.TextDocumentPositionParams{TextDocument: e.document(types), Position: e.await()[0].Range.End}
	list := runtest.Must(e.server.Completion(t.Context(), &protocol.CompletionParams{TextDocumentPositionParams: at}))(t).(*protocol.CompletionList)
	e.apply(types, list.Items[0].TextEdit.(*protocol.TextEdit))
	at.Position = protocol.Position{Line: at.Position.Line + 1, Character: 1}
	hover := runtest.Must(e.server.Hover(t.Context(), &protocol.HoverParams{TextDocumentPositionParams: at}))(t)
	if got := hover.Contents.(*protocol.MarkupContent).Value; !strings.Contains(got, "x-kubernetes-list-type: "+list.Items[0].Label) {
		t.Errorf("after completing %s, got %s", list.Items[0].Label, got)
	}
}

func TestEndings(t *testing.T) {
	t.Parallel()
	for _, want := range []error{nil, lsp.ErrNoShutdown} {
		e := start(t, t.TempDir(), protocol.ClientCapabilities{})
		e.must(e.conn.Notify(t.Context(), "$/unknown", []int{1}))
		e.must(e.conn.Notify(t.Context(), "textDocument/didOpen", []int{1}))
		e.replace("never-opened.go", "")
		if want == nil {
			e.must(e.server.Shutdown(t.Context()))
		}
		e.must(e.server.Exit(t.Context()))
		if got := <-e.ended; !errors.Is(got, want) {
			t.Errorf("want %v, got %v", want, got)
		}
	}
	for input, fails := range map[string]bool{"": false, "Content-Length: many\r\n\r\n": true} {
		if err := lsp.Serve(t.Context(), strings.NewReader(input), io.Discard, "test"); (err != nil) != fails {
			t.Errorf("%q: got %v", input, err)
		}
	}
}
