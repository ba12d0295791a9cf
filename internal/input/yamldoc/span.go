package yamldoc

import (
	"bytes"
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"
)

// span is the byte range of one object in its file, with the formatting that a replacement must follow.
type span struct {
	start, end int
	// indent is the number of spaces before each line of the object after the first.
	indent  int
	lineEnd string
	// asJSON means that the object is in a JSON document or inside flow-style YAML, where block-style YAML is not
	// allowed.
	asJSON bool
}

// spanFinder finds the objects of one document. The parsers tell where a node starts, but not where it ends.
type spanFinder struct {
	doc  *Document
	text *yamlText
	root *yaml.Node
}

func newSpanFinder(d *Document) *spanFinder {
	f := &spanFinder{doc: d, text: newYAMLText(d)}
	if d.isJSON {
		f.root = jsonNode(json.NewDecoder(bytes.NewReader(d.Text())), d.Text())
	} else {
		f.root, _ = d.parseYAML(f.text)
	}
	return f
}

func (f *spanFinder) offsetOf(n *yaml.Node) int {
	if f.doc.isJSON {
		return f.doc.jsonOffset(n)
	}
	return f.text.offsetOf(n)
}

// find returns the span of the object with the given index in each enclosing List (see Replacement.Items). It fails if
// the object is an alias, which has no text of its own.
func (f *spanFinder) find(items []int) (s span, found bool) {
	// limit is the offset of the node that follows the object, or of the end of the document.
	object, limit := f.root, f.doc.readEnd
	s.asJSON = f.doc.isJSON
	enter := func(i int) {
		if i+1 < len(object.Content) {
			limit = f.offsetOf(object.Content[i+1])
		}
		s.asJSON = s.asJSON || object.Style&yaml.FlowStyle != 0
		object = object.Content[i]
	}
	for _, index := range items {
		value := valueIndex(object, "items")
		if value < 0 || index >= len(object.Content[value].Content) {
			return s, false
		}
		enter(value)
		enter(index)
	}
	if object == nil || object.Kind != yaml.MappingNode || len(object.Content) == 0 {
		return s, false
	}
	if object.Style&yaml.FlowStyle != 0 {
		s.start = f.offsetOf(object)
		s.start += bytes.IndexByte(f.text.text[s.start:], '{') // after any anchor or tag
		s.end = f.flowEnd(s.start, object, limit)
	} else {
		s.start = f.offsetOf(object.Content[0])
		s.end = f.blockEnd(s.start, limit)
	}
	line := f.text.lineAt(s.start)
	s.indent, s.lineEnd = s.start-f.text.lineStart(line), f.lineEndingAt(s.start)
	if s.asJSON {
		s.indent = indentation(f.text.lineText(line))
	}
	return s, s.end > s.start
}

// valueIndex returns the index of a key's value among the nodes of a mapping, or -1.
func valueIndex(mapping *yaml.Node, key string) int {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return -1
	}
	for i, n := range slices.Backward(mapping.Content) {
		if i%2 == 0 && keyName(n) == key {
			return i + 1
		}
	}
	return -1
}

// flowEnd returns the offset after the closing brace of a flow-style mapping, or 0. A brace may also be inside a string
// or comment, so it tries each "}" in turn until the text from start to that brace parses.
func (f *spanFinder) flowEnd(start int, mapping *yaml.Node, limit int) int {
	last := mapping
	for len(last.Content) > 0 {
		last = last.Content[len(last.Content)-1]
	}
	for end := max(f.offsetOf(last)-1, start); end < limit; end++ {
		if f.text.text[end] != '}' {
			continue
		}
		candidate := f.text.text[start : end+1]
		if json.Valid(candidate) || !f.doc.isJSON && yaml.Unmarshal(candidate, &yaml.Node{}) == nil {
			return end + 1
		}
	}
	return 0
}

// blockEnd returns the offset at which a block-style mapping ends: the end of its last line before limit. A trailing line
// that starts with # counts as part of the mapping only if it is indented further than the keys, because it could then be
// the text of a block scalar.
func (f *spanFinder) blockEnd(start, limit int) int {
	first, last := f.text.lineAt(start), f.text.lineAt(limit)
	if limit < len(f.text.text) {
		last--
	}
	indent := start - f.text.lineStart(first)
	for ; last > first; last-- {
		line := f.text.lineText(last)
		isInside := indentation(line) > indent || indentation(line) == indent && !isBlankOrComment(line)
		if isInside && len(bytes.TrimSpace(line)) > 0 {
			break
		}
	}
	return f.text.lineStart(last) + len(f.text.lineText(last))
}

// lineEndingAt returns the line ending ("\n", "\r\n" or "\r") of the line at offset. If that line has none, it returns the
// first line ending in the file, or else "\n".
func (f *spanFinder) lineEndingAt(offset int) string {
	for _, text := range [][]byte{f.doc.File.Text[offset:], f.doc.File.Text} {
		if i := bytes.IndexAny(text, "\r\n"); i >= 0 && bytes.HasPrefix(text[i:], []byte("\r\n")) {
			return "\r\n"
		} else if i >= 0 {
			return string(text[i])
		}
	}
	return "\n"
}
