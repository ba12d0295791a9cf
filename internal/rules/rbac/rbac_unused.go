package rbac

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func rbacUnused() rules.Rule {
	const example = "-- cmd/main.go --\npackage main\n\n// +kubebuilder:rbac:groups=\"\",resources=pods%s,verbs=list;watch\n\nfunc main() {\n" +
		"\tmgr, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})\n\t_ = ctrl.NewControllerManagedBy(mgr).For(&corev1.Pod{}).Complete(nil)\n}"
	return rules.Rule{
		Name: "rbac-unused", Group: rules.Controllers, Severity: report.Warning, OnlyByName: true,
		Summary: "A `+kubebuilder:rbac` marker grants something that no code can need.",
		Details: "Whoever takes over the controller gets all of its rights. The rule reports a resource that the code never mentions, and a create, a change or a delete " +
			"that it never sends. It is off unless it is enabled by its name. It is silent about the verbs that the code uses on unstructured objects, " +
			"about what leader election, events and the metrics server need, and about finalizers. If a dependency is given a client, only the project's own " +
			"kinds are checked. If the code has a dynamic client, writes roles or runs other programs, nothing is. A note says so.",
		Bad: fmt.Sprintf(example, ";secrets"), Good: fmt.Sprintf(example, ""),
		Check: rules.OnCode(func(p *rules.CodePass) {
			grants := lists.Filter(readGrantMarkers(p.Code), grantMarker.isEffective)
			if len(grants) == 0 {
				return
			}
			uses, known := findPossibleUses(p.Code, grants), knownResources(p.Code)
			switch {
			case uses.whyUndecided != "":
				p.Note("rbac-unused checked nothing, since " + uses.whyUndecided)
				return
			case uses.dependency != "":
				p.Note("rbac-unused checked only the grants on the project's own kinds, since " + uses.dependency + " is given a client, and may need any other")
			}
			for _, g := range grants {
				if _, isMistaken := known.firstMistake(g.rule); !isMistaken { // rbac-marker reports a mistake
					reportUnused(p, g, uses, known)
				}
			}
		}),
	}
}

func reportUnused(p *rules.CodePass, g grantMarker, uses possibleUses, known resources) {
	groups := groupsOf(g.rule)
	if slices.Contains(groups, "*") || uses.dependency != "" && slices.ContainsFunc(groups, func(group string) bool { return !known.isOwnGroup(group) }) {
		return
	}
	var unused []string
	isAllUnused := true
	for _, resource := range g.rule.Resources {
		verbs := lists.Filter(g.rule.Verbs, func(verb string) bool { return !uses.mayNeed(resource, verb) })
		isAllUnused = isAllUnused && len(verbs) == len(g.rule.Verbs)
		if len(verbs) == len(g.rule.Verbs) {
			unused = append(unused, "anything on "+resource)
		} else if len(verbs) > 0 {
			unused = append(unused, report.Series(verbs, "or")+" on "+resource)
		}
	}
	if unused == nil {
		return
	}
	hint := "take that out of the marker"
	if isAllUnused {
		hint = "remove the marker"
	}
	p.Report(operator.MarkerSpan(g.line), rules.Finding{
		Message: "no code needs " + strings.Join(unused, ", nor ") + ", which this marker grants",
		Hint:    hint + ", unless another program runs with this role",
	})
}
