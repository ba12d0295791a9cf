package yamldoc

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/report"
)

// Replacement is a new value for an object.
type Replacement struct {
	Node Node
	// Items is the object's index in each enclosing Kubernetes List, outermost first. It is empty for a top-level object.
	Items []int
	Value map[string]any
	// Moved maps the path of a field in the old object to its path in Value, so that the field keeps its comments.
	Moved func(path string) string
}

// Replaced is the content of a file after Replace.
type Replaced struct {
	// Raw is in the file's own encoding, and Text in UTF-8.
	Raw, Text []byte
	// LostComments holds the position of each object whose comments could not all be kept.
	LostComments []report.Position
}

// ReplaceObjects returns the file's content with some objects rewritten and every other byte unchanged. The caller must pass all
// of the file's documents, and the replacements in file order. As a safeguard, Replace parses the result again, and
// fails if anything other than those objects has changed.
func (f *File) ReplaceObjects(documents []*Document, replacements []Replacement) (*Replaced, *Error) {
	if f.lossy {
		at := f.position(max(bytes.IndexRune(f.Text, utf8.RuneError), 0), 1)
		return nil, &Error{BadEncoding, at, "it has a byte that is invalid in its encoding, and rewriting the file would change that byte"}
	}
	result, done := &Replaced{}, 0
	var spans *spanFinder
	for _, r := range replacements {
		if spans == nil || spans.doc != r.Node.Doc {
			spans = newSpanFinder(r.Node.Doc)
		}
		s, found := spans.find(r.Items)
		if !found || s.start < done {
			return nil, r.notSeparableError("its text is shared with another object, through an alias or a merge")
		}
		text, keptComments, err := r.render(s)
		if err != nil {
			return nil, r.notSeparableError(err.Error())
		}
		if !keptComments {
			result.LostComments = append(result.LostComments, r.position())
		}
		result.Text, done = append(append(result.Text, f.Text[done:s.start]...), text...), s.end
	}
	result.Text = append(result.Text, f.Text[done:]...)
	// An encoding error is caught by the comparison below.
	result.Raw, _ = f.Encode(result.Text)
	if !f.onlyReplacementsDiffer(result.Raw, documents, replacements) {
		return nil, replacements[0].notSeparableError("its new text would not parse to the intended value, or would change another object, such as one with an alias of a YAML anchor in this object")
	}
	return result, nil
}

func (r Replacement) position() report.Position { return r.Node.Locate("").Position }

func (r Replacement) notSeparableError(why string) *Error {
	return &Error{NotSeparable, r.position(), why}
}

// render writes the new value in the style, indentation and line ends of the span that it replaces.
func (r Replacement) render(s span) (text string, keptComments bool, err error) {
	old := slices.Concat(bytes.Repeat([]byte(" "), s.indent), r.Node.Doc.File.Text[s.start:s.end])
	var comments []comment
	keptComments = true
	if !r.Node.Doc.isJSON {
		comments, keptComments = commentsIn(old)
	}
	var lines []string
	if s.asJSON {
		var buffer bytes.Buffer
		err = report.EncodeJSON(&buffer, r.Value)
		lines, keptComments = splitLines(buffer.Bytes()), keptComments && len(comments) == 0
	} else {
		var encoded []byte
		encoded, err = yaml.Marshal(r.Value)
		lines = withComments(encoded, comments, r.Moved)
	}
	for i := 1; i < len(lines); i++ {
		if lines[i] != "" {
			lines[i] = strings.Repeat(" ", s.indent) + lines[i]
		}
	}
	return strings.Join(lines, s.lineEnd), keptComments, err
}

func splitLines(text []byte) []string {
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

// onlyReplacementsDiffer reports whether the new content parses to the same documents as before, except that each replaced
// object has its new value.
func (f *File) onlyReplacementsDiffer(raw []byte, documents []*Document, replacements []Replacement) bool {
	reread, err := Read(f.Name, bytes.NewReader(raw))
	if err != nil {
		return false
	}
	byDocument := map[*Document][]Replacement{}
	for _, r := range replacements {
		byDocument[r.Node.Doc] = append(byDocument[r.Node.Doc], r)
	}
	return slices.EqualFunc(nonBlankDocuments(documents), nonBlankDocuments(reread.Documents()), func(before, after *Document) bool {
		if byDocument[before] == nil {
			return bytes.Equal(before.Text(), after.Text())
		}
		after.Decode()
		for _, r := range byDocument[before] {
			object := objectAt(after.Value, r.Items)
			if object == nil || !sameJSON(object, r.Value) {
				return false
			}
			clear(object)
			maps.Copy(object, objectAt(before.Value, r.Items))
		}
		return reflect.DeepEqual(before.Value, after.Value) && bytes.Equal(before.IgnoredText(), after.IgnoredText())
	})
}

// nonBlankDocuments returns the documents that are not blank. Blank documents cannot be compared, because the same file is
// split with or without them depending on whether it starts like JSON.
func nonBlankDocuments(documents []*Document) []*Document {
	return lists.Filter(documents, func(d *Document) bool { return len(bytes.TrimSpace(d.Text())) > 0 })
}

func objectAt(value any, items []int) map[string]any {
	object, _ := value.(map[string]any)
	if len(items) == 0 {
		return object
	}
	if list, _ := object["items"].([]any); items[0] < len(list) {
		return objectAt(list[items[0]], items[1:])
	}
	return nil
}

// sameJSON reports whether a and b encode to the same JSON. Unlike reflect.DeepEqual, it treats 1 and 1.0 as equal.
func sameJSON(a, b map[string]any) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
