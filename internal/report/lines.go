package report

import (
	"bytes"
	"slices"
	"unicode/utf16"
)

// BOM is the UTF-8 byte order mark. Editors hide it, so columns do not count it.
const BOM = "\ufeff"

// lineIndex finds lines in sources, reading each file once.
type lineIndex struct {
	source func(file string) []byte
	files  map[string]indexedFile
}

type indexedFile struct {
	content []byte
	starts  []int
}

func (r *Report) lines() *lineIndex {
	return &lineIndex{source: r.Source, files: map[string]indexedFile{}}
}

func (x *lineIndex) file(name string) indexedFile {
	file, ok := x.files[name]
	if ok || x.source == nil {
		return file
	}
	if file.content = x.source(name); file.content != nil {
		file.starts = []int{len(file.content) - len(bytes.TrimPrefix(file.content, []byte(BOM)))}
		for i, b := range file.content {
			if b == '\n' {
				file.starts = append(file.starts, i+1)
			}
		}
	}
	x.files[name] = file
	return file
}

// split returns the position's line in three parts: before, inside and after the underlined bytes.
func (x *lineIndex) split(at Position) (before, inside, after string, ok bool) {
	file := x.file(at.File)
	if at.Line < 1 || at.Line > len(file.starts) {
		return "", "", "", false
	}
	line, _, _ := bytes.Cut(file.content[file.starts[at.Line-1]:], []byte("\n"))
	line = bytes.TrimSuffix(line, []byte("\r"))
	start := min(max(at.Column-1, 0), len(line))
	end := min(start+at.Length, len(line))
	return string(line[:start]), string(line[start:end]), string(line[end:]), true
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

// editorColumns returns the position's first column and the one after its end, in UTF-16 code units.
func (x *lineIndex) editorColumns(at Position) (start, end int) {
	before, inside, _, ok := x.split(at)
	if !ok {
		return at.Column, at.Column + at.Length
	}
	start = len(utf16.Encode([]rune(before))) + 1
	return start, start + len(utf16.Encode([]rune(inside)))
}
