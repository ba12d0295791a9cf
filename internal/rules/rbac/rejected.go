package rbac

import (
	"slices"

	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/rules"
)

// This file repeats the server's validation of a role's rules, which is in k8s.io/kubernetes and cannot be imported.

// rejection returns why the server rejects a marker's rule, and what to do about it. Both are empty if it accepts the rule.
func rejection(rule rbac.Rule) (problem, hint string) {
	switch {
	case len(rule.Verbs) == 0:
		return "has no verbs", "list them, as in verbs=get;list"
	case len(rule.URLs) > 0 && len(rule.Groups)+len(rule.Resources)+len(rule.ResourceNames) > 0:
		return "has urls together with groups, resources or resourceNames", "write one marker with only urls and verbs, and another for the resources"
	case len(rule.URLs) > 0 && rule.Namespace != "":
		return "has urls and a namespace, and only a ClusterRole can grant URLs", "remove the namespace"
	case len(rule.URLs) > 0:
	case len(rule.Groups) == 0:
		return "has no groups", `add groups=, with the API group of the resources; for the core group, write groups=""`
	case len(rule.Resources) == 0:
		return "has no resources", "add resources=, with the plural names"
	}
	return "", ""
}

// isRejected reports whether a marker makes the generated role invalid. controller-gen joins the rules that differ only in their
// groups, so a marker without groups does no harm if another one has the same resources and verbs. It takes such a marker
// for a repeat of one for the core group, and keeps the first of the two.
func isRejected(g grantMarker, all []grantMarker) bool {
	isSame := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	isJoined := len(g.rule.Groups)+len(g.rule.URLs) == 0 && len(g.rule.Resources) > 0 && slices.ContainsFunc(all, func(other grantMarker) bool {
		if !other.isEffective() || len(other.rule.Groups) == 0 || other.rule.Namespace != g.rule.Namespace || !isSame(other.rule.Resources, g.rule.Resources) {
			return false
		}
		if slices.Equal(groupsOf(other.rule), []string{""}) {
			return other.line.File != g.line.File || other.line.Pos < g.line.Pos
		}
		return isSame(other.rule.Verbs, g.rule.Verbs)
	})
	problem, _ := rejection(g.rule)
	return problem != "" && !isJoined
}

func reportRejected(p *rules.CodePass, g grantMarker) {
	problem, hint := rejection(g.rule)
	p.Report(operator.MarkerSpan(g.line), rules.Finding{Message: "this RBAC marker " + problem + ", so the server rejects the whole generated role", Hint: hint})
}
