package comments

import (
	"cmp"
	"slices"
	"strings"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schema"
)

func unstableOutput() rules.Rule {
	const rest = "\n// +kubebuilder:validation:XValidation:rule=\"self.size() > 1\"\nColor string `json:\"color\"`"
	return rules.Rule{
		Name: "unstable-output", Group: rules.Silent, Severity: report.Warning,
		Summary: "controller-gen's output differs from run to run.",
		Details: "It applies markers, versions and fields in the random order of a Go map. Where the order matters, a check for drift fails at random. " +
			"crdlint itself takes markers and versions in source order.",
		Bad:  "// +k8s:immutable" + rest,
		Good: "// +kubebuilder:validation:XValidation:rule=\"self == oldSelf\"" + rest,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for d := range walk.Decls(p) {
				checkMarkerOrder(p, d)
			}
			for _, kind := range p.Kinds {
				checkResourceMarkersAgree(p, kind)
			}
			for _, c := range p.Cycles {
				checkCycleEntries(p, c)
			}
		}),
	}
}

func reportUnstableOutput(p *rules.Pass, m, other *markers.Marker, what, hint string) {
	p.ReportOnce(p.PlaceOf(m), rules.Finding{
		Message: what + " from one run of controller-gen to the next",
		Hint:    hint,
		Related: p.RelatedAt(p.PlaceOf(other), "the other marker"),
	})
}

func checkMarkerOrder(p *rules.Pass, d *api.Decl) {
	if m, rule := d.Markers.Get(markers.Immutable), d.Markers.Get(markers.CEL); m != nil && rule != nil {
		reportUnstableOutput(p, m, rule, "beside an XValidation marker, +k8s:immutable makes the order of the rules change",
			`write it as +kubebuilder:validation:XValidation:rule="self == oldSelf"`)
	}
	if m, other := d.Markers.Get(markers.SkipVersion), d.Markers.Get(markers.Status, markers.Scale, markers.PrintColumn, markers.SelectableField); m != nil && other != nil {
		reportUnstableOutput(p, m, other, "beside "+other.Head()+", skipversion makes generation succeed or fail", "remove the subresource, column and selectable field markers from the skipped version")
	}
	for _, m := range d.Markers {
		if !m.Active() || !strings.HasPrefix(m.Name, "k8s:") || m.Keyword == markers.Optional || m.Keyword == markers.Required {
			continue
		}
		all := d.Markers.AllActive(m.Keyword)
		classic := lists.Filter(all, func(other *markers.Marker) bool { return other.Name != m.Name })
		prefixed := lists.Without(all, classic)
		if len(classic) > 0 && m == prefixed[0] && !slices.EqualFunc(prefixed, classic, (*markers.Marker).SameEffect) {
			reportUnstableOutput(p, m, classic[0], m.Head()+" and "+classic[0].Head()+" differ, so the CRD changes", "use one spelling, or give both the same values")
		}
	}
}

func checkResourceMarkersAgree(p *rules.Pass, kind *api.Kind) {
	var first *markers.Marker
	for _, v := range kind.Versions {
		m := v.Type.Markers.Get(markers.Resource)
		if first == nil || m == nil {
			first = cmp.Or(first, m)
			continue
		}
		a, b := first.Value.(crdmarkers.Resource), m.Value.(crdmarkers.Resource)
		differ := func(x, y string) bool { return x != "" && y != "" && x != y }
		if differ(a.Path, b.Path) || differ(a.Singular, b.Singular) || cmp.Or(a.Scope, "Namespaced") != cmp.Or(b.Scope, "Namespaced") ||
			!slices.Equal(a.ShortName, b.ShortName) || !slices.Equal(a.Categories, b.Categories) {
			reportUnstableOutput(p, m, first, "the versions of "+kind.Name+" have different resource markers, so its scope or names change", "use the same marker on every version")
		}
	}
}

// checkCycleEntries reports a cycle of mutually recursive types when fields outside the cycle refer to more than one of
// its types. controller-gen cuts the schema off where it meets a type again, so its output depends on which of those
// fields it happens to visit first.
func checkCycleEntries(p *rules.Pass, c schema.Cycle) {
	inCycle := func(t *api.Type) bool {
		return slices.ContainsFunc(c, func(d *api.Decl) bool { return d.Owner() == t })
	}
	for _, d := range c[1:] {
		for _, f := range d.Owner().ReferringFields() {
			if !inCycle(f.Struct) && f.ReferencedType() == d.Owner() {
				p.ReportOnce(c.ClosingDecl().Place(), rules.Finding{
					Message: "the schema enters the cycle " + phrase.FormatCycle(c) + " at two types, so the place where it is cut changes from one run of controller-gen to the next",
					Hint:    "cut it yourself: " + edit.SchemalessHint(c.ClosingDecl()),
					Related: p.RelatedAt(f.Place(), "the second field that leads into the cycle"),
					Fix:     edit.SchemalessFix(c.ClosingDecl()),
				})
			}
		}
	}
}
