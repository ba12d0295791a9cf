package rules

import (
	"iter"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// convention makes an opt-in rule that looks at one field at a time, and cites a section of the conventions.
func convention(rule report.Rule, section string, check func(*Pass, *api.Field)) Rule {
	if rule.Severity = report.Warning; rule.Group == "" {
		rule.Group = report.Conventions
	}
	rule.Details += cite(section)
	return Rule{Rule: rule, Check: func(p *Pass) {
		for f := range p.namedFields() {
			check(p, f)
		}
	}}
}

func cite(section string) string {
	anchor := strings.NewReplacer(" ", "-", ".", "", "(", "", ")", "").Replace(strings.ToLower(section))
	return ` See "` + section + `" in the Kubernetes API conventions: ` +
		"https://github.com/kubernetes/community/blob/master/contributors/devel/sig-architecture/api-conventions.md#" + anchor
}

// namedFields yields the author's fields that have a JSON name, less the metadata of kinds.
func (p *Pass) namedFields() iter.Seq[*api.Field] {
	return func(yield func(*api.Field) bool) {
		for f := range p.soundFields() {
			if !f.Inline() && (!f.Embedded || f.JSONName != "metadata") && !yield(f) {
				return
			}
		}
	}
}

// sets reports whether a node, or one of the allOf members into which the generator may split it, passes a test.
func sets(schema *schemapath.Schema, test func(*schemapath.Schema) bool) bool {
	return slices.ContainsFunc(slices.Collect(schemapath.Parts(schema)), test)
}

// ownLevels yields the node of a field and those of its items and values, as far as the author's markers reach them.
func ownLevels(f *api.Field) iter.Seq[*api.Node] {
	return func(yield func(*api.Node) bool) {
		for n := f.Node; n != nil && n.Expr != nil && yield(n); {
			if slices.ContainsFunc(n.Expr.Chain(), func(t *api.Type) bool { return !t.Pkg.Own }) {
				return
			}
			if items := n.Items(); items != nil {
				n = items
			} else {
				n = n.Child(schemapath.Step{Edge: schemapath.Values})
			}
		}
	}
}

// subjectOf names a field, or its items or values.
func subjectOf(f *api.Field, n *api.Node) string {
	return map[schemapath.Edge]string{schemapath.Items: "an item of ", schemapath.Values: "a value of "}[n.Step.Edge] + f.Name
}
