package apiserver

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// CostIn returns the cost that a release estimates for the refused rule in a schema.
func (r Refusal) CostIn(root *schemapath.Schema, release Release) uint64 {
	compiled := estimate(root, r.Path, release)
	switch {
	case r.Index >= len(compiled):
		return math.MaxUint64
	case strings.HasSuffix(r.Keyword, "messageExpression"):
		return compiled[r.Index].MessageCost
	}
	return compiled[r.Index].Cost
}

// EstimateCaveat returns what to add to a message about a cost, if the release has another estimator than crdlint.
func (r Release) EstimateCaveat() string {
	if r >= Newest() {
		return ""
	}
	return fmt.Sprintf(" (that is the estimate of Kubernetes %s; %s may count differently)", Newest(), r)
}

// SizeKeyword returns the keyword that limits the size of a value, or "" if its size is no concern to the estimate.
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

// CostAdvice is what would bring a rule within its budget.
type CostAdvice struct {
	// Unbounded holds the nodes whose missing bound raises the cost, and Fitting a bound for them all that fits, or 0.
	Unbounded []schemapath.Path
	Fitting   int64
	// BoundsCannotHelp means that the rule is over its budget even if every value has one element.
	BoundsCannotHelp bool
}

// Hint words the advice for a rule that has no missing bound to name.
func (a CostAdvice) Hint() string {
	if a.BoundsCannotHelp {
		return "simplify the rule; no bound would help, since the estimate assumes the worst of a value that a function returns"
	}
	return "lower the bounds of what the rule reads and of the lists around it, or simplify the rule"
}

// AdviseOnCost asks a release's estimator about other bounds for what the refused rule reads.
func (r Refusal) AdviseOnCost(root *schemapath.Schema, release Release) CostAdvice {
	budget := RuleCostLimit
	if r.Reason == SharesTotal {
		budget = SchemaCostLimit / 100 // the server names the rules that take more than this share
	}
	sized, trial := r.sizedNodes(root), root.DeepCopy()
	bound := func(limit *int64, paths ...schemapath.Path) {
		for _, path := range paths {
			path.Edit(trial, func(node *schemapath.Schema) { *schemapath.SizeLimit(node, SizeKeyword(node)) = limit })
		}
	}
	bound(new(int64(1)), sized...)
	if r.CostIn(trial, release) > budget {
		return CostAdvice{BoundsCannotHelp: true}
	}

	const mostSuspects = 24
	suspects := slices.DeleteFunc(sized, func(path schemapath.Path) bool {
		node := path.In(root)
		return *schemapath.SizeLimit(node, SizeKeyword(node)) != nil
	})
	suspects, trial = suspects[:min(len(suspects), mostSuspects)], root.DeepCopy()
	small := new(int64(8))
	bound(small, suspects...)
	floor := r.CostIn(trial, release)
	var advice CostAdvice
	for _, path := range suspects {
		bound(nil, path)
		if r.CostIn(trial, release) > floor {
			advice.Unbounded = append(advice.Unbounded, path)
		}
		bound(small, path)
	}
	for _, size := range []int64{1024, 256, 64, 16} {
		bound(&size, advice.Unbounded...)
		if advice.Unbounded != nil && r.CostIn(trial, release) <= budget {
			advice.Fitting = size
			break
		}
	}
	return advice
}

// sizedNodes returns the lists and maps around the refused rule, and the values with a size that it reads.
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
