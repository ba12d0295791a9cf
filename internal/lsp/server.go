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

	"github.com/crdlint/crdlint/internal/assist"
	"github.com/crdlint/crdlint/internal/task"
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

	mutex     sync.Mutex
	folders   []string
	documents map[string]*document
	projects  map[string]*project
	shutDown  bool
}

// Serve answers a client until it says exit or hangs up. It may leave a read of in pending.
func Serve(ctx context.Context, in io.Reader, out io.Writer, version string) error {
	assistant, err := assist.New()
	if err != nil {
		return err
	}
	conn := jsonrpc2.NewConn(jsonrpc2.NewStream(stream{in, out}), jsonrpc2.WithCodec(codec{}))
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

// guard keeps the connection alive, which the library would end on a panic, or on an error in a notification.
func (s *server) guard(handle jsonrpc2.Handler) jsonrpc2.Handler {
	return func(ctx context.Context, request *jsonrpc2.Request) (result any, err error) {
		isCall := request.IsCall()
		err = task.Guard(func() (err error) {
			// The library recycles a request's context, while the goroutine that watches it for a child may still run.
			result, err = handle(context.WithoutCancel(ctx), request)
			return err
		})
		if isCall {
			return result, err
		}
		if err != nil && !errors.Is(err, jsonrpc2.ErrMethodNotFound) {
			_ = s.client.LogMessage(s.life, &protocol.LogMessageParams{Type: protocol.MessageTypeError, Message: err.Error()})
		}
		return nil, nil
	}
}

type stream struct {
	io.Reader
	io.Writer
}

func (stream) Close() error { return nil }

// codec is the library's own, which it offers only with a handler that lets notifications overtake each other.
type codec struct{}

func (codec) Marshal(value any) ([]byte, error)      { return protocol.Marshal(value) }
func (codec) Unmarshal(data []byte, value any) error { return protocol.Unmarshal(data, value) }

func (s *server) Initialize(_ context.Context, params *protocol.InitializeParams) (*protocol.InitializeResult, error) {
	s.encoding = encoding(protocol.PositionEncodingKindUTF16)
	if general := params.Capabilities.General; general != nil {
		s.encoding = negotiate(general.PositionEncodings)
	}
	if workspace := params.Capabilities.Workspace; workspace != nil {
		s.versionedEdits = workspace.WorkspaceEdit != nil && isSet(workspace.WorkspaceEdit.DocumentChanges)
		s.watches = workspace.DidChangeWatchedFiles != nil && isSet(workspace.DidChangeWatchedFiles.DynamicRegistration)
	}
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
			CodeActionProvider: &protocol.CodeActionOptions{CodeActionKinds: []protocol.CodeActionKind{protocol.CodeActionKindQuickFix, fixAll}},
		},
	}, nil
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
	s.shutDown = true
	return nil
}

func (s *server) Exit(context.Context) error {
	if !s.shutDown {
		s.end(ErrNoShutdown)
	}
	s.end(nil)
	return nil
}
