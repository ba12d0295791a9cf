package lsp

import (
	"context"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/crdlint/crdlint/internal/lsp/assist"
)

// current returns a document, or nil, with its project's last check, and a channel to wait on if another is due.
func (s *server) current(file string) (d *document, last *outcome, due <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if d = s.documents[file]; d == nil || d.project == nil {
		return d, &outcome{Snapshot: emptySnapshot()}, nil
	}
	return d, d.project.last, d.project.settled
}

// awaitCheck returns a document as it is now, and a check that is no older. Other messages are handled meanwhile, so
// the strings in the request's parameters are void after it.
func (s *server) awaitCheck(ctx context.Context, file string) (*document, *outcome, error) {
	d, last, due := s.current(file)
	if due == nil {
		return d, last, nil
	}
	jsonrpc2.Async(ctx)
	select {
	case <-ctx.Done():
		return nil, nil, protocol.ErrRequestCancelled
	case <-s.life.Done():
		return nil, nil, protocol.ErrRequestCancelled
	case <-due:
		_, last, _ = s.current(file)
		return d, last, nil
	}
}

// Completion never waits for a check, since each key starts one.
func (s *server) Completion(_ context.Context, params *protocol.CompletionParams) (protocol.CompletionResult, error) {
	file, list := fileOf(params.TextDocument.URI), &protocol.CompletionList{Items: []protocol.CompletionItem{}}
	d, last, _ := s.current(file)
	if d == nil {
		return list, nil
	}
	offset := s.encoding.offset(d.text, params.Position)
	found := s.assistant.Complete(assist.Cursor{File: file, Source: d.text, Offset: offset, APIs: last.APIs})
	kind := map[assist.Part]protocol.CompletionItemKind{
		assist.Name: protocol.CompletionItemKindKeyword, assist.Argument: protocol.CompletionItemKindProperty, assist.Value: protocol.CompletionItemKindValue,
	}[found.Part]
	replaced := s.encoding.span(d.text, found.Start, offset)
	for _, item := range found.Items {
		entry := protocol.CompletionItem{Label: item.Label, Kind: kind, TextEdit: &protocol.TextEdit{Range: replaced, NewText: item.Text}}
		if item.Detail != "" {
			entry.Detail = protocol.NewOptional(item.Detail)
		}
		if item.Markdown != "" {
			entry.Documentation = markup(item.Markdown, s.completionFormats)
		}
		if item.Deprecated {
			entry.Tags = []protocol.CompletionItemTag{protocol.CompletionItemTagDeprecated}
		}
		list.Items = append(list.Items, entry)
	}
	return list, nil
}

func (s *server) Hover(ctx context.Context, params *protocol.HoverParams) (*protocol.Hover, error) {
	file, at := fileOf(params.TextDocument.URI), params.Position
	d, last, err := s.awaitCheck(ctx, file)
	if d == nil {
		return nil, err
	}
	hover, err := s.assistant.Explain(assist.Cursor{File: file, Source: d.text, Offset: s.encoding.offset(d.text, at), APIs: last.APIs})
	if err != nil || hover.Markdown == "" {
		return nil, err
	}
	return &protocol.Hover{Contents: markup(hover.Markdown, s.hoverFormats), Range: new(s.encoding.span(d.text, hover.Start, hover.End))}, nil
}
