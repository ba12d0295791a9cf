package comments

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func markerConflict() rules.Rule {
	return rules.Rule{
		Name: "marker-conflict", Group: rules.Silent, Severity: report.Warning,
		Summary: "Two markers disagree, and one of them is silently overridden.",
		Details: "If a marker is repeated, the last one replaces the others completely, so a second `resource` marker resets the scope. A type's enum replaces " +
			"that of a field. Bounds on a field and on its type both hold, so the field cannot loosen them.",
		Bad:  example.Kind("+kubebuilder:resource:scope=Cluster", "+kubebuilder:resource:shortName=wg"),
		Good: example.Kind("+kubebuilder:resource:scope=Cluster,shortName=wg"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for d := range walk.Decls(p) {
				checkRepeatedMarkers(p, d)
			}
			for f := range walk.Fields(p) {
				checkOptionalAndRequired(p, f)
			}
			for _, pkg := range p.Packages {
				checkRepeatedPackageMarkers(p, pkg)
			}
			checkConflictsWithTypeMarkers(p)
		}),
	}
}

// isCumulative reports whether repeated markers with the keyword all apply, as XValidation markers do. For other
// keywords, the last marker replaces the earlier ones.
func isCumulative(keyword markers.Keyword) bool {
	base, _ := keyword.CutItemsPrefix()
	return slices.Contains([]markers.Keyword{
		markers.CEL, markers.ListMapKey, markers.PrintColumn, markers.SelectableField, markers.Metadata,
		markers.ExactlyOneOf, markers.AtMostOneOf, markers.AtLeastOneOf, markers.Optional, markers.Required,
	}, base)
}

func checkRepeatedMarkers(p *rules.Pass, d *api.Decl) {
	for i, m := range d.Markers {
		later := d.Markers[i+1:].Get(m.Keyword)
		switch {
		case !m.Active() || later == nil || isCumulative(m.Keyword) || m.SameEffect(later):
		case m.Keyword == markers.Resource:
			checkRepeatedResource(p, m, later)
		case m.Name == later.Name:
			p.Report(p.PlaceOf(m), rules.Finding{
				Message: m.Head() + " is repeated, and only the last one counts, so this one is not enforced",
				Hint:    "keep one of them" + mergeAdvice(m.Keyword),
				Related: p.RelatedAt(p.PlaceOf(later), "this one wins"),
				Fix:     edit.Safe(edit.RemoveMarkers(m)),
			})
		case m.Keyword == markers.Default && !strings.HasPrefix(d.Markers.Named("default").Argument(), "ref("):
			loser := d.Markers.Named("default")
			p.ReportOnce(p.PlaceOf(loser), rules.Finding{
				Message: "+default and +kubebuilder:default differ, and the CRD gets the latter",
				Hint:    "give them the same value, or keep one",
			})
		}
	}
}

func mergeAdvice(keyword markers.Keyword) string {
	switch base, _ := keyword.CutItemsPrefix(); base {
	case markers.Enum:
		return ", with all the values"
	case markers.Pattern:
		return ", and put the other pattern in an XValidation rule with self.matches()"
	}
	return ""
}

func checkRepeatedResource(p *rules.Pass, m, later *markers.Marker) {
	first, last := m.Value.(crdmarkers.Resource), later.Value.(crdmarkers.Resource)
	var lost []string
	if first.Scope != "" && first.Scope != cmp.Or(last.Scope, string(apiextensionsv1.NamespaceScoped)) {
		lost = append(lost, "scope="+first.Scope)
	}
	if first.ShortName != nil && !slices.Equal(first.ShortName, last.ShortName) {
		lost = append(lost, "shortName="+strings.Join(first.ShortName, ";"))
	}
	if first.Categories != nil && !slices.Equal(first.Categories, last.Categories) {
		lost = append(lost, "categories="+strings.Join(first.Categories, ";"))
	}
	if first.Path != "" && last.Path != "" && first.Path != last.Path {
		lost = append(lost, "path="+first.Path)
	}
	if lost == nil {
		return
	}
	f := rules.Finding{
		Message: "a later resource marker overwrites this one, so the CRD loses " + report.Series(lost, "and"),
		Hint:    "join them in one marker",
		Related: p.RelatedAt(p.PlaceOf(later), "this one wins"),
	}
	joined := later.Text + "," + strings.Join(lost, ",")
	laterSetsSameArgument := slices.ContainsFunc(lost, func(argument string) bool {
		name, _, _ := strings.Cut(argument, "=")
		return strings.Contains(later.Text, name+"=")
	})
	if !laterSetsSameArgument && p.Markers.Parses(joined, markers.OnType) {
		edits := edit.RewriteMarker(later, joined)
		if first.Path == "" && first.Singular == "" {
			edits = append(edit.RemoveMarkers(m), edits...)
		}
		f.Hint, f.Fix = "make the later one "+joined, edit.Unsafe("changes the CRD's scope or names; a cluster refuses a new scope", edits)
	}
	p.Report(p.PlaceOf(m), f)
}

func checkOptionalAndRequired(p *rules.Pass, f *api.Field) {
	winner := f.Markers.Optionality()
	for _, m := range f.Markers.AllActive(markers.Optional, markers.Required) {
		if m.Keyword != winner.Keyword {
			p.Report(p.PlaceOf(m), rules.Finding{
				Message: fmt.Sprintf("%s is marked both optional and required, and the CRD makes it %s", f.Name, winner.Keyword),
				Hint:    "remove the one that is not meant",
				Related: p.RelatedAt(p.PlaceOf(winner), "this one wins"),
			})
			return
		}
	}
}

func checkRepeatedPackageMarkers(p *rules.Pass, pkg *api.Package) {
	for _, keyword := range []markers.Keyword{markers.GroupName, markers.VersionName} {
		all := pkg.Markers.OnPackage.AllActive(keyword)
		for _, m := range all {
			if m.Value != all[0].Value {
				p.Report(p.PlaceOf(m), rules.Finding{
					Message: fmt.Sprintf("the package has two values for %s, and its CRDs get %v", m.Head(), all[0].Value),
					Hint:    "keep one; kinds of different groups or versions need a package each",
					Related: p.RelatedAt(p.PlaceOf(all[0]), "this one wins"),
				})
			}
		}
	}
}

// checkConflictsWithTypeMarkers reports an enum, bound or format marker that is overridden by, or conflicts with, a marker on the
// named type that the declaration uses.
func checkConflictsWithTypeMarkers(p *rules.Pass) {
	for m, n := range walk.MarkersWithNodes(p, markers.Enum) {
		own := m.AppliedToEmptySchema()
		// Older releases of controller-gen keep both enums under allOf. Schema.Enum is nil then, and neither enum is
		// replaced.
		if p.DeclOf(m).Markers.Get(m.Keyword) == m && own != nil && len(n.Markers(markers.Enum)) > 1 && n.Schema.Enum != nil && !sameValues(own.Enum, n.Schema.Enum) {
			reportOverridden(p, m, n, "the enum of the type replaces this one, so the server takes "+phrase.Abbreviate(enumText(n.Schema.Enum)),
				"give the field a type of its own; to allow fewer values, an XValidation rule such as self in ['A'] works too")
		}
	}
	for _, pair := range markers.BoundPairs() {
		for m, n := range walk.MarkersWithNodes(p, pair.Lower, pair.Upper) {
			keyword, _ := m.Keyword.CutItemsPrefix()
			winsOnField := p.DeclOf(m).Field != nil && p.DeclOf(m).Markers.Get(m.Keyword) == m
			// Compare only the numbers. Whether a bound is exclusive is set by a separate marker, such as
			// ExclusiveMinimum.
			if winsOnField && n.Schema.AllOf != nil && schemapath.TightestBound(n.Schema, keyword).Limit != schemapath.TightestBound(m.AppliedToEmptySchema(), keyword).Limit {
				reportOverridden(p, m, n, "the type has a tighter bound and both apply, so this looser bound has no effect", "loosen the bound of the type, or use another type")
			}
		}
	}
	for m, n := range walk.MarkersWithNodes(p, markers.Format) {
		if format := m.AppliedToEmptySchema().Format; p.DeclOf(m).Field != nil && n.Schema.Type == "string" &&
			slices.ContainsFunc(n.Schema.AllOf, func(s schemapath.Schema) bool { return s.Format != "" && s.Format != format }) {
			reportOverridden(p, m, n, "the type has another format and both apply, so hardly any value is accepted", "remove the marker, or use a plain string")
		}
	}
}

func reportOverridden(p *rules.Pass, m *markers.Marker, n *api.Node, message, hint string) {
	keyword, _ := m.Keyword.CutItemsPrefix()
	f := rules.Finding{Message: message, Hint: hint}
	if all := n.Markers(keyword); all[len(all)-1] != m {
		f.Related = p.RelatedAt(p.PlaceOf(all[len(all)-1]), "the type's marker")
	}
	p.Report(p.PlaceOf(m), f)
}

func enumText(values []apiextensionsv1.JSON) string {
	return report.Series(schemapath.RawValues(values), "and")
}

func sameValues(a, b []apiextensionsv1.JSON) bool {
	set := func(values []apiextensionsv1.JSON) []string {
		return slices.Compact(slices.Sorted(slices.Values(schemapath.RawValues(values))))
	}
	return slices.Equal(set(a), set(b))
}
