package lsp

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"github.com/crdlint/crdlint/internal/report"
)

// positionEncoding is the unit in which a client counts columns.
type positionEncoding protocol.PositionEncodingKind

// negotiateEncoding returns the first of the client's encodings that the server knows, or else UTF-16, which every client supports.
func negotiateEncoding(offered []protocol.PositionEncodingKind) positionEncoding {
	for _, kind := range offered {
		for _, known := range []protocol.PositionEncodingKind{protocol.PositionEncodingKindUTF8, protocol.PositionEncodingKindUTF16, protocol.PositionEncodingKindUTF32} {
			if kind == known {
				return positionEncoding(known)
			}
		}
	}
	return positionEncoding(protocol.PositionEncodingKindUTF16)
}

// firstCharSize returns the length of a text's first character, in bytes and in the encoding's units.
func (e positionEncoding) firstCharSize(text []byte) (size int, units uint32) {
	r, size := utf8.DecodeRune(text)
	switch protocol.PositionEncodingKind(e) {
	case protocol.PositionEncodingKindUTF8:
		return size, uint32(size)
	case protocol.PositionEncodingKindUTF32:
		return size, 1
	}
	return size, uint32(utf16.RuneLen(r))
}

// lineAt returns the byte offset and the text of a line, counting lines from 0. A line past the end of the text is empty.
func lineAt(text []byte, number int) (start int, line []byte) {
	for line := range bytes.Lines(text) {
		if number <= 0 {
			return start, bytes.TrimRight(line, "\r\n")
		}
		start, number = start+len(line), number-1
	}
	return start, nil
}

// offset converts a protocol position to a byte offset. As the protocol requires, a column past the end of a line means the
// end of that line.
func (e positionEncoding) offset(text []byte, at protocol.Position) int {
	start, line := lineAt(text, int(at.Line))
	done := 0
	for column := uint32(0); column < at.Character && done < len(line); {
		size, units := e.firstCharSize(line[done:])
		done, column = done+size, column+units
	}
	return start + done
}

func (e positionEncoding) position(text []byte, offset int) protocol.Position {
	before := text[:offset]
	at := protocol.Position{Line: uint32(bytes.Count(before, []byte("\n")))}
	for line := before[bytes.LastIndexByte(before, '\n')+1:]; len(line) > 0; {
		size, units := e.firstCharSize(line)
		line, at.Character = line[size:], at.Character+units
	}
	return at
}

func (e positionEncoding) rangeBetween(text []byte, start, end int) protocol.Range {
	return protocol.Range{Start: e.position(text, start), End: e.position(text, end)}
}

// findingLine returns the byte offset and the text of a finding's line. It skips a byte order mark, as a finding's columns do.
func findingLine(text []byte, at report.Position) (start int, line []byte) {
	start, line = lineAt(text, at.Line-1)
	if rest, marked := bytes.CutPrefix(line, []byte(report.BOM)); marked {
		return start + len(report.BOM), rest
	}
	return start, line
}

// underlinedRange returns the part of its line that a finding underlines.
func (e positionEncoding) underlinedRange(text []byte, at report.Position) protocol.Range {
	start, line := findingLine(text, at)
	from := min(max(at.Column-1, 0), len(line))
	return e.rangeBetween(text, start+from, start+min(from+at.Length, len(line)))
}

// editBetween returns a single edit that turns the old text (before) into the new text (after). The edit leaves out the lines
// that both start or end with.
func (e positionEncoding) editBetween(before, after []byte) protocol.TextEdit {
	start := 0
	for line := range bytes.Lines(before) {
		if !bytes.HasSuffix(line, []byte("\n")) || !bytes.HasPrefix(after[start:], line) {
			break
		}
		start += len(line)
	}
	kept := 0
	for kept < min(len(before), len(after))-start && before[len(before)-1-kept] == after[len(after)-1-kept] {
		kept++
	}
	for kept > 0 && len(before)-kept > start && before[len(before)-kept-1] != '\n' {
		kept--
	}
	return protocol.TextEdit{Range: e.rangeBetween(before, start, len(before)-kept), NewText: string(after[start : len(after)-kept])}
}
