package yamldoc

import (
	"regexp"

	"go.yaml.in/yaml/v3"
)

// MaxValues is the limit on the number of keys and values in one document. The YAML parsers keep the entire document in
// memory, and need about 250 bytes for each value.
const MaxValues = 7_000_000

// estimateValues estimates the number of keys and values in a text by counting the punctuation that can introduce one. It
// is fast, and tends to overestimate.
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

// aliasGrowth estimates how many bytes it would add to expand all aliases below n, without expanding them. The known map
// caches the expanded size of each anchor.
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
	n = resolveAlias(n)
	if n.Anchor != "" {
		if size, ok := known[n]; ok {
			return size
		}
		// An anchor that contains an alias of itself expands without end, so it counts as over the limit.
		known[n] = MaxSize + 1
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

func resolveAlias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// anchor matches text that may be a YAML anchor. A document without a match has no aliases to check, so CheckLimits can
// usually skip parsing it.
var anchor = regexp.MustCompile(`&[\w-]`)

func (d *Document) mayExceedLimits() bool {
	return estimateValues(d.Text()) > MaxValues || !d.isJSON && anchor.Match(d.Text())
}

// CheckLimits returns the error of the first document that has too many values, or whose aliases expand to more than
// MaxSize. It ignores all other errors. Call it before handing the file to a parser that has no limits of its own.
func (f *File) CheckLimits() *Error {
	for _, d := range f.Documents() {
		if !d.mayExceedLimits() {
			continue
		}
		if d.Decode(); d.Err != nil && (d.Err.Reason == Aliases || d.Err.Reason == TooManyValues) {
			return d.Err
		}
	}
	return nil
}
