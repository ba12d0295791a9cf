package lsp

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"go.lsp.dev/protocol"
)

// markupContent returns Markdown as it is if the client shows that format, and otherwise as plain text.
func markupContent(markdown string, formats []protocol.MarkupKind) *protocol.MarkupContent {
	if slices.Contains(formats, protocol.MarkupKindMarkdown) {
		return &protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: markdown}
	}
	return &protocol.MarkupContent{Kind: protocol.MarkupKindPlainText, Value: plainText([]byte(markdown))}
}

// plainText removes fences, backquotes, emphasis and escapes.
func plainText(source []byte) string {
	var blocks []string
	var block strings.Builder
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			if node.Type() == ast.TypeBlock && block.Len() > 0 {
				blocks = append(blocks, strings.TrimRight(block.String(), "\n"))
				block.Reset()
			}
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock, *ast.CodeBlock, *ast.HTMLBlock:
			block.Write(node.Lines().Value(source))
		case *ast.RawHTML:
			block.Write(node.Segments.Value(source))
		case *ast.AutoLink:
			block.Write(node.URL(source))
		case *ast.Text:
			value := node.Value(source)
			if !node.IsRaw() {
				value = util.UnescapePunctuations(value)
			}
			block.Write(value)
			if node.SoftLineBreak() || node.HardLineBreak() {
				block.WriteByte('\n')
			}
		}
		return ast.WalkContinue, nil
	})
	return strings.Join(blocks, "\n\n")
}
