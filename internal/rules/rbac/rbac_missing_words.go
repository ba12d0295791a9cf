package rbac

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/simulate/access"
)

// This file words the findings of rbac-missing, and makes their fixes.

func reportMissingGrant(p *rules.CodePass, l *missingGrant, grants []grantMarker) {
	verbs := inUsualOrder(l.verbs)
	words := strings.Split(edit.FormatList(verbs...), ";")
	at, needsClusterRole := l.first.span(p.Code), l.first.scope(false) == access.WholeCluster
	f := rules.Finding{Message: l.message(words), Fold: &report.Fold{Key: l.first.foldKey()}, Hardening: l.first.isHardening}
	nearby := effectiveGrantsNearestFirst(p.Code, grants, at.Pos())
	if i := slices.IndexFunc(nearby, func(g grantMarker) bool {
		return g.namesOnlyResource(l.first.group, l.resource) && (g.rule.Namespace == "" || !needsClusterRole)
	}); i >= 0 {
		g := nearby[i]
		value := edit.FormatList(slices.Concat(g.rule.Verbs, lists.Without(words, g.rule.Verbs))...)
		f.Hint, f.Related = "add "+edit.FormatList(verbs...)+" to the verbs of its marker", p.Code.RelatedAt(operator.MarkerSpan(g.line), "the marker of "+l.resource)
		f.Fix = edit.Unsafe(widensRole, edit.RewriteMarker(g.line, edit.WithArgument(g.text, "verbs", value)))
		p.Report(at, f)
		return
	}
	line := fmt.Sprintf("+%s:groups=%s,resources=%s,verbs=%s", markers.RBAC, edit.FormatList(l.first.group), l.resource, edit.FormatList(verbs...))
	if len(nearby) > 0 {
		siblings := lists.Filter(nearby, func(g grantMarker) bool { return g.line.Group == nearby[0].line.Group })
		last := slices.MaxFunc(siblings, func(a, b grantMarker) int { return cmp.Compare(a.line.Pos, b.line.Pos) })
		if namespace := usualNamespace(siblings); namespace != "" && !needsClusterRole {
			line += ",namespace=" + edit.FormatList(namespace)
		}
		if last.rule.RoleName != "" {
			line += ",roleName=" + last.rule.RoleName
		}
		f.Fix = edit.Unsafe(widensRole, edit.AddMarkerAfter(last.line, line))
	}
	f.Hint = "add // " + line
	if needsClusterRole && nearby != nil && !slices.ContainsFunc(nearby, func(g grantMarker) bool { return g.rule.Namespace == "" }) {
		f.Hint = "add this marker, and give the ClusterRole that it generates a ClusterRoleBinding: // " + line
	}
	p.Report(at, f)
}

func (l *missingGrant) message(verbs []string) string {
	what, effect := report.Series(verbs, "and")+" on "+l.first.describe(), l.first.why.consequence()
	switch {
	case l.limit == byNamespace:
		return fmt.Sprintf("the marker that grants %s has a namespace, but that kind is cluster-scoped, so %s", what, effect)
	case l.limit == byName && l.first.why == requests:
		return fmt.Sprintf("the marker that grants %s has resourceNames, which a create never matches, so %s", what, effect)
	case l.limit == byName:
		return fmt.Sprintf("the marker that grants %s has resourceNames, but the manager's cache lists all of them, so it gets 403 and never fills", what)
	}
	return fmt.Sprintf("no RBAC marker grants %s on %s, so %s", report.Series(verbs, "or"), l.first.describe(), effect)
}

// usualNamespace returns the namespace that most of some markers have, which may be none.
func usualNamespace(grants []grantMarker) string {
	count := map[string]int{}
	for _, g := range grants {
		count[g.rule.Namespace]++
	}
	return slices.MaxFunc(grants, func(a, b grantMarker) int { return count[a.rule.Namespace] - count[b.rule.Namespace] }).rule.Namespace
}

func (r permissionReason) consequence() string {
	return map[permissionReason]string{
		requests:           "the server refuses this call with 403",
		watches:            "this watch fails with 403, and the controller gets its events late or never",
		readsCache:         "this read hangs or goes stale: the manager's client answers from a cache, which must list and watch",
		applies:            "the server refuses this server-side apply with 403 if the object does not exist yet",
		setsOwnerReference: "a cluster that enforces owner references, as OpenShift does, refuses the owned object",
		adopts:             "a cluster that enforces owner references, as OpenShift does, refuses to give this existing object an owner",
		recordsEvents:      "the server refuses the events of this recorder, and they are lost",
		electsLeader:       "the manager never becomes the leader, and starts no controller",
		hasMarker:          "the server refuses the requests that this marker is there for",
	}[r]
}

// namesOnlyResource reports whether the marker names exactly this group and resource, and has no resourceNames. A verb
// that is added to such a marker grants what is missing and nothing more.
func (g grantMarker) namesOnlyResource(group, resource string) bool {
	return slices.Equal(groupsOf(g.rule), []string{group}) && slices.Equal(g.rule.Resources, []string{resource}) && g.rule.ResourceNames == nil
}

// effectiveGrantsNearestFirst returns the effective grants: first those in the file of a position, then those in its package, then the rest.
func effectiveGrantsNearestFirst(m *operator.Model, grants []grantMarker, pos token.Pos) []grantMarker {
	file, pkg := m.FileAt(pos)
	distance := func(g grantMarker) int {
		switch {
		case g.line.File == file:
			return 0
		case pkg != nil && slices.Contains(pkg.Syntax, g.line.File):
			return 1
		}
		return 2
	}
	effective := lists.Filter(grants, grantMarker.isEffective)
	slices.SortStableFunc(effective, func(a, b grantMarker) int { return distance(a) - distance(b) })
	return effective
}

// inUsualOrder returns each of some verbs once, in the order of operator.Verbs.
func inUsualOrder(verbs []operator.Verb) []operator.Verb {
	return lists.Filter(operator.Verbs(), func(verb operator.Verb) bool { return slices.Contains(verbs, verb) })
}
