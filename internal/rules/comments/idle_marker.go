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
		Summary: "The generator ignores a marker, but correcting the marker would not change the CRD.",
		Details: "It does no harm today, because a tag or another marker has the same effect. But it misleads readers, and the effect is lost when that tag or marker is removed.",
		Bad:     "// +Optional\n" + field,
		Good:    "// +optional\n" + field,
		Check: rules.OnAPI(func(p *rules.Pass) {
			checkMarkerTypos(ignoredMarkerPass{p, true})
			checkPlacement(ignoredMarkerPass{p, true})
		}),
	}
}

// ignoredMarkerPass is the Pass of a rule that looks for markers that controller-gen ignores. An ignored marker is idle if
// correcting it would not change the CRD. The rule idle-marker sets wantsIdle and reports only the idle markers;
// marker-typo and marker-misplaced report only the others.
type ignoredMarkerPass struct {
	*rules.Pass
	wantsIdle bool
}

// reportIgnored reports an ignored marker if it is of the sort that the running rule wants. changesCRD says whether the
// CRD would change if the marker took effect.
func (s ignoredMarkerPass) reportIgnored(at api.Place, changesCRD bool, f rules.Finding) {
	switch {
	case changesCRD && !s.wantsIdle:
		s.ReportOnce(at, f)
	case !changesCRD && s.wantsIdle:
		s.ReportOnce(at, rules.Finding{Message: "the generator ignores this marker, though it would not change the CRD", Hint: "remove it, or " + f.Hint})
	case !changesCRD:
		s.Dismiss(at)
	}
}

// wouldChangeCRD reports whether putting the marker line on the declaration d would change a CRD in more than its
// descriptions. It returns true when it cannot tell.
func (s ignoredMarkerPass) wouldChangeCRD(line string, d *api.Decl) bool {
	target := markers.OnType
	if d.Field != nil {
		target = markers.OnField
	}
	m := s.Markers.ParseLine(line, target)
	switch {
	case d.Node == nil || d.HasPlaceholderOrGuessedName():
		return true
	case !d.Node.Version.Served() && (m == nil || !m.AppliesToWholeCRD()):
		return false // the version is not served, so no object is validated against its schema
	case m == nil && d.Type != nil && s.Markers.Parses(line, markers.OnField):
		return slices.ContainsFunc(d.Type.ReferringFields(), func(f *api.Field) bool { return s.wouldChangeCRD(line, &f.Decl) })
	case m == nil:
		return true
	case m.Keyword == markers.Optional || m.Keyword == markers.Required:
		winner := append(slices.Clip(d.Markers), m).Optionality()
		return !d.Field.Inline() && d.Field.Required() != (winner.Keyword == markers.Required)
	case m.AppliesToWholeCRD():
		return d.Type.Version == nil || d.Type.Version.Kind.CRD == nil || schema.ChangesCRD(m, d.Type.Version)
	}
	return slices.ContainsFunc(s.Uses(d), func(n *api.Node) bool { return wouldChangeSchema(m, n) })
}

// wouldChangeSchema reports whether applying the marker would change the schema of the node. It returns true when it cannot
// tell.
func wouldChangeSchema(m *markers.Marker, n *api.Node) bool {
	keyword, onItems := m.Keyword.CutItemsPrefix()
	if onItems {
		n = n.Items()
	}
	schemaMarker, isSchemaMarker := m.Value.(crd.SchemaMarker)
	if n == nil || !isSchemaMarker || m.AppliedToEmptySchema() == nil {
		return true
	}
	switch keyword {
	case markers.CEL, markers.Immutable:
		return !slices.ContainsFunc(n.Schema.XValidations, func(rule apiextensionsv1.ValidationRule) bool {
			return rule.Rule == m.AppliedToEmptySchema().XValidations[0].Rule
		})
	case markers.UniqueItems:
		// The server rejects uniqueItems: true, so the marker could only be corrected to a listType of set or map. That
		// is a change only if the list is atomic.
		return m.AppliedToEmptySchema().UniqueItems && (n.Schema.XListType == nil || *n.Schema.XListType == "atomic")
	}
	changed := n.Schema.DeepCopy()
	return schemaMarker.ApplyToSchema(nil, changed) != nil || !reflect.DeepEqual(changed, n.Schema)
}

// wouldChangePackage is like wouldChangeCRD, for a marker line that is put on a package.
func (s ignoredMarkerPass) wouldChangePackage(line string, pkg *api.Package) bool {
	switch m := s.Markers.ParseLine(line, markers.OnPackage); {
	case m == nil:
		return true
	case m.Keyword == markers.GroupName:
		return m.Value != pkg.Group
	case m.Keyword == markers.VersionName:
		return m.Value != pkg.Version
	case m.Keyword == markers.Optional:
		return !pkg.DefaultsToOptional()
	default:
		return m.Keyword != markers.Required // fields are required by default, so that marker changes nothing
	}
}
