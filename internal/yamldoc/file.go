// Package yamldoc reads YAML and JSON files as kubectl does, and finds the line of any field in them.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/crdlint/crdlint/internal/report"
)

// MaxSize bounds a file, and what a document's aliases expand to.
const MaxSize = 64 << 20

// ErrTooLarge means that a file is over MaxSize.
var ErrTooLarge = errors.New("the file is over 64 MiB")

// File is the text of a manifest.
type File struct {
	Name string
	// Raw is what was read, and Text the same in UTF-8 with no BOM.
	Raw, Text []byte

	encoding encoding.Encoding
	// lines holds the offset of each line.
	lines []int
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
	f := &File{Name: name, Raw: raw, Text: raw, encoding: encoding.Nop, lines: []int{0}}
	for bom, candidate := range map[string]encoding.Encoding{
		report.BOM: unicode.UTF8BOM,
		"\xff\xfe": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"\xfe\xff": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		if bytes.HasPrefix(raw, []byte(bom)) {
			f.encoding = candidate
			if f.Text, err = candidate.NewDecoder().Bytes(raw); err != nil {
				return nil, fmt.Errorf("cannot decode %s: %w", name, err)
			}
		}
	}
	for i, b := range f.Text {
		if b == '\n' {
			f.lines = append(f.lines, i+1)
		}
	}
	return f, nil
}

// Encode returns text in the file's own encoding.
func (f *File) Encode(text []byte) ([]byte, error) { return f.encoding.NewEncoder().Bytes(text) }

// position returns the line and column of a byte offset in Text.
func (f *File) position(offset, length int) report.Position {
	line, _ := slices.BinarySearch(f.lines, offset+1)
	return report.Position{File: f.Name, Line: line, Column: offset - f.lines[line-1] + 1, Length: length}
}

// lineStart returns the offset of a line, counted from the one that holds an offset as line 1.
func (f *File) lineStart(from, line int) int {
	index := f.position(from, 0).Line - 1 + max(line, 1) - 1
	return max(f.lines[min(index, len(f.lines)-1)], from)
}
