// Package edit builds the automatic fixes that rules attach to findings. Most fixes change marker comments or struct
// tags.
//
// A fix is built in two steps, because rules never read files. First a rule describes the change with functions such as
// AddMarkers, RemoveMarkers, RewriteMarker and SetJSONTag, which return Edits, and wraps the Edits in Safe or Unsafe.
// Later the rules package calls Fix.Resolve with the content of the files. Resolve computes the byte offsets and the
// replacement text, with the indentation and line endings of each file.
//
// Start with Fix in this file. markers.go edits markers, tags.go edits struct tags, and guard.go and schemaless.go hold
// two larger fixes that several rules share.
package edit

import (
	"bytes"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/report"
)

// Edits is a list of changes to source files. Safe and Unsafe combine one or more such lists into a Fix.
type Edits []change

// change is one edit of a file. A nil edit function stands for an edit that cannot be made; Resolve then drops the
// whole Fix that contains the change.
type change struct {
	file *ast.File
	edit func(source) report.Edit
	adds []AddedMarker
}

// AddedMarker is a marker line that a fix gives to a file, type or field which had no marker of that name there.
type AddedMarker struct {
	Node ast.Node
	Text string
}

// AddedMarkers returns the markers that the fix adds.
func (f *Fix) AddedMarkers() (all []AddedMarker) {
	for _, c := range f.edits {
		all = append(all, c.adds...)
	}
	return all
}

// Fix is all the edits that fix one finding. They are applied together or not at all.
type Fix struct {
	safe   bool
	effect string
	edits  Edits
}

// Safe returns a fix that does not change the API: Go reads and writes the same JSON as before, and a CRD that could be
// installed before the fix accepts exactly the same objects after it.
func Safe(parts ...Edits) *Fix { return &Fix{safe: true, edits: slices.Concat(parts...)} }

// Unsafe returns a fix that may change Go's JSON or the objects that the CRD accepts. The effect argument tells the
// user what changes, as in "makes the CRD refuse negative numbers".
func Unsafe(effect string, parts ...Edits) *Fix {
	return &Fix{effect: effect, edits: slices.Concat(parts...)}
}

// Resolve converts the fix to replacements of byte ranges. It reads each file through the content callback. The result
// is nil if the fix has no edits, if one of them cannot be made, or if one is in a file that crdlint must not change,
// such as a dependency or a generated file.
func (f *Fix) Resolve(fset *token.FileSet, packageOf func(*ast.File) *load.Package, content func(file string) []byte) *report.Fix {
	if len(f.edits) == 0 {
		return nil
	}
	resolved := &report.Fix{Safe: f.safe, Effect: f.effect}
	for _, c := range f.edits {
		if c.edit == nil || !packageOf(c.file).MayEdit(fset, c.file) {
			return nil
		}
		tokens := fset.File(c.file.FileStart)
		resolved.Edits = append(resolved.Edits, c.edit(source{tokens, content(tokens.Name())}))
	}
	return resolved
}

// source is the content of a file to edit, with the table that converts its positions to byte offsets.
type source struct {
	tokens  *token.File
	content []byte
}

// linePrefix returns the text between the start of a position's line and the position.
func (s source) linePrefix(pos token.Pos) string {
	before := s.content[:s.tokens.Offset(pos)]
	return strings.TrimPrefix(string(before[bytes.LastIndexByte(before, '\n')+1:]), report.BOM)
}

func (s source) replace(start, end token.Pos, text string) report.Edit {
	if line, _, _ := bytes.Cut(s.content, []byte("\n")); bytes.HasSuffix(line, []byte("\r")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return report.Edit{File: s.tokens.Name(), Start: s.tokens.Offset(start), End: s.tokens.Offset(end), Text: text}
}

// Replace replaces the source text from start to end with text.
func Replace(file *ast.File, start, end token.Pos, text string) Edits {
	return Edits{{file: file, edit: func(s source) report.Edit { return s.replace(start, end, text) }}}
}
