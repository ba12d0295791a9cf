package rules

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
)

func markerTypo() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "marker-typo", Group: report.Silent, Severity: report.Warning,
			Summary: "A line looks like a marker, but the generator does not know it.",
			Details: "controller-gen ignores an unknown marker without a word, so the constraint is never enforced. " +
				"Names are compared with controller-tools' registry; other tools' markers are left alone.",
			Bad:  "// +kubebuilder:validation:Maxlength=8\nColor string `json:\"color\"`",
			Good: "// +kubebuilder:validation:MaxLength=8\nColor string `json:\"color\"`",
		},
		Check: checkMarkerTypos,
	}
}

func checkMarkerTypos(p *Pass) {
	for d := range p.ownDecls() {
		checkSpelling(p, d.Pkg, d, d.Markers, d.Doc())
	}
	for _, pkg := range p.Packages {
		if pkg.InAPI() {
			checkSpelling(p, pkg, nil, pkg.Markers.OnPackage, nil)
			for _, file := range pkg.Syntax {
				checkSpelling(p, pkg, nil, nil, file.Doc)
			}
		}
	}
}

// checkSpelling looks at the unknown markers of a declaration or package, and at the lines of its comment that lack a plus.
func checkSpelling(p *Pass, pkg *api.Package, d *api.Decl, list markers.List, doc *ast.CommentGroup) {
	for _, m := range list {
		if m.Name != "" || looksLikeValidation(p, m) != "" {
			continue
		}
		if miss, ok := p.Markers.NearMiss(m.Text); ok {
			p.ReportOnce(p.PlaceOf(m), p.explainNearMiss(m, d, miss))
		} else if markers.Claimed(m.Text) && len(p.Markers.Targets(m.Text)) == 0 {
			p.ReportOnce(p.PlaceOf(m), Finding{
				Message: "the generator has no marker " + m.Head() + ", and ignores it",
				Hint:    "remove it, or use a marker that controller-gen crd -w lists; an XValidation rule can express most other checks",
			})
		}
	}
	if doc == nil || d == nil && pkg.Group != "" && !pkg.PlaceholderGroup {
		return
	}
	for _, comment := range doc.List {
		text := strings.TrimSpace(strings.TrimPrefix(comment.Text, "//"))
		if strings.HasPrefix(text, "+") {
			continue
		}
		if miss, ok := p.Markers.NearMiss(text); ok {
			m := &markers.Marker{Text: text, Pos: comment.Pos() + token.Pos(strings.Index(comment.Text, text)), Comment: comment, File: fileOf(pkg, comment)}
			p.ReportOnce(api.Place{Start: m.Pos, End: m.End(), Pkg: pkg, Decl: d}, p.explainNearMiss(m, d, miss))
		}
	}
}

func fileOf(pkg *api.Package, node ast.Node) *ast.File {
	for _, file := range pkg.Syntax {
		if file.FileStart <= node.Pos() && node.Pos() <= file.FileEnd {
			return file
		}
	}
	return nil
}

func (p *Pass) explainNearMiss(m *markers.Marker, d *api.Decl, miss markers.NearMiss) Finding {
	consequence := "the CRD does not get it"
	if miss.Slip == markers.NoPlus {
		consequence = "it only becomes part of the description"
	}
	if definition := p.Markers.Lookup(miss.Meant, markers.OnField); definition != nil && d != nil && d.Field != nil {
		switch keyword := markers.KeywordOf(definition.Name); {
		case keyword == markers.Optional && d.Field.Required():
			consequence = d.Name + " stays required"
		case keyword == markers.Required && !d.Field.Required():
			consequence = d.Name + " stays optional"
		}
	}
	f := Finding{
		Message: "the generator ignores this marker because " + string(miss.Slip) + ", so " + consequence,
		Hint:    "write " + miss.Meant,
	}
	text := miss.Meant
	if miss.Remark != "" {
		f.Hint += ", and put the remark on a line of its own"
		text = miss.Remark + "\n" + p.open(m.File).lineBefore(m.Pos) + miss.Meant
	}
	f.Fix = unsafe("corrects the marker, which then takes effect", p.rewrite(m, text))
	return f
}

// misspells reports whether a declaration has a near miss of a marker with one of the keywords. Other rules keep quiet
// about its absence then, or their fix would bury what the author meant.
func (p *Pass) misspells(d *api.Decl, keywords ...markers.Keyword) bool {
	return slices.ContainsFunc(d.Markers, func(m *markers.Marker) bool {
		miss, near := p.Markers.NearMiss(m.Text)
		if !near {
			return false
		}
		meant := p.Markers.Lookup(miss.Meant, markers.OnField)
		return meant != nil && slices.Contains(keywords, markers.KeywordOf(meant.Name))
	})
}
