package edit

import (
	"bytes"
	"go/token"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
)

// Rewrite replaces a marker's text, touching only the part that differs.
func Rewrite(m *markers.Marker, text string) Edits {
	same := 0
	if head, _, ok := strings.Cut(text, "="); ok && strings.HasPrefix(m.Text, head+"=") {
		same = len(head) + 1
	}
	return Replace(m.File, m.Pos+token.Pos(same), m.End(), text[same:])
}

// RewriteAsLines replaces a marker's text with several comment lines.
func RewriteAsLines(m *markers.Marker, lines ...string) Edits {
	return Edits{{m.File, func(s source) report.Edit {
		return s.replace(m.Pos, m.End(), strings.Join(lines, "\n"+s.lineBefore(m.Pos)))
	}}}
}

// Remove deletes the lines of markers, or only the comment where code shares the line.
func Remove(list ...*markers.Marker) Edits {
	var all Edits
	for _, m := range list {
		all = append(all, change{m.File, func(s source) report.Edit {
			before := s.lineBefore(m.Comment.Pos())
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

// Add puts markers directly above a declaration, leaving out those that it has already.
func Add(d *api.Decl, lines ...string) Edits {
	missing := slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return slices.ContainsFunc(d.Markers, func(m *markers.Marker) bool { return m.Text == line })
	})
	if len(missing) == 0 {
		return nil
	}
	return Edits{{d.File, func(s source) report.Edit {
		indent, text := s.lineBefore(d.Start()), ""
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

// MarkOptional returns the repair that makes a field optional, and leaves Go's JSON as it is.
func MarkOptional(f *api.Field) *Fix {
	return Unsafe("makes the CRD accept objects without "+f.JSONName, Remove(f.Markers.All(markers.Required)...), Add(&f.Decl, "+optional"))
}
