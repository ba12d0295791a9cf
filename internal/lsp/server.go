// Package lsp is the language server: it speaks the protocol, keeps the open documents, and decides when to check.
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

// ErrNoShutdown means that the client said exit without asking for a shutdown first.
var ErrNoShutdown = errors.New("exit without a shutdown")

type server struct {
	protocol.UnimplementedServer
	client    protocol.Client
	board     *board
	assistant *assist.Assistant
	version   string
	// life is that of the work that outlasts a message, and end ends it.
	life context.Context
	end  context.CancelCauseFunc

	// The client's wishes are set before any document is opened.
	encoding                encoding
	versionedEdits, watches bool
	// takesActions means that the client can apply a code action that carries its own edit.
	takesActions                    bool
	hoverFormats, completionFormats []protocol.MarkupKind

	// phase is only used by handlers before they let the next message in, so it needs no lock.
	phase phase

	mutex     sync.Mutex
	folders   []string
	documents map[string]*document
	projects  map[string]*project
}

// Serve answers a client until it says exit or hangs up. It may leave a read of in pending.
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
	s.board = &board{client: s.client, offers: map[*project]sheets{}}
	s.life, s.end = context.WithCancelCause(ctx)
	defer s.end(nil)
	conn.Go(ctx, s.guard(protocol.CancelHandler(protocol.ServerHandler(s, jsonrpc2.MethodNotFoundHandler))))
	select {
	case <-s.life.Done():
	case <-conn.Done():
		if err := conn.Err(); err != nil && !errors.Is(err, io.EOF) {
			s.end(fmt.Errorf("cannot read the editor's messages: %w; crdlint lsp is for an editor to start, see docs/editors.md", err))
		}
	}
	if cause := context.Cause(s.life); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

func (s *server) Initialize(_ context.Context, params *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	s.encoding = encoding(protocol.PositionEncodingKindUTF16)
	if general := params.Capabilities.General; general != nil {
		s.encoding = negotiate(general.PositionEncodings)
	}
	if workspace := params.Capabilities.Workspace; workspace != nil {
		s.versionedEdits = workspace.WorkspaceEdit != nil && isSet(workspace.WorkspaceEdit.DocumentChanges)
		s.watches = workspace.DidChangeWatchedFiles != nil && isSet(workspace.DidChangeWatchedFiles.DynamicRegistration)
	}
	if document := params.Capabilities.TextDocument; document != nil {
		s.readDocumentCapabilities(document)
	}
	var actions protocol.CodeActionProvider = protocol.Boolean(false)
	if s.takesActions {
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
	s.takesActions = document.CodeAction != nil && document.CodeAction.CodeActionLiteralSupport.CodeActionKind.ValueSet != nil
	if document.Hover != nil {
		s.hoverFormats = document.Hover.ContentFormat
	}
	if document.Completion != nil && document.Completion.CompletionItem != nil {
		s.completionFormats = document.Completion.CompletionItem.DocumentationFormat
	}
}

func isSet(flag *bool) bool { return flag != nil && *flag }

// Initialized asks to hear of changes on disk. Without that, they are noticed at the next edit, open or save.
func (s *server) Initialized(context.Context, *protocol.InitializedParams) error {
	if !s.watches {
		return nil
	}
	options, err := protocol.Marshal(protocol.DidChangeWatchedFilesRegistrationOptions{Watchers: []protocol.FileSystemWatcher{
		{GlobPattern: protocol.Pattern("**/*.{go,mod,sum,work,yaml,yml,json}")}, {GlobPattern: protocol.Pattern("**/.crdlint*")},
	}})
	if err != nil {
		return err
	}
	registration := protocol.Registration{ID: serverName, Method: protocol.MethodWorkspaceDidChangeWatchedFiles, RegisterOptions: options}
	go func() { // the reply cannot be read until this handler returns
		_ = s.client.RegisterCapability(s.life, &protocol.RegistrationParams{Registrations: []protocol.Registration{registration}})
	}()
	return nil
}

func (s *server) Shutdown(context.Context) error {
	s.phase = shutDown
	return nil
}

func (s *server) Exit(context.Context) error {
	if s.phase != shutDown {
		s.end(ErrNoShutdown)
	}
	s.end(nil)
	return nil
}
