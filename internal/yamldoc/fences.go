package yamldoc

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// fenceFinder returns a Markdown parser that finds the fenced blocks which documentation sites show.
//
// In CommonMark, a fence is plain text if it is indented by four spaces, or directly follows an HTML tag. But MkDocs
// indents the content of its tabs and admonitions, and MDX wraps fences in tags such as <TabItem>. So this parser has
// neither indented code nor HTML blocks. It does know HTML comments, since an example in one is not shown.
func fenceFinder() parser.Parser {
	var blocks []util.PrioritizedValue
	for priority, block := range []parser.BlockParser{
		parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
		parser.NewATXHeadingParser(), indentedFence{parser.NewFencedCodeBlockParser()}, parser.NewBlockquoteParser(),
		htmlComment{parser.NewHTMLBlockParser()}, indentedParagraph{parser.NewParagraphParser()},
	} {
		blocks = append(blocks, util.Prioritized(block, priority))
	}
	return parser.NewParser(parser.WithBlockParsers(blocks...))
}

// indentedFence is a fenced block at any indentation.
type indentedFence struct{ parser.BlockParser }

// openFence is the line that opened the current block.
type openFence struct {
	marks  []byte
	indent int
}

const openFenceAttribute = "fence"

func (indentedFence) CanAcceptIndentedLine() bool { return true }

func (p indentedFence) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	node, state := p.BlockParser.Open(parent, reader, context)
	if node != nil {
		line, _ := reader.PeekLine()
		line = line[context.BlockOffset():]
		marks := line[:len(line)-len(bytes.TrimLeft(line, string(line[:1])))]
		node.SetAttributeString(openFenceAttribute, openFence{marks, context.BlockIndent()})
	}
	return node, state
}

// Continue also closes the block at a fence that is indented about as far as the one that opened it.
func (p indentedFence) Continue(node ast.Node, reader text.Reader, context parser.Context) parser.State {
	attribute, _ := node.AttributeString(openFenceAttribute)
	open := attribute.(openFence)
	line, _ := reader.PeekLine()
	indent, _ := util.IndentWidth(line, reader.LineOffset())
	marks := bytes.TrimSpace(line)
	isFence := bytes.HasPrefix(marks, open.marks) && bytes.Count(marks, marks[:1]) == len(marks)
	if isFence && indent < open.indent+4 {
		reader.AdvanceToEOL()
		return parser.Close
	}
	return p.BlockParser.Continue(node, reader, context)
}

// indentedParagraph takes the lines that would be indented code.
type indentedParagraph struct{ parser.BlockParser }

func (indentedParagraph) CanAcceptIndentedLine() bool { return true }

// htmlComment is an HTML block that is a comment, at any indentation.
type htmlComment struct{ parser.BlockParser }

func (htmlComment) CanAcceptIndentedLine() bool { return true }

func (p htmlComment) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	line, _ := reader.PeekLine()
	comment := bytes.TrimLeft(line, " \t")
	if !bytes.HasPrefix(comment, []byte("<!--")) {
		return nil, parser.NoChildren
	}
	reader.Advance(len(line) - len(comment))
	context.SetBlockOffset(0)
	return p.BlockParser.Open(parent, reader, context)
}
