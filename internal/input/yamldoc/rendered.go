package yamldoc

import (
	"bytes"

	"github.com/crdlint/crdlint/internal/report"
)

// RenderedFrom records that the file is the output of a template, so that its positions are those of the template. lines holds
// the number of the template's line for each line of the output.
func (f *File) RenderedFrom(template *File, lines []int) {
	f.template, f.templateLines = template, lines
}

// Template returns the template that the file was rendered from, or nil.
func (f *File) Template() *File { return f.template }

// Line returns a line of the text, counted from 1, without its line break. It returns nil if there is no such line.
func (f *File) Line(number int) []byte {
	if number < 1 || number > len(f.lines) {
		return nil
	}
	end := len(f.Text)
	if number < len(f.lines) {
		end = f.lines[number]
	}
	line := f.Text[f.lines[number-1]:end]
	return line[:len(bytes.TrimRight(line, "\r\n"))] // TrimRight alone gives nil for an empty line
}

// Offset returns the offset in Text of a position in the file.
func (f *File) Offset(at report.Position) int { return f.lines[at.Line-1] + at.Column - 1 }

// inTemplate converts a position in the output to one in the template. If an action has written the text there, the result
// covers the action's whole line.
func (f *File) inTemplate(at report.Position) report.Position {
	written := f.Line(at.Line)
	at.Line = f.templateLines[min(at.Line, len(f.templateLines))-1]
	source, end := f.template.Line(at.Line), min(at.Column-1+at.Length, len(written))
	if !bytes.HasPrefix(source, written[:end]) {
		at.Column, at.Length = indentation(source)+1, len(bytes.TrimSpace(source))
	}
	return at
}
