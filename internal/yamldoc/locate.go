package yamldoc

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdlint/crdlint/internal/report"
)

// Spot is how far a path leads in a document.
type Spot struct {
	// Position is that of the last key or list item that was reached.
	report.Position
	// Steps are the keys and items on the way.
	Steps []Step
	// Rest is the part of the path that the document lacks.
	Rest string

	value *yaml.Node
}

// Step is a key of a mapping, or else an item of a list.
type Step struct {
	Key    string
	IsItem bool
}

// Unquoted returns the value at the spot, if it is a scalar written without quotes.
func (s Spot) Unquoted() (string, bool) {
	return s.value.Value, s.Rest == "" && s.value.Kind == yaml.ScalarNode && s.value.Style == 0
}

// Locate follows a path in the API server's notation, such as spec.ports[0].name. The server writes a map's key as
// m[key] or as m.key, and escapes nothing, so only the document knows where a key ends.
func (d *Document) Locate(path string) Spot {
	mark := d.tree()
	spot := Spot{value: mark, Rest: path}
	if path != "" && path[0] != '.' && path[0] != '[' {
		spot.Rest = "." + path
	}
	for spot.Rest != "" {
		key, value, rest := descend(spot.value, spot.Rest)
		if value == nil {
			break
		}
		step := Step{IsItem: true}
		if mark = value; key != nil {
			mark, step = key, Step{Key: keyName(key)}
		}
		spot.Steps, spot.value, spot.Rest = append(spot.Steps, step), resolve(value), rest
	}
	spot.Position, spot.Rest = d.positionOf(mark), strings.TrimPrefix(spot.Rest, ".")
	return spot
}

// descend takes the first step of a path. The key is nil for a list's item, and the value is nil if there is no step.
func descend(n *yaml.Node, path string) (key, value *yaml.Node, rest string) {
	if n.Kind == yaml.SequenceNode {
		digits, after, _ := strings.Cut(path[1:], "]")
		if i, err := strconv.Atoi(digits); err == nil && path[0] == '[' && i >= 0 && i < len(n.Content) {
			return nil, n.Content[i], after
		}
		return nil, nil, path
	}
	rest = path
	eachEntry(n, func(k, v *yaml.Node) {
		written := "." + keyName(k)
		if path[0] == '[' {
			written = "[" + keyName(k) + "]"
		}
		if after, ok := strings.CutPrefix(path, written); ok && len(after) <= len(rest) && (after == "" || after[0] == '.' || after[0] == '[') {
			key, value, rest = k, v, after
		}
	})
	return key, value, rest
}
