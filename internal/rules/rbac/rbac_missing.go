package rbac

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
)

func rbacMissing() rules.Rule {
	const example = "// +kubebuilder:rbac:groups=example.com,resources=widgets,verbs=get;list;watch%s\n\n" +
		"func remove(ctx context.Context, c client.Client, w *Widget) error {\n\treturn c.Delete(ctx, w)\n}"
	return rules.Rule{
		Name: "rbac-missing", Group: rules.Controllers, Severity: report.Warning,
		Summary: "No `+kubebuilder:rbac` marker grants what a controller does.",
		Details: "The server answers 403, which tests seldom see, since envtest's client is an administrator. The rule adds up the markers of the whole module, whatever " +
			"their role, namespace or names. It reads the packages that have such markers, the reconcilers and webhooks that rely on them, and all that those call. " +
			"It does not check unstructured objects, clients that are not made from the manager or its configuration, or a manager that a reconciler creates. " +
			"A permission may also come from a hand-written role in the repository, " +
			"unless that is for users or for leader election. The rule is silent in a program that binds `cluster-admin`.",
		Bad: fmt.Sprintf(example, ""), Good: fmt.Sprintf(example, ";delete"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			grants := readGrantMarkers(p.Code)
			granted := readRole(p.Repository, grants)
			// Count what a faulty marker was meant to grant as granted, because rbac-marker reports that marker.
			known := knownResources(p.Code)
			for _, g := range grants {
				granted = append(granted, known.correctedRule(g.rule))
			}
			if granted == nil {
				noteIfUnchecked(p)
			}
			if granted == nil || installsItselfAsAdmin(p.Code) {
				return
			}
			for _, missing := range findMissingGrants(p.Code, granted, grants) {
				if !isGrantedByHandwrittenRole(p, missing, known.isOwnGroup(missing.first.group)) {
					reportMissingGrant(p, missing, grants)
				}
			}
		}),
	}
}

// noteIfUnchecked tells the user of a project without markers if no rule has looked at what its code requests.
func noteIfUnchecked(p *rules.CodePass) {
	switch {
	case p.Installations != nil || !makesRequests(p.Code):
	case p.Objects.HasRoles():
		p.Note("RBAC was not checked, since the code has no +kubebuilder:rbac markers, and shipped names no chart or manifest that could be read as roles with a workload")
	default:
		p.Note("RBAC was not checked, since the project has neither +kubebuilder:rbac markers nor roles")
	}
}

func makesRequests(m *operator.Model) bool {
	finder := newPermissionFinder(m)
	for _, program := range m.Programs() {
		for call := range program.Calls {
			if finder.permissionsNeededBy(call) != nil {
				return true
			}
		}
	}
	return false
}

// missingGrant is all the verbs that the role lacks on one resource, with the first call that needs one of them.
type missingGrant struct {
	first    neededPermission
	resource string
	verbs    []operator.Verb
}

func findMissingGrants(m *operator.Model, granted role, grants []grantMarker) (found []*missingGrant) {
	reader := newPermissionFinder(m)
	for _, function := range m.Flow.Reachable(functionsUnderRole(m, granted, grants)) {
		if _, pkg := m.FileAt(function.Pos()); !m.IsChecked(pkg) {
			continue
		}
		for call := range flow.Instructions[ssa.CallInstruction](function) {
			for _, n := range reader.permissionsNeededBy(call) {
				verbs, resource := n.missingVerbs(granted.allows), n.resources()[0]
				isUnparsed := slices.ContainsFunc(grants, func(g grantMarker) bool { return g.parseErr != nil && strings.Contains(g.text, resource) })
				if verbs == nil || isUnparsed {
					continue
				}
				i := slices.IndexFunc(found, func(l *missingGrant) bool { return l.first.foldKey() == n.foldKey() })
				if i < 0 {
					i, found = len(found), append(found, &missingGrant{first: n, resource: resource})
				}
				found[i].verbs = append(found[i].verbs, verbs...)
			}
		}
	}
	return found
}

// functionsUnderRole returns the functions that are known to run with the generated role. They are those in a package that
// has RBAC or webhook markers, or that sets up a controller for a custom kind that the markers allow it to watch. Any
// other controller is assumed to have its role written elsewhere.
func functionsUnderRole(m *operator.Model, granted role, grants []grantMarker) []*ssa.Function {
	underRole := map[*types.Package]bool{}
	for _, g := range grants {
		_, pkg := m.FileAt(g.line.Pos)
		underRole[pkg.Types] = true
	}
	for _, function := range m.Flow.Functions {
		for call := range flow.Instructions[*ssa.Call](function) {
			if object := operator.WatchedObject(call); object != nil && flow.CalledName(call) == "For" {
				for _, kind := range m.PossibleKinds(object) {
					isGranted := slices.ContainsFunc(kind.Plurals, func(plural string) bool { return granted.allows(kind.Group, plural, operator.Watch) })
					underRole[function.Pkg.Pkg] = underRole[function.Pkg.Pkg] || isGranted && kind.Custom
				}
			}
		}
	}
	for _, marker := range m.MarkersNamed(markers.Webhook) {
		_, pkg := m.FileAt(marker.Pos)
		underRole[pkg.Types] = true
	}
	return lists.Filter(m.Flow.Functions, func(f *ssa.Function) bool { return underRole[f.Pkg.Pkg] && !m.IsTestHelper(f) })
}

func reportMissingGrant(p *rules.CodePass, l *missingGrant, grants []grantMarker) {
	verbs := slices.DeleteFunc(operator.Verbs(), func(verb operator.Verb) bool { return !slices.Contains(l.verbs, verb) })
	words := strings.Split(edit.FormatList(verbs...), ";")
	group, at := l.first.group, p.Code.CallSpan(l.first.call)
	f := rules.Finding{Message: fmt.Sprintf("no RBAC marker grants %s on %s, so %s", report.Series(words, "or"), l.first.describe(), l.first.why.consequence())}
	f.Fold = &report.Fold{Key: l.first.foldKey()}
	nearby := effectiveGrantsNearestFirst(p.Code, grants, l.first.call)
	if i := slices.IndexFunc(nearby, func(g grantMarker) bool { return g.namesOnlyResource(group, l.resource) }); i >= 0 {
		g := nearby[i]
		value := edit.FormatList(slices.Concat(g.rule.Verbs, words)...)
		f.Hint, f.Related = "add "+edit.FormatList(verbs...)+" to the verbs of its marker", p.Code.RelatedAt(operator.MarkerSpan(g.line), "the marker of "+l.resource)
		f.Fix = edit.Unsafe(widensRole, edit.RewriteMarker(g.line, edit.WithArgument(g.text, "verbs", value)))
	} else {
		line := fmt.Sprintf("+%s:groups=%s,resources=%s,verbs=%s", markers.RBAC, edit.FormatList(group), l.resource, edit.FormatList(verbs...))
		f.Hint = "add // " + line
		if len(nearby) > 0 {
			last := slices.MaxFunc(lists.Filter(nearby, func(g grantMarker) bool { return g.line.Group == nearby[0].line.Group }),
				func(a, b grantMarker) int { return cmp.Compare(a.line.Pos, b.line.Pos) })
			if last.rule.RoleName != "" {
				line += ",roleName=" + last.rule.RoleName
			}
			f.Fix = edit.Unsafe(widensRole, edit.AddMarkerAfter(last.line, line))
		}
	}
	p.Report(at, f)
}

func (r permissionReason) consequence() string {
	return map[permissionReason]string{
		requests:           "the server refuses this call with 403",
		watches:            "this watch fails with 403, and the controller never gets its events",
		readsCache:         "this read hangs or goes stale: the manager's client answers from a cache, which must list and watch",
		setsOwnerReference: "a cluster that enforces owner references, as OpenShift does, refuses the owned object",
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

// effectiveGrantsNearestFirst returns the effective grants: first those in the file of call, then those in its package, then the rest.
func effectiveGrantsNearestFirst(m *operator.Model, grants []grantMarker, call ssa.CallInstruction) []grantMarker {
	file, pkg := m.FileAt(call.Pos())
	distance := func(g grantMarker) int {
		switch {
		case g.line.File == file:
			return 0
		case slices.Contains(pkg.Syntax, g.line.File):
			return 1
		}
		return 2
	}
	effective := lists.Filter(grants, grantMarker.isEffective)
	slices.SortStableFunc(effective, func(a, b grantMarker) int { return distance(a) - distance(b) })
	return effective
}
