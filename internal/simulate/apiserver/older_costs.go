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

// Older servers estimate some CEL costs higher, because they know of fewer bounds. The library has no switch for that, so
// this file takes those bounds out of the schema before the library estimates.

// The first releases whose estimates use a bound.
const (
	intOrStringBoundSince Release = 34
	nameBoundSince        Release = 37
)

// withoutNewerBounds returns a copy of a node for which the library's estimates are those of the release.
func (r Release) withoutNewerBounds(node *schemapath.Schema, isRoot bool) *schemapath.Schema {
	if r >= nameBoundSince {
		return node
	}
	copied := *node
	if r < intOrStringBoundSince && node.XIntOrString {
		copied.MaxLength = nil
	}
	setElements(&copied, func(element *schemapath.Schema) *schemapath.Schema { return r.withoutNewerBounds(element, false) })
	copied.Properties = make(map[string]schemapath.Schema, len(node.Properties))
	for name, property := range node.Properties {
		copied.Properties[name] = *r.withoutNewerBounds(&property, false)
	}
	// The library uses a resource's schema as it is if that declares these four fields. Otherwise it adds them itself,
	// and from 1.37 with a bound on the names.
	if (isRoot || node.XEmbeddedResource) && !declaresIdentity(node) {
		text := schemapath.Schema{Type: "string"}
		copied.Properties["apiVersion"], copied.Properties["kind"] = text, text
		copied.Properties["metadata"] = schemapath.Schema{Type: "object", Properties: map[string]schemapath.Schema{"name": text, "generateName": text}}
	}
	return &copied
}

func declaresIdentity(resource *schemapath.Schema) bool {
	fields, metadata := resource.Properties, resource.Properties["metadata"].Properties
	return fields["apiVersion"].Type == "string" && fields["kind"].Type == "string" &&
		metadata["name"].Type == "string" && metadata["generateName"].Type == "string"
}

// CostNeed is a rule that is within the newest server's cost budget, but not within that of an older one.
type CostNeed struct {
	RuleRef
	// Since is the first release that accepts the rule. Unbounded names what the releases before it take to be 3 MiB long.
	Since     Release
	Unbounded string
	// Cost is the estimate of those releases, and Limit their budget: for the rule, or for all the rules of the schema.
	Cost, Limit uint64
}

// Describe says why older servers reject the rule, and how to make it cheaper.
func (n CostNeed) Describe() (message, hint string) {
	subject := "this rule costs"
	if n.Limit == SchemaCostLimit {
		subject = "with this rule, the rules of the schema cost"
	}
	cost := "more than can be counted"
	if n.Cost < math.MaxUint64 {
		cost = report.Number(n.Cost)
	}
	return fmt.Sprintf("servers before Kubernetes %s reject the CRD: they assume that %s may be 3 MiB long, so %s %s, and they allow %s",
			n.Since, n.Unbounded, subject, cost, report.Number(n.Limit)),
		"lower the bounds of the lists that the rule goes through, or use " + n.Unbounded + " in a cheaper way, such as =="
}

// CostNeeds returns the rules of a schema that are over budget for the release, though not for the newest one.
func (r Release) CostNeeds(root *schemapath.Schema) (needs []CostNeed) {
	for _, bound := range []CostNeed{
		{Since: nameBoundSince, Unbounded: "metadata.name"},
		{Since: intOrStringBoundSince, Unbounded: "an int-or-string"},
	} {
		if r < bound.Since {
			needs = append(needs, bound.rulesIn(root)...)
		}
	}
	return needs
}

// rulesIn compares the estimates of the release that brought a bound with those of the release before it.
func (n CostNeed) rulesIn(root *schemapath.Schema) (needs []CostNeed) {
	var mostRaised CostNeed
	var largestRise uint64
	schemapath.Walk(root, func(path schemapath.Path, node *schemapath.Schema) {
		if !n.mayConcern(node) {
			return
		}
		newer, older := estimate(root, path, n.Since), estimate(root, path, n.Since-1)
		for i := range min(len(newer), len(older)) {
			need := n
			need.RuleRef, need.Cost, need.Limit = RuleRef{Path: path, Index: i}, older[i].dearerPart(), RuleCostLimit
			newerCost := newer[i].dearerPart()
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
		return []CostNeed{mostRaised}
	}
	return nil
}

// mayConcern spares the rules that cannot depend on the bound from being compiled again.
func (n CostNeed) mayConcern(node *schemapath.Schema) (concerns bool) {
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

// estimate compiles the rules of a node with the newest CEL libraries, and estimates their costs as a release does.
func estimate(root *schemapath.Schema, path schemapath.Path, release Release) []Compiled {
	compiled, _ := compileRules(root, path, Newest(), release) // CheckCRD reports a node that has no CEL type
	return compiled
}

// dearerPart returns the cost of the rule or of its message. The server limits each on its own.
func (c Compiled) dearerPart() uint64 { return max(c.Cost, c.MessageCost) }

func totalCost(root *schemapath.Schema, release Release) uint64 {
	var total validation.TotalCost
	schemapath.Walk(root, func(path schemapath.Path, node *schemapath.Schema) {
		if len(node.XValidations) == 0 {
			return
		}
		for _, rule := range estimate(root, path, release) {
			total.ObserveExpressionCost(nil, rule.Cost)
			total.ObserveExpressionCost(nil, rule.MessageCost)
		}
	})
	return total.Total
}
