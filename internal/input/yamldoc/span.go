package yamldoc

import (
	"bytes"
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"
)

// span is the bytes of one object in its file, and how they are laid out.
type span struct {
	start, end int
	// indent is what the object's further lines start with, in spaces.
	indent  int
	lineEnd string
	// asJSON means that block YAML may not stand there.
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

// find returns the span of an object, by its index in each List on the way. It fails for one that is an alias.
func (f *spanFinder) find(items []int) (s span, found bool) {
	// limit is where the next thing after the object starts.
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
	s.indent, s.lineEnd = s.start-f.text.lineStart(line), f.lineEnd(s.start)
	if s.asJSON {
		s.indent = indentation(f.text.content(line))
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

// flowEnd returns the offset after the brace that closes a mapping, which is the first one up to which it parses.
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

// blockEnd returns the end of the last line before limit that belongs to a mapping. A comment does so only if it is
// indented further than the mapping's keys, where it may also be the text of a block scalar.
func (f *spanFinder) blockEnd(start, limit int) int {
	first, last := f.text.lineAt(start), f.text.lineAt(limit)
	if limit < len(f.text.text) {
		last--
	}
	indent := start - f.text.lineStart(first)
	for ; last > first; last-- {
		line := f.text.content(last)
		isInside := indentation(line) > indent || indentation(line) == indent && !isBlankOrComment(line)
		if isInside && len(bytes.TrimSpace(line)) > 0 {
			break
		}
	}
	return f.text.lineStart(last) + len(f.text.content(last))
}

// lineEnd returns the next line break after an offset, or else the file's first, or a line feed.
func (f *spanFinder) lineEnd(offset int) string {
	for _, text := range [][]byte{f.doc.File.Text[offset:], f.doc.File.Text} {
		if i := bytes.IndexAny(text, "\r\n"); i >= 0 && bytes.HasPrefix(text[i:], []byte("\r\n")) {
			return "\r\n"
		} else if i >= 0 {
			return string(text[i])
		}
	}
	return "\n"
}
