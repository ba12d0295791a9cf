// Package edit describes repairs to comments and struct tags. A rule says what to change, and its pass later turns
// that into bytes.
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

// Edits is a part of a repair.
type Edits []change

// change is one edit of a file. It has no function if it cannot be made, and then spoils its whole repair.
type change struct {
	file *ast.File
	edit func(source) report.Edit
}

// Fix is a whole repair.
type Fix struct {
	safe   bool
	effect string
	edits  Edits
}

// Safe returns a fix that keeps the JSON that Go reads and writes, and has a CRD that installed accept exactly the
// same objects.
func Safe(parts ...Edits) *Fix { return &Fix{safe: true, edits: slices.Concat(parts...)} }

// Unsafe returns a fix that does not, with a phrase that says what it changes.
func Unsafe(effect string, parts ...Edits) *Fix {
	return &Fix{effect: effect, edits: slices.Concat(parts...)}
}

// Resolve returns the bytes to replace, in the files whose content it is given. The result is nil if there is no edit,
// or if one cannot be made.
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

// source is a file that edits are made in.
type source struct {
	tokens  *token.File
	content []byte
}

// lineBefore returns the text between the start of a position's line and the position.
func (s source) lineBefore(pos token.Pos) string {
	before := s.content[:s.tokens.Offset(pos)]
	return strings.TrimPrefix(string(before[bytes.LastIndexByte(before, '\n')+1:]), report.BOM)
}

func (s source) replace(start, end token.Pos, text string) report.Edit {
	if line, _, _ := bytes.Cut(s.content, []byte("\n")); bytes.HasSuffix(line, []byte("\r")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return report.Edit{File: s.tokens.Name(), Start: s.tokens.Offset(start), End: s.tokens.Offset(end), Text: text}
}

// Replace puts text in the place of a range of a file.
func Replace(file *ast.File, start, end token.Pos, text string) Edits {
	return Edits{{file, func(s source) report.Edit { return s.replace(start, end, text) }}}
}
