package comments

import (
	"cmp"
	"fmt"
	"go/ast"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/crd"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

func markerMisplaced() rules.Rule {
	return rules.Rule{
		Name: "marker-misplaced", Group: rules.Silent, Severity: report.Warning,
		Summary: "A marker is in a place where the generator ignores it, or applies it to something else.",
		Details: "controller-gen reads `//` lines in the comment directly above a declaration, and in the one block above that. " +
			"Each marker also has its target: a field, a type, a kind or the package. If the marker would change nothing in its right place, see `idle-marker`.",
		Bad:  "Parts int32 `json:\"parts\"` // +kubebuilder:validation:Maximum=10",
		Good: "// +kubebuilder:validation:Maximum=10\nParts int32 `json:\"parts\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			checkPlacement(ignoredMarkerPass{Pass: p})
			for d := range walk.Decls(p) {
				checkAboveCommentedOutField(p, d)
			}
		}),
	}
}

func checkPlacement(p ignoredMarkerPass) {
	for d := range walk.Decls(p.Pass) {
		checkMarkerTargets(p, d)
		checkBlockComment(p, d)
		if e := d.Expr.Leaf(); e != nil && e.SkippedAlias != nil && !e.Placeholder {
			checkBypassedAlias(p, e.SkippedAlias, d)
		}
	}
	for _, pkg := range p.Packages {
		for _, m := range pkg.Markers.All {
			if _, onPackage := m.Node.(*ast.File); pkg.Own && (m.Node == nil || onPackage) {
				checkUnattached(p, pkg, m)
			}
		}
	}
}

// moveFix returns the fix that removes the marker and adds it to each of the given declarations, or nil if none is
// given.
func moveFix(m *markers.Marker, to ...*api.Decl) *edit.Fix {
	if len(to) == 0 {
		return nil
	}
	edits := edit.RemoveMarkers(m)
	for _, d := range to {
		edits = append(edits, edit.AddMarkers(d, m.Text)...)
	}
	return edit.Unsafe("moves the marker, which then takes effect", edits)
}

// checkMarkerTargets reports markers that controller-gen knows, but not on this sort of declaration, such as a type marker on
// a field.
func checkMarkerTargets(p ignoredMarkerPass, d *api.Decl) {
	for _, m := range d.Markers {
		targets := p.Markers.Targets(m.Text)
		ignored := m.Head() + " is ignored on "
		switch {
		case m.Active() && m.AppliesToWholeCRD() && d.Type.Version == nil:
			f := rules.Finding{Message: ignored + d.Name + ", which is not a kind", Hint: "move it to the struct that embeds TypeMeta and ObjectMeta"}
			meantFor := d
			if users := d.Type.ReferringFields(); len(users) == 1 && users[0].Struct.Version != nil {
				meantFor = &users[0].Struct.Decl
				f.Hint, f.Fix = "move it to "+meantFor.Name, moveFix(m, meantFor)
			}
			p.reportIgnored(p.PlaceOf(m), p.wouldChangeCRD(m.Text, meantFor), f)
		case m.Active() && m.Keyword == markers.CEL && isKindMetadata(d.Field):
			p.reportIgnored(p.PlaceOf(m), true, rules.Finding{
				Message: ignored + "a kind's metadata, whose schema the generator replaces",
				Hint:    "put the rule on " + d.Field.Struct.Name + ", where it can read self.metadata.name",
			})
		case m.Name != "" || len(targets) == 0:
		case d.Type != nil && targets[0] == markers.OnField:
			checkFieldMarkerOnType(p, m, d.Type)
		case targets[0] == markers.OnType:
			f := rules.Finding{Message: ignored + "a field; it belongs on a type", Hint: "move it above the declaration of the type that it describes"}
			if markers.KeywordOf(p.Markers.Lookup(m.Text, markers.OnType).Name) == markers.Deprecated {
				f.Hint = `remove it, since a CRD can deprecate only a whole version, and write "Deprecated:" in the field's comment`
			} else if owner := d.Owner(); owner.Version != nil && !strings.HasSuffix(m.Head(), "OneOf") {
				f.Hint, f.Fix = "move it to "+owner.Name, moveFix(m, &owner.Decl)
			}
			p.reportIgnored(p.PlaceOf(m), p.wouldChangeCRD(m.Text, &d.Owner().Decl), f)
		default:
			reportPackageMarkerOnDecl(p, m, d)
		}
	}
}

func reportPackageMarkerOnDecl(p ignoredMarkerPass, m *markers.Marker, on *api.Decl) {
	p.reportIgnored(api.Place{Start: m.Pos, End: m.End(), Pkg: on.Pkg, Decl: on}, p.wouldChangePackage(m.Text, on.Pkg), rules.Finding{
		Message: m.Head() + " is ignored on " + on.Name + "; it belongs on the package",
		Hint:    "move it above the package clause, where it applies to every type of the package",
	})
}

// checkFieldMarkerOnType reports a field marker that is written on a type. The hint and the fix move the marker to
// those fields of that type whose schema it would change.
func checkFieldMarkerOnType(p ignoredMarkerPass, m *markers.Marker, t *api.Type) {
	keyword := markers.KeywordOf(p.Markers.Lookup(m.Text, markers.OnField).Name)
	var lacking []*api.Decl
	var names []string
	for _, f := range t.ReferringFields() {
		has := f.Markers.Has(keyword)
		if keyword == markers.Optional || keyword == markers.Required {
			has = f.Markers.Optionality() != nil
		}
		if !has && f.Expr.Elem == nil && p.wouldChangeCRD(m.Text, &f.Decl) {
			lacking, names = append(lacking, &f.Decl), append(names, f.QualifiedName())
		}
	}
	p.reportIgnored(api.Place{Start: m.Pos, End: m.End(), Pkg: t.Pkg, Decl: &t.Decl}, lacking != nil, rules.Finding{
		Message: m.Head() + " is ignored on a type; it belongs on a field",
		Hint:    "move it to " + cmp.Or(report.Series(phrase.ShortenList(names, 3), "and"), "the fields of that type"),
		Fix:     moveFix(m, lacking...),
	})
}

var commentedOutField = regexp.MustCompile("^//\\s*([\\w.*]+)(?:\\s+[\\w.*\\[\\]{}]+)?\\s+`[^`]*json:\"")

// checkAboveCommentedOutField reports markers that were written for a field that has been commented out. controller-gen
// applies such markers to the next field, which is d.
func checkAboveCommentedOutField(p *rules.Pass, d *api.Decl) {
	if d.Field == nil {
		return
	}
	var orphans markers.List
	commentedOutName := ""
	for _, m := range d.Markers {
		if m.Name == "" || m.Withheld {
			continue
		}
		for _, comment := range m.Group.List {
			if comment.Pos() <= m.Pos || !strings.Contains(comment.Text, "json:") {
				continue // strings.Contains is much faster than the regular expression
			}
			if match := commentedOutField.FindStringSubmatch(comment.Text); match != nil && match[1] != d.Name {
				orphans, commentedOutName = append(orphans, m), match[1]
				break
			}
		}
	}
	changes := func(m *markers.Marker) bool {
		own := slices.ContainsFunc(d.Markers, func(other *markers.Marker) bool {
			return other.Keyword == m.Keyword && !slices.Contains(orphans, other)
		})
		return !own && (m.Keyword != markers.Optional || !d.Field.Tag.OmitsEmptyOrZero())
	}
	if i := slices.IndexFunc(orphans, changes); i >= 0 {
		p.Report(p.PlaceOf(orphans[i]), rules.Finding{
			Message: fmt.Sprintf("%s was written for the commented-out %s, but now applies to %s", orphans[i].Head(), commentedOutName, d.Name),
			Hint:    "remove the markers along with their field",
			Fix:     edit.Unsafe("removes the markers, so "+d.Name+" loses their effect", edit.RemoveMarkers(orphans...)),
		})
	}
}

func checkBlockComment(p ignoredMarkerPass, d *api.Decl) {
	doc := d.Doc()
	if doc == nil {
		return
	}
	for _, comment := range doc.List {
		body, isBlock := strings.CutPrefix(comment.Text, "/*")
		for line := range strings.Lines(strings.TrimSuffix(body, "*/")) {
			if text := strings.Trim(line, " \t\n*"); isBlock && strings.HasPrefix(text, "+") && len(p.Markers.Targets(text)) > 0 {
				p.reportIgnored(api.Place{Start: comment.Pos(), End: comment.End(), Pkg: d.Pkg, Decl: d}, p.wouldChangeCRD(text, d), rules.Finding{
					Message: "the generator ignores markers in a /* */ comment, such as " + text,
					Hint:    "write each marker on a // line",
				})
			}
		}
	}
}

// checkBypassedAlias reports the markers on an alias (type A = B) that have no effect on a declaration that uses the
// alias, because controller-gen resolves the alias straight to B there.
func checkBypassedAlias(p ignoredMarkerPass, alias *api.Type, user *api.Decl) {
	for _, m := range alias.Markers {
		if _, isSchemaMarker := m.Value.(crd.SchemaMarker); isSchemaMarker && m.Active() && m.Keyword != markers.Type {
			p.reportIgnored(p.PlaceOf(m), user.Node == nil || wouldChangeSchema(m, user.Node.Leaf()), rules.Finding{
				Message: fmt.Sprintf("%s is ignored on %s, because the generator goes straight to the type that it is an alias of", m.Head(), alias.Name),
				Hint:    "drop the = to make " + alias.Name + " a type of its own, or put the marker on the fields",
			})
		}
	}
}

func isKindMetadata(f *api.Field) bool {
	return f != nil && f.JSONName == "metadata" && f.Struct.Version != nil
}
