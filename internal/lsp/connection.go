package lsp

import (
	"context"
	"errors"
	"io"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/crdlint/crdlint/internal/base/task"
)

// This file keeps the connection open after errors, and enforces the order of messages that the protocol requires.

// phase is the stage of the protocol's lifecycle that the connection is in.
type phase int

const (
	awaitingInitialize phase = iota
	running
	shutDown
)

// phaseError returns the protocol's error for a message that is not allowed in the current phase, or nil.
func (s *server) phaseError(method string) error {
	switch {
	case method == protocol.MethodExit:
		return nil
	case s.phase == shutDown:
		return jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server has shut down; send exit")
	case s.phase == running && method == protocol.MethodInitialize:
		return jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server is already initialized")
	case s.phase == awaitingInitialize && method != protocol.MethodInitialize:
		return jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "the server is not initialized; send initialize first")
	}
	return nil
}

// guardHandler wraps a handler. It rejects messages that the current phase does not allow. It also catches panics, and logs the
// errors of notifications, because the jsonrpc2 library would close the connection on either.
func (s *server) guardHandler(handle jsonrpc2.Handler) jsonrpc2.Handler {
	return func(ctx context.Context, request *jsonrpc2.Request) (result any, err error) {
		isCall := request.IsCall()
		if phaseError := s.phaseError(request.Method()); phaseError != nil {
			if isCall {
				return nil, phaseError
			}
			return nil, nil // the protocol says to drop a notification
		}
		err = task.CatchPanic(func() (err error) {
			// The library reuses a request's context after the handler returns. A child context would start a goroutine
			// that may still be watching the reused context, so the handler gets a context without cancellation.
			result, err = handle(context.WithoutCancel(ctx), request)
			return err
		})
		if isCall {
			return result, err
		}
		if err != nil && !errors.Is(err, jsonrpc2.ErrMethodNotFound) {
			s.logError(err.Error())
		}
		return nil, nil
	}
}

// tolerantStream answers a message that is not valid JSON-RPC with an error and keeps reading, where the library's stream
// would close the connection. A malformed header still closes it, since the start of the next message is then unknown.
type tolerantStream struct {
	jsonrpc2.Stream
	frames frameReader
}

// frameReader is the part of the library's stream that reads a message without decoding it.
type frameReader interface {
	ReadFrame(ctx context.Context) (body []byte, size int64, err error)
}

func newStream(in io.Reader, out io.Writer) jsonrpc2.Stream {
	stream := jsonrpc2.NewStream(standardStreams{in, out})
	return tolerantStream{stream, stream.(frameReader)}
}

func (s tolerantStream) Read(ctx context.Context) (jsonrpc2.Message, int64, error) {
	for {
		body, size, err := s.frames.ReadFrame(ctx)
		if err != nil {
			return nil, 0, err
		}
		message, malformed := jsonrpc2.DecodeMessage(body)
		if malformed == nil {
			return message, size, nil
		}
		if _, err := s.Write(ctx, jsonrpc2.NewResponse(jsonrpc2.ID{}, nil, malformed)); err != nil {
			return nil, 0, err
		}
	}
}

type standardStreams struct {
	io.Reader
	io.Writer
}

func (standardStreams) Close() error { return nil }

// codec encodes messages as the protocol package's own codec does. That package provides its codec only together with a
// handler that runs notifications concurrently, which could apply edits out of order.
type codec struct{}

func (codec) Marshal(value any) ([]byte, error)      { return protocol.Marshal(value) }
func (codec) Unmarshal(data []byte, value any) error { return protocol.Unmarshal(data, value) }
