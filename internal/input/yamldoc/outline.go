package yamldoc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// outlineEntry is a node of a document's outline, the tree that records where each field is written. It stands for a key with
// its value, or for an item of a list. Entries need a fifth of the memory of the YAML parser's nodes.
type outlineEntry struct {
	key string
	// unquoted is the text of a scalar that is written without quotes.
	unquoted string
	// children holds the items of a list, or the entries of a mapping sorted by key. If a key appears more than once, its
	// last entry is the one that takes effect.
	children []outlineEntry
	// offset and length are the bytes to underline: the key, or the start of the item.
	offset, length int32
	isList         bool
	// merged means that the entry comes from a YAML merge key ("<<"). Overriding such an entry is not a duplicate key.
	merged bool
	// hasDuplicates means that a mapping at or below the entry has a key twice.
	hasDuplicates bool
}

// outliner converts the YAML parser's nodes to entries. anchored caches the entry of each anchor, for its aliases.
type outliner struct {
	offsetOf func(*yaml.Node) int
	anchored map[*yaml.Node]outlineEntry
}

func newOutliner(offsetOf func(*yaml.Node) int) *outliner {
	return &outliner{offsetOf: offsetOf, anchored: map[*yaml.Node]outlineEntry{}}
}

func (o *outliner) itemEntry(n *yaml.Node) outlineEntry {
	mark := n
	if n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Style == 0 {
		mark = n.Content[0]
	}
	return o.entry(mark, n)
}

// entry returns the entry for a value node. It is positioned at the mark node: the value's key, or the start of the item.
func (o *outliner) entry(mark, value *yaml.Node) outlineEntry {
	offset, length := o.offsetOf(mark), len(mark.Value)
	if length > 0 && mark.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		length += len(`""`)
	}
	e := o.valueEntry(resolveAlias(value))
	e.offset, e.length = int32(offset), int32(length)
	return e
}

func (o *outliner) valueEntry(n *yaml.Node) outlineEntry {
	e, known := o.anchored[n]
	if known {
		return e
	}
	switch {
	case n.Kind == yaml.SequenceNode:
		e.isList, e.children = true, make([]outlineEntry, len(n.Content))
		for i, item := range n.Content {
			e.children[i] = o.itemEntry(item)
		}
	case n.Kind == yaml.MappingNode:
		e.children = o.entries(n)
	case n.Style == 0:
		e.unquoted = n.Value
	}
	e.hasDuplicates = len(e.duplicatePairs()) > 0 || slices.ContainsFunc(e.children, func(child outlineEntry) bool { return child.hasDuplicates })
	if n.Anchor != "" {
		o.anchored[n] = e
	}
	return e
}

func (o *outliner) entries(mapping *yaml.Node) []outlineEntry {
	entries := make([]outlineEntry, 0, len(mapping.Content)/2)
	for pair := range slices.Chunk(mapping.Content, 2) {
		e := o.entry(pair[0], pair[1])
		if pair[0].Tag != "!!merge" {
			e.key = keyName(pair[0])
			entries = append(entries, e)
			continue
		}
		sources := []outlineEntry{e}
		if e.isList {
			sources = e.children
		}
		for _, source := range slices.Backward(sources) {
			for _, child := range source.children {
				child.merged = true
				entries = append(entries, child)
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b outlineEntry) int { return strings.Compare(a.key, b.key) })
	return entries
}

// duplicatePairs returns a pair for each duplicate key of a mapping: the earlier entry, and the entry that overrides it.
func (e *outlineEntry) duplicatePairs() (pairs [][2]*outlineEntry) {
	var previous *outlineEntry
	for i := range e.children {
		child := &e.children[i]
		if e.isList || child.merged {
			continue
		}
		if previous != nil && previous.key == child.key {
			pairs = append(pairs, [2]*outlineEntry{previous, child})
		}
		previous = child
	}
	return pairs
}

// keyName returns a key as kubectl reads it. It follows YAML 1.1, in which on and no are booleans.
func keyName(key *yaml.Node) string {
	key = resolveAlias(key)
	if key.Style == 0 {
		switch key.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "True", "TRUE":
			return "true"
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "False", "FALSE":
			return "false"
		}
	}
	return key.Value
}

// jsonNode reads one valid JSON value and returns it as a tree of YAML nodes. The YAML parser cannot be used, because it
// rejects some valid JSON. The Column field of each node holds its byte offset in text.
func jsonNode(decoder *json.Decoder, text []byte) *yaml.Node {
	decoder.UseNumber()
	start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n,:"))
	token, _ := decoder.Token()
	n := &yaml.Node{Kind: yaml.ScalarNode, Column: start, Style: yaml.FlowStyle}
	switch token := token.(type) {
	case json.Delim:
		n.Kind = yaml.SequenceNode
		if token == '{' {
			n.Kind = yaml.MappingNode
		}
		for decoder.More() {
			n.Content = append(n.Content, jsonNode(decoder, text))
		}
		_, _ = decoder.Token() // the closing delimiter
	case string:
		n.Value, n.Style = token, yaml.DoubleQuotedStyle
	default:
		n.Value = fmt.Sprint(token)
	}
	return n
}
