package comments

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/phrase"
)

// This file holds the part of marker-misplaced that is about markers attached to no type or field.

// checkUnattached checks a marker that controller-gen attaches to no type or field: either it ignores the marker, or it
// treats the marker as one of the package.
func checkUnattached(p ignoredMarkerPass, pkg *api.Package, m *markers.Marker) {
	targets := p.Markers.Targets(m.Text)
	if len(targets) == 0 {
		return
	}
	if m.Pos < m.File.Package {
		checkAbovePackage(p, pkg, m)
		return
	}
	i := slices.IndexFunc(m.File.Decls, func(decl ast.Decl) bool { return p.Program.Line(decl.End()) >= p.Program.Line(m.Pos) })
	if i < 0 {
		return
	}
	decl, _ := m.File.Decls[i].(*ast.GenDecl)
	switch {
	case decl == nil:
	case m.Active() && !p.wantsIdle:
		checkAppliesToPackage(p.Pass, m, decl)
	case m.Name != "" || !pkg.InAPI():
	case decl.Tok == token.TYPE:
		checkStrayNearType(p, m, decl)
	case decl.Tok == token.CONST && m.Node == nil && targets[0] != markers.OnPackage:
		for _, t := range pkg.Types {
			lacksMarker := t.Reached && !t.Markers.Has(markers.KeywordOf(p.Markers.Lookup(m.Text, targets[0]).Name))
			isInDecl := func(c api.Constant) bool { return decl.Pos() < c.Name.Pos() && c.Name.Pos() < decl.End() }
			if lacksMarker && slices.ContainsFunc(t.Constants(), isInDecl) && slices.Contains(targets, markers.OnType) {
				p.reportIgnored(p.PlaceOf(m), p.wouldChangeCRD(m.Text, &t.Decl), rules.Finding{Message: m.Head() + " is ignored on constants", Hint: "move it to their type, " + t.Name, Fix: moveFix(m, &t.Decl)})
			}
		}
	}
}

// checkAbovePackage reports a marker that belongs on a kind, such as +kubebuilder:resource, but is above the package
// clause. It was presumably meant for all the kinds of the package, but controller-gen ignores it there.
func checkAbovePackage(p ignoredMarkerPass, pkg *api.Package, m *markers.Marker) {
	if meant := p.Markers.ParseLine(m.Text, markers.OnType); m.Name != "" || meant == nil || !meant.AppliesToWholeCRD() || !pkg.InAPI() {
		return
	}
	var lacking []*api.Decl
	var names []string
	for _, t := range pkg.Types {
		if t.Version != nil && p.wouldChangeCRD(m.Text, &t.Decl) {
			lacking, names = append(lacking, &t.Decl), append(names, t.Name)
		}
	}
	p.reportIgnored(p.PlaceOf(m), lacking != nil, rules.Finding{
		Message: m.Head() + " is ignored on a package; it belongs on a kind",
		Hint:    "move it to " + cmp.Or(report.Series(phrase.ShortenList(names, 3), "and"), "each kind"),
		Fix:     moveFix(m, lacking...),
	})
}

// checkAppliesToPackage reports a package-wide Optional or skip marker that is one blank line above a type or its
// comment. It looks like a marker of that type, but controller-gen applies it to the whole package.
func checkAppliesToPackage(p *rules.Pass, m *markers.Marker, decl *ast.GenDecl) {
	start := decl.Pos()
	if decl.Doc != nil {
		start = decl.Doc.Pos()
	}
	if decl.Tok != token.TYPE || p.Program.Line(start)-p.Program.Line(m.Group.End()) != 2 || len(decl.Specs) == 0 {
		return
	}
	name := decl.Specs[0].(*ast.TypeSpec).Name.Name
	if m.Keyword == markers.Optional && p.PackageOf(m.File).InAPI() {
		p.Report(p.PlaceOf(m), rules.Finding{
			Message: "this marker does not apply to " + name + " but to the package, and makes the unmarked fields of every type optional",
			Hint:    "mark the fields of " + name + " +optional instead; if it is meant for the whole package, move it above the package clause",
		})
	} else if m.Keyword == markers.Skip {
		p.Report(p.PlaceOf(m), rules.Finding{
			Message: "this marker does not apply to " + name + " but to the package, so none of its kinds gets a CRD",
			Hint:    "use +kubebuilder:skipversion for one kind; if it is meant for the whole package, move it above the package clause",
		})
	}
}

// checkStrayNearType reports an ignored marker that is above, inside or at the end of the type declaration decl, and
// suggests moving it to the nearest type or field.
func checkStrayNearType(p ignoredMarkerPass, m *markers.Marker, decl *ast.GenDecl) {
	var nearest *api.Decl
	where, line := "", p.Program.Line(m.Pos)
	for _, spec := range decl.Specs {
		t := p.DeclAt(spec)
		switch {
		case t == nil:
		case m.Pos < decl.Pos() && decl.Lparen.IsValid() && nearest == nil:
			nearest, where = t, "above a parenthesized type declaration"
		case m.Pos < spec.Pos() && nearest == nil:
			nearest, where = t, "that has another comment block between it and the comment of "+t.Name
		case m.Pos > spec.End() && line == p.Program.Line(spec.End()):
			nearest, where = t, "at the end of a line"
		case spec.Pos() < m.Pos && m.Pos < spec.End():
			nearest, where = intendedDeclInStruct(p.Pass, m, t.Type)
		}
	}
	if nearest == nil || !nearest.Reached || slices.ContainsFunc(nearest.Markers, func(other *markers.Marker) bool { return other.Text == m.Text }) {
		return
	}
	target := markers.OnType
	if nearest.Field != nil {
		target = markers.OnField
	}
	switch targets := p.Markers.Targets(m.Text); {
	case targets[0] == markers.OnPackage:
		reportPackageMarkerOnDecl(p, m, nearest)
		return
	case m.Group == nearest.Doc() && nearest.Type != nil && !slices.Contains(targets, markers.OnType):
		// m is a field marker in the doc comment of a type. Some markers are valid on both fields and packages;
		// controller-gen takes those out of a type's comment, which is why m is attached to nothing.
		checkFieldMarkerOnType(p, m, nearest.Type)
		return
	}
	changesCRD := true
	f := rules.Finding{Message: "the generator ignores a marker " + where, Hint: "move it directly above the field that it is for, or remove it"}
	if p.Markers.Parses(m.Text, target) && (nearest.Field != nil || m.Pos < nearest.Type.Spec.Pos() || m.Pos > nearest.Type.Spec.End()) {
		f.Hint, changesCRD = "move it directly above "+nearest.Name, p.wouldChangeCRD(m.Text, nearest)
		if len(decl.Specs) == 1 || m.Pos > decl.Pos() {
			f.Fix = moveFix(m, nearest)
		}
	}
	p.reportIgnored(api.Place{Start: m.Pos, End: m.End(), Pkg: nearest.Pkg, Decl: nearest}, changesCRD, f)
}

// intendedDeclInStruct returns the field that an ignored marker inside a struct was probably written for, or the struct itself
// if the marker follows the last field. The string says where the marker is, for the message. The declaration is nil
// for the markers of a commented-out field, which are meant to have no effect.
func intendedDeclInStruct(p *rules.Pass, m *markers.Marker, t *api.Type) (*api.Decl, string) {
	if slices.ContainsFunc(m.Group.List, func(c *ast.Comment) bool { return c.Pos() > m.Pos && commentedOutField.MatchString(c.Text) }) {
		return nil, ""
	}
	for _, f := range t.AllFields {
		if p.Program.Line(f.Syntax.End()) == p.Program.Line(m.Pos) {
			return &f.Decl, "at the end of a line"
		}
		if f.Start() > m.Pos {
			return &f.Decl, "that has another comment block between it and the comment of " + f.Name
		}
	}
	return &t.Decl, "after the last field of a struct"
}
