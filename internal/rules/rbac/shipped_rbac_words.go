package rbac

import (
	"fmt"
	"go/ast"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

// This file words the findings of shipped-rbac.

func (c *shortfalls) report() {
	// Many missing rules in the same roles mostly mean that nobody has updated those for a while.
	const rulesOfOneFinding = 5
	for _, s := range c.found {
		alike := lists.Filter(c.found, func(other *shortfall) bool {
			return other.places() == s.places() && other.isTooNarrow == s.isTooNarrow && other.isOptional == s.isOptional && other.hint() == s.hint()
		})
		f := rules.Finding{
			Message: s.message(), Hint: s.hint() + s.rule(), Hardening: s.isOptional,
			Fold: &report.Fold{Key: s.first.foldKey(), IsSecondary: true, Subject: "no role in " + s.places() + " grants it either"},
		}
		if s.isTooNarrow {
			f.Fold.Subject = s.places() + " grants it only in one namespace"
		}
		// One cause, a role for one namespace, makes all of its watches fail.
		if len(alike) >= rulesOfOneFinding || s.isTooNarrow && len(alike) > 1 {
			f.Fold = &report.Fold{
				Key: fmt.Sprint("rbac ", s.places(), s.isOptional, s.hint()), Subject: report.Series(s.verbNames(), "and") + " on " + s.first.describe(),
				Message: fmt.Sprintf("the roles in %s lack %d rules that the code needs, so the server refuses those requests with 403", s.places(), len(alike)),
				Hint:    strings.Replace(s.hint(), "this rule", "these rules", 1) + strings.Join(lists.Map(alike, (*shortfall).rule), ""),
			}
			if s.isTooNarrow {
				f.Fold.Message = fmt.Sprintf("%s grants %d rules only in one namespace, and the code needs them in the whole cluster, so the server refuses its requests with 403", s.places(), len(alike))
			}
		}
		for _, l := range s.lacking {
			f.Related = append(f.Related, report.Related{Position: l.at, Message: l.role.Describe() + " in " + l.in.Name})
		}
		c.Report(s.first.span(c.Code), f)
	}
}

func (s *shortfall) places() string {
	return report.Series(lists.Map(s.lacking, func(l lackingRole) string { return l.in.Name }), "or")
}

func (s *shortfall) verbNames() []string {
	return lists.Map(inUsualOrder(s.verbs), func(verb operator.Verb) string { return string(verb) })
}

func (s *shortfall) message() string {
	n := s.first
	if s.isTooNarrow {
		return fmt.Sprintf("%s grants %s on %s only in one namespace, but %s", s.places(), report.Series(s.verbNames(), "and"), n.describe(), n.whyOneNamespaceIsNotEnough())
	}
	return fmt.Sprintf("no role in %s grants %s on %s, so %s", s.places(), report.Series(s.verbNames(), "or"), n.describe(), n.why.consequence())
}

// rule returns the missing rule as YAML, on lines of its own.
func (s *shortfall) rule() string {
	return fmt.Sprintf("\n- apiGroups: [%s]\n  resources: [%s]\n  verbs: [%s]", strconv.Quote(s.first.group), s.first.resources()[0], strings.Join(s.verbNames(), ", "))
}

// hint returns the words that lead up to the rule.
func (s *shortfall) hint() string {
	if s.isTooNarrow && s.needsClusterRole && !s.first.isClusterScoped {
		return "limit the manager's cache with DefaultNamespaces in its options, or " + s.whereToAdd() + ":"
	}
	return s.whereToAdd() + ":"
}

func (s *shortfall) whereToAdd() string {
	isGenerated := !slices.ContainsFunc(s.lacking, func(l lackingRole) bool { return !l.isGenerated })
	switch {
	case s.needsClusterRole && len(s.lacking) == 1 && s.lacking[0].role.IsOfBundle:
		return "add this rule to the clusterPermissions of the ClusterServiceVersion"
	case s.needsClusterRole:
		return "add this rule to a ClusterRole, and give that to the manager with a ClusterRoleBinding"
	case isGenerated && s.isTooNarrow:
		return "remove the namespace from the marker of this rule, and generate the role again"
	case isGenerated:
		return "generate the role again from the markers, so that it gets this rule"
	case len(s.lacking) > 1:
		return "add this rule to each of those roles"
	}
	return "add this rule to " + s.lacking[0].role.Describe()
}

func (n neededPermission) whyOneNamespaceIsNotEnough() string {
	switch {
	case n.isClusterScoped:
		return "that kind is cluster-scoped, so " + n.why.consequence()
	case n.why == recordsEvents:
		return "an event goes to the namespace of its object, so those of objects elsewhere are lost"
	}
	return "the manager's cache lists them in all namespaces, so it gets 403 and never fills"
}

// span returns where to report a need.
func (n neededPermission) span(m *operator.Model) ast.Node {
	if n.marker != nil {
		return operator.MarkerSpan(n.marker)
	}
	return m.InstructionSpan(n.at)
}
