package generator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/schema"
)

func markerType() rules.Rule {
	return rules.Rule{
		Name: "marker-type", Group: rules.Generator, Severity: report.Error,
		Summary: "A marker does not fit the type that it is on.",
		Details: "controller-gen refuses a marker for one JSON type on a field of another, such as `MaxLength` on an integer. It also refuses such a marker on most named types " +
			"from other packages, whose JSON type it does not know yet, until a `Type` marker tells it.",
		Bad:   "// +kubebuilder:validation:MaxLength=8\nTransport corev1.Protocol `json:\"transport\"`",
		Good:  "// +kubebuilder:validation:MaxLength=8\n// +kubebuilder:validation:Type=string\nTransport corev1.Protocol `json:\"transport\"`",
		Check: checkForFaults(explainWrongType),
	}
}

func explainWrongType(p *rules.Pass, fault schema.MarkerOnWrongType) rules.Finding {
	m, d := fault.Marker, fault.Place().Decl
	keyword, onItems := m.Keyword.CutItemsPrefix()
	wanted, expr, typeKeyword, subject := keyword.AcceptedJSONTypes(), d.Expr, markers.Type, d.Name
	if onItems {
		if marked := d.Markers.Get(markers.Type); marked != nil && api.MarkedType(d.Markers, markers.Type) != "array" && expr != nil && expr.Shape == api.List {
			return rules.Finding{
				Message: fmt.Sprintf("%s is for the items of a list, but %s says that %s is not a list", m.Head(), marked.Text, d.Name),
				Hint:    "remove the Type marker, or write it as " + markers.Type.OnItems().MarkerText() + " if it describes the items",
			}
		}
		if expr == nil || expr.Shape != api.List {
			return explainItemsOnNonList(m, d)
		}
		expr, typeKeyword, subject = expr.Elem, markers.Type.OnItems(), "an item of "+d.Name
	}
	actual := expr.JSONType()
	if expr == nil && api.MarshalMethodOf(api.Deref(d.GoType())) == api.Plain {
		actual = api.WireType(d.GoType())
	}
	if fault.Found == "" {
		needed := ""
		if slices.Contains(wanted, actual) && (expr != nil || actual != "array") {
			needed = typeKeyword.MarkerText() + "=" + actual
		} else if slices.Contains(wanted, "string") && isIntOrString(expr) {
			needed = strings.TrimSuffix(typeKeyword.MarkerText(), "Type") + "XIntOrString"
		}
		if needed != "" {
			return rules.Finding{
				Message: fmt.Sprintf("%s needs %s, and the generator cannot tell that %s is one", m.Head(), phrase.TypeWithArticle(wanted[0]), subject),
				Hint:    "tell it with " + needed,
				Fix:     edit.Safe(edit.AddMarkers(d, needed)),
			}
		}
	} else {
		actual = fault.Found
	}
	f := rules.Finding{
		Message: fmt.Sprintf("%s needs %s, but %s is %s", m.Head(), phrase.TypeWithArticle(wanted[len(wanted)-1]), subject, phrase.TypeWithArticle(actual)),
		Hint:    "remove the marker, or change the type",
	}
	if meant := equivalentMarker(p, m, expr, actual); meant != "" {
		f.Hint = "use " + meant
		f.Fix = edit.Unsafe("changes the marker to "+meant+", which the CRD then enforces", edit.RewriteMarker(m, meant))
	}
	return f
}

func isIntOrString(e *api.Expr) bool {
	return slices.ContainsFunc(e.NamedTypeChain(), func(t *api.Type) bool {
		return t.BuiltIn != nil && t.BuiltIn.XIntOrString || t.Markers.Has(markers.IntOrString)
	})
}

// equivalentMarker returns the marker that does the job of m for the given JSON type, or "". For example, it returns
// MaxItems=3 for MaxLength=3 on a list of integers.
func equivalentMarker(p *rules.Pass, m *markers.Marker, expr *api.Expr, actual string) string {
	keyword, onItems := m.Keyword.CutItemsPrefix()
	equivalent := markers.Keyword("")
	if expr != nil && expr.Shape == api.List && !onItems && slices.Contains(keyword.AcceptedJSONTypes(), expr.Elem.JSONType()) {
		equivalent = keyword.OnItems()
	} else if side := string(keyword[:3]); side == "min" || side == "max" {
		ending := map[string]string{"string": "Length", "array": "Items", "object": "Properties", "integer": "imum", "number": "imum"}[actual]
		equivalent = markers.Keyword(side + ending)
		if onItems {
			equivalent = equivalent.OnItems()
		}
	}
	if equivalent == "" || equivalent == m.Keyword || !p.Markers.Parses(equivalent.MarkerText()+"="+m.Argument(), markers.OnField) {
		return ""
	}
	return equivalent.MarkerText() + "=" + m.Argument()
}

func explainItemsOnNonList(m *markers.Marker, d *api.Decl) rules.Finding {
	if chain := d.Expr.NamedTypeChain(); chain != nil && d.Expr.JSONType() == "array" {
		list := chain[len(chain)-1]
		return rules.Finding{
			Message: fmt.Sprintf("%s cannot reach the items of the named list %s", m.Head(), list.NameFrom(d.Pkg)),
			Hint:    fmt.Sprintf("move the marker to the declaration of %s, or write the slice out on %s", list.Name, d.Name),
		}
	}
	plain := strings.Replace(m.Text, ":items:", ":", 1)
	f := rules.Finding{
		Message: fmt.Sprintf("%s is for the items of a list, but %s is %s", m.Head(), d.Name, phrase.TypeWithArticle(d.Expr.JSONType())),
		Hint:    "remove the marker; to constrain the values of a map, give them a named type and mark that",
	}
	if keyword, _ := m.Keyword.CutItemsPrefix(); d.Expr.JSONType() != "object" && (keyword.AcceptedJSONTypes() == nil || slices.Contains(keyword.AcceptedJSONTypes(), d.Expr.JSONType())) {
		f.Hint = "use " + plain
		f.Fix = edit.Unsafe("changes the marker to "+plain+", which the CRD then enforces", edit.RewriteMarker(m, plain))
	}
	return f
}
