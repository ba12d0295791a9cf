package cel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func celEnumLiteral() rules.Rule {
	const spec = "// +kubebuilder:validation:XValidation:rule=\"self.store != '%s' || has(self.reel)\"\ntype WidgetSpec struct {\n" +
		"\t// +kubebuilder:validation:Enum=Disk;Tape\n\tStore string `json:\"store\"`\n\tReel  string `json:\"reel,omitempty\"`\n}"
	return rules.Rule{
		Name: "cel-enum-literal", Group: rules.Silent, Severity: report.Warning,
		Summary: "A CEL rule compares a field with a value that its enum lacks.",
		Details: "The comparison always has the same result, so the rule refuses too few objects or too many. An empty string, 0 and a comparison with `oldSelf` are exempt.",
		Bad:     fmt.Sprintf(spec, "tape"),
		Good:    fmt.Sprintf(spec, "Tape"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			mentionsEnumField := func(n *api.Node, rule string) bool {
				return n.Schema.Enum != nil || mentionsFieldBelow(n.Schema, rule, func(_ *schemapath.Schema, _ schemapath.Step, child *schemapath.Schema) bool { return child.Enum != nil })
			}
			for rule := range markerRules(p, mentionsEnumField, markers.CEL) {
				for _, c := range rule.Comparisons {
					if !c.IsOrdering() {
						checkLiteralsInEnum(p, rule, c.Left.Value, c.Right.Literals)
						checkLiteralsInEnum(p, rule, c.Right.Value, c.Left.Literals)
					}
				}
			}
		}),
	}
}

// checkLiteralsInEnum reports each of the literals that the CEL rule compares with a field, but that the field's enum does
// not allow. The value argument is that field, or nil if the operand is not a field.
func checkLiteralsInEnum(p *rules.Pass, rule markerRule, value *celexpr.Value, literals []any) {
	if value != nil && value.Schema.Type == "array" && value.Schema.Items != nil {
		item := schemapath.Step{Edge: schemapath.Items}
		value = &celexpr.Value{Path: value.Path.Join(item), Schema: item.In(value.Schema), Old: value.Old, Text: "the items of " + value.Text}
	}
	if value == nil || value.Old || value.Schema.Enum == nil || !schemapath.IsScalar(value.Schema) {
		return
	}
	allowed := schemapath.EnumStrings(value.Schema)
	for _, literal := range literals {
		if literal == solver.Zero(value.Schema) || solver.InEnum(value.Schema, literal) || isLiteralAllowedAtOtherUse(p, rule, value.Path, literal) {
			continue
		}
		text, _ := literal.(string)
		n := rule.node.Descend(value.Path)
		f := rules.Finding{
			Message: fmt.Sprintf("the rule compares %s with %s, which is not in its enum, so the two are never equal", cmp.Or(value.Text, value.Path.String()), prover.ShortJSON(literal)),
			Hint:    "compare it with " + report.Series(phrase.ShortenList(schemapath.RawValues(value.Schema.Enum), 8), "or") + "; or drop that part of the rule",
			Related: p.RelatedAt(p.PlaceForFinding(n, n.Markers(markers.Enum)), "the enum"),
		}
		if meant := suggest.Closest(text, allowed); meant != "" && !strings.Contains(rule.Rule, "'"+meant+"'") {
			f.Hint = "write '" + meant + "'"
			if quoted := "'" + text + "'"; strings.Count(rule.marker.Text, quoted) == 1 {
				f.Fix = edit.Unsafe("corrects the value, so the rule takes effect for it", edit.RewriteMarker(rule.marker, strings.Replace(rule.marker.Text, quoted, "'"+meant+"'", 1)))
			}
		}
		p.ReportIfProven(p.PlaceOf(rule.marker), p.Prover.At(n).ExampleRejected(literal), f)
	}
}

// isLiteralAllowedAtOtherUse reports whether the declaration that carries the CEL rule is also used at a place in a schema where
// the field at path may equal literal. The comparison is useful there, so it is not reported.
func isLiteralAllowedAtOtherUse(p *rules.Pass, rule markerRule, path schemapath.Path, literal any) bool {
	d := p.DeclOf(rule.marker)
	return d.Node == rule.node && slices.ContainsFunc(p.Uses(d), func(use *api.Node) bool {
		schema := path.In(use.Schema)
		return schema != nil && (schema.Enum == nil || solver.InEnum(schema, literal))
	})
}
