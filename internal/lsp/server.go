// Package lsp is crdlint's language server. It gives an editor findings as diagnostics, fixes as code actions, and
// completion and hover for markers. The checking itself is done by run.Session, and completion and hover by package assist.
//
// The server keeps the text of each open Go file (documents.go), and assigns the file to a project: the folder in which a
// user would run crdlint (project_dirs.go). Each project has a goroutine that checks it again after every change
// (project.go), and another that checks the controllers after a save (saved.go). The findings are converted to diagnostics
// (diagnostics.go), and the publisher sends those that have changed (publisher.go). Hover and code actions wait for an
// up-to-date check, while completion uses the last one.
//
// Start reading at Serve, and then at checkLoop.
package lsp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/crdlint/crdlint/internal/lsp/assist"
)

const serverName = "crdlint"

// ErrNoShutdown means that the client sent the exit notification without a shutdown request before it.
var ErrNoShutdown = errors.New("exit without a shutdown")

type server struct {
	protocol.UnimplementedServer
	client    protocol.Client
	publisher *publisher
	assistant *assist.Assistant
	version   string
	// lifetime is the context for work that continues after a message has been handled. cancel cancels it, which ends
	// Serve.
	lifetime context.Context
	cancel   context.CancelCauseFunc

	// The fields in this group describe the client's capabilities. Initialize sets them before any document is opened.
	encoding                             positionEncoding
	versionedEdits, supportsFileWatching bool
	// supportsCodeActions means that the client can apply a code action that carries its own edit.
	supportsCodeActions             bool
	hoverFormats, completionFormats []protocol.MarkupKind

	// phase needs no lock: messages are handled one at a time, and a handler does not use phase after it calls
	// jsonrpc2.Async.
	phase phase

	mutex     sync.Mutex
	folders   []string
	documents map[string]*document
	projects  map[string]*project
}

// Serve runs the language server until the client sends exit or closes the connection. A goroutine may still be blocked
// reading from in when Serve returns.
func Serve(ctx context.Context, in io.Reader, out io.Writer, version string) error {
	assistant, err := assist.New()
	if err != nil {
		return err
	}
	conn := jsonrpc2.NewConn(newStream(in, out), jsonrpc2.WithCodec(codec{}))
	s := &server{
		client: protocol.ClientDispatcher(conn), assistant: assistant, version: version,
		documents: map[string]*document{}, projects: map[string]*project{},
	}
	s.publisher = &publisher{client: s.client, byProject: map[*project]diagnosticsByFile{}}
	s.lifetime, s.cancel = context.WithCancelCause(ctx)
	defer s.cancel(nil)
	conn.Go(ctx, s.guardHandler(protocol.CancelHandler(protocol.ServerHandler(s, jsonrpc2.MethodNotFoundHandler))))
	select {
	case <-s.lifetime.Done():
	case <-conn.Done():
		if err := conn.Err(); err != nil && !errors.Is(err, io.EOF) {
			s.cancel(fmt.Errorf("cannot read the editor's messages: %w; crdlint lsp is for an editor to start, see docs/reference/editors.md", err))
		}
	}
	if cause := context.Cause(s.lifetime); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

func (s *server) Initialize(_ context.Context, params *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	s.encoding = positionEncoding(protocol.PositionEncodingKindUTF16)
	if general := params.Capabilities.General; general != nil {
		s.encoding = negotiateEncoding(general.PositionEncodings)
	}
	if workspace := params.Capabilities.Workspace; workspace != nil {
		s.versionedEdits = workspace.WorkspaceEdit != nil && isSet(workspace.WorkspaceEdit.DocumentChanges)
		s.supportsFileWatching = workspace.DidChangeWatchedFiles != nil && isSet(workspace.DidChangeWatchedFiles.DynamicRegistration)
	}
	if document := params.Capabilities.TextDocument; document != nil {
		s.readDocumentCapabilities(document)
	}
	var actions protocol.CodeActionProvider = protocol.Boolean(false)
	if s.supportsCodeActions {
		actions = &protocol.CodeActionOptions{CodeActionKinds: []protocol.CodeActionKind{protocol.CodeActionKindQuickFix, fixAll}}
	}
	s.phase = running
	folders, _ := params.WorkspaceFolders.Get()
	for _, folder := range folders {
		s.folders = append(s.folders, fileOf(folder.URI))
	}
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: serverName, Version: protocol.NewOptional(s.version)},
		Capabilities: protocol.ServerCapabilities{
			PositionEncoding: protocol.PositionEncodingKind(s.encoding),
			TextDocumentSync: &protocol.TextDocumentSyncOptions{
				OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindIncremental), Save: protocol.Boolean(true),
			},
			CompletionProvider: &protocol.CompletionOptions{TriggerCharacters: []string{"+", ":", "=", ",", ";"}},
			HoverProvider:      protocol.Boolean(true),
			CodeActionProvider: actions,
		},
	}, nil
}

func (s *server) readDocumentCapabilities(document *protocol.TextDocumentClientCapabilities) {
	s.supportsCodeActions = document.CodeAction != nil && document.CodeAction.CodeActionLiteralSupport.CodeActionKind.ValueSet != nil
	if document.Hover != nil {
		s.hoverFormats = document.Hover.ContentFormat
	}
	if document.Completion != nil && document.Completion.CompletionItem != nil {
		s.completionFormats = document.Completion.CompletionItem.DocumentationFormat
	}
}

func isSet(flag *bool) bool { return flag != nil && *flag }

// Initialized asks the client to report changes to files on disk. If the client cannot, the server notices such changes at
// the next edit, open or save.
func (s *server) Initialized(context.Context, *protocol.InitializedParams) error {
	if !s.supportsFileWatching {
		return nil
	}
	options, err := protocol.Marshal(protocol.DidChangeWatchedFilesRegistrationOptions{Watchers: []protocol.FileSystemWatcher{
		{GlobPattern: protocol.Pattern("**/*.{go,mod,sum,work,yaml,yml,json,tpl}")}, {GlobPattern: protocol.Pattern("**/.crdlint*")},
	}})
	if err != nil {
		return err
	}
	registration := protocol.Registration{ID: serverName, Method: protocol.MethodWorkspaceDidChangeWatchedFiles, RegisterOptions: options}
	go func() { // the reply cannot be read until this handler returns
		_ = s.client.RegisterCapability(s.lifetime, &protocol.RegistrationParams{Registrations: []protocol.Registration{registration}})
	}()
	return nil
}

func (s *server) Shutdown(context.Context) error {
	s.phase = shutDown
	return nil
}

func (s *server) Exit(context.Context) error {
	if s.phase != shutDown {
		s.cancel(ErrNoShutdown)
	}
	s.cancel(nil)
	return nil
}
