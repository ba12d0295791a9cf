package comments

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

func markerNoEffect() rules.Rule {
	return rules.Rule{
		Name: "marker-no-effect", Group: rules.Silent, Severity: report.Warning,
		Summary: "A marker looks like validation, but does nothing to a CRD.",
		Details: "`+enum`, `+immutable`, `+default=ref(...)` and most `+k8s:` constraints are for other generators. The rule is silent where another marker has the effect already. " +
			"Four or more uses of one marker are one finding.",
		Hardening: "a marker in the status, and one that is used ten times or more, which makes it a convention of the project's framework, as `+immutable` is in Crossplane.",
		Bad:       "// +k8s:maxLength=8\nColor string `json:\"color\"`",
		Good:      "// +kubebuilder:validation:MaxLength=8\nColor string `json:\"color\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			checkMarkersOfOtherGenerators(p)
			for f := range walk.Fields(p) {
				checkDefaultRef(p, f)
			}
			for m, n := range walk.MarkersWithNodes(p, markers.ExclusiveMinimum, markers.ExclusiveMaximum) {
				keyword, _ := m.Keyword.CutItemsPrefix()
				bound := markers.Keyword(strings.ToLower(strings.TrimPrefix(string(keyword), "exclusive")))
				if m.Argument() == "true" && n.Markers(bound) == nil {
					p.Report(p.PlaceOf(m), rules.Finding{
						Message: m.Head() + " only changes the meaning of a bound, and there is none, so every value is accepted",
						Hint:    "add " + bound.MarkerText() + "=<number>",
					})
				}
			}
		}),
	}
}

// A marker with this many uses is reported as one finding, or is taken to be a convention.
const usesOfOneFinding, usesOfConvention = 4, 10

func checkMarkersOfOtherGenerators(p *rules.Pass) {
	byHead := map[string][]*markers.Marker{}
	for d := range walk.Decls(p) {
		for _, m := range d.Markers {
			if keyword := impliedConstraint(p, m); keyword != "" && d.Node != nil && !d.HasPlaceholderOrGuessedName() && !isAlreadyConstrained(d, keyword) {
				byHead[m.Head()] = append(byHead[m.Head()], m)
			}
		}
	}
	for head, uses := range byHead {
		for _, m := range uses {
			d := p.DeclOf(m)
			f := explainNoEffect(p, m, d, impliedConstraint(p, m))
			f.Hardening = len(uses) >= usesOfConvention || walk.IsOnlyInStatus(p, d)
			if len(uses) >= usesOfOneFinding {
				f.Fold = &report.Fold{Key: "marker-no-effect " + head, Subject: d.Name + " has it too"}
			}
			p.Report(p.PlaceOf(m), f)
		}
	}
}

// impliedConstraint returns the constraint that a marker appears to set although controller-gen does not know the
// marker, such as Enum for +enum. It returns "" for any other marker.
func impliedConstraint(p *rules.Pass, m *markers.Marker) markers.Keyword {
	if m.Name != "" {
		return ""
	}
	head := m.Head()
	switch name, isK8s := strings.CutPrefix(head, "+k8s:"); {
	case head == "+enum":
		return markers.Enum
	case head == "+immutable" || head == "+kubebuilder:validation:Immutable":
		return markers.Immutable
	case isK8s && name != "" && len(p.Markers.Targets(m.Text)) == 0:
		if keyword := markers.Keyword(strings.TrimPrefix(name, "validation:")); keyword != "" {
			if known := p.Markers.Lookup(keyword.MarkerText(), markers.OnType); known != nil {
				return markers.KeywordOf(known.Name)
			}
		}
	}
	return ""
}

// isAlreadyConstrained reports whether other markers already give the declaration the constraint named by keyword. A
// type also counts as constrained if every field that uses it is.
func isAlreadyConstrained(d *api.Decl, keyword markers.Keyword) bool {
	constrained := func(n *api.Node) bool {
		if keyword == markers.Immutable {
			return isCoveredByOldSelfRule(n)
		}
		equivalents := []markers.Keyword{keyword, keyword.OnItems()}
		switch keyword {
		case markers.Format:
			equivalents = append(equivalents, markers.Pattern, markers.CEL)
		case markers.MinLength, markers.MaxLength:
			equivalents = append(equivalents, markers.Enum)
		}
		return n.Markers(equivalents...) != nil || keyword == markers.Enum && n.Items() != nil && n.Items().Schema.Enum != nil
	}
	if d.Field != nil {
		return constrained(d.Node)
	}
	users := d.Type.ReferringFields()
	switch {
	case d.Markers.Has(keyword):
		return true
	case len(users) == 0:
		return constrained(d.Node)
	}
	return !slices.ContainsFunc(users, func(f *api.Field) bool { return f.Node != nil && !constrained(f.Node) })
}

// isCoveredByOldSelfRule reports whether a CEL rule that uses oldSelf covers the node. The rule can be on the node itself, or
// on an enclosing object if it mentions the node's name or compares the whole object.
func isCoveredByOldSelfRule(n *api.Node) bool {
	for at := n; at != nil; at = at.Parent {
		for _, rule := range at.Schema.XValidations {
			if strings.Contains(rule.Rule, "oldSelf") && (at == n || strings.Contains(rule.Rule, "."+n.Step.Name) || !strings.Contains(rule.Rule, "oldSelf.")) {
				return true
			}
		}
	}
	return false
}

func explainNoEffect(p *rules.Pass, m *markers.Marker, d *api.Decl, keyword markers.Keyword) rules.Finding {
	argument, _, _ := strings.Cut(m.Argument(), " #")
	replacement, consequence := keyword.MarkerText()+"="+argument, "the server does not enforce it"
	switch keyword {
	case markers.Immutable:
		return explainImmutable(p, m, d)
	case markers.Enum:
		consequence = "the server accepts any value for " + d.Name
		if replacement = keyword.MarkerText() + "=" + strings.ReplaceAll(argument, ",", ";"); argument == "" {
			replacement = keyword.MarkerText() + "=" + strings.Join(quotedConstantValues(d), ";")
		}
	}
	f := rules.Finding{Message: fmt.Sprintf("%s does nothing to a CRD, so %s", m.Head(), consequence), Hint: "add " + replacement}
	if strings.HasSuffix(replacement, "=") || !p.Markers.Parses(replacement, markers.OnField) {
		f.Hint = "add " + keyword.MarkerText() + "=<value>"
	} else if wanted := keyword.AcceptedJSONTypes(); wanted == nil || slices.Contains(wanted, d.Node.Schema.Type) {
		f.Fix = edit.Unsafe("adds that marker, which the CRD then enforces", edit.AddMarkers(d, replacement))
	}
	return f
}

// explainImmutable returns the finding for +immutable, whose hint suggests a self == oldSelf rule instead. For an
// optional field it also suggests a rule that forbids removal, because users could otherwise remove the field and add
// it again.
func explainImmutable(p *rules.Pass, m *markers.Marker, d *api.Decl) rules.Finding {
	line := fmt.Sprintf(`+kubebuilder:validation:XValidation:rule="%s",message="is immutable"`, d.Node.ImmutabilityRule())
	f := rules.Finding{Message: m.Head() + " does nothing to a CRD, so users can change " + d.Name, Hint: "add " + line}
	edits, complete := edit.AddMarkers(d, line), true
	var guards []string
	for _, n := range p.Uses(d) {
		if list := n.UnkeyedListAbove(); list != nil {
			f.Hint = "the server cannot match the items of " + list.Path().String() + " with their old values; give that list +listType=map and a +listMapKey, and then " + f.Hint
			return f
		}
		if i := slices.IndexFunc(n.RemovableFields(), (*api.Node).IsUnionMember); i >= 0 {
			f.Hint += "\nusers can still remove " + n.RemovableFields()[i].Step.Name + " and add it again, but a rule against that would forbid changing the union to another member"
			complete = false
			break
		}
		holder, guard := edit.RemovalGuardMarker(n)
		complete = complete && (holder != nil || n.RemovableFields() == nil)
		if holder != nil && !slices.Contains(guards, holder.Name+guard) {
			guards, edits = append(guards, holder.Name+guard), append(edits, edit.AddMarkers(&holder.Decl, guard)...)
			f.Hint += "\nand to " + holder.Name + ", or users could remove the field and add it again: " + guard
		}
	}
	if changed := nodeChangedByGoRoundTrip(d.Node); changed != nil {
		f.Hint += "\nbut first make sure that Go writes " + changed.Path().String() + " back as it was stored, or no controller could update the object"
	} else if complete && (d.Node.Schema.Type != "" || d.Node.Schema.XIntOrString) {
		f.Fix = edit.Unsafe("adds those rules, which the CRD then enforces", edits)
	}
	return f
}

// nodeChangedByGoRoundTrip returns a node below root that a Go client may change just by reading and writing the object, or nil. Go
// may drop a false or 0, add a zero value for an absent field, or reformat a duration or quantity.
func nodeChangedByGoRoundTrip(root *api.Node) (found *api.Node) {
	root.Walk(func(n *api.Node) bool {
		f := n.Field
		isAdded := f != nil && !f.Required() && !f.Pointer() && !f.Tag.Has("omitzero") && (f.HoldsStruct() || !f.Tag.OmitsEmptyOrZero())
		isDropped := f != nil && !f.Required() && f.OmitsFalseOrZero()
		if found == nil && n != root && (isAdded || isDropped || n.ComparableCEL("") != "") {
			found = n
		}
		return found == nil
	})
	return found
}

// quotedConstantValues returns the values of the constants of a type, or of a field's type, formatted for an Enum marker.
func quotedConstantValues(d *api.Decl) []string {
	t := d.Type
	if t == nil {
		t = d.ReferencedType()
	}
	if t == nil || d.Expr == nil || d.Expr.Elem != nil {
		return nil
	}
	var values []string
	for _, c := range t.Constants() {
		if quoted := fmt.Sprintf("%#v", c.Value); !slices.Contains(values, quoted) {
			values = append(values, quoted)
		}
	}
	return values
}
