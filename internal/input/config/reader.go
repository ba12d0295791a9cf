package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdlint/crdlint/internal/base/suggest"
)

// reader fills in Settings from a file. It reads scalars as text, so that the version 1.30 does not become 1.3.
type reader struct {
	*Settings
	name string
	// entries holds the items of the apis list until readAPIs reads them.
	entries []*yaml.Node
	// err is the first error. Reading continues after an error, so that the individual steps need not check for one.
	err error
}

// settingKey is one setting: how it is read, and how it is described to editors.
type settingKey struct {
	name, doc string
	shape     jsonSchema
	read      func(*yaml.Node)
}

var yamlLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (r *reader) read(content []byte) error {
	var document, extra yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	err := decoder.Decode(&document)
	for err == nil {
		err = decoder.Decode(&extra)
		if err == nil && !isEmpty(extra.Content[0]) {
			r.fail(extra.Content[0], "a second document starts here; keep all settings in one")
		}
	}
	if !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s:%s; this is not valid YAML: indent with spaces, and quote values that start with * or hold a colon",
			r.name, strings.TrimPrefix(yamlLine.ReplaceAllString(err.Error(), "$1: "), ":"))
	}
	if len(document.Content) > 0 {
		r.readMapping(document.Content[0], r.keys())
		r.readAPIs()
	}
	return r.err
}

func (r *reader) placeOf(node *yaml.Node) string {
	return fmt.Sprintf("%s:%d:%d", r.name, node.Line, node.Column)
}

func (r *reader) value(node *yaml.Node) Value { return Value{Text: r.text(node), At: r.placeOf(node)} }

func (r *reader) fail(node *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s: %s", r.placeOf(node), fmt.Sprintf(format, args...))
	}
}

func (r *reader) failOnError(node *yaml.Node, err error) {
	if err != nil {
		r.fail(node, "%s", err)
	}
}

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && (node.Tag == "!!null" || node.Value == "" && node.Tag == "!!str")
}

// eachPair calls read for each entry of a mapping.
func (r *reader) eachPair(node *yaml.Node, read func(name, value *yaml.Node)) {
	node = resolveAlias(node)
	if isEmpty(node) {
		return
	}
	if node.Kind != yaml.MappingNode {
		r.fail(node, "expected lines of the form key: value")
		return
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		if line, ok := lines[pair[0].Value]; ok {
			r.fail(pair[0], "%s is already set on line %d; keep one", pair[0].Value, line)
		}
		lines[pair[0].Value] = pair[0].Line
		read(pair[0], resolveAlias(pair[1]))
	}
}

// readMapping reads a mapping that may only have the given keys, and returns the names of the keys that have a value. A key
// with an empty value keeps its default.
func (r *reader) readMapping(node *yaml.Node, keys []settingKey) map[string]bool {
	given := map[string]bool{}
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	r.eachPair(node, func(name, value *yaml.Node) {
		if i := slices.Index(names, name.Value); i < 0 {
			r.fail(name, "unknown key %q; %s", name.Value, suggest.DidYouMeanOr(name.Value, names, "the keys here are "+strings.Join(names, ", ")))
		} else if !isEmpty(value) {
			given[name.Value] = true
			keys[i].read(value)
		}
	})
	return given
}

func (r *reader) text(node *yaml.Node) string {
	switch {
	case node.Kind != yaml.ScalarNode:
		r.fail(node, "expected one value on this line, not a list or a mapping")
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str":
		r.fail(node, "YAML reads %s as a tag; put the value in quotes", node.Tag)
	}
	return strings.TrimSpace(node.Value)
}

// items returns the entries of a list. A lone value counts as a list of one.
func items(node *yaml.Node) []*yaml.Node {
	if node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	var all []*yaml.Node
	for _, item := range node.Content {
		item = resolveAlias(item)
		if !isEmpty(item) {
			all = append(all, item)
		}
	}
	return all
}

func (r *reader) texts(node *yaml.Node) []string {
	var all []string
	for _, item := range items(node) {
		all = append(all, r.text(item))
	}
	return all
}

// SplitNames splits a list of names that may be separated by commas or spaces.
func SplitNames(texts ...string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(texts, " "), ",", " "))
}
