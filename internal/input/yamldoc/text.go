package yamldoc

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// yamlText converts between the YAML parser's lines and columns in one document, and byte offsets in File.Text.
type yamlText struct {
	text []byte
	// starts holds the offset of each line, and then the end of the document.
	starts []int
	// line, column and offset cache the last result of offsetOf. Nodes are looked up in order, so a long line is scanned
	// only once.
	line, column, offset int
}

const lineBreaks = "\n\r\u0085\u2028\u2029"

func newYAMLText(d *Document) *yamlText {
	t := &yamlText{text: d.File.Text[:d.end], starts: []int{d.start}}
	for i := d.start; i < d.end; {
		r, size := utf8.DecodeRune(t.text[i:])
		if r == '\n' || d.File.isLoneCR(i) || r == '\u0085' || r == '\u2028' || r == '\u2029' {
			t.starts = append(t.starts, i+size)
		}
		i += size
	}
	t.starts = append(t.starts, d.end)
	return t
}

// lineStart returns the offset of a line, counted from 1.
func (t *yamlText) lineStart(line int) int { return t.starts[min(max(line, 1), len(t.starts))-1] }

// lineAt returns the number of the line that holds an offset.
func (t *yamlText) lineAt(offset int) int {
	line, _ := slices.BinarySearch(t.starts[:len(t.starts)-1], offset+1)
	return line
}

// lineText returns a line without its line break.
func (t *yamlText) lineText(line int) []byte {
	return bytes.TrimRight(t.text[t.lineStart(line):t.lineStart(line+1)], lineBreaks)
}

func (t *yamlText) offsetOf(n *yaml.Node) int {
	if n.Line != t.line || n.Column < t.column {
		t.line, t.column, t.offset = n.Line, 1, t.lineStart(n.Line)
	}
	for ; t.column < n.Column; t.column++ { // the parser counts characters
		_, size := utf8.DecodeRune(t.text[t.offset:])
		t.offset += size
	}
	return t.offset
}

// cutDocumentMarker removes a leading "---" or "..." from a line. Such a marker always ends a YAML document, even in the middle
// of a value.
func cutDocumentMarker(line []byte) (rest []byte, found bool) {
	const length = 3
	found = bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))
	if !found || len(line) > length && line[length] != ' ' && line[length] != '\t' {
		return line, false
	}
	return line[length:], true
}

func isBlankOrComment(line []byte) bool {
	line = bytes.TrimLeft(line, " \t")
	return len(line) == 0 || line[0] == '#'
}

func indentation(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " ")) }

// documentEndOffset returns the offset of the marker that ends the first document, or else the end of the text.
func (t *yamlText) documentEndOffset() int {
	begun := false
	for line := 1; line < len(t.starts); line++ {
		rest, isMarker := cutDocumentMarker(t.lineText(line))
		if isMarker && begun {
			return t.lineStart(line)
		}
		isDirective := bytes.HasPrefix(rest, []byte("%"))
		begun = begun || isMarker || !isBlankOrComment(rest) && !isDirective
	}
	return len(t.text)
}

// firstContentLineFrom returns the first line, at or after an offset, that holds more than markers and comments.
func (t *yamlText) firstContentLineFrom(offset int) (start, end int, found bool) {
	for line := t.lineAt(offset); offset < len(t.text) && line < len(t.starts); line++ {
		if rest, _ := cutDocumentMarker(t.lineText(line)); !isBlankOrComment(rest) {
			return t.lineStart(line), t.lineStart(line) + len(t.lineText(line)), true
		}
	}
	return 0, 0, false
}
