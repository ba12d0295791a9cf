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

// This file nests a schema's nodes. The YAML library still quotes, folds and orders every key and value in them, but
// for an ordinary comment of several lines.

var errUnusual = errors.New("the schema has a shape that only the YAML library can lay out")

// entry is one key of a schema node: its finished lines, or else a child to descend into.
type entry struct {
	key, lines string
	child      *schemapath.Schema
}

// piece identifies something that the library has rendered at some indentation.
type piece struct {
	key, text string
	indent    int
}

// appendSchema writes a node as the value of the key that out ends with.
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
	names, err := ordered(schemapath.Properties(node))
	for _, name := range names {
		key, keyErr := e.remember(piece{key: name}, func() ([]entry, error) { return render(yamlv2.MapSlice{{Key: name, Value: 0}}, 0) })
		if keyErr != nil || len(key) != 1 || !isPlain(name) || strings.Count(key[0].lines, "\n") != 1 {
			return nil, errUnusual
		}
		child := node.Properties[name]
		if out, err = e.appendSchema(appendKey(out, indent, strings.TrimSuffix(key[0].lines, ": 0\n")), &child, indent+2); err != nil {
			break
		}
	}
	return out, err
}

// ordered puts sorted names in the library's order, which differs where digits or punctuation decide.
func ordered(names []string) ([]string, error) {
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
		return nil, errUnusual
	}
	result := make([]string, len(names))
	for i, item := range parsed {
		result[i] = names[item.Value.(int)]
	}
	return result, nil
}

func (e *Encoder) entriesOf(node *schemapath.Schema, indent int) ([]entry, error) {
	entries := make([]entry, 0, 8)
	var failure error
	add := func(more []entry, err error) { entries, failure = append(entries, more...), errors.Join(failure, err) }
	for _, field := range []piece{{"description", node.Description, indent}, {"type", node.Type, indent}} {
		if isLiteralBlock(field.text) {
			add([]entry{{key: field.key, lines: literalBlock(field)}}, nil)
		} else if field.text != "" {
			add(e.remember(field, func() ([]entry, error) {
				if isPlain(field.text) {
					return render(yamlv2.MapSlice{{Key: field.key, Value: field.text}}, indent)
				}
				return renderThroughJSON(map[string]string{field.key: field.text}, indent)
			}))
		}
	}
	if constraints := schemapath.Constraints(node); constraints != nil {
		encoded, err := json.Marshal(constraints)
		add(nil, err)
		add(e.remember(piece{text: string(encoded), indent: indent}, func() ([]entry, error) { return renderConstraints(constraints, indent) }))
	}
	for key, step := range map[string]schemapath.Step{"items": {Edge: schemapath.Items}, "additionalProperties": {Edge: schemapath.Values}} {
		if child := step.In(node); child != nil {
			entries = append(entries, entry{key: key, child: child})
		}
	}
	if len(node.Properties) > 0 {
		entries = append(entries, entry{key: "properties"})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	return entries, failure
}

// isPlain reports whether text is sure to come out of a trip through JSON and the YAML parser as it went in.
func isPlain(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\t' })
}

// isLiteralBlock reports whether the library would write a text line by line as it is, after a |- sign.
func isLiteralBlock(text string) bool {
	return strings.Contains(text, "\n") && strings.TrimSpace(text) == text && !strings.Contains(text, " \n") && !strings.Contains(text, "\t") && isPlain(text)
}

func literalBlock(p piece) string {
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

func (e *Encoder) remember(p piece, render func() ([]entry, error)) ([]entry, error) {
	if known, ok := e.rendered.Load(p); ok {
		return known.([]entry), nil
	}
	entries, err := render()
	if err == nil {
		e.rendered.Store(p, entries)
	}
	return entries, err
}

// renderConstraints converts to the internal type and back first, as controller-gen does.
func renderConstraints(constraints *schemapath.Schema, indent int) ([]entry, error) {
	internal, converted := &apiextensions.JSONSchemaProps{}, &schemapath.Schema{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(constraints, internal, nil); err != nil {
		return nil, err
	}
	if err := apiextensionsv1.Convert_apiextensions_JSONSchemaProps_To_v1_JSONSchemaProps(internal, converted, nil); err != nil {
		return nil, err
	}
	return renderThroughJSON(converted, indent)
}

func renderThroughJSON[T any](object T, indent int) ([]entry, error) {
	var parsed map[string]any
	encoded, err := json.Marshal(object)
	if err != nil || yamlv2.Unmarshal(encoded, &parsed) != nil {
		return nil, errUnusual
	}
	var items yamlv2.MapSlice
	for key, value := range parsed {
		items = append(items, yamlv2.MapItem{Key: key, Value: value})
	}
	return render(items, indent)
}

// render has the library write a mapping at some indentation, which decides where it folds long lines.
func render(items yamlv2.MapSlice, indent int) ([]entry, error) {
	// Each list around the mapping indents it by two. The last key keeps the others from ending the document.
	var nested any = append(items, yamlv2.MapItem{Key: "end", Value: 0})
	for range indent / 2 {
		nested = []any{nested}
	}
	encoded, err := yamlv2.Marshal(nested)
	if err != nil {
		return nil, err
	}
	text := strings.Repeat(" ", indent) + string(encoded[indent:])
	var entries []entry
	start, offset := 0, 0
	for line := range strings.Lines(text) {
		if startsKey := len(line) > indent && !strings.ContainsRune(" -\n", rune(line[indent])); startsKey && offset > 0 {
			key, _, _ := strings.Cut(text[start+indent:], ":")
			entries, start = append(entries, entry{key: key, lines: text[start:offset]}), offset
		}
		offset += len(line)
	}
	if len(entries) != len(items) {
		return nil, errUnusual
	}
	return entries, nil
}
