package rbac

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/simulate/access"
)

func rbacMissing() rules.Rule {
	const example = "// +kubebuilder:rbac:groups=example.com,resources=widgets,verbs=get;list;watch%s\n\n" +
		"func remove(ctx context.Context, c client.Client, w *Widget) error {\n\treturn c.Delete(ctx, w)\n}"
	return rules.Rule{
		Name: "rbac-missing", Group: rules.Controllers, Severity: report.Warning,
		Summary: "No `+kubebuilder:rbac` marker grants what a controller does.",
		Details: "The server answers 403, which tests seldom see, since envtest's client is an administrator. The rule adds up the markers of the whole module, whatever " +
			"their role. A marker with `resourceNames` does not cover a create or a cached read, and one with `namespace` does not cover a cluster-scoped kind. It reads the packages that have such markers, the reconcilers and webhooks that rely on them, and all that those call. " +
			"It does not check unstructured objects, clients that are not made from the manager or its configuration, or a manager that a reconciler creates. " +
			"A permission may also come from a hand-written role in the repository, " +
			"unless that is for users or for leader election. The rule is silent in a program that binds `cluster-admin`.",
		Hardening: "a request in a function that no program calls; events that an OLM bundle grants; `create` for a server-side apply of a kind that the code also lists; and what only a cluster that " +
			"enforces owner references needs, for a reference that is built by hand, an owner of a built-in kind, or an existing object that is given an owner.",
		Bad: fmt.Sprintf(example, ""), Good: fmt.Sprintf(example, ";delete"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			grants := readGrantMarkers(p.Code)
			granted := readRole(p.Repository, grants)
			// Count what a faulty marker was meant to grant as granted, because rbac-marker reports that marker.
			known := knownResources(p.Code)
			for _, g := range grants {
				meant := known.correctedRule(g.rule)
				if meant.Groups == nil {
					meant.Groups = []string{"*"}
				}
				granted = append(granted, meant)
			}
			if granted == nil {
				noteIfUnchecked(p)
			}
			if granted == nil || installsItselfAsAdmin(p.Code) {
				return
			}
			for _, missing := range findMissingGrants(p.Code, granted, grants) {
				if !isGrantedByHandwrittenRole(p, missing, known.isOwnGroup(missing.first.group), granted) && !isWidenedWhenShipped(p, missing) {
					missing.first.isHardening = missing.first.isHardening || missing.first.why == recordsEvents && isGrantedByBundle(p, missing.first)
					reportMissingGrant(p, missing, grants)
				}
			}
		}),
	}
}

// noteIfUnchecked tells the user of a project without markers if no rule has looked at what its code requests.
func noteIfUnchecked(p *rules.CodePass) {
	switch {
	case p.Installations != nil || !newPermissionFinder(p.Code).findsAnyRequest():
	case p.Objects.HasRoles():
		p.Note("RBAC was not checked, since the code has no +kubebuilder:rbac markers, and shipped names no chart or manifest that could be read as roles with a workload")
	default:
		p.Note("RBAC was not checked, since the project has neither +kubebuilder:rbac markers nor roles")
	}
}

func (r permissionFinder) findsAnyRequest() bool {
	return slices.ContainsFunc(r.Programs(), func(program *operator.Program) bool {
		return slices.ContainsFunc(program.Functions, func(f *ssa.Function) bool { return r.needsOf(f) != nil })
	})
}

// missingGrant is all the verbs that the role lacks on one resource, with the first call that needs one of them.
type missingGrant struct {
	first    neededPermission
	resource string
	verbs    []operator.Verb
	limit    grantLimit
}

// grantLimit is the argument of a marker that keeps it from allowing a request, although it has the resource and the verb.
type grantLimit int

const (
	noGrant grantLimit = iota
	byName
	byNamespace
)

func limitOf(granted role, n neededPermission) grantLimit {
	if n.missingVerbs(granted.allows) == nil {
		return byNamespace
	}
	if n.unnamed = nil; n.missingVerbs(granted.allows) == nil {
		return byName
	}
	return noGrant
}

// isWidenedWhenShipped reports whether every installation allows what a marker grants too narrowly. A build can turn a Role
// into a ClusterRole, for example.
func isWidenedWhenShipped(p *rules.CodePass, l *missingGrant) bool {
	return l.limit != noGrant && p.Installations != nil && !slices.ContainsFunc(p.Installations, func(in *objects.Installation) bool {
		return l.first.lackedBy(access.OfAll(in, nil), l.first.scope(false)) != nil
	})
}

func findMissingGrants(m *operator.Model, granted role, grants []grantMarker) (found []*missingGrant) {
	finder, isUnused := newPermissionFinder(m), unusedFunctions(m)
	for _, function := range m.Flow.Reachable(functionsUnderRole(m, granted, grants)) {
		if _, pkg := m.FileAt(function.Pos()); !m.IsChecked(pkg) {
			continue
		}
		for _, n := range finder.needsOf(function) {
			n.isHardening = n.isHardening || isUnused[function]
			verbs, resource := granted.lacks(n), n.resources()[0]
			isUnparsed := slices.ContainsFunc(grants, func(g grantMarker) bool { return g.parseErr != nil && strings.Contains(g.text, resource) })
			if verbs == nil || isUnparsed {
				continue
			}
			i := slices.IndexFunc(found, func(l *missingGrant) bool {
				return l.first.foldKey() == n.foldKey() && l.first.isHardening == n.isHardening
			})
			if i < 0 {
				i, found = len(found), append(found, &missingGrant{first: n, resource: resource, limit: limitOf(granted, n)})
			}
			found[i].verbs = append(found[i].verbs, verbs...)
		}
	}
	return found
}

// unusedFunctions returns the functions that no program runs. It is empty unless a main package with a manager is loaded.
func unusedFunctions(m *operator.Model) map[*ssa.Function]bool {
	programs, isUnused := m.Programs(), map[*ssa.Function]bool{}
	if !slices.ContainsFunc(programs, func(p *operator.Program) bool { return p.Manager != nil && p.Name != "" }) {
		return isUnused
	}
	for _, function := range m.Flow.Functions {
		// A package that no loaded program imports may be that of another program.
		isUnused[function] = slices.ContainsFunc(programs, func(p *operator.Program) bool { return p.Packages[function.Pkg.Pkg] })
	}
	for _, program := range programs {
		for _, function := range program.Functions {
			delete(isUnused, function)
		}
	}
	return isUnused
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
			if object := m.WatchedObject(call); object != nil && flow.CalledName(call) == "For" {
				for _, kind := range m.PossibleKinds(object) {
					isGranted := slices.ContainsFunc(kind.Plurals, func(plural string) bool {
						return granted.allows(access.Request{Group: kind.Group, Resource: plural, Verb: string(operator.Watch)})
					})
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
