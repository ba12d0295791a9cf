package yamldoc

import (
	"regexp"

	"go.yaml.in/yaml/v3"
)

// MaxValues bounds the keys and values of one document. The YAML parsers hold a document whole, at some 250 bytes a value.
const MaxValues = 7_000_000

// estimateValues counts the punctuation that can bring in a key or a value. It is quick, and errs on the high side.
func estimateValues(text []byte) int {
	count := 0
	for i, c := range text {
		beforeSpace := i+1 == len(text) || text[i+1] <= ' '
		switch {
		case c == ',' || c == '[' || c == '{' || c == '-' && beforeSpace:
			count++
		case c == '?' && beforeSpace, c == ':' && (beforeSpace || i > 0 && text[i-1] == '"'):
			count += 2
		}
	}
	return count
}

// aliasGrowth estimates the memory that copies of aliases add to a node, without making them.
func aliasGrowth(n *yaml.Node, known map[*yaml.Node]int) int {
	if n.Kind == yaml.AliasNode {
		return expandedSize(n, known)
	}
	growth := 0
	for _, child := range n.Content {
		growth = min(growth+aliasGrowth(child, known), MaxSize+1)
	}
	return growth
}

func expandedSize(n *yaml.Node, known map[*yaml.Node]int) int {
	const perNode = 16
	n = resolve(n)
	if n.Anchor != "" {
		if size, ok := known[n]; ok {
			return size
		}
		known[n] = MaxSize + 1 // what an anchor weighs inside itself
	}
	size := perNode + len(n.Value)
	for _, child := range n.Content {
		size = min(size+expandedSize(child, known), MaxSize+1)
	}
	if n.Anchor != "" {
		known[n] = size
	}
	return size
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// anchor matches what may be an anchor. Few files have one, and the others need not be parsed for their aliases.
var anchor = regexp.MustCompile(`&[\w-]`)

// OverLimit returns the error of the first document that has too many values, or whose aliases expand to too much.
// It is for a file that another parser is about to read, and ignores all other faults.
func (f *File) OverLimit() *Error {
	for _, d := range f.Documents() {
		if estimateValues(d.Text()) <= MaxValues && !anchor.Match(d.Text()) {
			continue
		}
		if d.Decode(); d.Err != nil && (d.Err.Reason == Aliases || d.Err.Reason == TooManyValues) {
			return d.Err
		}
	}
	return nil
}
