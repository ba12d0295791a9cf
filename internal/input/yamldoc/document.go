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

// Document is what kubectl takes for one object: a YAML document or a JSON value. Decode fills it in.
type Document struct {
	File *File
	// Value is the content as JSON has it, which is nil for an empty document.
	Value any
	Err   *Error
	// Ignored is where text begins that kubectl passes over without a word, such as an object after "...".
	Ignored *report.Position
	// Garbled is the first byte of a value that is invalid in the file's encoding. kubectl sends U+FFFD for it.
	Garbled *report.Position

	// start and end are its bytes in File.Text. The part that kubectl reads ends at readEnd.
	start, readEnd, end int
	isJSON              bool
	// isSeparator marks a line of "---" with a comment, which kubectl drops whole.
	isSeparator bool
	root        entry
}

// Text returns the document as it is written.
func (d *Document) Text() []byte { return d.File.Text[d.start:d.end] }

// IgnoredText returns the part of the document that kubectl does not read.
func (d *Document) IgnoredText() []byte { return d.File.Text[d.readEnd:d.end] }

// Root returns the document's outermost value.
func (d *Document) Root() Node { return Node{d, &d.root} }

// Decode reads the document. Different documents of a file may be decoded at the same time.
func (d *Document) Decode() {
	d.root, d.readEnd = entry{offset: int32(d.start)}, d.end
	switch {
	case d.Err != nil:
	case d.isSeparator:
		// To the YAML parser, a carriage return in the comment starts another line.
		text := newYAMLText(d)
		d.ignoreFrom(text, text.lineStart(2))
	case estimateValues(d.Text()) > MaxValues:
		d.Err = &Error{TooManyValues, d.File.position(d.start, 0), "a document has over " + report.Number(MaxValues) + " keys and values"}
	case d.isJSON:
		d.root = newOutliner(d.jsonOffset).item(jsonNode(json.NewDecoder(bytes.NewReader(d.Text())), d.Text()))
		d.setValue(d.Text(), nil)
	default:
		d.outlineYAML()
		if d.Err == nil {
			d.setValue(yaml.YAMLToJSON(d.Text()))
		}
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

// outlineYAML finds the positions and the ignored text, which kubectl's parser does not tell.
func (d *Document) outlineYAML() {
	text := newYAMLText(d)
	d.ignoreFrom(text, text.endMarker())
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
	d.root = newOutliner(text.offsetOf).item(root)
}

// parseYAML returns the nodes of the part that kubectl reads, or nil, and where the parser found that part to end.
func (d *Document) parseYAML(text *yamlText) (root *yamlv3.Node, end int) {
	decoder := yamlv3.NewDecoder(bytes.NewReader(d.File.Text[d.start:d.readEnd]))
	var first, second yamlv3.Node
	if decoder.Decode(&first) != nil || len(first.Content) == 0 {
		return nil, d.readEnd // kubectl's parser has the last word on errors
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

func (d *Document) ignoreFrom(text *yamlText, offset int) {
	d.readEnd = offset
	if start, end, found := text.contentFrom(offset); found {
		d.Ignored = new(d.File.position(start, end-start))
	}
}

func (d *Document) jsonOffset(n *yamlv3.Node) int { return d.start + n.Column }
