package yamldoc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crdlint/crdlint/internal/report"
)

// The output of kubectl get is one List, which may have hundreds of megabytes, and a parser needs many times the size of a document.
// This file cuts such a file into pieces that can be parsed one by one. A piece ends between two documents, or between two items
// of a List. In the second case, a few bytes are added on both sides of the cut, so that each piece is a document with items.

// Piece is a part of a file. Positions in it are those in the whole file.
type Piece struct {
	*File
	// own is the text that comes from the file, without what was added.
	own []byte
}

// pieceOrigin says where the text of a piece is in its file.
type pieceOrigin struct {
	// line and column are those of the piece's first own byte. addedLines counts the lines that were added before it.
	line, column, addedLines int
}

func (o pieceOrigin) inWholeFile(at report.Position) report.Position {
	if at.Line = max(at.Line-o.addedLines, 1); at.Line == 1 {
		at.Column += o.column - 1
	}
	at.Line += o.line - 1
	return at
}

// errCutShort means that a YAML List has no kind. kubectl writes the kind after the items.
var errCutShort = errors.New("a list of items has no kind, so the file seems to be cut short")

var errStopped = errors.New("the caller wants no more pieces")

// ReadPieces yields a file in pieces of about the given size. The file may have any size, but a part that cannot be cut gives
// ErrTooLarge if it is over MaxSize. An error is the last value.
func ReadPieces(name string, r io.Reader, size int) iter.Seq2[*Piece, error] {
	return func(yield func(*Piece, error) bool) {
		text := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
		c := &cutter{name: name, size: size, origin: pieceOrigin{line: 1, column: 1}, yield: yield}
		read := c.readYAML
		if start, _ := text.Peek(text.Size()); bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) { // the file may be shorter
			read = c.readJSON
		}
		err := read(text)
		if err == nil {
			err = c.cut("", "")
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// cutter collects the text of the current piece.
type cutter struct {
	name  string
	size  int
	yield func(*Piece, error) bool

	prefix string
	text   []byte
	origin pieceOrigin
}

func (c *cutter) isFull() bool { return len(c.text) >= c.size }

// cut yields the current piece with a suffix, and starts the next with a prefix of whole lines.
func (c *cutter) cut(suffix, nextPrefix string) error {
	file, err := Read(c.name, io.MultiReader(strings.NewReader(c.prefix), bytes.NewReader(c.text), strings.NewReader(suffix)))
	if err != nil {
		return err
	}
	file.origin = new(c.origin)
	if !c.yield(&Piece{file, c.text}, nil) {
		return errStopped
	}
	c.origin.line, c.origin.column = advance(c.origin.line, c.origin.column, c.text)
	c.prefix, c.text, c.origin.addedLines = nextPrefix, nil, strings.Count(nextPrefix, "\n")
	return nil
}

// advance returns the line and column after a text that starts at a line and column.
func advance(line, column int, text []byte) (endLine, endColumn int) {
	last := bytes.LastIndexByte(text, '\n')
	if last < 0 {
		return line, column + len(text)
	}
	return line + bytes.Count(text, []byte("\n")), len(text) - last
}

func (c *cutter) readJSON(r *bufio.Reader) error {
	var depth int
	var inString, isEscaped, inItems bool
	for len(c.text) <= MaxSize {
		b, err := r.ReadByte()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		c.text = append(c.text, b)
		switch {
		case isEscaped:
			isEscaped = false
		case inString:
			inString, isEscaped = b != '"', b == '\\'
		case b == '"':
			inString = true
		case b == '{' || b == '[':
			if depth++; depth == 2 {
				inItems = b == '[' && bytes.HasSuffix(bytes.TrimRight(c.text, "[: \t\r\n"), []byte(`"items"`))
			}
		case b == '}' || b == ']':
			if depth--; depth == 0 && c.isFull() {
				err = c.cut("", "")
			}
		case b == ',' && depth == 2 && inItems && c.isFull():
			c.text[len(c.text)-1] = ' '
			err = c.cut("]}", "{\"items\": [\n")
		}
		if err != nil {
			return err
		}
	}
	return ErrTooLarge
}

// yamlDocumentState is what readYAML knows about the document that it is in.
type yamlDocumentState struct {
	// keys holds those of apiVersion, items and kind that the document has at its top level.
	keys    []string
	inItems bool
	// itemStart is how each item of the List starts, with its indentation and dash. It is nil before the first item.
	itemStart []byte
}

func (d yamlDocumentState) checkComplete() error {
	if slices.Contains(d.keys, "items") && !slices.Contains(d.keys, "kind") {
		return errCutShort
	}
	return nil
}

func (c *cutter) readYAML(r *bufio.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, MaxSize)
	var document yamlDocumentState
	for lines.Scan() {
		if err := c.cutBefore(lines.Bytes(), &document); err != nil {
			return err
		}
		if c.text = append(append(c.text, lines.Bytes()...), '\n'); len(c.text) > MaxSize {
			return ErrTooLarge
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return ErrTooLarge
	}
	return errors.Join(lines.Err(), document.checkComplete())
}

// cutBefore ends the piece before a line of YAML if it should end there, and updates the state of the document.
func (c *cutter) cutBefore(line []byte, document *yamlDocumentState) error {
	indent := indentation(line)
	startsItem := bytes.HasPrefix(line[indent:], []byte("- ")) || string(line[indent:]) == "-"
	switch {
	case isBlankOrComment(line):
	case bytes.HasPrefix(line, []byte("---")):
		if err := document.checkComplete(); err != nil {
			return err
		}
		if *document = (yamlDocumentState{}); c.isFull() {
			return c.cut("", "")
		}
	case startsItem && document.inItems && document.itemStart == nil:
		document.itemStart = slices.Clone(line[:indent+1])
	case startsItem && document.inItems && bytes.HasPrefix(line, document.itemStart) && c.isFull():
		return c.cut("", "items:\n")
	case indent == 0 && !startsItem:
		key, value, _ := strings.Cut(string(line), ":")
		if key == "error" || strings.HasPrefix(key, "Error from server") {
			return fmt.Errorf("kubectl has failed with %q", line)
		}
		// A key that comes again means that the outputs of two commands were appended to one file.
		startsDocument := slices.Contains(document.keys, key)
		if startsDocument {
			if err := document.checkComplete(); err != nil {
				return err
			}
			document.keys = nil
		}
		if key == "apiVersion" || key == "items" || key == "kind" {
			document.keys = append(document.keys, key)
		}
		document.inItems, document.itemStart = key == "items" && isBlankOrComment([]byte(value)), nil
		if startsDocument {
			return c.cut("", "")
		}
	}
	return nil
}

// Excerpt returns a text for the snippets of a report. It has some pieces of one file, which must be in order, each at its own
// line and column. The rest is blank.
func Excerpt(pieces []*Piece) (text []byte) {
	line, column := 1, 1
	for _, p := range pieces {
		if p.origin.line > line {
			text, column = append(text, bytes.Repeat([]byte("\n"), p.origin.line-line)...), 1
		}
		text = append(append(text, bytes.Repeat([]byte(" "), p.origin.column-column)...), p.own...)
		line, column = advance(p.origin.line, p.origin.column, p.own)
	}
	return text
}
