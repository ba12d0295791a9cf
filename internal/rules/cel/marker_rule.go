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

// markerRule is a CEL rule that comes from a marker in the user's own code, at one schema node where the marker
// applies. index is the position of the rule in the node's x-kubernetes-validations.
type markerRule struct {
	celexpr.Facts
	apiextensionsv1.ValidationRule
	marker *markers.Marker
	node   *api.Node
	index  int
}

// markerRules yields the CEL rules that come from markers with the given keywords, each at the first schema node where
// its marker applies. Parsing CEL is slow, so a rule is parsed and yielded only if the test function returns true for
// its node and its text.
func markerRules(p *rules.Pass, test func(*api.Node, string) bool, keywords ...markers.Keyword) iter.Seq[markerRule] {
	return func(yield func(markerRule) bool) {
		for m, n := range walk.MarkersWithNodes(p, keywords...) {
			if rule, ok := ruleAt(m, n); ok && test(n, rule.Rule) {
				if rule.Facts = p.Prover.CEL.Analyze(rule.Rule, n.Schema); !yield(rule) {
					return
				}
			}
		}
	}
}

// ruleAt finds the CEL rule that the marker m generates among the rules of the node n. It does not parse the rule, so
// the Facts of the result are empty.
func ruleAt(m *markers.Marker, n *api.Node) (markerRule, bool) {
	effect := m.AppliedToEmptySchema()
	if effect == nil || effect.XValidations == nil {
		return markerRule{}, false
	}
	index := slices.IndexFunc(n.Schema.XValidations, func(rule apiextensionsv1.ValidationRule) bool { return rule.Rule == effect.XValidations[0].Rule })
	if index < 0 {
		return markerRule{}, false
	}
	return markerRule{ValidationRule: n.Schema.XValidations[index], marker: m, node: n, index: index}, true
}

// mayHaveCaused reports whether the validation error e may come from this CEL rule. It cannot be certain, because
// several rules can have the same message.
func (r markerRule) mayHaveCaused(field *prover.Field, e solver.Error) bool {
	path, indexes := field.SourceRules(e)
	return slices.Equal(path, field.Path) && slices.Contains(indexes, r.index)
}

// findError returns the first of errs that may come from this CEL rule.
func (r markerRule) findError(field *prover.Field, errs []solver.Error) (solver.Error, bool) {
	if i := slices.IndexFunc(errs, func(e solver.Error) bool { return r.mayHaveCaused(field, e) }); i >= 0 {
		return errs[i], true
	}
	return solver.Error{}, false
}

// onlyOnUpdate reports whether the server skips the rule on a create.
func (r markerRule) onlyOnUpdate() bool { return r.Transition && !ptr.Deref(r.OptionalOldSelf, false) }

// fieldVariations returns ways to vary the fields that the CEL rule reads, for callers that search for an example object.
// The first variation changes nothing, the next ones change one field each, and the rest change two fields. The taken
// argument lists the paths of fields that the caller sets itself, which are left alone.
func (r markerRule) fieldVariations(field *prover.Field, taken ...schemapath.Path) [][]solver.Setting {
	const maxVariations = 150
	var singles []solver.Setting
	taken = slices.Clip(taken)
	// Take the deepest paths first, and skip a value that contains one already taken: setting self.a would overwrite
	// the setting for self.a.b.
	values := r.Values()
	slices.SortStableFunc(values, func(a, b celexpr.Value) int { return len(b.Path) - len(a.Path) })
	for _, value := range values {
		if slices.ContainsFunc(taken, func(path schemapath.Path) bool { return path.Contains(value.Path) || value.Path.Contains(path) }) {
			continue
		}
		taken = append(taken, value.Path)
		path := slices.Concat(field.Path, value.Path)
		for _, choice := range field.ValuesToTryForRule(path, r.Rule, r.Facts) {
			singles = append(singles, solver.Setting{Path: path, Value: choice})
		}
	}
	all := [][]solver.Setting{nil}
	for _, single := range singles {
		all = append(all, []solver.Setting{single})
	}
	for i, first := range singles {
		for _, second := range singles[i+1:] {
			if len(all) < maxVariations && !slices.Equal(first.Path, second.Path) {
				all = append(all, []solver.Setting{first, second})
			}
		}
	}
	return all
}

// mentionsFieldBelow reports whether the text of a CEL rule may mention a field, at any depth below schema, for which
// test is true. It does not parse the rule, so it can give false positives.
func mentionsFieldBelow(schema *schemapath.Schema, rule string, test func(parent *schemapath.Schema, step schemapath.Step, child *schemapath.Schema) bool) bool {
	for step, child := range schemapath.Children(schema) {
		if celexpr.MayMentionField(rule, step.Name) && (test(schema, step, child) || mentionsFieldBelow(child, rule, test)) {
			return true
		}
	}
	return false
}
