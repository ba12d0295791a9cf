package apiserver

import (
	"fmt"
	"math"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Older servers estimate some CEL costs higher, because their estimator ignores some size limits. The linked library has
// no option to behave like them, so this file removes those limits from the schema before the library estimates.

// The first releases whose cost estimates use the maxLength of an int-or-string, and a length limit for metadata.name.
const (
	intOrStringBoundSince Release = 34
	nameBoundSince        Release = 37
)

// withoutNewerBounds returns a node without the size limits that release r ignores, so that the linked library estimates
// the same costs as r. It does not modify the node.
func (r Release) withoutNewerBounds(node *schemapath.Schema, isRoot bool) *schemapath.Schema {
	if r >= nameBoundSince {
		return node
	}
	copied := *node
	if r < intOrStringBoundSince && node.XIntOrString {
		copied.MaxLength = nil
	}
	replaceElementSchemas(&copied, func(element *schemapath.Schema) *schemapath.Schema { return r.withoutNewerBounds(element, false) })
	copied.Properties = make(map[string]schemapath.Schema, len(node.Properties))
	for name, property := range node.Properties {
		copied.Properties[name] = *r.withoutNewerBounds(&property, false)
	}
	// If a resource's schema declares apiVersion, kind, metadata.name and metadata.generateName, the library uses it
	// unchanged. Otherwise the library adds these fields, and from 1.37 on it limits the length of the names. Declaring
	// the fields here avoids that limit.
	if (isRoot || node.XEmbeddedResource) && !declaresTypeAndName(node) {
		text := schemapath.Schema{Type: "string"}
		copied.Properties["apiVersion"], copied.Properties["kind"] = text, text
		copied.Properties["metadata"] = schemapath.Schema{Type: "object", Properties: map[string]schemapath.Schema{"name": text, "generateName": text}}
	}
	return &copied
}

func declaresTypeAndName(resource *schemapath.Schema) bool {
	fields, metadata := resource.Properties, resource.Properties["metadata"].Properties
	return fields["apiVersion"].Type == "string" && fields["kind"].Type == "string" &&
		metadata["name"].Type == "string" && metadata["generateName"].Type == "string"
}

// OlderCostOverrun is a rule that is within the newest server's cost budget, but not within that of an older one.
type OlderCostOverrun struct {
	RuleRef
	// Since is the first release that accepts the rule. Unbounded names the value that earlier releases assume to be up
	// to 3 MiB long, such as "metadata.name".
	Since     Release
	Unbounded string
	// Cost is the estimate of the releases before Since, and Limit is the budget that it exceeds: RuleCostLimit for the
	// rule alone, or SchemaCostLimit for all rules of the schema together.
	Cost, Limit uint64
}

// Describe says why older servers reject the rule, and how to make it cheaper.
func (n OlderCostOverrun) Describe() (message, hint string) {
	subject := "this rule costs"
	if n.Limit == SchemaCostLimit {
		subject = "with this rule, the rules of the schema cost"
	}
	cost := "more than can be counted"
	if n.Cost < math.MaxUint64 {
		cost = report.FormatNumber(n.Cost)
	}
	return fmt.Sprintf("servers before Kubernetes %s reject the CRD: they assume that %s may be 3 MiB long, so %s %s, and they allow %s",
			n.Since, n.Unbounded, subject, cost, report.FormatNumber(n.Limit)),
		"lower the bounds of the lists that the rule goes through, or use " + n.Unbounded + " in a cheaper way, such as =="
}

// CostOverruns returns the rules of a schema that are over budget for the release, though not for the newest one.
func (r Release) CostOverruns(root *schemapath.Schema) (needs []OlderCostOverrun) {
	for _, bound := range []OlderCostOverrun{
		{Since: nameBoundSince, Unbounded: "metadata.name"},
		{Since: intOrStringBoundSince, Unbounded: "an int-or-string"},
	} {
		if r < bound.Since {
			needs = append(needs, bound.overrunsIn(root)...)
		}
	}
	return needs
}

// overrunsIn returns the rules that are within budget in the release n.Since, but not in the release before it. If only the
// schema's total is over budget, it returns the rule whose cost differs most between the two.
func (n OlderCostOverrun) overrunsIn(root *schemapath.Schema) (needs []OlderCostOverrun) {
	var mostRaised OlderCostOverrun
	var largestRise uint64
	schemapath.Walk(root, func(path schemapath.Path, node *schemapath.Schema) {
		if !n.mayDependOnBound(node) {
			return
		}
		newer, older := estimateRuleCosts(root, path, n.Since), estimateRuleCosts(root, path, n.Since-1)
		for i := range min(len(newer), len(older)) {
			need := n
			need.RuleRef, need.Cost, need.Limit = RuleRef{Path: path, Index: i}, older[i].highestCost(), RuleCostLimit
			newerCost := newer[i].highestCost()
			if need.Cost > RuleCostLimit && newerCost <= RuleCostLimit {
				needs = append(needs, need)
			}
			if need.Cost > newerCost && need.Cost-newerCost > largestRise {
				mostRaised, largestRise = need, need.Cost-newerCost
			}
		}
	})
	if needs != nil || largestRise == 0 || mostRaised.Cost > RuleCostLimit {
		return needs
	}
	mostRaised.Cost, mostRaised.Limit = totalCost(root, n.Since-1), SchemaCostLimit
	if mostRaised.Cost > SchemaCostLimit && totalCost(root, n.Since) <= SchemaCostLimit {
		return []OlderCostOverrun{mostRaised}
	}
	return nil
}

// mayDependOnBound reports whether the cost of a node's rules could depend on the size limit that n is about. It is a
// cheap test that avoids compiling all other rules again.
func (n OlderCostOverrun) mayDependOnBound(node *schemapath.Schema) (concerns bool) {
	if n.Since == nameBoundSince {
		return slices.ContainsFunc(node.XValidations, func(rule apiextensionsv1.ValidationRule) bool {
			return strings.Contains(rule.Rule+rule.MessageExpression, "metadata")
		})
	}
	if len(node.XValidations) > 0 {
		schemapath.Walk(node, func(_ schemapath.Path, below *schemapath.Schema) {
			concerns = concerns || below.XIntOrString && below.MaxLength != nil
		})
	}
	return concerns
}

// estimateRuleCosts compiles the rules of a node with the newest CEL libraries, and estimates their costs as a release does.
func estimateRuleCosts(root *schemapath.Schema, path schemapath.Path, release Release) []RuleCompilation {
	compiled, _ := compileRules(root, path, Newest(), release) // CheckCRD reports a node that has no CEL type
	return compiled
}

// highestCost returns the cost of the rule or of its messageExpression, whichever is higher. The server applies its
// limit to each of the two separately.
func (c RuleCompilation) highestCost() uint64 { return max(c.Cost, c.MessageCost) }

func totalCost(root *schemapath.Schema, release Release) uint64 {
	var total validation.TotalCost
	schemapath.Walk(root, func(path schemapath.Path, node *schemapath.Schema) {
		if len(node.XValidations) == 0 {
			return
		}
		for _, rule := range estimateRuleCosts(root, path, release) {
			total.ObserveExpressionCost(nil, rule.Cost)
			total.ObserveExpressionCost(nil, rule.MessageCost)
		}
	})
	return total.Total
}
