package cel

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/refusal"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func celCost() rules.Rule {
	const rule = "// +kubebuilder:validation:XValidation:rule=\"self.all(t, t.matches('^[a-z][a-z0-9]*$'))\"\nTags []string `json:\"tags,omitempty\"`"
	return rules.Rule{
		Name: "cel-cost", Group: rules.Server, Severity: report.Error,
		Summary: "A CEL rule's estimated cost is over the server's budget.",
		Details: "The server assumes that a list, map or string with no upper bound fills a whole request, and multiplies a rule's cost " +
			"by how often it can apply. The budget is 10 million for a rule and 100 million for a version's schema.",
		Bad:   rule,
		Good:  "// +kubebuilder:validation:MaxItems=64\n// +kubebuilder:validation:items:MaxLength=63\n" + rule,
		Check: checkCELCost,
	}
}

func checkCELCost(p *rules.Pass) {
	overAlone := map[*api.Version]bool{}
	contributors := map[*api.Version][]refusal.Refusal{}
	var totals []refusal.Refusal
	for r := range refusal.Each(p, apiserver.CELCost) {
		switch r.Reason {
		case apiserver.TotalOverBudget:
			totals = append(totals, r)
		case apiserver.SharesTotal:
			contributors[r.Version] = append(contributors[r.Version], r)
		default:
			overAlone[r.Version] = true
			reportCost(p, r, apiserver.RuleCostLimit, func(cost string) string {
				return "the rule's estimated cost is " + cost + ", and the server allows " + report.Number(apiserver.RuleCostLimit)
			})
		}
	}
	for _, total := range totals {
		if overAlone[total.Version] {
			continue // mending that rule is likely to mend the total
		}
		message := fmt.Sprintf("the CEL rules of %s together cost more than the server's %s", total.Version.Kind.Name, report.Number(apiserver.SchemaCostLimit))
		if contributors[total.Version] == nil {
			refusal.Report(p, total, nil, rules.Finding{Message: message, Hint: "lower the MaxItems, MaxProperties and MaxLength around the rules, or use fewer rules"})
			continue
		}
		dearest := slices.MaxFunc(contributors[total.Version], func(a, b refusal.Refusal) int {
			return cmp.Compare(costIn(a, a.Version.Root.Schema), costIn(b, b.Version.Root.Schema))
		})
		reportCost(p, dearest, apiserver.SchemaCostLimit/100, func(cost string) string { return message + ", and this one costs the most: " + cost })
	}
}

// costIn returns the cost that the refused rule has in a schema.
func costIn(r refusal.Refusal, root *schemapath.Schema) uint64 {
	compiled, err := apiserver.CompileRules(root, r.Path, apiserver.Newest())
	switch {
	case err != nil || r.Index >= len(compiled):
		return math.MaxUint64
	case strings.HasSuffix(r.Keyword, "messageExpression"):
		return compiled[r.Index].MessageCost
	}
	return compiled[r.Index].Cost
}

func reportCost(p *rules.Pass, r refusal.Refusal, budget uint64, describe func(cost string) string) {
	written := r.Node.RuleMarkers(r.Index)
	if !p.First(p.Locate(r.Node, written), "estimate") {
		return
	}
	cost := "beyond counting"
	if exact := costIn(r, r.Version.Root.Schema); exact < math.MaxUint64 {
		cost = report.Number(exact)
	}
	f := rules.Finding{Message: describe(cost), Hint: "lower the MaxItems, MaxProperties and MaxLength of what the rule reads and of the lists around it, or simplify the rule"}
	causes, fitting := findCostCauses(r, budget)
	var wanted []string
	for _, n := range causes {
		keyword, d := boundKeyword(n.Schema), n.Blame()
		note := fmt.Sprintf("%s has no %s", n.Path(), strings.TrimPrefix(keyword.Marker(), "+kubebuilder:validation:"))
		advice := keyword.Marker() + " to " + d.Name
		switch {
		case len(n.Markers(keyword).All(keyword, keyword.OnItems())) > 1:
			note += " that the estimate sees: set on both the field and its type, it ends up in allOf"
			advice = "only one " + advice
		case n.Field != nil && !n.Field.Pkg.Own:
			note += ", and is in a dependency"
			advice = "a bounded type of your own in place of that of " + d.Name
		case n.Step.Edge == schemapath.Items && n.Parent.Field != nil:
			advice = keyword.OnItems().Marker() + " to " + d.Name
		case n.Step.Edge != schemapath.Property:
			advice = keyword.Marker() + " to a named type for the elements of " + d.Name
		}
		f.Related, wanted = append(f.Related, p.Related(d.Place(), note)), append(wanted, advice)
	}
	if causes != nil {
		f.Hint = "add " + report.Series(wanted, "and")
		if fitting > 0 {
			f.Hint += fmt.Sprintf("; bounds of %d would fit", fitting)
		} else {
			f.Hint += ", and lower the bounds that are there or simplify the rule"
		}
	}
	refusal.Report(p, r, written, f)
}

// boundKeyword returns the keyword that limits the size of a value, or "" if its size is no concern.
func boundKeyword(schema *schemapath.Schema) markers.Keyword {
	switch {
	case schema.Type == "array":
		return markers.MaxItems
	case schema.Type == "object" && schema.AdditionalProperties != nil:
		return markers.MaxProperties
	case schema.Type == "string" && schema.Enum == nil && !slices.Contains([]string{"date", "date-time", "duration"}, schema.Format):
		return markers.MaxLength
	}
	return ""
}

// findCostCauses asks the server's estimator which missing bounds raise a rule's cost, and what size would fit the budget.
func findCostCauses(r refusal.Refusal, budget uint64) (causes []*api.Node, fitting int64) {
	const mostSuspects = 24
	var suspects []*api.Node
	suspect := func(n *api.Node) {
		if keyword := boundKeyword(n.Schema); keyword != "" && *schemapath.SizeLimit(n.Schema, keyword) == nil && len(suspects) < mostSuspects {
			suspects = append(suspects, n)
		}
	}
	for n := r.Node.Parent; n != nil; n = n.Parent {
		suspect(n)
	}
	slices.Reverse(suspects)
	r.Node.Walk(func(n *api.Node) bool {
		read := r.DependsOn(n.Path())
		if read {
			suspect(n)
		}
		return read
	})
	trial := r.Version.Root.Schema.DeepCopy()
	bound := func(limit *int64, nodes ...*api.Node) uint64 {
		for _, n := range nodes {
			n.Path().Edit(trial, func(schema *schemapath.Schema) { *schemapath.SizeLimit(schema, boundKeyword(schema)) = limit })
		}
		return costIn(r, trial)
	}
	small := new(int64(8))
	floor := bound(small, suspects...)
	for _, n := range suspects {
		if bound(nil, n) > floor {
			causes = append(causes, n)
		}
		n.Path().Edit(trial, func(schema *schemapath.Schema) { *schemapath.SizeLimit(schema, boundKeyword(schema)) = small })
	}
	for _, size := range []int64{1024, 256, 64, 16} {
		if causes != nil && bound(&size, causes...) <= budget {
			return causes, size
		}
	}
	return causes, 0
}
