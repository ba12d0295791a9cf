package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	yamlv3 "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/report"
)

// Document is one YAML document or one top-level JSON value: the unit that kubectl reads as one object. Most fields are
// empty until Decode is called.
type Document struct {
	File *File
	// Value is the content, converted to JSON types (map[string]any, []any and so on). It is nil for an empty document.
	Value any
	Err   *Error
	// Ignored is the start of any text that kubectl silently ignores, such as a second object after a "..." line.
	Ignored *report.Position
	// Garbled is the position of the first byte that is invalid in the file's encoding, if such a byte is part of a
	// value. kubectl replaces the byte with U+FFFD.
	Garbled *report.Position

	// start and end are the document's byte offsets in File.Text. kubectl reads only the part from start to readEnd.
	start, readEnd, end int
	isJSON              bool
	// isSeparator means that the document is just a separator line with a comment ("--- # text"), which kubectl drops.
	isSeparator bool
	root        outlineEntry
}

// Text returns the document as it is written.
func (d *Document) Text() []byte { return d.File.Text[d.start:d.end] }

// Span is a range of bytes in File.Text.
type Span struct{ Start, End int }

// Span returns where the document is in its file.
func (d *Document) Span() Span { return Span{d.start, d.end} }

// IgnoredText returns the part of the document that kubectl does not read.
func (d *Document) IgnoredText() []byte { return d.File.Text[d.readEnd:d.end] }

// Root returns the document's outermost value.
func (d *Document) Root() Node { return Node{d, &d.root} }

// Decode parses the document, and sets Value or Err. Different documents of a file may be decoded concurrently.
func (d *Document) Decode() {
	d.root, d.readEnd = outlineEntry{offset: int32(d.start)}, d.end
	switch {
	case d.Err != nil:
	case d.isSeparator:
		// kubectl splits lines only at line feeds, but YAML also ends a line at a carriage return. Any text after a
		// carriage return in this comment therefore looks like content, and is dropped with the separator.
		text := newYAMLText(d)
		d.ignoreFrom(text, text.lineStart(2))
	case estimateValues(d.Text()) > MaxValues:
		d.Err = &Error{TooManyValues, d.File.position(d.start, 0), "a document has over " + report.FormatNumber(MaxValues) + " keys and values"}
	case d.isJSON:
		d.root = newOutliner(d.jsonOffset).itemEntry(jsonNode(json.NewDecoder(bytes.NewReader(d.Text())), d.Text()))
		d.setValue(d.Text(), nil)
	default:
		d.outlineYAML()
		if d.Err == nil {
			d.setValue(yaml.YAMLToJSON(d.Text()))
		}
	}
}

// DecodeValue is Decode without the positions, which take half of its time. Call Decode before using Root.
func (d *Document) DecodeValue() {
	switch {
	case d.Err != nil || d.isSeparator || d.mayExceedLimits():
		d.Decode()
	case d.isJSON:
		d.setValue(d.Text(), nil)
	default:
		d.setValue(yaml.YAMLToJSON(d.Text()))
	}
}

func (d *Document) setValue(encoded []byte, err error) {
	if err == nil {
		err = utiljson.Unmarshal(encoded, &d.Value)
	}
	if err != nil {
		d.Value, d.Ignored, d.Err = nil, nil, d.syntaxError(err)
		return
	}
	const replacement = "\ufffd"
	if i := bytes.Index(d.Text(), []byte(replacement)); d.File.lossy && i >= 0 && bytes.Contains(encoded, []byte(replacement)) {
		d.Garbled = new(d.File.position(d.start+i, len(replacement)))
	}
}

// outlineYAML parses the document with yaml.v3 to record the position of each field and any text that kubectl ignores.
// kubectl's own parser provides neither.
func (d *Document) outlineYAML() {
	text := newYAMLText(d)
	d.ignoreFrom(text, text.documentEndOffset())
	root, rest := d.parseYAML(text)
	if rest < d.readEnd {
		d.ignoreFrom(text, rest)
	}
	if root == nil {
		return
	}
	if aliasGrowth(root, map[*yamlv3.Node]int{}) > MaxSize {
		d.Err = &Error{Aliases, d.File.position(text.offsetOf(root), 0), "its aliases expand to over 64 MiB"}
		return
	}
	d.root = newOutliner(text.offsetOf).itemEntry(root)
}

// parseYAML parses the part of the document that kubectl reads. It returns the root node, or nil if the part is empty or
// invalid, and the offset at which the parser found that the part ends.
func (d *Document) parseYAML(text *yamlText) (root *yamlv3.Node, end int) {
	decoder := yamlv3.NewDecoder(bytes.NewReader(d.File.Text[d.start:d.readEnd]))
	var first, second yamlv3.Node
	if decoder.Decode(&first) != nil || len(first.Content) == 0 {
		// Syntax errors are not reported here. Decode takes them from kubectl's parser.
		return nil, d.readEnd
	}
	switch err := decoder.Decode(&second); {
	case errors.Is(err, io.EOF):
		return first.Content[0], d.readEnd
	case err != nil:
		line, _ := splitError(err)
		return first.Content[0], text.lineStart(line)
	}
	return first.Content[0], text.lineStart(second.Line)
}

// ignoreFrom records that kubectl stops reading at offset, and sets Ignored if any content follows.
func (d *Document) ignoreFrom(text *yamlText, offset int) {
	d.readEnd = offset
	if start, end, found := text.firstContentLineFrom(offset); found {
		d.Ignored = new(d.File.position(start, end-start))
	}
}

func (d *Document) jsonOffset(n *yamlv3.Node) int { return d.start + n.Column }
