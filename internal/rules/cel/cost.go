package cel

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/refusal"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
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
		Check: rules.OnAPI(checkCELCost),
	}
}

func checkCELCost(p *rules.Pass) {
	hasRuleOverBudget := map[*api.Version]bool{}
	contributors := map[*api.Version][]refusal.Refusal{}
	var totals []refusal.Refusal
	for r := range refusal.Each(p, apiserver.CELCost) {
		switch r.Reason {
		case apiserver.TotalOverBudget:
			totals = append(totals, r)
		case apiserver.ContributesToTotal:
			contributors[r.Version] = append(contributors[r.Version], r)
		default:
			hasRuleOverBudget[r.Version] = true
			reportCost(p, r, func(cost string) string {
				return "the rule's estimated cost is " + cost + ", and the server allows " + report.FormatNumber(apiserver.RuleCostLimit)
			})
		}
	}
	for _, total := range totals {
		if hasRuleOverBudget[total.Version] {
			continue // one rule is over its own budget, and fixing it is likely to fix the total too
		}
		message := fmt.Sprintf("the CEL rules of %s together cost more than the server's %s", total.Version.Kind.Name, report.FormatNumber(apiserver.SchemaCostLimit))
		if contributors[total.Version] == nil {
			refusal.Report(p, total, nil, rules.Finding{Message: message + p.Release.EstimateCaveat(), Hint: "lower the MaxItems, MaxProperties and MaxLength around the rules, or use fewer rules"})
			continue
		}
		costliest := slices.MaxFunc(contributors[total.Version], func(a, b refusal.Refusal) int {
			return cmp.Compare(a.CostIn(a.Version.Root.Schema, apiserver.Newest()), b.CostIn(b.Version.Root.Schema, apiserver.Newest()))
		})
		reportCost(p, costliest, func(cost string) string { return message + ", and this one costs the most: " + cost })
	}
}

// reportCost reports a cost error on the marker of the CEL rule, with a hint that names the missing size bounds. The
// describe callback builds the message from the formatted cost.
func reportCost(p *rules.Pass, r refusal.Refusal, describe func(cost string) string) {
	ruleMarkers := r.Node.RuleMarkers(r.Index)
	if !p.MarkVisited(p.PlaceForFinding(r.Node, ruleMarkers), "estimate") {
		return
	}
	cost := "too large to count"
	if exact := r.CostIn(r.Version.Root.Schema, apiserver.Newest()); exact < math.MaxUint64 {
		cost = report.FormatNumber(exact)
	}
	costAdvice := r.AdviseOnCost(r.Version.Root.Schema, p.ReleaseForCosts())
	f := rules.Finding{Message: describe(cost) + p.Release.EstimateCaveat(), Hint: costAdvice.Hint()}
	var toAdd, duplicated []string
	for _, path := range costAdvice.Unbounded {
		n := r.Version.Root.Descend(path)
		keyword, d := markers.Keyword(apiserver.SizeKeyword(n.Schema)), n.EditableDecl()
		note := fmt.Sprintf("%s has no %s", n.Path(), strings.TrimPrefix(keyword.MarkerText(), "+kubebuilder:validation:"))
		advice := keyword.MarkerText() + " to " + d.Name
		switch {
		case schemapath.TightestBound(n.Schema, keyword).Exists():
			note += " that the cost estimate can use: a bound that is set on both the field and its type ends up in allOf, which the estimate ignores"
			f.Related, duplicated = append(f.Related, p.Related(d.Place(), note)), append(duplicated, keyword.MarkerText()+" of "+d.Name)
			continue
		case n.Field != nil && !n.Field.Pkg.Own:
			note += ", and is in a dependency"
			advice = "a bounded type of your own in place of that of " + d.Name
		case n.Step.Edge == schemapath.Items && n.Parent.Field != nil:
			advice = keyword.OnItems().MarkerText() + " to " + d.Name
		case n.Step.Edge != schemapath.Property:
			advice = keyword.MarkerText() + " to a named type for the elements of " + d.Name
		}
		f.Related, toAdd = append(f.Related, p.Related(d.Place(), note)), append(toAdd, advice)
	}
	var steps []string
	if duplicated != nil {
		steps = append(steps, "keep only one "+report.Series(duplicated, "and"))
	}
	if toAdd != nil {
		steps = append(steps, "add "+report.Series(toAdd, "and"))
	}
	switch {
	case costAdvice.SuggestedBound > 0:
		f.Hint = fmt.Sprintf("%s; bounds of %d would fit", strings.Join(steps, ", and "), costAdvice.SuggestedBound)
	case steps != nil:
		f.Hint = strings.Join(steps, ", and ") + ", and lower the existing bounds or simplify the rule"
	}
	refusal.Report(p, r, ruleMarkers, f)
}
