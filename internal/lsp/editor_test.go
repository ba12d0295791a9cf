package lsp_test

import (
	"context"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/crdlint/crdlint/internal/lsp"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

// editor is a client on the other end of a pipe.
type editor struct {
	protocol.UnimplementedClient
	t         *testing.T
	dir       string
	conn      jsonrpc2.Conn
	server    protocol.Server
	version   int32
	published chan *protocol.PublishDiagnosticsParams
	messages  chan string
	ended     chan error
}

type codec struct{}

func (codec) Marshal(value any) ([]byte, error) { return protocol.Marshal(value) }

// Unmarshal copies the message, which the values would otherwise share with the next one.
func (codec) Unmarshal(data []byte, value any) error {
	return protocol.Unmarshal([]byte(string(data)), value)
}

// start connects a client. Unless the capabilities say what it does with documents, it takes Markdown and code actions.
func start(t *testing.T, dir string, capabilities protocol.ClientCapabilities) *editor {
	t.Helper()
	if capabilities.TextDocument == nil {
		markdown := []protocol.MarkupKind{protocol.MarkupKindMarkdown}
		capabilities.TextDocument = &protocol.TextDocumentClientCapabilities{
			Hover:      &protocol.HoverClientCapabilities{ContentFormat: markdown},
			Completion: &protocol.CompletionClientCapabilities{CompletionItem: &protocol.ClientCompletionItemOptions{DocumentationFormat: markdown}},
			CodeAction: &protocol.CodeActionClientCapabilities{},
		}
		capabilities.TextDocument.CodeAction.CodeActionLiteralSupport.CodeActionKind.ValueSet = []protocol.CodeActionKind{protocol.CodeActionKindQuickFix}
	}
	ours, theirs := net.Pipe()
	e := &editor{t: t, dir: dir, published: make(chan *protocol.PublishDiagnosticsParams, 1000), messages: make(chan string, 100), ended: make(chan error, 1)}
	go func() { e.ended <- lsp.Serve(t.Context(), theirs, theirs, "test") }()
	t.Cleanup(func() { _ = ours.Close() })
	e.conn = jsonrpc2.NewConn(jsonrpc2.NewStream(ours), jsonrpc2.WithCodec(codec{}))
	handle := protocol.ClientHandler(e, jsonrpc2.MethodNotFoundHandler)
	e.conn.Go(t.Context(), func(ctx context.Context, request *jsonrpc2.Request) (any, error) { return handle(ctx, request.Clone()) })
	e.server = protocol.ServerDispatcher(e.conn)
	runtest.Must(e.server.Initialize(t.Context(), &protocol.InitializeParams{Capabilities: capabilities}))(t)
	e.must(e.server.Initialized(t.Context(), &protocol.InitializedParams{}))
	return e
}

func (e *editor) PublishDiagnostics(_ context.Context, params *protocol.PublishDiagnosticsParams) error {
	e.published <- params
	return nil
}

func (e *editor) ShowMessage(_ context.Context, params *protocol.ShowMessageParams) error {
	e.messages <- params.Message
	return nil
}

func (e *editor) LogMessage(_ context.Context, params *protocol.LogMessageParams) error {
	e.messages <- "log: " + params.Message
	return nil
}

func (e *editor) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func (e *editor) document(name string) protocol.TextDocumentIdentifier {
	return protocol.TextDocumentIdentifier{URI: uri.File(filepath.Join(e.dir, name))}
}

func (e *editor) open(name, text string) {
	e.version++
	item := protocol.TextDocumentItem{URI: e.document(name).URI, LanguageID: "go", Version: e.version, Text: text}
	e.must(e.server.DidOpen(e.t.Context(), &protocol.DidOpenTextDocumentParams{TextDocument: item}))
}

func (e *editor) change(name string, change protocol.TextDocumentContentChangeEvent) {
	e.version++
	e.must(e.server.DidChange(e.t.Context(), &protocol.DidChangeTextDocumentParams{
		TextDocument:   protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: e.document(name), Version: e.version},
		ContentChanges: []protocol.TextDocumentContentChangeEvent{change},
	}))
}

func (e *editor) replace(name, text string) {
	e.change(name, &protocol.TextDocumentContentChangeWholeDocument{Text: text})
}

func (e *editor) apply(name string, edit *protocol.TextEdit) {
	e.change(name, &protocol.TextDocumentContentChangePartial{Range: edit.Range, Text: edit.NewText})
}

// await returns the diagnostics of the version that was last sent, and passes over all others.
func (e *editor) await() []protocol.Diagnostic {
	for params := range e.published {
		if version, _ := params.Version.Get(); version == e.version {
			return params.Diagnostics
		}
	}
	return nil
}

// next returns the next diagnostics of a file, whatever its version.
func (e *editor) next(name string) []protocol.Diagnostic {
	for params := range e.published {
		if params.URI == e.document(name).URI {
			return params.Diagnostics
		}
	}
	return nil
}

func (e *editor) actions(name string, at protocol.Range, only ...protocol.CodeActionKind) (all []*protocol.CodeAction) {
	params := &protocol.CodeActionParams{TextDocument: e.document(name), Range: at, Context: protocol.CodeActionContext{Only: only}}
	for _, action := range runtest.Must(e.server.CodeAction(e.t.Context(), params))(e.t) {
		all = append(all, action.(*protocol.CodeAction))
	}
	return all
}

func (e *editor) want(diagnostics []protocol.Diagnostic, rules string) {
	e.t.Helper()
	var got []string
	for _, d := range diagnostics {
		code, isFinding := d.Code.(protocol.String)
		if !isFinding {
			code = "unchecked"
		}
		got = append(got, string(code))
	}
	if strings.Join(got, " ") != rules {
		e.t.Fatalf("want %q, got %+v", rules, diagnostics)
	}
}
