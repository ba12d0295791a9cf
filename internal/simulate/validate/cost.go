package validate

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// withoutRedundantCostErrors drops the errors about the total CEL cost of a version's schema if a single rule in that
// version is already over budget. Fixing that rule is likely to fix the total too.
func withoutRedundantCostErrors(refusals []apiserver.Refusal) []apiserver.Refusal {
	aboutTotal := func(r apiserver.Refusal) bool {
		return r.Reason == apiserver.TotalOverBudget || r.Reason == apiserver.ContributesToTotal
	}
	overAlone := map[int]bool{}
	for _, r := range refusals {
		if r.Class == apiserver.CELCost && !aboutTotal(r) {
			overAlone[r.VersionIndex] = true
		}
	}
	return slices.DeleteFunc(refusals, func(r apiserver.Refusal) bool { return aboutTotal(r) && overAlone[r.VersionIndex] })
}

// costHint says how to bring a CEL rule within the cost budget, usually by naming the lists, maps and strings that need a
// size limit.
func costHint(r apiserver.Refusal, root *schemapath.Schema, release apiserver.Release) string {
	if r.Reason == apiserver.TotalOverBudget {
		return "make the costliest rules cheaper, or use fewer rules"
	}
	advice := r.AdviseOnCost(root, release)
	var wanted []string
	for _, path := range advice.Unbounded {
		node := path.In(root)
		keyword := apiserver.SizeKeyword(node)
		if schemapath.TightestBound(node, keyword).Exists() {
			wanted = append(wanted, fmt.Sprintf("move the %s of %s out of allOf", keyword, path))
		} else {
			wanted = append(wanted, fmt.Sprintf("add %s to %s", keyword, path))
		}
	}
	switch {
	case wanted == nil:
		return advice.Hint()
	case advice.SuggestedBound > 0:
		return fmt.Sprintf("%s; bounds of %d would fit", report.Series(wanted, "and"), advice.SuggestedBound)
	}
	return report.Series(wanted, "and") + ", and lower the bounds that are there or simplify the rule"
}
