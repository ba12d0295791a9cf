package cel

import (
	"iter"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// written is a CEL rule that one of the author's markers makes, at one node.
type written struct {
	celexpr.Facts
	apiextensionsv1.ValidationRule
	marker *markers.Marker
	node   *api.Node
	index  int
}

// writtenRules yields the rules of the markers with some keywords, each at its first use. Only those for whose text a
// test holds are parsed.
func writtenRules(p *rules.Pass, test func(*api.Node, string) bool, keywords ...markers.Keyword) iter.Seq[written] {
	return func(yield func(written) bool) {
		for m, n := range walk.Constraints(p, keywords...) {
			if rule, ok := ruleAt(m, n); ok && test(n, rule.Rule) {
				if rule.Facts = p.Prover.CEL.Facts(rule.Rule, n.Schema); !yield(rule) {
					return
				}
			}
		}
	}
}

// ruleAt finds a marker's rule among those of a node. It leaves the facts empty.
func ruleAt(m *markers.Marker, n *api.Node) (written, bool) {
	effect := m.Effect()
	if effect == nil || effect.XValidations == nil {
		return written{}, false
	}
	index := slices.IndexFunc(n.Schema.XValidations, func(rule apiextensionsv1.ValidationRule) bool { return rule.Rule == effect.XValidations[0].Rule })
	if index < 0 {
		return written{}, false
	}
	return written{ValidationRule: n.Schema.XValidations[index], marker: m, node: n, index: index}, true
}

// gave reports whether an error may be the rule's.
func (w written) gave(site *prover.Field, e solver.Error) bool {
	path, indexes := site.RulesBehind(e)
	return slices.Equal(path, site.Path) && slices.Contains(indexes, w.index)
}

// refusal returns the rule's own error among some.
func (w written) refusal(site *prover.Field, errs []solver.Error) (solver.Error, bool) {
	if i := slices.IndexFunc(errs, func(e solver.Error) bool { return w.gave(site, e) }); i >= 0 {
		return errs[i], true
	}
	return solver.Error{}, false
}

// onlyOnUpdate reports whether the server skips the rule on a create.
func (w written) onlyOnUpdate() bool { return w.Transition && !ptr.Deref(w.OptionalOldSelf, false) }

// variations returns settings for the values that the rule looks at, besides some that are taken: first none, then
// each single change, then pairs.
func (w written) variations(site *prover.Field, taken ...schemapath.Path) [][]solver.Setting {
	const most = 150
	var singles []solver.Setting
	taken = slices.Clip(taken)
	// A value that holds another is not varied, or it would undo that one.
	values := w.Values()
	slices.SortStableFunc(values, func(a, b celexpr.Value) int { return len(b.Path) - len(a.Path) })
	for _, value := range values {
		if slices.ContainsFunc(taken, func(path schemapath.Path) bool { return path.Contains(value.Path) || value.Path.Contains(path) }) {
			continue
		}
		taken = append(taken, value.Path)
		path := slices.Concat(site.Path, value.Path)
		for _, choice := range site.Choices(path, w.Rule, w.Facts) {
			singles = append(singles, solver.Setting{Path: path, Value: choice})
		}
	}
	all := [][]solver.Setting{nil}
	for _, single := range singles {
		all = append(all, []solver.Setting{single})
	}
	for i, first := range singles {
		for _, second := range singles[i+1:] {
			if len(all) < most && !slices.Equal(first.Path, second.Path) {
				all = append(all, []solver.Setting{first, second})
			}
		}
	}
	return all
}

// namesBelow reports whether a rule may name a field below a node that passes a test.
func namesBelow(schema *schemapath.Schema, rule string, test func(parent *schemapath.Schema, step schemapath.Step, child *schemapath.Schema) bool) bool {
	for step, child := range schemapath.Children(schema) {
		if celexpr.MayName(rule, step.Name) && (test(schema, step, child) || namesBelow(child, rule, test)) {
			return true
		}
	}
	return false
}
