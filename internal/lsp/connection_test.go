package lsp_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/crdlint/crdlint/internal/lsp"
	"github.com/crdlint/crdlint/internal/run/runtest"
)

func TestMessagesOutOfOrderOrMalformed(t *testing.T) {
	t.Parallel()
	ours, theirs := net.Pipe()
	ended := make(chan error, 1)
	go func() { ended <- lsp.Serve(t.Context(), theirs, theirs, "test") }()
	replies := jsonrpc2.NewStream(ours).(interface {
		ReadFrame(context.Context) ([]byte, int64, error)
	})
	const (
		hover      = `{"jsonrpc":"2.0","id":1,"method":"textDocument/hover","params":{"textDocument":{"uri":"file:///a.go"},"position":{"line":0,"character":0}}}`
		initialize = `{"jsonrpc":"2.0","id":2,"method":"initialize","params":{"capabilities":{}}}`
	)
	for _, step := range []struct{ message, reply string }{
		{hover, `"code":-32002`},
		{`{"jsonrpc":"2.0","method":"textDocument/didSave","params":7}`, ""},
		{`{"jsonrpc":`, `"id":null,"error":{"code":-32700`},
		{`[]`, `"code":-32600`},
		{initialize, `"codeActionProvider":false`},
		{initialize, `"code":-32600`},
		{`{"jsonrpc":"2.0","id":3,"method":7}`, `"code":-32600`},
		{hover, `"result":null`},
		{`{"jsonrpc":"2.0","id":4,"method":"shutdown"}`, `"result":null`},
		{hover, `"code":-32600`},
		{`{"jsonrpc":"2.0","method":"exit"}`, ""},
	} {
		runtest.Must(fmt.Fprintf(ours, "Content-Length: %d\r\n\r\n%s", len(step.message), step.message))(t)
		if step.reply == "" {
			continue
		}
		if reply, _, err := replies.ReadFrame(t.Context()); err != nil || !strings.Contains(string(reply), step.reply) {
			t.Fatalf("%s: want %s, got %s, %v", step.message, step.reply, reply, err)
		}
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestAClientGetsOnlyWhatItTakes(t *testing.T) {
	t.Parallel()
	e := start(t, healthy(t), protocol.ClientCapabilities{TextDocument: &protocol.TextDocumentClientCapabilities{}})
	e.open(types, source(unsigned))
	found := e.await()
	e.want(found, "unsigned-minimum")
	if actions := e.actions(types, found[0].Range); actions != nil {
		t.Errorf("got the actions %+v", actions)
	}
	at := protocol.TextDocumentPositionParams{TextDocument: e.document(types), Position: found[0].Range.Start}
	hover := runtest.Must(e.server.Hover(t.Context(), &protocol.HoverParams{TextDocumentPositionParams: at}))(t)
	want := protocol.MarkupContent{Kind: protocol.MarkupKindPlainText, Value: "spec.count in Widget v1, required\n\nformat: int32\ntype: integer"}
	if got := *hover.Contents.(*protocol.MarkupContent); got != want {
		t.Errorf("got %q", got)
	}
}
