//go:build hack && unix

package main

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"
)

// editor is a client of crdlint lsp.
type editor struct {
	protocol.UnimplementedClient
	process *exec.Cmd
	server  protocol.Server
	version int32
	// checked gets the version of each document whose findings arrive.
	checked  chan int32
	failures chan string
}

func startEditor(ctx context.Context, crdlint string) (*editor, error) {
	e := &editor{process: exec.CommandContext(ctx, crdlint, "lsp"), checked: make(chan int32, 100), failures: make(chan string, 1)}
	in, inErr := e.process.StdinPipe()
	out, outErr := e.process.StdoutPipe()
	if err := errors.Join(inErr, outErr, e.process.Start()); err != nil {
		return nil, err
	}
	_, _, e.server = protocol.NewClient(ctx, e, jsonrpc2.NewStream(struct {
		io.Reader
		io.WriteCloser
	}{out, in}))
	_, err := e.server.Initialize(ctx, &protocol.InitializeParams{})
	return e, err
}

func (e *editor) PublishDiagnostics(_ context.Context, params *protocol.PublishDiagnosticsParams) error {
	if version, isOpen := params.Version.Get(); isOpen {
		e.checked <- version
	}
	return nil
}

func (e *editor) ShowMessage(_ context.Context, params *protocol.ShowMessageParams) error {
	e.failures <- strings.Clone(params.Message)
	return nil
}

func (e *editor) open(ctx context.Context, file, text string) error {
	e.version++
	item := protocol.TextDocumentItem{URI: uri.File(file), LanguageID: "go", Version: e.version, Text: text}
	return e.await(ctx, e.server.DidOpen(ctx, &protocol.DidOpenTextDocumentParams{TextDocument: item}))
}

// edit returns how long the findings took to arrive.
func (e *editor) edit(ctx context.Context, file, text string) (time.Duration, error) {
	e.version++
	params := &protocol.DidChangeTextDocumentParams{
		ContentChanges: []protocol.TextDocumentContentChangeEvent{&protocol.TextDocumentContentChangeWholeDocument{Text: text}},
	}
	params.TextDocument.URI, params.TextDocument.Version = uri.File(file), e.version
	start := time.Now()
	err := e.await(ctx, e.server.DidChange(ctx, params))
	return time.Since(start), err
}

func (e *editor) await(ctx context.Context, sendErr error) error {
	for sendErr == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case failure := <-e.failures:
			return errors.New(failure)
		case version := <-e.checked:
			if version == e.version {
				return nil
			}
		}
	}
	return sendErr
}
