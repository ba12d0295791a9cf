package apiserver

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// CostIn returns the cost that a release estimates for the rejected rule, when the rule is compiled in the schema root.
func (r Refusal) CostIn(root *schemapath.Schema, release Release) uint64 {
	compiled := estimateRuleCosts(root, r.Path, release)
	switch {
	case r.Index >= len(compiled):
		return math.MaxUint64
	case strings.HasSuffix(r.Keyword, "messageExpression"):
		return compiled[r.Index].MessageCost
	}
	return compiled[r.Index].Cost
}

// EstimateCaveat returns a note to append to a message about a CEL cost. crdlint links the cost estimator of the newest
// release, so the note says that an older release may count differently. For the newest release it is "".
func (r Release) EstimateCaveat() string {
	if r >= Newest() {
		return ""
	}
	return fmt.Sprintf(" (that is the estimate of Kubernetes %s; %s may count differently)", Newest(), r)
}

// SizeKeyword returns the keyword that limits the size of a value (maxItems, maxProperties or maxLength), or "" if the
// value's size does not affect CEL cost estimates.
func SizeKeyword(schema *schemapath.Schema) string {
	switch {
	case schema.Type == "array":
		return "maxItems"
	case schema.Type == "object" && schema.AdditionalProperties != nil:
		return "maxProperties"
	case schema.Type == "string" && schema.Enum == nil && !slices.Contains([]string{"date", "date-time", "duration"}, schema.Format):
		return "maxLength"
	}
	return ""
}

// CostAdvice says which size limits would bring a CEL rule within its cost budget.
type CostAdvice struct {
	// Unbounded holds the nodes that raise the cost because they have no size limit. SuggestedBound is a limit that
	// brings the rule within its budget when it is set on all of those nodes, or 0 if none was found.
	Unbounded      []schemapath.Path
	SuggestedBound int64
	// BoundsCannotHelp means that the rule is over its budget even if every value has one element.
	BoundsCannotHelp bool
}

// Hint returns the advice for a rule whose cost is not caused by a missing size limit.
func (a CostAdvice) Hint() string {
	if a.BoundsCannotHelp {
		return "simplify the rule; no bound would help, since the estimate assumes the largest possible size for a value that a function returns"
	}
	return "lower the bounds of what the rule reads and of the lists around it, or simplify the rule"
}

// AdviseOnCost finds the size limits that a too costly rule needs. It sets different limits on the values that the rule
// reads, in a copy of the schema, and estimates the cost again each time.
func (r Refusal) AdviseOnCost(root *schemapath.Schema, release Release) CostAdvice {
	budget := RuleCostLimit
	if r.Reason == ContributesToTotal {
		budget = SchemaCostLimit / 100 // the server reports each rule that uses over 1% of the schema's budget
	}
	sized, bounded := r.sizedNodes(root), root.DeepCopy()
	bound := func(limit *int64, paths ...schemapath.Path) {
		for _, path := range paths {
			path.Edit(bounded, func(node *schemapath.Schema) { *schemapath.SizeLimitField(node, SizeKeyword(node)) = limit })
		}
	}
	bound(new(int64(1)), sized...)
	if r.CostIn(bounded, release) > budget {
		return CostAdvice{BoundsCannotHelp: true}
	}

	const maxCandidates = 24
	candidates := slices.DeleteFunc(sized, func(path schemapath.Path) bool {
		node := path.In(root)
		return *schemapath.SizeLimitField(node, SizeKeyword(node)) != nil
	})
	candidates, bounded = candidates[:min(len(candidates), maxCandidates)], root.DeepCopy()
	small := new(int64(8))
	bound(small, candidates...)
	floor := r.CostIn(bounded, release)
	var advice CostAdvice
	for _, path := range candidates {
		bound(nil, path)
		if r.CostIn(bounded, release) > floor {
			advice.Unbounded = append(advice.Unbounded, path)
		}
		bound(small, path)
	}
	for _, size := range []int64{1024, 256, 64, 16} {
		bound(&size, advice.Unbounded...)
		if advice.Unbounded != nil && r.CostIn(bounded, release) <= budget {
			advice.SuggestedBound = size
			break
		}
	}
	return advice
}

// sizedNodes returns the nodes whose size can affect the rejected rule's cost: the lists and maps that enclose the rule,
// and the lists, maps and strings that it reads.
func (r Refusal) sizedNodes(root *schemapath.Schema) []schemapath.Path {
	var paths []schemapath.Path
	for i := range r.Path {
		if SizeKeyword(r.Path[:i].In(root)) != "" {
			paths = append(paths, r.Path[:i])
		}
	}
	var visit func(schemapath.Path, *schemapath.Schema)
	visit = func(path schemapath.Path, node *schemapath.Schema) {
		if !r.DependsOn(path) {
			return
		}
		if SizeKeyword(node) != "" {
			paths = append(paths, path)
		}
		for step, child := range schemapath.Children(node) {
			visit(path.Join(step), child)
		}
	}
	visit(r.Path, r.Path.In(root))
	return paths
}
