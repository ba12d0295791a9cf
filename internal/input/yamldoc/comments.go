package yamldoc

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// comment holds the YAML comments that belong to the field at path: those above it, at the end of its line, and below it.
type comment struct{ path, above, beside, below string }

// commentsIn returns the comments in a YAML text. The parser drops some comments; complete is false if it did so here.
func commentsIn(text []byte) (comments []comment, complete bool) {
	// Every # in the text is part of a comment or of a scalar. Any # that is not found in either is a dropped comment.
	unexplained := bytes.Count(text, []byte("#"))
	var collect func(n *yaml.Node, path string)
	collect = func(n *yaml.Node, path string) {
		if all := n.HeadComment + n.LineComment + n.FootComment; all != "" {
			comments = append(comments, comment{path, n.HeadComment, n.LineComment, n.FootComment})
			unexplained -= strings.Count(all, "#")
		}
		unexplained -= strings.Count(n.Value, "#")
		for i, child := range n.Content {
			switch n.Kind {
			case yaml.SequenceNode:
				collect(child, fmt.Sprintf("%s[%d]", path, i))
			case yaml.MappingNode:
				collect(child, path+"."+keyName(n.Content[i-i%2]))
			default:
				collect(child, path)
			}
		}
	}
	var root yaml.Node
	if yaml.Unmarshal(text, &root) == nil {
		collect(&root, "")
	}
	return comments, unexplained <= 0
}

// withComments returns the lines of a block-style YAML text, with the comments inserted. The moved callback translates
// a comment's old field path to its new path. If that field does not exist, the comment goes to its nearest ancestor.
func withComments(encoded []byte, comments []comment, moved func(path string) string) []string {
	lines := splitLines(encoded)
	file, err := Read("", bytes.NewReader(encoded))
	if err != nil || len(comments) == 0 {
		return lines
	}
	doc := file.Documents()[0]
	doc.Decode()
	// before[i] holds the comment lines to insert before line i; its extra last element is for the end of the text.
	// beside[i] is the comment to append to line i.
	before, beside := make([][]string, len(lines)+1), make([]string, len(lines))
	for _, c := range comments {
		location := doc.Root().Locate(moved(strings.TrimPrefix(c.path, ".")))
		first := location.Line - 1
		after := endOfField(lines, location)
		isFolded := after > first+1 && len(location.Node.entry.children) == 0
		if location.Rest != "" || isFolded || strings.Contains(c.beside, "\n") {
			c.above, c.beside = c.above+"\n"+c.beside, ""
		}
		if c.beside != "" {
			beside[first] += " " + c.beside
		}
		indent := indentation([]byte(lines[first]))
		before[first] = append(before[first], commentLines(c.above, indent)...)
		before[after] = slices.Insert(before[after], 0, commentLines(c.below, indent)...)
	}
	var out []string
	for i, line := range lines {
		out = append(append(out, before[i]...), line+beside[i])
	}
	return append(out, before[len(lines)]...)
}

// endOfField returns the index of the line after a field's value.
func endOfField(lines []string, location PathMatch) int {
	if len(location.Steps) == 0 {
		return len(lines)
	}
	column, isKey := location.Column-1, !location.Steps[len(location.Steps)-1].IsItem
	if !isKey {
		column -= len("- ")
	}
	for i := location.Line; i < len(lines); i++ {
		indent := indentation([]byte(lines[i]))
		isOwnItem := isKey && indent == column && strings.HasPrefix(lines[i][indent:], "- ")
		if lines[i] != "" && indent <= column && !isOwnItem {
			return i
		}
	}
	return len(lines)
}

func commentLines(text string, indent int) []string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, strings.Repeat(" ", indent)+line)
		}
	}
	return lines
}
