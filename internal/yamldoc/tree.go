package yamldoc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/crdlint/crdlint/internal/report"
)

// parseTree returns the document's nodes, or one empty node if it has none.
func (d *Document) parseTree() *yaml.Node {
	if d.IsJSON {
		return jsonNode(json.NewDecoder(bytes.NewReader(d.Text())), d.Text())
	}
	var root yaml.Node
	if err := yaml.Unmarshal(d.Text(), &root); err != nil || len(root.Content) == 0 {
		return &yaml.Node{}
	}
	return root.Content[0]
}

// jsonNode reads one valid JSON value. Not all JSON is YAML, so the YAML parser will not do.
// A node's Column is its byte offset.
func jsonNode(decoder *json.Decoder, text []byte) *yaml.Node {
	decoder.UseNumber()
	start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n,:"))
	token, _ := decoder.Token()
	n := &yaml.Node{Kind: yaml.ScalarNode, Column: start, Value: fmt.Sprint(token), Style: yaml.DoubleQuotedStyle}
	if delimiter, ok := token.(json.Delim); ok {
		if n.Kind, n.Value = yaml.SequenceNode, ""; delimiter == '{' {
			n.Kind = yaml.MappingNode
		}
		for decoder.More() {
			n.Content = append(n.Content, jsonNode(decoder, text))
		}
		_, _ = decoder.Token() // the closing delimiter
	}
	return n
}

func (d *Document) positionOf(n *yaml.Node) report.Position {
	offset := d.Start + n.Column
	if !d.IsJSON {
		offset = d.File.lineStart(d.Start, n.Line)
		for range n.Column - 1 { // which counts characters
			_, size := utf8.DecodeRune(d.File.Text[offset:])
			offset += size
		}
	}
	length := len(n.Value)
	if n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Style == 0 && !d.IsJSON {
		length = len(n.Content[0].Value)
	} else if length > 0 && offset < len(d.File.Text) && strings.ContainsRune(`"'`, rune(d.File.Text[offset])) {
		length += 2
	}
	return d.File.position(min(offset, len(d.File.Text)), length)
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isMerge(key *yaml.Node) bool { return key.Tag == "!!merge" }

// keyName returns a key as kubectl reads it. It follows YAML 1.1, in which on and no are booleans.
func keyName(key *yaml.Node) string {
	key = resolve(key)
	switch plain := key.Style == 0; {
	case plain && slices.Contains(strings.Fields("y Y yes Yes YES on On ON True TRUE"), key.Value):
		return "true"
	case plain && slices.Contains(strings.Fields("n N no No NO off Off OFF False FALSE"), key.Value):
		return "false"
	}
	return key.Value
}

// eachEntry visits the entries of a mapping, merged ones included, so that the one that wins comes last.
func eachEntry(n *yaml.Node, visit func(key, value *yaml.Node)) {
	switch n = resolve(n); n.Kind {
	case yaml.SequenceNode:
		for _, merged := range slices.Backward(n.Content) {
			eachEntry(merged, visit)
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			if isMerge(pair[0]) {
				eachEntry(pair[1], visit)
			} else {
				visit(pair[0], pair[1])
			}
		}
	}
}

// Duplicate is a key that a mapping has twice.
type Duplicate struct {
	Path          string
	First, Second report.Position
}

// Duplicates returns the repeated keys of a decoded document, at or below a path.
func (d *Document) Duplicates(path string) []Duplicate {
	if !d.suspect {
		return nil
	}
	var found []Duplicate
	var search func(*yaml.Node, string)
	search = func(n *yaml.Node, path string) {
		if n.Kind == yaml.SequenceNode {
			for i, item := range n.Content {
				search(item, fmt.Sprintf("%s[%d]", path, i))
			}
			return
		}
		seen := map[string]*yaml.Node{}
		for pair := range slices.Chunk(n.Content, 2) {
			name := keyName(pair[0])
			below := strings.TrimPrefix(path+"."+name, ".")
			if first := seen[name]; first != nil && !isMerge(pair[0]) {
				found = append(found, Duplicate{below, d.positionOf(first), d.positionOf(pair[0])})
			}
			seen[name] = pair[0]
			search(pair[1], below)
		}
	}
	search(d.Locate(path).value, "")
	return found
}
