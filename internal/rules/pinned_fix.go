package rules

import (
	"fmt"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules/edit"
)

// A fix has to be right under the release of controller-gen that the project pins, even where that release is not installed.
// So this file relies on what package markers knows about the releases, and not on a run of one.

// KeepOptional returns the edits that a field needs in order to be optional once its tag has omitzero and no omitempty.
func (in *APIInput) KeepOptional(f *api.Field) edit.Edits {
	isMarked := slices.ContainsFunc(f.Markers.AllActive(markers.Optional), func(m *markers.Marker) bool { return m.ReleaseIfNewerThan(in.ControllerGen) == "" })
	if !markers.IsBefore(in.ControllerGen, markers.OmitZeroIsOptionalSince) || isMarked || f.Pkg.DefaultsToOptional() || f.Markers.Has(markers.Required) {
		return nil
	}
	return edit.AddMarkers(&f.Decl, "+optional")
}

// withoutUnsupportedFix drops a fix that adds a marker which the pinned release ignores or fails on, and says so in the hint.
func (p *Pass) withoutUnsupportedFix(f Finding) Finding {
	if f.Fix == nil || !semver.IsValid(p.ControllerGen) {
		return f
	}
	added := f.Fix.AddedMarkers()
	setsType := slices.ContainsFunc(added, func(a edit.AddedMarker) bool {
		m := p.Markers.ParseLine(a.Text, markers.OnField)
		return m != nil && m.Keyword == markers.Type
	})
	for _, a := range added {
		target := markers.TargetOf(a.Node)
		m := p.Markers.ParseLine(a.Text, target)
		if m == nil {
			continue
		}
		if since := markers.IntroducedIn(m.Name, target); markers.IsBefore(p.ControllerGen, since) {
			f.Fix, f.Hint = nil, f.Hint+fmt.Sprintf("\nthat needs controller-gen %s or later, because %s ignores +%s", since, p.ControllerGen, m.Name)
			return f
		}
		d := p.DeclAt(a.Node)
		if d == nil || d.Field == nil || d.Expr == nil {
			continue
		}
		if named, since := namedTypeUnder(d.Expr, m.Keyword, setsType || d.Markers.Has(markers.Type)); markers.IsBefore(p.ControllerGen, since) {
			f.Fix, f.Hint = nil, f.Hint+"\n"+namedTypeAdvice(named, since)
			return f
		}
	}
	return f
}

func namedTypeAdvice(named *api.Type, since string) string {
	if named.Pkg.Own {
		return fmt.Sprintf("put that marker on the type %s, because controller-gen fails on it here before %s", named.Name, since)
	}
	return fmt.Sprintf("that needs controller-gen %s or later, because earlier releases fail on it for a field of the type %s", since, named.Name)
}

// namedTypeUnder returns the named type that a field's marker would apply to, and the first release that allows that. since is
// "" if every release does.
func namedTypeUnder(e *api.Expr, keyword markers.Keyword, hasTypeMarker bool) (named *api.Type, since string) {
	if base, onItems := keyword.CutItemsPrefix(); onItems && e.Shape == api.List {
		e, keyword, hasTypeMarker = e.Elem, base, false
	}
	if e == nil || e.Shape != api.Named || e.Type == nil {
		return nil, ""
	}
	return e.Type, markers.AppliesToNamedTypeSince(keyword, hasTypeMarker)
}
