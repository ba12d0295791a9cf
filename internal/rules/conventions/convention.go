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

// conventionRule completes an opt-in rule: the rule calls check for each field, and its Details link to the given section
// of the Kubernetes API conventions.
func conventionRule(rule rules.Rule, section string, check func(*rules.Pass, *api.Field)) rules.Rule {
	rule.Severity, rule.Group = report.Warning, cmp.Or(rule.Group, rules.Conventions)
	rule.Details += conventionsCitation(section)
	rule.Check = rules.OnAPI(func(p *rules.Pass) {
		for f := range namedFields(p) {
			check(p, f)
		}
	})
	return rule
}

func conventionsCitation(section string) string {
	anchor := strings.NewReplacer(" ", "-", ".", "", "(", "", ")", "").Replace(strings.ToLower(section))
	return ` See "` + section + `" in the Kubernetes API conventions: ` +
		"https://github.com/kubernetes/community/blob/master/contributors/devel/sig-architecture/api-conventions.md#" + anchor
}

// namedFields yields the fields in the user's own code that have a JSON name, except for the embedded metadata of
// kinds.
func namedFields(p *rules.Pass) iter.Seq[*api.Field] {
	return func(yield func(*api.Field) bool) {
		for f := range walk.Fields(p) {
			if !f.Inline() && (!f.Embedded || f.JSONName != "metadata") && !yield(f) {
				return
			}
		}
	}
}

// schemaOrAllOfSatisfies reports whether test is true for the schema or for a member of its allOf. controller-gen moves constraints
// into allOf when both a field and its type set them.
func schemaOrAllOfSatisfies(schema *schemapath.Schema, test func(*schemapath.Schema) bool) bool {
	return slices.ContainsFunc(slices.Collect(schemapath.SelfAndAllOf(schema)), test)
}

// editableNodes yields the schema node of a field and then, for a list or map, the nodes of its items or values at each
// depth. It does not go inside a type from a dependency, because the user cannot add markers there.
func editableNodes(f *api.Field) iter.Seq[*api.Node] {
	return func(yield func(*api.Node) bool) {
		for n := f.Node; n != nil && n.Expr != nil && yield(n); {
			if slices.ContainsFunc(n.Expr.NamedTypeChain(), func(t *api.Type) bool { return !t.Pkg.Own }) {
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

// messageSubject returns the subject of a message about the node n of the field f: "Tags", "an item of Tags" or "a value of
// Tags".
func messageSubject(f *api.Field, n *api.Node) string {
	return map[schemapath.Edge]string{schemapath.Items: "an item of ", schemapath.Values: "a value of "}[n.Step.Edge] + f.Name
}
