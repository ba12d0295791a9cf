package rbac

import (
	"path/filepath"
	"slices"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/simulate/access"
)

// ShippedRBAC is the name of the rule about the roles of an installation.
const ShippedRBAC = "shipped-rbac"

func shippedRBAC() rules.Rule {
	return rules.Rule{
		Name: ShippedRBAC, Group: rules.Controllers, Severity: report.Warning, SplitFrom: []string{"rbac-missing"},
		Summary: "No role that users install allows what a controller does.",
		Details: "For each entry of `shipped` that has a workload, the rule follows the service accounts to their rules, and holds those against the requests of the programs " +
			"that the workloads run. It needs no markers. A Role is not enough for a cluster-scoped kind, nor, unless the manager's namespaces can be configured, for a watch " +
			"or for events. Leader election needs leases, if the workload turns it on. What a marker grants is reported if the code may need it for a request whose kind " +
			"cannot be told, as with an unstructured object. The rule is silent about what a chart's other values grant.",
		Hardening: "what no marker asks for, and only clusters that enforce owner references need; a cluster-scoped " +
			"kind that an installation for one namespace leaves out, while another installation has it; a Role that OLM extends to the whole cluster in the project's bundle; and what a role outside of all installations grants, as for an optional feature.",
		Check: rules.OnCode(func(p *rules.CodePass) {
			if p.Installations == nil || installsItselfAsAdmin(p.Code) {
				return
			}
			finder := runFinder{newPermissionFinder(p.Code), p.Code.Programs(), readGrantMarkers(p.Code), knownResources(p.Code)}
			c := &shortfalls{CodePass: p, markers: readRole(p.Repository, finder.grants)}
			c.granted = lists.Map(p.Installations, func(in *objects.Installation) *access.Permissions {
				return access.OfAll(in, finder.known.correctedPolicyRule)
			})
			for i, in := range p.Installations {
				c.checkInstallation(in, c.granted[i], finder)
			}
			c.report()
		}),
	}
}

// shortfalls collects what the roles of all installations lack.
type shortfalls struct {
	*rules.CodePass
	markers role
	// granted holds the permissions of each installation.
	granted []*access.Permissions
	found   []*shortfall
}

// shortfall is one rule that is missing, with the first need for it.
type shortfall struct {
	first neededPermission
	// isTooNarrow means that the rule is there, but only for one namespace.
	isTooNarrow bool
	// needsClusterRole means that no role of some installation is bound where the rule is needed.
	needsClusterRole bool
	// isOptional means that most users of the installations do not need the rule.
	isOptional bool
	verbs      []operator.Verb
	lacking    []lackingRole
}

// lackingRole is the role of an installation to which a missing rule should be added.
type lackingRole struct {
	in   *objects.Installation
	role access.BoundRole
	at   report.Position
	// isGenerated means that the markers generate the role's file.
	isGenerated bool
}

func (c *shortfalls) checkInstallation(in *objects.Installation, granted *access.Permissions, finder runFinder) {
	switch {
	case granted.Roles == nil && in.SwitchedOff.Mentions("roleRef"):
		c.Note("the values switch off the roles of " + in.Name + ", so they were not checked; to check them, list a file that switches them on under values")
		return
	case !granted.IsBound && in.Bindings() == nil:
		c.Note(in.Name + " binds no role, so its RBAC was not checked")
		return
	case granted.Unknown != nil:
		c.Note(in.Name + " binds " + report.Series(granted.Unknown, "and") + ", which it does not contain, so that is taken to allow everything")
	}
	if !access.Of(in, in.Workloads(), nil).IsBound || granted.Roles == nil {
		return // shipped-binding reports a workload that no binding names
	}
	runs := finder.runsIn(in, granted)
	if runs == nil {
		if _, isReported := roleOfNoWorkload(in, finder.known); !isReported && finder.findsAnyRequest() {
			c.Note("could not tell which program " + in.Name + " runs, so its roles were not held against the code; if it is not this module's, take it out of shipped")
		}
	}
	for _, run := range runs {
		granted := granted
		if run.workload.IsHelmHook() {
			if slices.ContainsFunc(runs, func(other programRun) bool { return other.Name == run.Name && !other.workload.IsHelmHook() }) {
				continue // the hook runs a part of that program, which is not known
			}
			granted = access.Of(in, in.Workloads(), finder.known.correctedPolicyRule)
		}
		for _, n := range slices.Concat(run.needs, run.electionNeeds(c.Code)) {
			c.checkNeed(in, granted, n, n.scope(run.watchesAllNamespaces))
		}
		for _, n := range run.markerNeeds(c.Code, granted) {
			c.checkNeed(in, granted, n, access.AnyNamespace)
		}
	}
}

// scope says where a permission must be granted.
func (n neededPermission) scope(watchesAllNamespaces bool) access.Scope {
	// The server takes a request for one Namespace object to be in that namespace.
	isOwnNamespace := n.group == "" && n.plurals[0] == "namespaces" && !n.isCached()
	if n.isClusterScoped && !isOwnNamespace || watchesAllNamespaces && (n.isCached() || n.why == recordsEvents) {
		return access.WholeCluster
	}
	return access.AnyNamespace
}

// lackedBy returns the verbs that some permissions lack for a need.
func (n neededPermission) lackedBy(granted *access.Permissions, scope access.Scope) []operator.Verb {
	return n.missingVerbs(func(request access.Request) bool { return granted.Allows(request, scope) })
}

func (c *shortfalls) checkNeed(in *objects.Installation, granted *access.Permissions, n neededPermission, scope access.Scope) {
	verbs := n.lackedBy(granted, scope)
	if verbs == nil {
		return
	}
	isTooNarrow := n.lackedBy(granted, access.AnyNamespace) == nil
	role := roleToExtend(granted.Roles, n, scope)
	lacking := lackingRole{in: in, role: role, at: in.Locate(role.Object, "rules")}
	lacking.isGenerated = c.markers != nil && filepath.Base(lacking.at.File) == generatedRole && role.File.BuiltFrom != "" && !isKeptByHand(role.Role, c.markers)
	isInMarkers := c.markers.lacks(n) == nil
	if lacking.isGenerated && !isInMarkers && n.why != electsLeader {
		return // rbac-missing reports the marker that is missing
	}
	i := slices.IndexFunc(c.found, func(s *shortfall) bool {
		return s.first.foldKey() == n.foldKey() && s.isTooNarrow == isTooNarrow && s.first.isHardening == n.isHardening
	})
	if i < 0 {
		i, c.found = len(c.found), append(c.found, &shortfall{first: n, isTooNarrow: isTooNarrow, isOptional: true})
	}
	s := c.found[i]
	isRarelyNeeded := !isInMarkers && (n.isHardening || n.why == setsOwnerReference && !role.IsOfBundle)
	// A project may offer one installation for a single namespace beside one for the whole cluster.
	isForOneNamespace := scope == access.WholeCluster && role.Scope != access.WholeCluster && !isTooNarrow && n.why != watches &&
		slices.ContainsFunc(c.granted, func(other *access.Permissions) bool { return n.lackedBy(other, scope) == nil })
	isGrantedElsewhere := isTooNarrow && isGrantedByBundle(c.CodePass, n) || !isTooNarrow && isGrantedByAddOn(c.CodePass, n, verbs)
	s.verbs, s.isOptional = append(s.verbs, verbs...), s.isOptional && (isRarelyNeeded || isForOneNamespace || isGrantedElsewhere)
	s.needsClusterRole = s.needsClusterRole || scope == access.WholeCluster && role.Scope != access.WholeCluster
	if !slices.ContainsFunc(s.lacking, func(other lackingRole) bool { return other.in == in }) {
		s.lacking = append(s.lacking, lacking)
	}
}

// roleToExtend returns the role to which a user would add a rule: one that is bound where the rule is needed, and that has
// rules like it.
func roleToExtend(roles []access.BoundRole, n neededPermission, scope access.Scope) access.BoundRole {
	rank := func(role access.BoundRole) []int {
		return []int{
			oneIf(!role.File.IsPacked && role.Aggregation() == nil), oneIf(role.IsOfWorkload && !role.IsForUsers()), oneIf(scope == access.AnyNamespace || role.Scope == access.WholeCluster),
			oneIf(role.IsForLeaderElection() == (n.why == electsLeader)), oneIf(role.NamesResource(n.plurals[0])), len(role.Rules),
		}
	}
	return slices.MaxFunc(roles, func(a, b access.BoundRole) int { return slices.Compare(rank(a), rank(b)) })
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
