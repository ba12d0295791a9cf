package comments

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

func markerTypo() rules.Rule {
	return rules.Rule{
		Name: "marker-typo", Group: rules.Silent, Severity: report.Warning,
		Summary: "A line looks like a marker, but the generator does not know it.",
		Details: "controller-gen silently ignores an unknown marker, so the constraint is never enforced. " +
			"Names are compared with controller-tools' registry; other tools' markers are left alone. " +
			"If the right spelling would leave the CRD as it is, see `idle-marker`.",
		Hardening: "a constraint on a value in the status, which only the controller writes; and an unknown marker whose name says nothing about a CRD.",
		Bad:       "// +kubebuilder:validation:Maxlength=8\nColor string `json:\"color\"`",
		Good:      "// +kubebuilder:validation:MaxLength=8\nColor string `json:\"color\"`",
		Check:     rules.OnAPI(func(p *rules.Pass) { checkMarkerTypos(ignoredMarkerPass{Pass: p}) }),
	}
}

func checkMarkerTypos(p ignoredMarkerPass) {
	for d := range walk.Decls(p.Pass) {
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

// checkSpelling reports each of the given markers that is misspelled, and each line of the doc comment that looks like
// a marker without its leading plus sign. d is the declaration that they belong to, or nil if they belong to the
// package.
func checkSpelling(p ignoredMarkerPass, pkg *api.Package, d *api.Decl, list markers.List, doc *ast.CommentGroup) {
	for _, m := range list {
		if m.Name != "" || impliedConstraint(p.Pass, m) != "" {
			continue
		}
		if miss, ok := p.Markers.NearMiss(m.Text); ok {
			reportNearMiss(p, p.PlaceOf(m), m, miss)
		} else if markers.InCRDNamespace(m.Text) && len(p.Markers.Targets(m.Text)) == 0 {
			if isSentence := strings.Contains(m.Head(), " ") && strings.HasSuffix(m.Text, "."); isSentence {
				p.Dismiss(p.PlaceOf(m)) // a comment about a marker has wrapped just before its name
				continue
			}
			hint := "remove it, or use a marker that controller-gen crd -w lists; an XValidation rule can express most other checks"
			if strings.HasSuffix(m.Head(), "Of") {
				hint = "use ExactlyOneOf, AtMostOneOf or AtLeastOneOf, with JSON names and semicolons, as in " + markers.ExactlyOneOf.MarkerText() + "=a;b"
			}
			if meant := sizeMarkerFor(m, d); meant != "" {
				hint = "write " + meant
			}
			p.reportIgnored(p.PlaceOf(m), true, rules.Finding{
				Message: "the generator has no marker " + m.Head() + ", and ignores it", Hint: hint, Hardening: !saysWhatACRDHas.MatchString(m.Head()),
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
			reportNearMiss(p, api.Place{Start: m.Pos, End: m.End(), Pkg: pkg, Decl: d}, m, miss)
		}
	}
}

// saysWhatACRDHas matches the name of an unknown marker that was meant to change the CRD, and is not a note or another tool's.
var saysWhatACRDHas = regexp.MustCompile(`(?i)valid|default|resource|column|prun|storage|skip|deprecat|served|scope|name|categor|immutable|required|optional|enum|min|max|pattern|unique|list|status|of$`)

var inventedSizeMarker = regexp.MustCompile(`(?i):(min|max)(?:imum)?(?:Size|Count|Len|Elements|Entries|Value)$`)

// sizeMarkerFor returns the real marker for an invented one such as MaxSize, which depends on the type of the field, or "".
func sizeMarkerFor(m *markers.Marker, d *api.Decl) string {
	match := inventedSizeMarker.FindStringSubmatch(m.Head())
	if match == nil || d == nil || d.Node == nil {
		return ""
	}
	ending, isKnown := map[string]string{"array": "Items", "string": "Length", "object": "Properties", "integer": "imum", "number": "imum"}[d.Node.Schema.Type]
	if !isKnown {
		return ""
	}
	return markers.Keyword(strings.ToLower(match[1])+ending).MarkerText() + "=" + m.Argument()
}

func fileOf(pkg *api.Package, node ast.Node) *ast.File {
	for _, file := range pkg.Syntax {
		if file.FileStart <= node.Pos() && node.Pos() <= file.FileEnd {
			return file
		}
	}
	return nil
}

func reportNearMiss(p ignoredMarkerPass, at api.Place, m *markers.Marker, miss markers.NearMiss) {
	f := explainNearMiss(p.Pass, m, at.Decl, miss)
	if at.Decl == nil {
		p.reportIgnored(at, p.wouldChangePackage(miss.Meant, at.Pkg), f)
		return
	}
	meant := p.Markers.ParseLine(miss.Meant, markers.OnField)
	if meant == nil {
		meant = p.Markers.ParseLine(miss.Meant, markers.OnType)
	}
	f.Hardening = meant != nil && slices.Contains(valueConstraints(), meant.Keyword) && walk.IsOnlyInStatus(p.Pass, at.Decl)
	switch {
	case meant == nil:
	case meant.Keyword == markers.Resource && at.Decl.Markers.Has(markers.Resource):
		// A second resource marker would replace the first.
		f.Hint, f.Fix = "remove it, and add "+strings.TrimPrefix(miss.Meant, "+kubebuilder:resource:")+" to "+at.Decl.Markers.Get(markers.Resource).Text+", after a comma", nil
	case !isCumulative(meant.Keyword) && at.Decl.Markers.Has(meant.Keyword):
		f.Hint, f.Fix = "keep either this one, as "+miss.Meant+", or "+at.Decl.Markers.Get(meant.Keyword).Text, nil
	case meant.Keyword == markers.UniqueItems:
		f.Message = "the generator ignores this marker because " + string(miss.Mistake) + ", so the items may repeat; and the server would refuse UniqueItems"
		f.Hint, f.Fix = "use +listType=map with a +listMapKey, which keeps the items unique", nil
		if n := at.Decl.Node; n.HasScalarItems() {
			f.Hint = "use +listType=set, which keeps the items unique"
			f.Fix = edit.Unsafe("makes the CRD refuse repeated items, and merge the list by them",
				edit.RemoveMarkers(at.Decl.Markers.AllActive(markers.ListType)...), edit.RewriteMarker(m, "+listType=set"))
		}
	}
	p.reportIgnored(at, p.wouldChangeCRD(miss.Meant, at.Decl), f)
}

func valueConstraints() []markers.Keyword {
	return []markers.Keyword{
		markers.Enum, markers.Pattern, markers.Format, markers.Minimum, markers.Maximum, markers.MinLength, markers.MaxLength, markers.MinItems, markers.MaxItems, markers.Required,
	}
}

func explainNearMiss(p *rules.Pass, m *markers.Marker, d *api.Decl, miss markers.NearMiss) rules.Finding {
	consequence := "the CRD does not get it"
	if miss.Mistake == markers.NoPlus {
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
	f := rules.Finding{
		Message: "the generator ignores this marker because " + string(miss.Mistake) + ", so " + consequence,
		Hint:    "write " + miss.Meant,
	}
	edits := edit.RewriteMarker(m, miss.Meant)
	if miss.Remark != "" {
		f.Hint += ", and put the remark on a line of its own"
		edits = edit.RewriteAsLines(m, miss.Remark, miss.Meant)
	}
	f.Fix = edit.Unsafe("corrects the marker, which then takes effect", edits)
	return f
}
