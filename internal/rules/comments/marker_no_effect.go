package comments

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

func markerNoEffect() rules.Rule {
	return rules.Rule{
		Name: "marker-no-effect", Group: rules.Silent, Severity: report.Warning,
		Summary: "A marker looks like validation, but does nothing to a CRD.",
		Details: "`+enum`, `+immutable` and most `+k8s:` constraints are for other generators. The rule is silent where another marker has the effect already.",
		Bad:     "// +k8s:maxLength=8\nColor string `json:\"color\"`",
		Good:    "// +kubebuilder:validation:MaxLength=8\nColor string `json:\"color\"`",
		Check: func(p *rules.Pass) {
			for d := range walk.Decls(p) {
				for _, m := range d.Markers {
					if keyword := looksLikeValidation(p, m); keyword != "" && d.Node != nil && !d.Replaced() && !hasEffect(d, keyword) {
						p.Report(p.PlaceOf(m), explainNoEffect(p, m, d, keyword))
					}
				}
			}
			for m, n := range walk.Constraints(p, markers.ExclusiveMinimum, markers.ExclusiveMaximum) {
				keyword, _ := m.Keyword.Base()
				bound := markers.Keyword(strings.ToLower(strings.TrimPrefix(string(keyword), "exclusive")))
				if m.Argument() == "true" && n.Markers(bound) == nil {
					p.Report(p.PlaceOf(m), rules.Finding{
						Message: m.Head() + " only changes the meaning of a bound, and there is none, so every value is accepted",
						Hint:    "add " + bound.Marker() + "=<number>",
					})
				}
			}
		},
	}
}

// looksLikeValidation returns the constraint that an unknown marker promises, or "".
func looksLikeValidation(p *rules.Pass, m *markers.Marker) markers.Keyword {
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
		keyword := markers.Keyword(strings.TrimPrefix(name, "validation:"))
		if keyword != "" && p.Markers.Lookup(keyword.Marker(), markers.OnType) != nil {
			return keyword
		}
	}
	return ""
}

// hasEffect reports whether a declaration, or for a type every field that uses it, has the constraint by other means.
func hasEffect(d *api.Decl, keyword markers.Keyword) bool {
	constrained := func(n *api.Node) bool {
		if keyword == markers.Immutable {
			return comparedWithOld(n)
		}
		twins := []markers.Keyword{keyword, keyword.OnItems()}
		switch keyword {
		case markers.Format:
			twins = append(twins, markers.Pattern, markers.CEL)
		case markers.MinLength, markers.MaxLength:
			twins = append(twins, markers.Enum)
		}
		return n.Markers(twins...) != nil || keyword == markers.Enum && n.Items() != nil && n.Items().Schema.Enum != nil
	}
	if d.Field != nil {
		return constrained(d.Node)
	}
	users := d.Type.Users()
	return d.Markers.Has(keyword) || len(users) == 0 && constrained(d.Node) ||
		len(users) > 0 && !slices.ContainsFunc(users, func(f *api.Field) bool { return f.Node != nil && !constrained(f.Node) })
}

// comparedWithOld reports whether a transition rule covers the node: its own, or that of an object around it.
func comparedWithOld(n *api.Node) bool {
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
	working, consequence := keyword.Marker()+"="+argument, "the server does not enforce it"
	switch keyword {
	case markers.Immutable:
		working, consequence = `+kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"`, "users can change "+d.Name
	case markers.Enum:
		consequence = "the server accepts any value for " + d.Name
		if working = keyword.Marker() + "=" + strings.ReplaceAll(argument, ",", ";"); argument == "" {
			working = keyword.Marker() + "=" + strings.Join(constantsOf(d), ";")
		}
	}
	f := rules.Finding{Message: fmt.Sprintf("%s does nothing to a CRD, so %s", m.Head(), consequence), Hint: "add " + working}
	if strings.HasSuffix(working, "=") || !p.Markers.Parses(working, markers.OnField) {
		f.Hint = "add " + keyword.Marker() + "=<value>"
	} else if wanted := keyword.Types(); wanted == nil || slices.Contains(wanted, d.Node.Schema.Type) {
		f.Fix = edit.Unsafe("adds that marker, which the CRD then enforces", edit.Add(d, working))
	}
	return f
}

// constantsOf returns the values of a type's string constants, as an Enum marker writes them.
func constantsOf(d *api.Decl) []string {
	t := d.Type
	if t == nil {
		t = d.Target()
	}
	if t == nil || d.Expr == nil || d.Expr.Elem != nil {
		return nil
	}
	var values []string
	for _, c := range t.Constants() {
		if quoted := strconv.Quote(c.Value); !slices.Contains(values, quoted) {
			values = append(values, quoted)
		}
	}
	return values
}
