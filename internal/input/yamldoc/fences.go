package yamldoc

import (
	"bytes"
	"regexp"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// newFenceParser returns a Markdown parser that finds the fenced code blocks that a documentation site would display.
//
// In CommonMark, a fence is plain text if it is indented by four spaces, or directly follows an HTML tag. But MkDocs
// indents the content of its tabs and admonitions, and MDX wraps fences in tags such as <TabItem>. So this parser
// recognizes neither indented code nor general HTML blocks. It does recognize HTML comments, because an example inside a
// comment is not displayed.
func newFenceParser() parser.Parser {
	var blocks []util.PrioritizedValue
	for priority, block := range []parser.BlockParser{
		parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
		parser.NewATXHeadingParser(), indentedFenceParser{parser.NewFencedCodeBlockParser()}, indentedQuoteParser{parser.NewBlockquoteParser()},
		literalHTMLParser{parser.NewHTMLBlockParser()}, indentedParagraphParser{parser.NewParagraphParser()},
	} {
		blocks = append(blocks, util.Prioritized(block, priority))
	}
	return parser.NewParser(parser.WithBlockParsers(blocks...))
}

// codeIndent is the indentation at which CommonMark starts indented code.
const codeIndent = 4

// indentedFenceParser parses fenced code blocks, however far they are indented.
type indentedFenceParser struct{ parser.BlockParser }

// openFence describes the line that opened a fenced block: its backticks or tildes, and its indentation.
type openFence struct {
	marks  []byte
	indent int
}

const openFenceAttribute = "fence"

func (indentedFenceParser) CanAcceptIndentedLine() bool { return true }

func (p indentedFenceParser) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	node, state := p.BlockParser.Open(parent, reader, context)
	if node != nil {
		line, _ := reader.PeekLine()
		line = line[context.BlockOffset():]
		marks := line[:len(line)-len(bytes.TrimLeft(line, string(line[:1])))]
		node.SetAttributeString(openFenceAttribute, openFence{marks, context.BlockIndent()})
	}
	return node, state
}

// Continue is like goldmark's own method, but also accepts an indented closing fence, as long as it is indented less than
// four columns further than the opening fence.
func (p indentedFenceParser) Continue(node ast.Node, reader text.Reader, context parser.Context) parser.State {
	attribute, _ := node.AttributeString(openFenceAttribute)
	open := attribute.(openFence)
	line, _ := reader.PeekLine()
	indent, _ := util.IndentWidth(line, reader.LineOffset())
	marks := bytes.TrimSpace(line)
	isFence := bytes.HasPrefix(marks, open.marks) && bytes.Count(marks, marks[:1]) == len(marks)
	if isFence && indent < open.indent+codeIndent {
		reader.AdvanceToEOL()
		return parser.Close
	}
	if endsIndentedBlock(open.indent, reader) {
		return parser.Close
	}
	return p.BlockParser.Continue(node, reader, context)
}

// endsIndentedBlock reports whether the current block is indented by four or more columns and the next line is not. The
// block must end there: what looked like its opening fence may have been a line of indented code, such as ~~~ in a
// compiler's output, and the block would otherwise swallow the rest of the page.
func endsIndentedBlock(blockIndent int, reader text.Reader) bool {
	line, _ := reader.PeekLine()
	indent, _ := util.IndentWidth(line, reader.LineOffset())
	return blockIndent >= codeIndent && indent < codeIndent && !util.IsBlank(line)
}

// skipIndent advances the reader past the line's indentation, so that goldmark's parsers see an unindented line.
func skipIndent(reader text.Reader, context parser.Context) {
	line, _ := reader.PeekLine()
	reader.Advance(len(line) - len(bytes.TrimLeft(line, " \t")))
	context.SetBlockOffset(0)
}

func lineStartsWith(reader text.Reader, start *regexp.Regexp) bool {
	line, _ := reader.PeekLine()
	return start.Match(line)
}

// indentedQuoteParser parses block quotes, however far they are indented.
type indentedQuoteParser struct{ parser.BlockParser }

var quoteStart = regexp.MustCompile(`^[ \t]{4,}>`)

func (indentedQuoteParser) CanAcceptIndentedLine() bool { return true }

func (p indentedQuoteParser) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	if lineStartsWith(reader, quoteStart) {
		skipIndent(reader, context)
	}
	return p.BlockParser.Open(parent, reader, context)
}

func (p indentedQuoteParser) Continue(node ast.Node, reader text.Reader, context parser.Context) parser.State {
	if lineStartsWith(reader, quoteStart) {
		skipIndent(reader, context)
	}
	return p.BlockParser.Continue(node, reader, context)
}

// indentedParagraphParser parses paragraphs, including the indented lines that CommonMark would treat as code.
type indentedParagraphParser struct{ parser.BlockParser }

func (indentedParagraphParser) CanAcceptIndentedLine() bool { return true }

// literalHTMLParser parses HTML comments and <pre> elements, however far they are indented. A fence inside either is not
// displayed as a code block.
type literalHTMLParser struct{ parser.BlockParser }

var literalStart = regexp.MustCompile(`^[ \t]*(?:<!--|<pre[\s>])`)

const indentAttribute = "indent"

func (literalHTMLParser) CanAcceptIndentedLine() bool { return true }

func (p literalHTMLParser) Open(parent ast.Node, reader text.Reader, context parser.Context) (ast.Node, parser.State) {
	if !lineStartsWith(reader, literalStart) {
		return nil, parser.NoChildren
	}
	indent := context.BlockIndent()
	skipIndent(reader, context)
	node, state := p.BlockParser.Open(parent, reader, context)
	if node != nil {
		node.SetAttributeString(indentAttribute, indent)
	}
	return node, state
}

func (p literalHTMLParser) Continue(node ast.Node, reader text.Reader, context parser.Context) parser.State {
	if indent, _ := node.AttributeString(indentAttribute); endsIndentedBlock(indent.(int), reader) {
		return parser.Close
	}
	return p.BlockParser.Continue(node, reader, context)
}
