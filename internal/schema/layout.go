package schema

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	yamlv2 "go.yaml.in/yaml/v2"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// This file is the fast YAML encoder for schemas. It writes the nesting and the indentation itself. Quoting, line folding
// and the order of property names are left to the YAML library, so that the bytes match controller-gen's. The exception is
// an ordinary multi-line description, which literalBlock writes directly.

var errNeedsLibrary = errors.New("the schema has a shape that only the YAML library can lay out")

// yamlEntry is one key of a schema node. Either lines holds the finished YAML of the key and its value, or child holds the
// schema to write as the value. The entry for "properties" has neither.
type yamlEntry struct {
	key, lines string
	child      *schemapath.Schema
}

// renderKey is the cache key for a piece of YAML that the library has rendered at a given indentation.
type renderKey struct {
	key, text string
	indent    int
}

// appendSchema appends a schema node as a YAML value. The buffer must already end with the node's key and its colon.
func (e *Encoder) appendSchema(out []byte, node *schemapath.Schema, indent int) ([]byte, error) {
	entries, err := e.entriesOf(node, indent)
	if err != nil || len(entries) == 0 {
		return append(out, " {}\n"...), err
	}
	out = append(out, '\n')
	for _, entry := range entries {
		switch {
		case entry.lines != "":
			out = append(out, entry.lines...)
		case entry.child != nil:
			out, err = e.appendSchema(appendKey(out, indent, entry.key), entry.child, indent+2)
		default:
			out, err = e.appendProperties(append(appendKey(out, indent, entry.key), '\n'), node, indent+2)
		}
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

func appendKey(out []byte, indent int, key string) []byte {
	for range indent {
		out = append(out, ' ')
	}
	return append(append(out, key...), ':')
}

func (e *Encoder) appendProperties(out []byte, node *schemapath.Schema, indent int) ([]byte, error) {
	names, err := inYAMLKeyOrder(schemapath.PropertyNames(node))
	for _, name := range names {
		key, keyErr := e.renderCached(renderKey{key: name}, func() ([]yamlEntry, error) { return renderMapping(yamlv2.MapSlice{{Key: name, Value: 0}}, 0) })
		if keyErr != nil || len(key) != 1 || !isPrintableASCII(name) || strings.Count(key[0].lines, "\n") != 1 {
			return nil, errNeedsLibrary
		}
		child := node.Properties[name]
		if out, err = e.appendSchema(appendKey(out, indent, strings.TrimSuffix(key[0].lines, ": 0\n")), &child, indent+2); err != nil {
			break
		}
	}
	return out, err
}

// inYAMLKeyOrder takes alphabetically sorted names and returns them in the order in which the YAML library writes map keys. The
// two orders differ only for names with digits or punctuation: the library puts "a2" before "a10".
func inYAMLKeyOrder(names []string) ([]string, error) {
	if !slices.ContainsFunc(names, func(name string) bool {
		return strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	}) {
		return names, nil
	}
	indexes := map[string]int{}
	for i, name := range names {
		indexes[name] = i
	}
	var parsed yamlv2.MapSlice
	text, err := yamlv2.Marshal(indexes)
	if err != nil || yamlv2.Unmarshal(text, &parsed) != nil || len(parsed) != len(names) {
		return nil, errNeedsLibrary
	}
	result := make([]string, len(names))
	for i, item := range parsed {
		result[i] = names[item.Value.(int)]
	}
	return result, nil
}

func (e *Encoder) entriesOf(node *schemapath.Schema, indent int) ([]yamlEntry, error) {
	entries := make([]yamlEntry, 0, 8)
	var failure error
	add := func(more []yamlEntry, err error) {
		entries, failure = append(entries, more...), errors.Join(failure, err)
	}
	for _, field := range []renderKey{{"description", node.Description, indent}, {"type", node.Type, indent}} {
		if isLiteralBlock(field.text) {
			add([]yamlEntry{{key: field.key, lines: literalBlock(field)}}, nil)
		} else if field.text != "" {
			add(e.renderCached(field, func() ([]yamlEntry, error) {
				if isPrintableASCII(field.text) {
					return renderMapping(yamlv2.MapSlice{{Key: field.key, Value: field.text}}, indent)
				}
				return renderThroughJSON(map[string]string{field.key: field.text}, indent)
			}))
		}
	}
	if constraints := schemapath.OnlyConstraints(node); constraints != nil {
		encoded, err := json.Marshal(constraints)
		add(nil, err)
		add(e.renderCached(renderKey{text: string(encoded), indent: indent}, func() ([]yamlEntry, error) { return renderConstraints(constraints, indent) }))
	}
	for key, step := range map[string]schemapath.Step{"items": {Edge: schemapath.Items}, "additionalProperties": {Edge: schemapath.Values}} {
		if child := step.In(node); child != nil {
			entries = append(entries, yamlEntry{key: key, child: child})
		}
	}
	if len(node.Properties) > 0 {
		entries = append(entries, yamlEntry{key: "properties"})
	}
	slices.SortFunc(entries, func(a, b yamlEntry) int { return strings.Compare(a.key, b.key) })
	return entries, failure
}

// isPrintableASCII reports whether text is printable ASCII, tabs and newlines, which survive JSON encoding and YAML parsing
// unchanged.
func isPrintableASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\t' })
}

// isLiteralBlock reports whether the YAML library would write text as a literal block: "|-" and then the lines unchanged.
func isLiteralBlock(text string) bool {
	return strings.Contains(text, "\n") && strings.TrimSpace(text) == text && !strings.Contains(text, " \n") && !strings.Contains(text, "\t") && isPrintableASCII(text)
}

func literalBlock(p renderKey) string {
	indent := strings.Repeat(" ", p.indent+2)
	var out strings.Builder
	out.WriteString(indent[2:] + p.key + ": |-\n")
	for line := range strings.Lines(p.text) {
		if line != "\n" {
			out.WriteString(indent)
		}
		out.WriteString(line)
	}
	out.WriteString("\n")
	return out.String()
}

func (e *Encoder) renderCached(p renderKey, render func() ([]yamlEntry, error)) ([]yamlEntry, error) {
	if known, ok := e.rendered.Load(p); ok {
		return known.([]yamlEntry), nil
	}
	entries, err := render()
	if err == nil {
		e.rendered.Store(p, entries)
	}
	return entries, err
}

// renderConstraints renders a node's validation keywords. Like controller-gen, it first converts them to the internal
// apiextensions type and back.
func renderConstraints(constraints *schemapath.Schema, indent int) ([]yamlEntry, error) {
	internal, converted := &apiextensions.JSONSchemaProps{}, &schemapath.Schema{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(constraints, internal, nil); err != nil {
		return nil, err
	}
	if err := apiextensionsv1.Convert_apiextensions_JSONSchemaProps_To_v1_JSONSchemaProps(internal, converted, nil); err != nil {
		return nil, err
	}
	return renderThroughJSON(converted, indent)
}

func renderThroughJSON[T any](object T, indent int) ([]yamlEntry, error) {
	var parsed map[string]any
	encoded, err := json.Marshal(object)
	if err != nil || yamlv2.Unmarshal(encoded, &parsed) != nil {
		return nil, errNeedsLibrary
	}
	var items yamlv2.MapSlice
	for key, value := range parsed {
		items = append(items, yamlv2.MapItem{Key: key, Value: value})
	}
	return renderMapping(items, indent)
}

// renderMapping has the YAML library write a mapping at the given indentation, and splits the result into one entry for each key.
// The indentation matters because it decides where the library folds long lines.
func renderMapping(items yamlv2.MapSlice, indent int) ([]yamlEntry, error) {
	// The library has no option for a starting indentation, so the mapping is wrapped in lists, each of which indents it by
	// two. The extra key "end" keeps a real value from being last in the document, where it may be written differently.
	var nested any = append(items, yamlv2.MapItem{Key: "end", Value: 0})
	for range indent / 2 {
		nested = []any{nested}
	}
	encoded, err := yamlv2.Marshal(nested)
	if err != nil {
		return nil, err
	}
	text := strings.Repeat(" ", indent) + string(encoded[indent:])
	var entries []yamlEntry
	start, offset := 0, 0
	for line := range strings.Lines(text) {
		if startsKey := len(line) > indent && !strings.ContainsRune(" -\n", rune(line[indent])); startsKey && offset > 0 {
			key, _, _ := strings.Cut(text[start+indent:], ":")
			entries, start = append(entries, yamlEntry{key: key, lines: text[start:offset]}), offset
		}
		offset += len(line)
	}
	if len(entries) != len(items) {
		return nil, errNeedsLibrary
	}
	return entries, nil
}
