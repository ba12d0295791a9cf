package comments

import (
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schema"
)

func idleMarker() rules.Rule {
	const field = "Note string `json:\"note,omitempty\"`"
	return rules.Rule{
		Name: "idle-marker", Group: rules.Conventions, Severity: report.Warning, SplitFrom: []string{"marker-typo", "marker-misplaced"},
		Summary: "The generator ignores a marker, which would change nothing if it were right.",
		Details: "It does no harm today, but it misleads readers, and will not hold once the tag or marker that has its effect is gone.",
		Bad:     "// +Optional\n" + field,
		Good:    "// +optional\n" + field,
		Check: rules.OnAPI(func(p *rules.Pass) {
			checkMarkerTypos(search{p, true})
			checkPlaces(search{p, true})
		}),
	}
}

// search looks for the markers that the generator ignores, for a rule that wants either the idle ones or the others.
type search struct {
	*rules.Pass
	wantsIdle bool
}

// dead takes an ignored marker, and whether it would change the CRD if it took effect.
func (s search) dead(at api.Place, matters bool, f rules.Finding) {
	switch {
	case matters && !s.wantsIdle:
		s.ReportOnce(at, f)
	case !matters && s.wantsIdle:
		s.ReportOnce(at, rules.Finding{Message: "the generator ignores this marker, though it would not change the CRD", Hint: "remove it, or " + f.Hint})
	case !matters:
		s.Dismiss(at)
	}
}

// wouldChange reports whether a marker line on a declaration would change a CRD, descriptions apart. It says so
// whenever it cannot tell.
func (s search) wouldChange(line string, d *api.Decl) bool {
	target := markers.OnType
	if d.Field != nil {
		target = markers.OnField
	}
	m := s.Markers.Imagine(line, target)
	switch {
	case d.Node == nil || d.Replaced():
		return true
	case !d.Node.Version.Served() && (m == nil || !m.ShapesCRD()):
		return false // no object meets that schema
	case m == nil && d.Type != nil && s.Markers.Parses(line, markers.OnField):
		return slices.ContainsFunc(d.Type.Users(), func(f *api.Field) bool { return s.wouldChange(line, &f.Decl) })
	case m == nil:
		return true
	case m.Keyword == markers.Optional || m.Keyword == markers.Required:
		winner := append(slices.Clip(d.Markers), m).Optionality()
		return !d.Field.Inline() && d.Field.Required() != (winner.Keyword == markers.Required)
	case m.ShapesCRD():
		return d.Type.Version == nil || d.Type.Version.Kind.CRD == nil || schema.ChangesCRD(m, d.Type.Version)
	}
	return slices.ContainsFunc(s.Uses(d), func(n *api.Node) bool { return changesNode(m, n) })
}

func changesNode(m *markers.Marker, n *api.Node) bool {
	keyword, onItems := m.Keyword.Base()
	if onItems {
		n = n.Items()
	}
	shaper, shapesSchema := m.Value.(crd.SchemaMarker)
	if n == nil || !shapesSchema || m.Effect() == nil {
		return true
	}
	switch keyword {
	case markers.CEL, markers.Immutable:
		return !slices.ContainsFunc(n.Schema.XValidations, func(rule apiextensionsv1.ValidationRule) bool { return rule.Rule == m.Effect().XValidations[0].Rule })
	case markers.UniqueItems:
		// The server refuses that keyword, so it can only become a list type.
		return m.Effect().UniqueItems && (n.Schema.XListType == nil || *n.Schema.XListType == "atomic")
	}
	changed := n.Schema.DeepCopy()
	return shaper.ApplyToSchema(nil, changed) != nil || !reflect.DeepEqual(changed, n.Schema)
}

// wouldChangePackage is wouldChange for a marker of a package.
func (s search) wouldChangePackage(line string, pkg *api.Package) bool {
	switch m := s.Markers.Imagine(line, markers.OnPackage); {
	case m == nil:
		return true
	case m.Keyword == markers.GroupName:
		return m.Value != pkg.Group
	case m.Keyword == markers.VersionName:
		return m.Value != pkg.Version
	case m.Keyword == markers.Optional:
		return !pkg.DefaultsToOptional()
	default:
		return m.Keyword != markers.Required // which is how it is anyway
	}
}
