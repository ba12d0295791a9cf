// Package yamldoc reads YAML and JSON files as kubectl does, finds the line of any field in them, and replaces an
// object in them without touching the rest.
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

// MaxSize bounds a file, and what a document's aliases expand to.
const MaxSize = 64 << 20

// ErrTooLarge means that a file is over MaxSize.
var ErrTooLarge = errors.New("the file is over 64 MiB")

// File is the text of a manifest.
type File struct {
	Name string
	// BuiltFrom is the kustomization file whose result this is, or "" for a file on disk.
	BuiltFrom string
	// Raw is what was read, and Text the same in UTF-8 with no BOM.
	Raw, Text []byte

	// lossy means that Raw has bytes that are invalid in its encoding, so that Text does not lead back to it.
	lossy bool
	// lines holds the offset of each line, as editors count them.
	lines []int
	// whole is the file that this one is an excerpt of, or nil. origins holds the offset there of each line.
	whole   *File
	origins []int
}

// ReadFile reads the file of a name, which may be a pipe.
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
	again, err := f.encode(f.Text)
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

// Shown returns Text with a line feed at the end of each line, for the snippets of a report. No offset moves.
func (f *File) Shown() []byte {
	shown := slices.Clone(f.Text)
	for _, start := range f.lines[1:] {
		shown[start-1] = '\n'
	}
	return shown
}

// encode returns text in the file's own encoding.
func (f *File) encode(text []byte) ([]byte, error) {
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
	if f.whole != nil {
		return f.whole.position(f.origins[line-1]+offset-f.lines[line-1], length)
	}
	return report.Position{File: f.Name, Line: line, Column: offset - f.lines[line-1] + 1, Length: length, BuiltFrom: f.BuiltFrom}
}
