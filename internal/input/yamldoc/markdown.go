package yamldoc

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/crdlint/crdlint/internal/report"
)

// IsMarkdown reports whether a file name has a Markdown extension.
func IsMarkdown(name string) bool {
	return slices.Contains([]string{".md", ".markdown", ".mdx"}, strings.ToLower(filepath.Ext(name)))
}

// Example is YAML inside a Markdown file: a fenced block, or a shell here-document in one.
type Example struct {
	// File holds the YAML alone. Its positions are those in the Markdown file.
	*File
	// Expands means that the example is an unquoted here-document with a $, backtick or backslash, which a shell would
	// substitute.
	Expands bool
	// OtherLanguage means that the block mentions apiVersion but is not marked as YAML, as with JSON or Go code.
	OtherLanguage bool
}

// Examples returns the YAML in the fenced blocks of a Markdown file.
func (f *File) Examples() []Example {
	source := f.DisplayText()
	var all []Example
	_ = ast.Walk(newFenceParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if block, ok := node.(*ast.FencedCodeBlock); ok && entering {
			var lines []fencedLine
			for _, segment := range block.Lines().Sliced(0, block.Lines().Len()) {
				lines = append(lines, fencedLine{segment.Start, source[segment.Start:segment.Stop]})
			}
			all = append(all, f.examplesIn(languageOf(block, source), lines)...)
		}
		return ast.WalkContinue, nil
	})
	return all
}

// languageOf returns all the text after the opening fence, in lower case. The first word would not be enough, because
// MkDocs writes the language as { .yaml }.
func languageOf(block *ast.FencedCodeBlock, source []byte) string {
	if block.Info == nil {
		return ""
	}
	return strings.ToLower(string(block.Info.Value(source)))
}

// Start returns the place of the example's first line.
func (e Example) Start() report.Position { return e.position(0, 0) }

// fencedLine is a line of a block, without the indentation and quote marks of the Markdown around it.
type fencedLine struct {
	offset int
	text   []byte
}

// dropPrefix returns the line without the given number of leading bytes.
func (l fencedLine) dropPrefix(prefix int) fencedLine {
	return fencedLine{l.offset + prefix, l.text[prefix:]}
}

var (
	yamlLanguage = regexp.MustCompile(`^\W*ya?ml\b`)
	// hereDocumentStart matches <<EOF, <<-EOF and <<'EOF', but not the <<< of a here-string.
	hereDocumentStart = regexp.MustCompile(`(?:^|[^<])<<(-?)\s*(['"\\]?)([A-Za-z_][\w.-]*)`)
	apiVersionKey     = regexp.MustCompile(`\bapiVersion"?:`)
	yamlStart         = regexp.MustCompile(`^\s*(?:-|[\w"'./-]+:(?:\s|$))`)
)

func (f *File) examplesIn(language string, lines []fencedLine) []Example {
	first := slices.IndexFunc(lines, func(l fencedLine) bool { return !isBlankOrComment(bytes.TrimSpace(l.text)) })
	if first < 0 {
		return nil
	}
	// Shell commands are often labelled as YAML, and real YAML may contain a script with a here-document. So a block
	// counts as a command only if it has a here-document and its first line does not look like YAML.
	isCommand := slices.ContainsFunc(lines, func(l fencedLine) bool { return hereDocumentStart.Match(l.text) }) && !yamlStart.Match(lines[first].text)
	switch {
	case isCommand:
		return f.hereDocuments(lines)
	case yamlLanguage.MatchString(language), language == "" && hasAPIVersion(lines):
		return []Example{{File: f.excerpt(lines)}}
	case slices.ContainsFunc(lines, func(l fencedLine) bool { return apiVersionKey.Match(l.text) }):
		return []Example{{File: f.excerpt(lines), OtherLanguage: true}}
	}
	return nil
}

func hasAPIVersion(lines []fencedLine) bool {
	return slices.ContainsFunc(lines, func(l fencedLine) bool { return bytes.HasPrefix(bytes.TrimSpace(l.text), []byte("apiVersion:")) })
}

// hereDocuments returns the here-documents in a shell command that have an apiVersion line. The others could be scripts
// or configuration in any language.
func (f *File) hereDocuments(lines []fencedLine) []Example {
	var all []Example
	for i := 0; i < len(lines); i++ {
		start := hereDocumentStart.FindSubmatch(lines[i].text)
		if start == nil {
			continue
		}
		stripsTabs, isQuoted, word := len(start[1]) > 0, len(start[2]) > 0, start[3]
		var body []fencedLine
		for i++; i < len(lines); i++ {
			line := lines[i]
			if stripsTabs {
				line = line.dropPrefix(len(line.text) - len(bytes.TrimLeft(line.text, "\t")))
			}
			if bytes.Equal(bytes.Trim(line.text, "> \t\r\n"), word) {
				break
			}
			body = append(body, line)
		}
		body = withoutPrompts(body)
		if hasAPIVersion(body) {
			file := f.excerpt(body)
			all = append(all, Example{File: file, Expands: !isQuoted && bytes.ContainsAny(file.Text, "$`\\")})
		}
	}
	return all
}

// withoutPrompts removes the "> " that a terminal shows before each line of a here-document.
func withoutPrompts(lines []fencedLine) []fencedLine {
	if slices.ContainsFunc(lines, func(l fencedLine) bool { return !bytes.HasPrefix(l.text, []byte(">")) }) {
		return lines
	}
	for i, line := range lines {
		lines[i] = line.dropPrefix(len(line.text) - len(bytes.TrimPrefix(line.text[1:], []byte(" "))))
	}
	return lines
}

// excerpt returns some lines of f as a File of their own. It removes their common indentation, because an indented "---"
// does not separate documents.
func (f *File) excerpt(lines []fencedLine) *File {
	shared := len(f.Text)
	for _, line := range lines {
		if len(bytes.TrimSpace(line.text)) > 0 {
			shared = min(shared, indentation(line.text))
		}
	}
	part := &File{Name: f.Name, lossy: f.lossy, parent: f}
	for _, line := range lines {
		line = line.dropPrefix(min(shared, indentation(line.text)))
		part.lines, part.origins = append(part.lines, len(part.Text)), append(part.origins, line.offset)
		part.Text = append(part.Text, line.text...)
	}
	return part
}
