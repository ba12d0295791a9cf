package objects

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/input/yamldoc"
)

// This file reads Go templates, such as those of a Helm chart, without running them.

// action matches one template action. A comment may span several lines, and a string may hold braces.
const action = `\{\{(?:-?\s*/\*(?s:.*?)\*/\s*-?|(?:` + stringLiteral + `|[^}]|\}[^}])*)\}\}`

const stringLiteral = `"(?:[^"\\\n]|\\.)*"|` + "`[^`]*`"

var (
	// actionLine matches a line that has nothing but actions, such as {{- if .Values.enabled }}.
	actionLine   = regexp.MustCompile(`(?m)^[ \t]*(?:` + action + `[ \t]*)+\r?$`)
	inlineAction = regexp.MustCompile(action)
	// escapedText matches an action that only prints a string, which is how a template writes braces.
	escapedText = regexp.MustCompile(`\{\{\s*(` + stringLiteral + `)\s*\}\}`)
	nonWord     = regexp.MustCompile(`[^\w.-]+`)
)

func hasTemplatedName(u unstructured.Unstructured) bool {
	return strings.ContainsAny(u.GetAPIVersion()+u.GetName()+u.GetNamespace(), "{$")
}

// bareAction matches a template's braces outside of quotes and comments.
var bareAction = regexp.MustCompile(`(?m)^[^"'#\n]*\{[{%]`)

// IsInTemplatesFolder reports whether a file seems to be a template of a chart.
func IsInTemplatesFolder(name string) bool {
	return strings.Contains(filepath.ToSlash(name), "/templates/")
}

// asTemplate prepares a file that contains {{ for parsing. Outside a chart, a file that is valid YAML stays as it is, since its
// braces are then inside strings, as in a default value that is itself a template.
func asTemplate(text *yamldoc.File) *File {
	file := withoutActionLines(text)
	if file.lostActionLines && !IsInTemplatesFolder(text.Name) && Parse(text).Files[0].IsReadable() {
		return &File{File: text}
	}
	if IsInTemplatesFolder(text.Name) {
		file.File = withText(text, escapedText.ReplaceAllFunc(file.Text, unescape))
	}
	return file
}

// unescape returns what an action that matches escapedText prints.
func unescape(escaped []byte) []byte {
	text, err := strconv.Unquote(string(escapedText.FindSubmatch(escaped)[1]))
	if err != nil {
		return escaped
	}
	return []byte(text)
}

// withoutActionLines empties the lines that have only template actions, such as {{- if .Values.enabled }}. The content of
// every branch of a condition is kept, and line numbers do not change.
func withoutActionLines(text *yamldoc.File) *File {
	emptied := actionLine.ReplaceAllFunc(text.Text, func(lines []byte) []byte {
		if isOnlyEscapedText(lines) {
			return lines // this is text, such as the last line of a description
		}
		return bytes.Repeat([]byte("\n"), bytes.Count(lines, []byte("\n")))
	})
	return &File{File: withText(text, emptied), IsTemplate: true, lostActionLines: len(emptied) != len(text.Text)}
}

// MaskActions overwrites the actions of a template, so that the rest can be parsed and every byte keeps its offset. It also
// returns where the actions are, except those that only print a string with braces.
func MaskActions(text *yamldoc.File) (masked *yamldoc.File, actions []yamldoc.Span) {
	overwritten := slices.Clone(text.Text)
	overwrite := func(start, end int, filler byte) {
		for i := start; i < end; i++ {
			if b := overwritten[i]; b == '\n' || b == '\r' {
				filler = ' '
			} else {
				overwritten[i] = filler
			}
		}
	}
	for _, match := range inlineAction.FindAllIndex(text.Text, -1) {
		overwrite(match[0], match[1], 'x')
		if found := text.Text[match[0]:match[1]]; !isOnlyEscapedText(found) || !bytes.ContainsAny(unescape(found), "{}") {
			actions = append(actions, yamldoc.Span{Start: match[0], End: match[1]})
		}
	}
	for _, match := range actionLine.FindAllIndex(text.Text, -1) {
		if !isOnlyEscapedText(text.Text[match[0]:match[1]]) {
			overwrite(match[0], match[1], ' ')
		}
	}
	return withText(text, overwritten), actions
}

func isOnlyEscapedText(actions []byte) bool {
	return len(bytes.TrimSpace(escapedText.ReplaceAll(actions, nil))) == 0
}

// placeholderPrefix starts each word that withPlaceholders puts in place of a template action.
const placeholderPrefix = "template_"

// withPlaceholders replaces each action inside a line with one word, so that the rest of the file can be parsed. The word
// keeps the names in the action, which often say what the value is for: {{ .Values.name }} becomes
// template__.Values.name_.
func withPlaceholders(text *yamldoc.File) *yamldoc.File {
	text = withoutActionLines(text).File
	return withText(text, inlineAction.ReplaceAllFunc(text.Text, func(found []byte) []byte {
		return append([]byte(placeholderPrefix), nonWord.ReplaceAll(found, []byte("_"))...)
	}))
}

// IsTemplated reports whether a value from a Repository contains a placeholder for a template action. The real value is
// then unknown until the template is rendered.
func IsTemplated(value string) bool { return strings.Contains(value, placeholderPrefix) }

func withText(file *yamldoc.File, text []byte) *yamldoc.File {
	changed, err := yamldoc.Read(file.Name, bytes.NewReader(text))
	if err != nil {
		return file // the new text is over the size limit
	}
	return changed
}

// needsRendering reports whether a file is input for another tool, such as Helm, and cannot be applied as it is. If the
// file parses, braces in a value count as ordinary text (as in the arguments of a workflow), unless they are in an
// object's apiVersion, name or namespace, or the file is in a templates folder.
func (f *File) needsRendering() bool {
	hasName := func(d *yamldoc.Document) bool {
		content, _ := d.Value.(map[string]any)
		return hasTemplatedName(unstructured.Unstructured{Object: content})
	}
	if slices.ContainsFunc(f.Decoded, hasName) {
		return true
	}
	if !f.IsReadable() {
		// A file without an apiVersion is something else, such as an editor's settings.
		isOtherFile := !bytes.Contains(f.Text, []byte("apiVersion")) && (filepath.Ext(f.Name) == ".json" || !bytes.Contains(f.Text, []byte("kind")) && !isKustomization(f.Name))
		if isOtherFile || f.lostActionLines || bareAction.Match(f.Text) {
			return true
		}
	}
	return IsInTemplatesFolder(f.Name) && !f.IsTemplate && bytes.Contains(f.Text, []byte("{{"))
}
