package copies

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
)

// crdText is one CRD as it is written in a file.
type crdText struct {
	file       *yamldoc.File
	isTemplate bool
	// masked is the file with its template actions overwritten, so that it parses and every byte keeps its offset. actions holds
	// where those are.
	masked   *yamldoc.File
	actions  []yamldoc.Span
	document *yamldoc.Document
	// specPrefix is "spec.", or "" if the document is only the spec of a CRD, which a template includes.
	specPrefix string
}

// findCRD returns the document of a file that has the spec of a CRD, or nil.
func findCRD(file *yamldoc.File, isTemplate bool, definition *compare.CRD) *crdText {
	t := &crdText{file: file, isTemplate: isTemplate, masked: file}
	if isTemplate {
		t.masked, t.actions = objects.MaskActions(file)
	}
	plural := definition.Spec.Names.Plural
	for _, t.document = range t.masked.Documents() {
		if !bytes.Contains(t.document.Text(), []byte(plural)) {
			continue
		}
		t.document.Decode()
		root, _ := t.document.Value.(map[string]any)
		spec, isWhole := root["spec"].(map[string]any)
		if t.specPrefix = "spec."; !isWhole {
			spec, t.specPrefix = root, ""
		}
		foundPlural, _, _ := unstructured.NestedString(spec, "names", "plural")
		group, _ := t.specPart("group")
		if _, isTemplated := t.firstActionIn(group); foundPlural == plural && (isTemplated || spec["group"] == definition.Spec.Group) {
			return t
		}
	}
	return nil
}

// part is a key of a mapping with its value. Its span starts at the key, and ends before the last line break.
type part struct {
	yamldoc.Span
	at report.Position
}

func (t *crdText) specPart(key string) (part, bool) { return t.part(t.specPrefix + key) }

// part returns the key at a path. isBlock is false if the key is missing, or does not start a line of block-style YAML.
func (t *crdText) part(path string) (p part, isBlock bool) {
	match := t.document.Root().Locate(path)
	p.at, p.Start = match.Position, t.masked.Offset(match.Position)
	indent, first := p.at.Column-1, t.masked.Line(p.at.Line)
	if p.End = p.Start; match.Rest != "" || indentation(first) != indent || bytes.HasPrefix(bytes.TrimSpace(t.document.Text()), []byte("{")) {
		return p, false
	}
	p.End = t.endOfBlock(p.at.Line, indent)
	return p, true
}

// endOfBlock returns the offset at which the value of the key on a line ends. Comments after its last line are not part of it.
func (t *crdText) endOfBlock(keyLine, indent int) int {
	last := keyLine
	for number := keyLine + 1; t.masked.Line(number) != nil; number++ {
		line := t.masked.Line(number)
		content := bytes.TrimSpace(line)
		if len(content) == 0 || content[0] == '#' {
			continue
		}
		isItem := indentation(line) == indent && (bytes.HasPrefix(content, []byte("- ")) || string(content) == "-")
		if indentation(line) <= indent && !isItem {
			break
		}
		last = number
	}
	return t.endOfLine(last)
}

func (t *crdText) endOfLine(number int) int {
	return t.masked.Offset(report.Position{Line: number, Column: 1}) + len(t.masked.Line(number))
}

func indentation(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " ")) }

// firstActionIn returns the position of the first template action in a part. An action that only prints braces does not count.
// If the key has no value in the text, an action on the next line is taken to write it.
func (t *crdText) firstActionIn(p part) (at report.Position, found bool) {
	if bytes.HasSuffix(bytes.TrimSpace(t.masked.Text[p.Start:p.End]), []byte(":")) {
		p.End = len(t.file.Text)
	}
	for _, action := range t.actions {
		if p.Start <= action.Start && action.Start < p.End {
			return report.Position{File: t.file.Name, Line: p.at.Line + bytes.Count(t.file.Text[p.Start:action.Start], []byte("\n"))}, true
		}
	}
	return at, false
}

// hasCommentIn reports whether a part has a YAML comment. A # may also be inside a description, so the parser has to tell.
func (t *crdText) hasCommentIn(p part) bool {
	var hasComment func(*yaml.Node) bool
	hasComment = func(n *yaml.Node) bool {
		return n.HeadComment+n.LineComment+n.FootComment != "" || slices.ContainsFunc(n.Content, hasComment)
	}
	var root yaml.Node
	text := t.masked.Text[p.Start-(p.at.Column-1) : p.End]
	return bytes.Contains(text, []byte("#")) && yaml.Unmarshal(text, &root) == nil && hasComment(&root)
}

// edit replaces a span of a text.
type edit struct {
	yamldoc.Span
	text []byte
}

// replacement returns the edit that gives a part the text of a key in the generated CRD, with this file's indentation and line
// endings.
func (t *crdText) replacement(p part, generated *crdText, key string) edit {
	from, _ := generated.specPart(key)
	lines := bytes.Split(generated.file.Text[from.Start:from.End], []byte("\n"))
	for i, line := range lines {
		if i > 0 && len(line) > 0 {
			lines[i] = append(bytes.Repeat([]byte(" "), p.at.Column-1), line[min(from.at.Column-1, indentation(line)):]...)
		}
	}
	text := bytes.Join(lines, t.lineEnd())
	if t.isTemplate {
		text = bytes.ReplaceAll(text, []byte("{{"), []byte("{{ `{{` }}"))
	}
	return edit{p.Span, text}
}

func (t *crdText) lineEnd() []byte {
	if bytes.Contains(t.file.Text, []byte("\r\n")) {
		return []byte("\r\n")
	}
	return []byte("\n")
}

// applyEdits returns a text with edits that do not overlap.
func applyEdits(text []byte, edits []edit) (edited []byte) {
	copied := 0
	for _, e := range slices.SortedFunc(slices.Values(edits), func(a, b edit) int { return a.Start - b.Start }) {
		edited, copied = append(append(edited, text[copied:e.Start]...), e.text...), e.End
	}
	return append(edited, text[copied:]...)
}
