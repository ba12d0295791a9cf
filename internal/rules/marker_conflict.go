package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func markerConflict() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "marker-conflict", Group: report.Silent, Severity: report.Warning,
			Summary: "Two markers disagree, and one silently loses.",
			Details: "Of a repeated marker the last wins whole, so a second `resource` marker resets the scope. A type's enum replaces " +
				"that of a field. Bounds on a field and on its type both hold, so the field cannot loosen them.",
			Bad:  report.ExampleKind("+kubebuilder:resource:scope=Cluster", "+kubebuilder:resource:shortName=wg"),
			Good: report.ExampleKind("+kubebuilder:resource:scope=Cluster,shortName=wg"),
		},
		Check: func(p *Pass) {
			for d := range p.ownDecls() {
				checkRepeats(p, d)
			}
			for f := range p.soundFields() {
				checkOptionalAndRequired(p, f)
			}
			for _, pkg := range p.Packages {
				checkPackageRepeats(p, pkg)
			}
			checkAgainstType(p)
		},
	}
}

// accumulates reports whether each use of a keyword adds to the ones before it.
func accumulates(keyword markers.Keyword) bool {
	base, _ := keyword.Base()
	return slices.Contains([]markers.Keyword{
		markers.CEL, markers.ListMapKey, markers.PrintColumn, markers.SelectableField, markers.Metadata,
		markers.ExactlyOneOf, markers.AtMostOneOf, markers.AtLeastOneOf, markers.Optional, markers.Required,
	}, base)
}

func checkRepeats(p *Pass, d *api.Decl) {
	for i, m := range d.Markers {
		later := d.Markers[i+1:].Get(m.Keyword)
		switch {
		case !m.Active() || later == nil || accumulates(m.Keyword) || m.SameEffect(later):
		case m.Keyword == markers.Resource:
			checkRepeatedResource(p, m, later)
		case m.Name == later.Name:
			p.Report(p.PlaceOf(m), Finding{
				Message: m.Head() + " is repeated, and only the last one counts, so this one is not enforced",
				Hint:    "keep one of them" + mergeAdvice(m.Keyword),
				Related: p.see(p.PlaceOf(later), "this one wins"),
				Fix:     safe(p.remove(m)),
			})
		case m.Keyword == markers.Default && !strings.HasPrefix(d.Markers.Named("default").Argument(), "ref("):
			loser := d.Markers.Named("default")
			p.ReportOnce(p.PlaceOf(loser), Finding{
				Message: "+default and +kubebuilder:default differ, and the CRD gets the latter",
				Hint:    "give them the same value, or keep one",
			})
		}
	}
}

func mergeAdvice(keyword markers.Keyword) string {
	switch base, _ := keyword.Base(); base {
	case markers.Enum:
		return ", with all the values"
	case markers.Pattern:
		return ", and put the other pattern in an XValidation rule with self.matches()"
	}
	return ""
}

func checkRepeatedResource(p *Pass, m, later *markers.Marker) {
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
	f := Finding{
		Message: "a later resource marker overwrites this one, so the CRD loses " + report.Series(lost, "and"),
		Hint:    "join them in one marker",
		Related: p.see(p.PlaceOf(later), "this one wins"),
	}
	joined := later.Text + "," + strings.Join(lost, ",")
	if !slices.ContainsFunc(lost, func(argument string) bool {
		name, _, _ := strings.Cut(argument, "=")
		return strings.Contains(later.Text, name+"=")
	}) && p.Markers.Parses(joined, markers.OnType) {
		f.Hint, f.Fix = "make the later one "+joined, unsafe("changes the CRD's scope or names; a cluster refuses a new scope", p.rewrite(later, joined))
		if first.Path == "" && first.Singular == "" && f.Fix != nil {
			f.Fix.Edits = append(p.remove(m), f.Fix.Edits...)
		}
	}
	p.Report(p.PlaceOf(m), f)
}

func checkOptionalAndRequired(p *Pass, f *api.Field) {
	winner := f.Markers.Optionality()
	for _, m := range f.Markers.All(markers.Optional, markers.Required) {
		if m.Keyword != winner.Keyword {
			p.Report(p.PlaceOf(m), Finding{
				Message: fmt.Sprintf("%s is marked both optional and required, and the CRD makes it %s", f.Name, winner.Keyword),
				Hint:    "remove the one that is not meant",
				Related: p.see(p.PlaceOf(winner), "this one wins"),
			})
			return
		}
	}
}

func checkPackageRepeats(p *Pass, pkg *api.Package) {
	for _, keyword := range []markers.Keyword{markers.GroupName, markers.VersionName} {
		all := pkg.Markers.OnPackage.All(keyword)
		for _, m := range all {
			if m.Value != all[0].Value {
				p.Report(p.PlaceOf(m), Finding{
					Message: fmt.Sprintf("the package has two values for %s, and its CRDs get %v", m.Head(), all[0].Value),
					Hint:    "keep one; kinds of different groups or versions need a package each",
					Related: p.see(p.PlaceOf(all[0]), "this one wins"),
				})
			}
		}
	}
}

// checkAgainstType reports constraints that the markers of the declared type override.
func checkAgainstType(p *Pass) {
	for m, n := range p.constraints(markers.Enum) {
		own := m.Effect()
		if p.DeclOf(m).Markers.Get(m.Keyword) == m && own != nil && len(n.Markers(markers.Enum)) > 1 && !sameValues(own.Enum, n.Schema.Enum) {
			reportOverridden(p, m, n, "the enum of the type replaces this one, so the server takes "+abbreviate(enumText(n.Schema.Enum)),
				"give the field a type of its own; to allow fewer values, an XValidation rule such as self in ['A'] works too")
		}
	}
	for _, b := range boundKinds() {
		for m, n := range p.constraints(b.lower, b.upper) {
			keyword, _ := m.Keyword.Base()
			low, high := b.effective(n.Schema)
			ownLow, ownHigh := b.effective(m.Effect())
			if n.Schema.AllOf != nil && p.DeclOf(m).Markers.Get(m.Keyword) == m && p.DeclOf(m).Field != nil &&
				(keyword == b.lower && ownLow < low || keyword == b.upper && ownHigh > high) {
				reportOverridden(p, m, n, "the type has a tighter bound and both apply, so this one allows nothing more", "loosen the bound of the type, or use another type")
			}
		}
	}
	for m, n := range p.constraints(markers.Format) {
		if format := m.Effect().Format; p.DeclOf(m).Field != nil && n.Schema.Type == "string" &&
			slices.ContainsFunc(n.Schema.AllOf, func(s schemapath.Schema) bool { return s.Format != "" && s.Format != format }) {
			reportOverridden(p, m, n, "the type has another format and both apply, so hardly any value is accepted", "remove the marker, or use a plain string")
		}
	}
}

func reportOverridden(p *Pass, m *markers.Marker, n *api.Node, message, hint string) {
	keyword, _ := m.Keyword.Base()
	f := Finding{Message: message, Hint: hint}
	if all := n.Markers(keyword); all[len(all)-1] != m {
		f.Related = p.see(p.PlaceOf(all[len(all)-1]), "the type's marker")
	}
	p.Report(p.PlaceOf(m), f)
}

func rawValues(values []apiextensionsv1.JSON) []string {
	raw := make([]string, len(values))
	for i, value := range values {
		raw[i] = string(value.Raw)
	}
	return raw
}

func enumText(values []apiextensionsv1.JSON) string { return report.Series(rawValues(values), "and") }

func sameValues(a, b []apiextensionsv1.JSON) bool {
	set := func(values []apiextensionsv1.JSON) []string {
		return slices.Compact(slices.Sorted(slices.Values(rawValues(values))))
	}
	return slices.Equal(set(a), set(b))
}
