// Package yamldoc reads YAML and JSON files as kubectl does, finds the line of any field in them, and replaces an object
// in a file without changing the rest.
//
// Start with Read, which returns a File. File.Documents splits the file, and Document.Decode parses each document twice:
// with kubectl's parser for the value, and with yaml.v3 for positions. The positions are kept in a compact tree, the
// outline (outline.go), in which Node.Locate follows a field path such as spec.ports[0].name.
//
// File.Replace writes new values for some objects and keeps their comments. File.Examples extracts YAML from Markdown.
// limits.go rejects documents that would need too much memory. ReadPieces reads a file that is too large to hold.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crdlint/crdlint/internal/report"
)

// MaxSize is the limit, in bytes, on the size of a file and on the size that a document's aliases expand to.
const MaxSize = 64 << 20

// ErrTooLarge means that a file is over MaxSize.
var ErrTooLarge = errors.New("the file is over 64 MiB")

// File is the text of a manifest.
type File struct {
	Name string
	// BuiltFrom is the kustomization file that this text was built from. It is "" for a file on disk.
	BuiltFrom string
	// Raw is the bytes as they were read. Text is the same content in UTF-8, without a byte order mark.
	Raw, Text []byte

	// lossy means that Raw has bytes that are invalid in its encoding, so encoding Text again would not reproduce Raw.
	lossy bool
	// lines holds the offset in Text at which each line starts. As in editors, LF, CRLF and a lone CR each end a line.
	lines []int
	// parent is the Markdown file that this text was extracted from, or nil. origins[i] is the offset in the parent's
	// text at which line i of this text starts.
	parent  *File
	origins []int
	// template is the file that this text was rendered from, or nil. See RenderedFrom.
	template      *File
	templateLines []int
	// origin is set if this text is a Piece.
	origin *pieceOrigin
}

// ReadFile reads the named file, which may be a pipe.
func ReadFile(name string) (*File, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	if info, err := file.Stat(); err == nil && info.Size() > MaxSize {
		return nil, ErrTooLarge
	}
	return Read(name, file)
}

// Read reads a file to its end.
func Read(name string, r io.Reader) (*File, error) {
	raw, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > MaxSize {
		return nil, ErrTooLarge
	}
	f := &File{Name: name, Raw: raw, lines: []int{0}}
	if f.Text, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw); err != nil {
		return nil, fmt.Errorf("cannot decode %s: %w", name, err)
	}
	again, err := f.Encode(f.Text)
	f.lossy = err != nil || !bytes.Equal(again, raw)
	for i, b := range f.Text {
		if b == '\n' || f.isLoneCR(i) {
			f.lines = append(f.lines, i+1)
		}
	}
	return f, nil
}

func (f *File) isLoneCR(offset int) bool {
	return f.Text[offset] == '\r' && !bytes.HasPrefix(f.Text[offset:], []byte("\r\n"))
}

// DisplayText returns Text for the source snippets in a report. Each lone carriage return is replaced with a line feed,
// so all offsets stay valid.
func (f *File) DisplayText() []byte {
	if f.template != nil {
		return f.template.DisplayText()
	}
	shown := slices.Clone(f.Text)
	for _, start := range f.lines[1:] {
		shown[start-1] = '\n'
	}
	return shown
}

// IsLossy reports whether the file has bytes that are invalid in its encoding, which Encode cannot bring back.
func (f *File) IsLossy() bool { return f.lossy }

// Encode returns text in the file's own encoding.
func (f *File) Encode(text []byte) ([]byte, error) {
	own := encoding.Nop
	switch {
	case bytes.HasPrefix(f.Raw, []byte(report.BOM)):
		own = unicode.UTF8BOM
	case bytes.HasPrefix(f.Raw, []byte("\xff\xfe")):
		own = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(f.Raw, []byte("\xfe\xff")):
		own = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return own.NewEncoder().Bytes(text)
}

// position returns the line and column of a byte offset in Text.
func (f *File) position(offset, length int) report.Position {
	line, _ := slices.BinarySearch(f.lines, offset+1)
	if f.parent != nil {
		return f.parent.position(f.origins[line-1]+offset-f.lines[line-1], length)
	}
	at := report.Position{File: f.Name, Line: line, Column: offset - f.lines[line-1] + 1, Length: length, BuiltFrom: f.BuiltFrom}
	if f.template != nil {
		return f.inTemplate(at)
	} else if f.origin != nil {
		return f.origin.inWholeFile(at)
	}
	return at
}
