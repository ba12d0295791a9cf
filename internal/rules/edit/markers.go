package edit

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
)

// RewriteMarker replaces a marker's text, touching only the part that differs.
func RewriteMarker(m *markers.Marker, text string) Edits {
	same := 0
	if head, _, ok := strings.Cut(text, "="); ok && strings.HasPrefix(m.Text, head+"=") {
		same = len(head) + 1
	}
	edits := Replace(m.File, m.Pos+token.Pos(same), m.End(), text[same:])
	if same == 0 {
		edits[0].adds = addedTo(m.Node, []string{text})
	}
	return edits
}

func addedTo(node ast.Node, lines []string) []AddedMarker {
	return lists.Map(lines, func(line string) AddedMarker { return AddedMarker{node, line} })
}

func syntaxOf(d *api.Decl) ast.Node {
	if d.Field != nil {
		return d.Field.Syntax
	}
	return d.Type.Spec
}

// RewriteAsLines replaces a marker's text with several comment lines.
func RewriteAsLines(m *markers.Marker, lines ...string) Edits {
	return Edits{{file: m.File, adds: addedTo(m.Node, lines), edit: func(s source) report.Edit {
		return s.replace(m.Pos, m.End(), strings.Join(lines, "\n"+s.linePrefix(m.Pos)))
	}}}
}

// RemoveMarkers deletes the lines of markers, or only the comment where code shares the line.
func RemoveMarkers(list ...*markers.Marker) Edits {
	var all Edits
	for _, m := range list {
		all = append(all, change{file: m.File, edit: func(s source) report.Edit {
			before := s.linePrefix(m.Comment.Pos())
			code := strings.TrimRight(before, " \t")
			edit := s.replace(m.Comment.Pos()-token.Pos(len(before)-len(code)), m.Comment.End(), "")
			if code == "" && edit.End < len(s.content) {
				edit.End += bytes.IndexByte(s.content[edit.End:], '\n') + 1
			}
			return edit
		}})
	}
	return all
}

// AddMarkers puts marker lines directly above a declaration. It skips the lines that the declaration already has.
func AddMarkers(d *api.Decl, lines ...string) Edits {
	missing := lists.Filter(lines, func(line string) bool {
		return !slices.ContainsFunc(d.Markers, func(m *markers.Marker) bool { return m.Text == line })
	})
	if len(missing) == 0 {
		return nil
	}
	return Edits{{file: d.File, adds: addedTo(syntaxOf(d), missing), edit: func(s source) report.Edit {
		indent, text := s.linePrefix(d.Start()), ""
		if code := strings.TrimLeft(indent, " \t"); code != "" {
			indent = indent[:len(indent)-len(code)] + "\t"
			text = "\n" + indent
		}
		for _, line := range missing {
			text += "// " + line + "\n" + indent
		}
		return s.replace(d.Start(), d.Start(), text)
	}}}
}

// MarkOptional returns the fix that makes a field optional. It changes only markers, so Go writes the same JSON as
// before.
func MarkOptional(f *api.Field) *Fix {
	return Unsafe("makes the CRD accept objects without "+f.JSONName, RemoveMarkers(f.Markers.AllActive(markers.Required)...), AddMarkers(&f.Decl, "+optional"))
}

// AddMarkerAfter inserts a new marker line directly below the marker m.
func AddMarkerAfter(m *markers.Marker, line string) Edits {
	return Edits{{file: m.File, edit: func(s source) report.Edit {
		return s.replace(m.End(), m.End(), "\n"+s.linePrefix(m.Pos)+line)
	}}}
}

// MoveToPackageLevel moves markers out of a declaration's doc comment or body, into a separate comment block above the
// declaration. controller-gen reads the markers of such a block as markers of the package. All the markers must belong
// to the same declaration.
func MoveToPackageLevel(list markers.List) Edits {
	file, group := list[0].File, list[0].Group
	index := slices.IndexFunc(file.Decls, func(decl ast.Decl) bool { return decl.End() > group.Pos() })
	if index < 0 {
		return nil
	}
	start, doc := file.Decls[index].Pos(), (*ast.CommentGroup)(nil)
	switch decl := file.Decls[index].(type) {
	case *ast.FuncDecl:
		doc = decl.Doc
	case *ast.GenDecl:
		doc = decl.Doc
	}
	var block, rest string
	for _, m := range list {
		block += m.Comment.Text + "\n"
	}
	if doc != group {
		if doc != nil {
			start = doc.Pos()
		}
		return slices.Concat(Replace(file, start, start, block+"\n"), RemoveMarkers(list...))
	}
	for _, comment := range doc.List {
		if !slices.ContainsFunc(list, func(m *markers.Marker) bool { return m.Comment == comment }) {
			rest += comment.Text + "\n"
		}
	}
	return Replace(file, doc.Pos(), start, block+"\n"+rest)
}

// WithArgument returns the marker text with the argument called name set to value. It appends the argument if it is
// missing.
func WithArgument(text, name, value string) string {
	at := regexp.MustCompile(`[:,]\s*` + name + `=(\{[^}]*\}|(?:"[^"]*"|[^,"])*)`).FindStringSubmatchIndex(text)
	if at == nil {
		return text + "," + name + "=" + value
	}
	return text[:at[2]] + value + text[at[3]:]
}

// FormatList formats values as the list argument of a marker, such as get;list;watch. An empty value is written as
// "".
func FormatList[S ~string](values ...S) string {
	spelled := make([]string, len(values))
	for i, value := range values {
		spelled[i] = cmp.Or(string(value), `""`)
	}
	return strings.Join(spelled, ";")
}
