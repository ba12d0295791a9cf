package conventions

import (
	"go/ast"
	"go/token"
	"strings"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
)

func fieldComment() rules.Rule {
	const field = " is the color of the case.\nColor string `json:\"color\"`"
	return conventionRule(rules.Rule{
		Name:    "field-comment",
		Summary: "A field has no comment, or one that does not start with its JSON name.",
		Details: "The comment becomes the description that `kubectl explain` shows, to users who know the field by its JSON name.",
		Bad:     "// Color" + field, Good: "// color" + field,
	}, "Naming conventions", func(p *rules.Pass, f *api.Field) {
		line, word := firstProseWord(f.Doc())
		switch {
		case line == nil:
			p.Report(f.Place(), rules.Finding{Message: f.Name + " has no comment, so the CRD does not describe it", Hint: "add one that starts with " + f.JSONName})
		case word != f.JSONName && !strings.HasPrefix(word, "Deprecated"):
			start := line.Pos() + token.Pos(strings.Index(line.Text, word))
			at := f.Place()
			at.Start, at.End = start, start+token.Pos(len(word))
			finding := rules.Finding{Message: "the comment of " + f.Name + " does not start with its JSON name", Hint: "start it with " + f.JSONName}
			if strings.EqualFold(word, f.Name) || strings.EqualFold(word, f.JSONName) {
				finding.Fix = edit.Safe(edit.Replace(f.File, at.Start, at.End, f.JSONName))
			}
			p.Report(at, finding)
		}
	})
}

// firstProseWord returns the first line of prose in a doc comment, and the first word of that line. It skips markers and
// //nolint directives.
func firstProseWord(doc *ast.CommentGroup) (*ast.Comment, string) {
	if doc == nil {
		return nil, ""
	}
	for _, line := range doc.List {
		words := strings.Fields(strings.TrimSuffix(line.Text[2:], "*/"))
		if len(words) > 0 && words[0][0] != '+' && !strings.HasPrefix(line.Text, "//nolint") {
			return line, strings.TrimRight(words[0], ",:.")
		}
	}
	return nil, ""
}
