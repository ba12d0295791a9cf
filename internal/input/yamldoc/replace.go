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

	"github.com/crdlint/crdlint/internal/report"
)

// Replacement is a new value for an object.
type Replacement struct {
	Node Node
	// Items leads from the document to the object, by its index in each List on the way.
	Items []int
	Value map[string]any
	// Moved returns the path in Value of a field of the old object, so that its comments can follow it.
	Moved func(path string) string
}

// Replaced is a file with new objects in it.
type Replaced struct {
	// Raw is in the file's own encoding, and Text in UTF-8.
	Raw, Text []byte
	// LostComments holds the objects that had comments for which their new text has no place.
	LostComments []report.Position
}

// Replace returns the file with some objects, given in its order, written anew, and every other byte as it was.
// It reads the result back, and fails if anything but those objects has changed. The documents are all of the file's.
func (f *File) Replace(documents []*Document, replacements []Replacement) (*Replaced, *Error) {
	if f.lossy {
		at := f.position(max(bytes.IndexRune(f.Text, utf8.RuneError), 0), 1)
		return nil, &Error{BadEncoding, at, "it has a byte that is invalid in its encoding, and would not survive"}
	}
	result, done := &Replaced{}, 0
	var spans *spanFinder
	for _, r := range replacements {
		if spans == nil || spans.doc != r.Node.Doc {
			spans = newSpanFinder(r.Node.Doc)
		}
		s, found := spans.find(r.Items)
		if !found || s.start < done {
			return nil, r.notSeparable("its text is shared with another object, through an alias or a merge")
		}
		text, keptComments, err := r.render(s)
		if err != nil {
			return nil, r.notSeparable(err.Error())
		}
		if !keptComments {
			result.LostComments = append(result.LostComments, r.position())
		}
		result.Text, done = append(append(result.Text, f.Text[done:s.start]...), text...), s.end
	}
	result.Text = append(result.Text, f.Text[done:]...)
	result.Raw, _ = f.encode(result.Text) // the result is read back next
	if !f.holdsTheSame(result.Raw, documents, replacements) {
		return nil, replacements[0].notSeparable("its new text would not read back the same, or would change another object, such as one with an alias of an anchor in it")
	}
	return result, nil
}

func (r Replacement) position() report.Position { return r.Node.Locate("").Position }

func (r Replacement) notSeparable(why string) *Error { return &Error{NotSeparable, r.position(), why} }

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

// holdsTheSame reports whether raw reads as the same documents, but for the replacements.
func (f *File) holdsTheSame(raw []byte, documents []*Document, replacements []Replacement) bool {
	reread, err := Read(f.Name, bytes.NewReader(raw))
	if err != nil {
		return false
	}
	byDocument := map[*Document][]Replacement{}
	for _, r := range replacements {
		byDocument[r.Node.Doc] = append(byDocument[r.Node.Doc], r)
	}
	return slices.EqualFunc(withContent(documents), withContent(reread.Documents()), func(before, after *Document) bool {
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

// withContent leaves out the blank documents, which come and go when a file stops looking like JSON.
func withContent(documents []*Document) []*Document {
	return slices.DeleteFunc(slices.Clone(documents), func(d *Document) bool { return len(bytes.TrimSpace(d.Text())) == 0 })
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

// sameJSON compares as JSON does, to which 1 and 1.0 are the same.
func sameJSON(a, b map[string]any) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
