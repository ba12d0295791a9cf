package conventions

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// convention makes an opt-in rule that looks at one field at a time, and cites a section of the conventions.
func convention(rule rules.Rule, section string, check func(*rules.Pass, *api.Field)) rules.Rule {
	rule.Severity, rule.Group = report.Warning, cmp.Or(rule.Group, rules.Conventions)
	rule.Details += cite(section)
	rule.Check = rules.OnAPI(func(p *rules.Pass) {
		for f := range namedFields(p) {
			check(p, f)
		}
	})
	return rule
}

func cite(section string) string {
	anchor := strings.NewReplacer(" ", "-", ".", "", "(", "", ")", "").Replace(strings.ToLower(section))
	return ` See "` + section + `" in the Kubernetes API conventions: ` +
		"https://github.com/kubernetes/community/blob/master/contributors/devel/sig-architecture/api-conventions.md#" + anchor
}

// namedFields yields the author's fields that have a JSON name, less the metadata of kinds.
func namedFields(p *rules.Pass) iter.Seq[*api.Field] {
	return func(yield func(*api.Field) bool) {
		for f := range walk.Fields(p) {
			if !f.Inline() && (!f.Embedded || f.JSONName != "metadata") && !yield(f) {
				return
			}
		}
	}
}

// anyPart reports whether a node, or one of the allOf members into which the generator may split it, passes a test.
func anyPart(schema *schemapath.Schema, test func(*schemapath.Schema) bool) bool {
	return slices.ContainsFunc(slices.Collect(schemapath.Parts(schema)), test)
}

// editableNodes yields the node of a field and those of its items and values, as far as the author's markers reach them.
func editableNodes(f *api.Field) iter.Seq[*api.Node] {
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
