package yamldoc

import (
	"fmt"
	"sort"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/report"
)

// Node is a value in a decoded document.
type Node struct {
	Doc   *Document
	entry *outlineEntry
}

// PathMatch is the result of Node.Locate: the field that a path names or, if that is missing, its nearest ancestor.
type PathMatch struct {
	// Position is the position of the last key or list item that was found, and Node is its value.
	report.Position
	Node Node
	// Steps are the keys and list items that were followed to reach Node.
	Steps []Step
	// Rest is the remainder of the path, which was not found. It is "" if the field exists.
	Rest string
}

// Step is one element of a path: a key of a mapping or, if IsItem is set, an item of a list.
type Step struct {
	Key    string
	IsItem bool
	Index  int
}

// Unquoted returns the text of the located value if it is a scalar written without quotes. Otherwise it returns "".
func (s PathMatch) Unquoted() string {
	if s.Rest != "" {
		return ""
	}
	return s.Node.entry.unquoted
}

// Locate follows a path in the API server's notation, such as spec.ports[0].name. The server writes a map key as m[key]
// or as m.key, and does not escape dots or brackets in it. Locate therefore compares the path with the keys in the
// document to decide where a key ends.
func (n Node) Locate(path string) PathMatch {
	if path != "" && path[0] != '.' && path[0] != '[' {
		path = "." + path
	}
	var steps []Step
	at := n.entry
	for path != "" {
		child, rest := at.descend(path)
		if child == nil {
			break
		}
		step := Step{Key: child.key, IsItem: at.isList}
		if step.IsItem {
			step.Index, _ = strconv.Atoi(strings.Trim(strings.TrimSuffix(path, rest), "[]")) // descend has parsed it
		}
		steps = append(steps, step)
		at, path = child, rest
	}
	return PathMatch{Position: n.Doc.positionOf(at), Node: Node{n.Doc, at}, Steps: steps, Rest: strings.TrimPrefix(path, ".")}
}

func (d *Document) positionOf(e *outlineEntry) report.Position {
	return d.File.position(int(e.offset), int(e.length))
}

// descend follows the first step of path, and returns the child and the remaining path. If several keys match, as "a" and
// "a.b" both do for the path ".a.b", the longest wins. The child is nil if nothing matches.
func (e *outlineEntry) descend(path string) (child *outlineEntry, rest string) {
	if e.isList {
		digits, after, _ := strings.Cut(path[1:], "]")
		if i, err := strconv.Atoi(digits); err == nil && path[0] == '[' && i >= 0 && i < len(e.children) {
			return &e.children[i], after
		}
		return nil, path
	}
	for end := len(path); end > 0; end = strings.LastIndexAny(path[:end], ".[") {
		key, closed := path[1:end], true
		if path[0] == '[' {
			key, closed = strings.CutSuffix(key, "]")
		}
		after := sort.Search(len(e.children), func(i int) bool { return e.children[i].key > key })
		if closed && after > 0 && e.children[after-1].key == key {
			return &e.children[after-1], path[end:]
		}
	}
	return nil, path
}

// BooleanKey is a key such as y or off, which YAML 1.1 reads as "true" or "false".
type BooleanKey struct {
	report.Position
	Written, Read string
}

// BooleanKeys returns the keys, at any depth in the node, that YAML 1.1 changes to "true" or "false".
func (n Node) BooleanKeys() []BooleanKey {
	var found []BooleanKey
	for i := range n.entry.children {
		child := &n.entry.children[i]
		if child.key == "true" || child.key == "false" {
			written := string(n.Doc.File.Text[child.offset:][:child.length])
			if !strings.Contains(written, child.key) {
				found = append(found, BooleanKey{n.Doc.positionOf(child), written, child.key})
			}
		}
		found = append(found, Node{n.Doc, child}.BooleanKeys()...)
	}
	return found
}

// Duplicate is a key that appears twice in one mapping.
type Duplicate struct {
	Path          string
	First, Second report.Position
}

// OwnDuplicates returns the duplicate keys of the node's own mapping, without looking into nested values.
func (n Node) OwnDuplicates() []Duplicate { return n.duplicatesIn(n.entry, "") }

// Duplicates returns the repeated keys at and below the node.
func (n Node) Duplicates() []Duplicate {
	var found []Duplicate
	var search func(*outlineEntry, string)
	search = func(e *outlineEntry, path string) {
		found = append(found, n.duplicatesIn(e, path)...)
		for i := range e.children {
			switch child := &e.children[i]; {
			case !child.hasDuplicates:
			case e.isList:
				search(child, fmt.Sprintf("%s[%d]", path, i))
			default:
				search(child, path+"."+child.key)
			}
		}
	}
	search(n.entry, "")
	return found
}

func (n Node) duplicatesIn(e *outlineEntry, path string) []Duplicate {
	var found []Duplicate
	for _, pair := range e.duplicatePairs() {
		found = append(found, Duplicate{strings.TrimPrefix(path+"."+pair[1].key, "."), n.Doc.positionOf(pair[0]), n.Doc.positionOf(pair[1])})
	}
	return found
}
