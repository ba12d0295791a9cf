package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"sync"

	yamlv3 "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/report"
)

// Document is one YAML document or JSON value.
type Document struct {
	File *File
	// Start and End are its bytes in File.Text, without separator lines.
	Start, End int
	IsJSON     bool

	// tree gives positions. It is built only for a document that needs one.
	tree func() *yamlv3.Node
	// suspect means that a key may be repeated.
	suspect bool
	invalid *SyntaxError
}

// SyntaxError is why a document cannot be read.
type SyntaxError struct {
	At      report.Position
	Message string
}

// Documents splits the file as kubectl does: a stream of JSON values if it is one, and else at each line of "---".
func (f *File) Documents() []*Document {
	var all []*Document
	start := 0
	if bytes.HasPrefix(bytes.TrimSpace(f.Text), []byte("{")) {
		for decoder := json.NewDecoder(bytes.NewReader(f.Text)); ; {
			var value json.RawMessage
			err := decoder.Decode(&value)
			if errors.Is(err, io.EOF) {
				return all
			} else if err != nil {
				break // the rest may be YAML, whose errors also have better positions
			}
			start = int(decoder.InputOffset())
			all = append(all, f.newDocument(start-len(value), start, true))
		}
	}
	for i, offset := range f.lines {
		if offset < start || !bytes.HasPrefix(f.Text[offset:], []byte("---")) {
			continue
		}
		end := len(f.Text)
		if i+1 < len(f.lines) {
			end = f.lines[i+1]
		}
		all, start = append(all, f.newDocument(start, offset, false)), end
		if rest := bytes.TrimSpace(f.Text[offset+3 : end]); len(rest) > 0 && rest[0] != '#' {
			bad := f.newDocument(offset, end, false)
			bad.invalid = &SyntaxError{f.position(offset, end-offset), "only a comment may follow --- on its line"}
			all = append(all, bad)
		}
	}
	return append(all, f.newDocument(start, len(f.Text), false))
}

func (f *File) newDocument(start, end int, isJSON bool) *Document {
	d := &Document{File: f, Start: start, End: end, IsJSON: isJSON}
	d.tree = sync.OnceValue(d.parseTree)
	return d
}

// Text returns the document as it is written.
func (d *Document) Text() []byte { return d.File.Text[d.Start:d.End] }

var (
	errorLine = regexp.MustCompile(`(?s)^(?:error converting YAML to JSON: )?(?:yaml: )?(?:unmarshal errors:\s*)?(?:line (\d+): )?(.*)`)
	// parserError matches the errors whose line the YAML library counts from 0.
	parserError = regexp.MustCompile(`^did not find expected (?:key|node content|'-' indicator|',' or|<)`)
	anchor      = regexp.MustCompile(`(?:^|[\s\[{,:])&\w`)
)

// Decode returns the document's value as JSON has it, which is nil for an empty document.
func (d *Document) Decode() (any, *SyntaxError) {
	if d.invalid != nil {
		return nil, d.invalid
	}
	text, value := d.Text(), any(nil)
	if d.IsJSON {
		repeats, err := strictjson.UnmarshalStrict(text, &value, strictjson.DisallowDuplicateFields)
		d.suspect = len(repeats) > 0
		return value, d.syntaxError(err)
	}
	if bytes.Contains(text, []byte("*")) && anchor.Match(text) && expandedSize(d.tree(), map[*yamlv3.Node]int{}) > MaxSize {
		return nil, &SyntaxError{d.Locate("").Position, "its aliases expand to over 64 MiB"}
	}
	converted, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		// Strictness also objects when a key overrides a merged one, which is the point of merging.
		d.suspect = true
		converted, err = yaml.YAMLToJSON(text)
	}
	if err == nil {
		err = utiljson.Unmarshal(converted, &value)
	}
	return value, d.syntaxError(err)
}

func (d *Document) syntaxError(err error) *SyntaxError {
	if err == nil {
		return nil
	}
	match := errorLine.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	if parserError.MatchString(match[2]) {
		line++
	}
	at := d.File.position(min(d.File.lineStart(d.Start, line), max(d.End-1, d.Start)), 0)
	at.Column = 1
	if match[1] == "" {
		at = d.unplacedError(match[2], at)
	}
	return &SyntaxError{at, match[2]}
}

var unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)

// unplacedError finds the cause of an error to which the YAML library gives no line.
func (d *Document) unplacedError(message string, fallback report.Position) report.Position {
	culprit := bytes.IndexFunc(d.Text(), func(r rune) bool { return r == '\ufffd' || r < ' ' && r != '\t' && r != '\r' && r != '\n' })
	if match := unknownAnchor.FindStringSubmatch(message); match != nil {
		culprit = bytes.Index(d.Text(), []byte("*"+match[1]))
	} else if culprit < 0 {
		culprit = bytes.Index(d.Text(), []byte("{{"))
	}
	if culprit < 0 {
		return fallback
	}
	return d.File.position(d.Start+culprit, 1)
}

// expandedSize estimates the memory that a node takes once its aliases are copied, without copying them.
func expandedSize(n *yamlv3.Node, known map[*yamlv3.Node]int) int {
	const perNode = 16
	if n = resolve(n); n.Anchor != "" {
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
