package rules

import (
	"bytes"
	"go/ast"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
)

// edits is a repair in the making. An edit with no file stands for one that cannot be made, and spoils the repair.
type edits []report.Edit

func (e edits) fix(safe bool, effect string) *report.Fix {
	if len(e) == 0 || slices.ContainsFunc(e, func(edit report.Edit) bool { return edit.File == "" }) {
		return nil
	}
	return &report.Fix{Safe: safe, Effect: effect, Edits: e}
}

// safe returns a fix that keeps the JSON that Go reads and writes, and all that an installable CRD accepts.
func safe(parts ...edits) *report.Fix { return slices.Concat(parts...).fix(true, "") }

// unsafe returns a fix that does not, with a phrase that says what it changes.
func unsafe(effect string, parts ...edits) *report.Fix {
	return slices.Concat(parts...).fix(false, effect)
}

// sourceFile is a file that edits are made in.
type sourceFile struct {
	tokens  *token.File
	content []byte
	// name is empty if the file must not be edited.
	name string
}

func (p *Pass) open(file *ast.File) sourceFile {
	tokens := p.Program.Fset.File(file.FileStart)
	f := sourceFile{tokens: tokens, content: p.Program.Source(tokens.Name())}
	module := p.PackageOf(file).Module
	if module == nil || !module.Main || ast.IsGenerated(file) || strings.HasPrefix(filepath.Base(tokens.Name()), "zz_generated") {
		return f
	}
	f.name = tokens.Name()
	return f
}

// lineBefore returns the text between the start of a position's line and the position.
func (f sourceFile) lineBefore(pos token.Pos) string {
	before := f.content[:min(f.tokens.Offset(pos), len(f.content))]
	return strings.TrimPrefix(string(before[bytes.LastIndexByte(before, '\n')+1:]), report.BOM)
}

func (f sourceFile) replace(start, end token.Pos, text string) edits {
	if line, _, _ := bytes.Cut(f.content, []byte("\n")); bytes.HasSuffix(line, []byte("\r")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return edits{{File: f.name, Start: f.tokens.Offset(start), End: f.tokens.Offset(end), Text: text}}
}

// rewrite replaces a marker's text, touching only the part that differs.
func (p *Pass) rewrite(m *markers.Marker, text string) edits {
	same := 0
	if head, _, ok := strings.Cut(text, "="); ok && strings.HasPrefix(m.Text, head+"=") {
		same = len(head) + 1
	}
	return p.open(m.File).replace(m.Pos+token.Pos(same), m.End(), text[same:])
}

// remove deletes the lines of markers, or only the comment where code shares the line.
func (p *Pass) remove(list ...*markers.Marker) edits {
	var all edits
	for _, m := range list {
		f := p.open(m.File)
		before := f.lineBefore(m.Comment.Pos())
		code := strings.TrimRight(before, " \t")
		edit := f.replace(m.Comment.Pos()-token.Pos(len(before)-len(code)), m.Comment.End(), "")
		if end := edit[0].End; code == "" && end < len(f.content) {
			edit[0].End += bytes.IndexByte(f.content[end:], '\n') + 1
		}
		all = append(all, edit...)
	}
	return all
}

// add puts comment lines directly above a declaration, leaving out those that it has already.
func (p *Pass) add(d *api.Decl, lines ...string) edits {
	start := d.Start()
	f := p.open(d.File)
	indent, text := f.lineBefore(start), ""
	if code := strings.TrimLeft(indent, " \t"); code != "" {
		indent = indent[:len(indent)-len(code)] + "\t"
		text = "\n" + indent
	}
	added := false
	for _, line := range lines {
		if !slices.ContainsFunc(d.Markers, func(m *markers.Marker) bool { return m.Text == line }) {
			text, added = text+"// "+line+"\n"+indent, true
		}
	}
	if !added {
		return nil
	}
	return f.replace(start, start, text)
}

var jsonPair = regexp.MustCompile(`(?:^|\s)(json:"(?:[^"\\]|\\.)*")`)

// retag sets the value of a field's json tag, and keeps its other tags.
func (p *Pass) retag(f *api.Field, value string) edits {
	pair, whole := "json:"+strconv.Quote(value), f.Tag.Whole()
	if at := jsonPair.FindStringSubmatchIndex(whole); f.Tag.Present && at != nil {
		return p.replaceTag(f, whole[:at[2]]+pair+whole[at[3]:])
	}
	return p.replaceTag(f, strings.TrimSpace(pair+" "+whole))
}

func (p *Pass) replaceTag(f *api.Field, whole string) edits {
	if len(f.Syntax.Names) > 1 {
		return edits{{}} // the fields would share one name
	}
	literal := "`" + whole + "`"
	if !strconv.CanBackquote(whole) {
		literal = strconv.Quote(whole)
	}
	if old := f.Tag.Literal; old != nil {
		return p.open(f.File).replace(old.Pos(), old.End(), literal)
	}
	return p.open(f.File).replace(f.Written().End(), f.Written().End(), " "+literal)
}
