package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"unicode"
)

// Documents splits the file as kubectl does: into JSON values if the file starts with one, and otherwise at each "---"
// line. The documents are not decoded yet. kubectl's own reader cannot be used, because it keeps no offsets and stops at
// the first error.
func (f *File) Documents() []*Document {
	var all []*Document
	start := 0
	if bytes.HasPrefix(bytes.TrimSpace(f.Text), []byte("{")) {
		decoder := json.NewDecoder(bytes.NewReader(f.Text))
		var err error
		for {
			var value json.RawMessage
			if err = decoder.Decode(&value); err != nil {
				break
			}
			start = int(decoder.InputOffset())
			all = append(all, &Document{File: f, start: start - len(value), end: start, isJSON: true})
		}
		if errors.Is(err, io.EOF) {
			return all
		}
		if len(all) > 1 {
			// After two values, kubectl no longer considers that the stream may be YAML.
			start = len(f.Text) - len(bytes.TrimLeft(f.Text[start:], " \t\r\n"))
			return append(all, f.invalidDocument(start, len(f.Text), BadSyntax, "a stream of JSON values must hold nothing else: "+err.Error()))
		}
		// The rest of the file is YAML. It starts after any white space that remains on the current line.
		line, _, _ := bytes.Cut(f.Text[start:], []byte("\n"))
		rest := bytes.TrimLeftFunc(line, unicode.IsSpace)
		start += len(line) - len(rest)
		if len(rest) == 0 {
			start = min(start+1, len(f.Text))
		}
	}
	return append(all, f.splitYAML(start)...)
}

func (f *File) splitYAML(start int) []*Document {
	var all []*Document
	end := start
	// kubectl splits lines only at line feeds, although the YAML parser also ends a line at a carriage return.
	for line := range bytes.Lines(f.Text[start:]) {
		offset := end
		end += len(line)
		rest, isSeparator := bytes.CutPrefix(line, []byte("---"))
		if !isSeparator {
			continue
		}
		rest = bytes.TrimSpace(rest)
		bad := len(rest) > 0 && rest[0] != '#'
		if offset == start && !bad {
			continue // a leading separator stays in its document
		}
		all, start = append(all, &Document{File: f, start: start, end: offset}), end
		switch {
		case bad && bytes.HasPrefix(bytes.TrimLeft(line[len("---"):], " \t"), []byte("\r")):
			all = append(all, f.invalidDocument(offset, end, LoneCR, "its lines end with a carriage return alone, which kubectl does not accept after ---"))
		case bad:
			all = append(all, f.invalidDocument(offset, end, BadSyntax, "only a comment may follow --- on its line"))
		case len(rest) > 0:
			all = append(all, &Document{File: f, start: offset, end: end, isSeparator: true})
		}
	}
	return append(all, &Document{File: f, start: start, end: len(f.Text)})
}

func (f *File) invalidDocument(start, end int, reason Reason, message string) *Document {
	firstLine := f.Text[start:end]
	if i := bytes.IndexAny(firstLine, "\r\n"); i >= 0 {
		firstLine = firstLine[:i]
	}
	return &Document{File: f, start: start, end: end, Err: &Error{reason, f.position(start, len(firstLine)), message}}
}
