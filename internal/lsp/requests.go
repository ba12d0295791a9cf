package lsp

import (
	"context"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/crdlint/crdlint/internal/lsp/assist"
)

// documentState returns the open document for a file, or nil, and the last result of its project. If a check is pending, it also
// returns a channel that is closed when the result is up to date.
func (s *server) documentState(file string) (d *document, last *checkResult, pending <-chan struct{}) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if d = s.documents[file]; d == nil || d.project == nil {
		return d, &checkResult{Snapshot: emptySnapshot()}, nil
	}
	return d, d.project.last, d.project.upToDate
}

// awaitCheck returns the current version of a document, and waits for a check of that version or a later one. Other
// messages are handled during the wait, and the jsonrpc2 library reuses the request's memory for them. So the caller must
// not use strings from the request's parameters afterwards.
func (s *server) awaitCheck(ctx context.Context, file string) (*document, *checkResult, error) {
	d, last, pending := s.documentState(file)
	if pending == nil {
		return d, last, nil
	}
	jsonrpc2.Async(ctx)
	select {
	case <-ctx.Done():
		return nil, nil, protocol.ErrRequestCancelled
	case <-s.lifetime.Done():
		return nil, nil, protocol.ErrRequestCancelled
	case <-pending:
		_, last, _ = s.documentState(file)
		return d, last, nil
	}
}

// Completion uses the last finished check. Every keystroke starts a new check, so waiting would delay every completion.
func (s *server) Completion(_ context.Context, params *protocol.CompletionParams) (protocol.CompletionResult, error) {
	file, list := fileOf(params.TextDocument.URI), &protocol.CompletionList{Items: []protocol.CompletionItem{}}
	d, last, _ := s.documentState(file)
	if d == nil {
		return list, nil
	}
	offset := s.encoding.offset(d.text, params.Position)
	found := s.assistant.Complete(assist.Cursor{File: file, Source: d.text, Offset: offset, APIs: last.APIs})
	kind := map[assist.MarkerPart]protocol.CompletionItemKind{
		assist.Name: protocol.CompletionItemKindKeyword, assist.Argument: protocol.CompletionItemKindProperty, assist.Value: protocol.CompletionItemKindValue,
	}[found.Part]
	replaced := s.encoding.rangeBetween(d.text, found.Start, offset)
	for _, item := range found.Items {
		entry := protocol.CompletionItem{Label: item.Label, Kind: kind, TextEdit: &protocol.TextEdit{Range: replaced, NewText: item.Text}}
		if item.Detail != "" {
			entry.Detail = protocol.NewOptional(item.Detail)
		}
		if item.Markdown != "" {
			entry.Documentation = markupContent(item.Markdown, s.completionFormats)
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
	hover, err := s.assistant.HoverAt(assist.Cursor{File: file, Source: d.text, Offset: s.encoding.offset(d.text, at), APIs: last.APIs})
	if err != nil || hover.Markdown == "" {
		return nil, err
	}
	return &protocol.Hover{Contents: markupContent(hover.Markdown, s.hoverFormats), Range: new(s.encoding.rangeBetween(d.text, hover.Start, hover.End))}, nil
}
