package report

import (
	"bytes"
	"slices"
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// BOM is the UTF-8 byte order mark. Editors hide it, so columns do not count it.
const BOM = "\ufeff"

// lineIndex finds lines in sources, reading each file once.
type lineIndex struct {
	source func(file string) []byte
	files  map[string]*indexedFile
}

type indexedFile struct {
	content []byte
	starts  []int
	// checkpoints has an entry about every checkpointGap bytes. With them, a UTF-16 column on a very long line can be
	// computed without scanning the whole line.
	checkpoints []checkpoint
}

// checkpoint is a byte offset in a file, with the number of UTF-16 code units before that offset.
type checkpoint struct{ offset, units int }

const checkpointGap = 256

func (r *Report) newLineIndex() *lineIndex {
	return &lineIndex{source: r.Sources.Source, files: map[string]*indexedFile{}}
}

func (x *lineIndex) file(name string) *indexedFile {
	if file := x.files[name]; file != nil {
		return file
	}
	file := &indexedFile{}
	x.files[name] = file
	if x.source != nil {
		file.content = x.source(name)
	}
	if file.content != nil {
		file.starts = []int{len(file.content) - len(bytes.TrimPrefix(file.content, []byte(BOM)))}
		for i, b := range file.content {
			if b == '\n' {
				file.starts = append(file.starts, i+1)
			}
		}
	}
	return file
}

// splitLine returns the position's line in three parts: before, inside and after the underlined bytes. It copies nothing.
func (x *lineIndex) splitLine(at Position) (before, inside, after []byte, ok bool) {
	file := x.file(at.File)
	if at.Line < 1 || at.Line > len(file.starts) {
		return nil, nil, nil, false
	}
	line := file.content[file.starts[at.Line-1]:]
	if at.Line < len(file.starts) {
		line = file.content[file.starts[at.Line-1] : file.starts[at.Line]-1]
	}
	line = bytes.TrimSuffix(line, []byte("\r"))
	start := min(max(at.Column-1, 0), len(line))
	end := min(start+at.Length, len(line))
	return line[:start], line[start:end], line[end:], true
}

// snippetMargin is the most characters that a snippet shows of each part of a line: before, inside and after the underline.
const snippetMargin = 120

// excerpt returns the same three parts as splitLine, ready to print: long parts are shortened, and control characters
// escaped.
func (x *lineIndex) excerpt(at Position) (before, inside, after string, ok bool) {
	left, middle, right, ok := x.splitLine(at)
	if !ok {
		return "", "", "", false
	}
	// A line can be as long as a whole file, so cut each part to the bytes that could be shown before decoding it.
	const window = (snippetMargin + 2) * utf8.UTFMax
	before = string(left[max(len(left)-window, 0):])
	inside, after = string(middle[:min(len(middle), window)]), string(right[:min(len(right), window)])
	if runes := []rune(before); len(runes) > snippetMargin {
		before = "..." + string(runes[len(runes)-snippetMargin:])
	}
	if runes := []rune(inside); len(runes) > snippetMargin {
		inside, after = string(runes[:snippetMargin]), "..."
	}
	if runes := []rune(after); len(runes) > snippetMargin {
		after = string(runes[:snippetMargin]) + "..."
	}
	show := func(text string) string { return strings.ReplaceAll(Printable(text), "\t", "    ") }
	return show(before), show(inside), show(after), true
}

// utf16UnitsBefore returns how many UTF-16 code units the content has before an offset.
func (f *indexedFile) utf16UnitsBefore(offset int) int {
	if f.checkpoints == nil {
		f.checkpoints = []checkpoint{{}}
		for at := (checkpoint{}); at.offset < len(f.content); {
			at = f.advance(at, at.offset+checkpointGap)
			f.checkpoints = append(f.checkpoints, at)
		}
	}
	after := sort.Search(len(f.checkpoints), func(i int) bool { return f.checkpoints[i].offset > offset })
	return f.advance(f.checkpoints[after-1], offset).units
}

func (f *indexedFile) advance(at checkpoint, to int) checkpoint {
	for at.offset < min(to, len(f.content)) {
		r, size := utf8.DecodeRune(f.content[at.offset:])
		at = checkpoint{at.offset + size, at.units + utf16.RuneLen(r)}
	}
	return at
}

// position returns the line and column of a byte offset.
func (x *lineIndex) position(name string, offset int) Position {
	starts := x.file(name).starts
	line, _ := slices.BinarySearch(starts, offset+1)
	if line == 0 {
		return Position{File: name, Line: 1, Column: 1}
	}
	return Position{File: name, Line: line, Column: offset - starts[line-1] + 1}
}

// utf16Columns returns the position's first column and the one after its end, in UTF-16 code units.
func (x *lineIndex) utf16Columns(at Position) (start, end int) {
	before, inside, _, ok := x.splitLine(at)
	if !ok {
		return at.Column, at.Column + at.Length
	}
	file := x.file(at.File)
	line := file.starts[at.Line-1]
	column := func(offset int) int { return file.utf16UnitsBefore(line+offset) - file.utf16UnitsBefore(line) + 1 }
	return column(len(before)), column(len(before) + len(inside))
}
