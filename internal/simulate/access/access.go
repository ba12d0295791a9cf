// Package access works out what the workloads of an installation may do, as the server's RBAC authorizer would. It follows their
// service accounts through bindings and aggregation to the rules, and matches requests with the server's own code.
//
// Where the installation does not show the answer, the request counts as allowed. That is so for a role that is not in the
// installation, and for the rules that a chart's values switch off.
package access

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/objects"
)

// Scope says where a request must be allowed.
type Scope int

// The scopes.
const (
	AnyNamespace Scope = iota
	WholeCluster
)

// Request is one verb on one resource, which may be a subresource such as pods/status.
type Request struct {
	Group, Resource, Verb string
	// IsUnnamed means that the request names no object, as a create or a list of all objects does not.
	IsUnnamed bool
}

// IsAllowedBy reports whether some rules allow the request. If it names an object, that name is not known, so a rule that is
// limited to some names counts.
func (r Request) IsAllowedBy(rules []rbacv1.PolicyRule) bool {
	if !r.IsUnnamed {
		rules = lists.Map(rules, func(rule rbacv1.PolicyRule) rbacv1.PolicyRule {
			rule.ResourceNames = nil
			return rule
		})
	}
	isCovered, _ := validation.Covers(rules, []rbacv1.PolicyRule{{APIGroups: []string{r.Group}, Resources: []string{r.Resource}, Verbs: []string{r.Verb}}})
	return isCovered
}

// BoundRole is a role of the installation that a workload has, and where it has it.
type BoundRole struct {
	objects.Role
	Scope Scope
	// IsOfWorkload is false if the role is bound to a service account that no workload of the installation runs as.
	IsOfWorkload bool
}

// Permissions is what some workloads may do, together.
type Permissions struct {
	Roles []BoundRole
	// Unknown names the roles that are bound but not in the installation, and that may therefore allow anything.
	Unknown []string
	// IsBound means that some binding names the service account of a workload.
	IsBound bool

	everywhere, somewhere []rbacv1.PolicyRule
}

// Allows reports whether any of the workloads may make a request.
func (p *Permissions) Allows(r Request, scope Scope) bool {
	return r.IsAllowedBy(p.everywhere) || scope == AnyNamespace && r.IsAllowedBy(p.somewhere)
}

// Of returns the permissions of some workloads of an installation. Each rule is passed through correct, if that is not nil, so that a caller which
// reports a misspelled name does not also have to report what follows from it. For the same reason, a binding to a service
// account that does not exist counts as meant for the workloads.
func Of(in *objects.Installation, workloads []objects.Workload, correct func(rbacv1.PolicyRule) rbacv1.PolicyRule) *Permissions {
	return permissionsThrough(in, lists.Filter(in.Bindings(), func(b objects.Binding) bool { return isFor(in, b, workloads) }), correct)
}

// OfAll is Of for all service accounts of an installation. An operator may itself create the workloads that use some of them. An
// account that only a hook of Helm runs as is left out.
func OfAll(in *objects.Installation, correct func(rbacv1.PolicyRule) rbacv1.PolicyRule) *Permissions {
	lasting := lists.Filter(in.Workloads(), func(w objects.Workload) bool { return !w.IsHelmHook() })
	isOwnAccount := func(subject rbacv1.Subject) bool {
		isOfWorkload := slices.ContainsFunc(in.Workloads(), func(w objects.Workload) bool { return w.ServiceAccount() == subject.Name })
		return subject.Kind == rbacv1.ServiceAccountKind && !isOfWorkload &&
			slices.ContainsFunc(in.ServiceAccounts(), func(o *objects.Object) bool { return o.GetName() == subject.Name && !o.IsHelmHook() })
	}
	bindings := lists.Filter(in.Bindings(), func(b objects.Binding) bool {
		return isFor(in, b, lasting) || slices.ContainsFunc(b.Subjects, isOwnAccount)
	})
	return permissionsThrough(in, bindings, correct)
}

func isFor(in *objects.Installation, binding objects.Binding, workloads []objects.Workload) bool {
	return slices.ContainsFunc(workloads, func(w objects.Workload) bool { return binds(binding, w.ServiceAccount(), in.NamespaceOf(w.Object)) }) || AbsentSubjects(in, binding) != nil
}

func permissionsThrough(in *objects.Installation, bindings []objects.Binding, correct func(rbacv1.PolicyRule) rbacv1.PolicyRule) *Permissions {
	p := &Permissions{IsBound: bindings != nil}
	grant := func(rules []rbacv1.PolicyRule, scope Scope) {
		if correct != nil {
			rules = lists.Map(rules, correct)
		}
		if scope == WholeCluster {
			p.everywhere = append(p.everywhere, rules...)
		} else {
			p.somewhere = append(p.somewhere, rules...)
		}
	}
	// With other values, the chart may bind in the whole cluster what it now binds in one namespace.
	mayWiden := in.SwitchedOff.Mentions(clusterRoleBinding)
	for _, binding := range bindings {
		scope := AnyNamespace
		if binding.GetKind() == clusterRoleBinding {
			scope = WholeCluster
		}
		roles := RolesOf(in, binding)
		if roles == nil {
			rules, isKnown := builtInRules(binding.RoleRef.Name)
			if grant(rules, scope); !isKnown {
				p.Unknown = append(p.Unknown, binding.RoleRef.Name)
			}
		}
		for _, role := range withAggregated(roles, in.Roles()) {
			p.Roles = append(p.Roles, BoundRole{role, scope, isFor(in, binding, in.Workloads())})
			if grant(role.Rules, scope); mayWiden && !role.IsForLeaderElection() {
				grant(role.Rules, WholeCluster)
			}
		}
	}
	added, replacing := in.SwitchedOff.Rules()
	// Another form of a role does not make up for a verb that this form lacks. It may be for other resources, though.
	for _, rule := range replacing {
		rule.Resources = lists.Filter(rule.Resources, func(resource string) bool {
			return !slices.ContainsFunc(p.Roles, func(role BoundRole) bool { return role.NamesResource(resource) })
		})
		added = append(added, rule)
	}
	grant(added, WholeCluster)
	if in.SwitchedOff.Mentions("roleRef") {
		for _, role := range UnboundRoles(in) {
			grant(role.Rules, WholeCluster)
		}
	}
	return p
}

const clusterRoleBinding = "ClusterRoleBinding"

// binds reports whether a binding has a service account among its subjects.
func binds(binding objects.Binding, account, accountNamespace string) bool {
	return slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool {
		const accounts = "system:serviceaccounts"
		namespace, name := cmp.Or(subject.Namespace, binding.GetNamespace()), subject.Name
		switch subject.Kind {
		case rbacv1.GroupKind:
			if name == accounts || name == "system:authenticated" {
				return true
			}
			namespace, isOfAccounts := strings.CutPrefix(name, accounts+":")
			return isOfAccounts && objects.MayBeSameNamespace(namespace, accountNamespace)
		case rbacv1.UserKind:
			namespace, name, _ = strings.Cut(strings.TrimPrefix(name, "system:serviceaccount:"), ":")
		}
		return name == account && objects.MayBeSameNamespace(namespace, accountNamespace)
	})
}

// AbsentSubjects returns the indexes of a binding's subjects that are service accounts which the installation should have, and
// which neither exist nor are used. One in another namespace, such as that of a monitoring system, is not expected to exist.
func AbsentSubjects(in *objects.Installation, binding objects.Binding) (indexes []int) {
	for i, subject := range binding.Subjects {
		namespace := cmp.Or(subject.Namespace, binding.GetNamespace())
		isOwnNamespace := slices.ContainsFunc(in.Workloads(), func(w objects.Workload) bool {
			return w.GetNamespace() == namespace || objects.IsChosenByUser(w.GetNamespace()) && objects.IsChosenByUser(namespace)
		})
		exists := subject.Name == "default" || slices.ContainsFunc(in.ServiceAccounts(), func(o *objects.Object) bool { return o.GetName() == subject.Name })
		isUsed := slices.ContainsFunc(in.Workloads(), func(w objects.Workload) bool { return w.ServiceAccount() == subject.Name })
		if subject.Kind == rbacv1.ServiceAccountKind && isOwnNamespace && !exists && !isUsed {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// RolesOf returns the role that a binding refers to. There are several if a folder holds several variants of an installation.
func RolesOf(in *objects.Installation, binding objects.Binding) []objects.Role {
	return lists.Filter(in.Roles(), func(role objects.Role) bool { return refersTo(binding, role) })
}

func refersTo(binding objects.Binding, role objects.Role) bool {
	isInReach := role.GetKind() == objects.ClusterRoleKind || objects.MayBeSameNamespace(role.GetNamespace(), binding.GetNamespace())
	return role.GetKind() == binding.RoleRef.Kind && role.GetName() == binding.RoleRef.Name && isInReach
}

// UnboundRoles returns the roles that no binding refers to, except those that are meant for users.
func UnboundRoles(in *objects.Installation) []objects.Role {
	bindings := in.Bindings()
	return lists.Filter(in.Roles(), func(role objects.Role) bool {
		return !role.IsForUsers() && !slices.ContainsFunc(bindings, func(binding objects.Binding) bool { return refersTo(binding, role) })
	})
}

// withAggregated adds to some roles the ClusterRoles that they aggregate, at any depth.
func withAggregated(roles, all []objects.Role) []objects.Role {
	for i := 0; i < len(roles); i++ {
		for _, written := range roles[i].Aggregation() {
			selector, err := metav1.LabelSelectorAsSelector(&written)
			for _, part := range all {
				isNew := !slices.ContainsFunc(roles, func(role objects.Role) bool { return role.Object == part.Object })
				if err == nil && isNew && part.GetKind() == objects.ClusterRoleKind && selector.Matches(labels.Set(part.GetLabels())) {
					roles = append(roles, part)
				}
			}
		}
	}
	return roles
}

// IsBuiltInRole reports whether every cluster, or every OpenShift cluster, has a role of this name.
func IsBuiltInRole(name string) bool {
	return strings.HasPrefix(name, "system:") || slices.Contains([]string{"cluster-admin", "admin", "edit", "view", authenticationReader}, name)
}

const authenticationReader = "extension-apiserver-authentication-reader"

// builtInRules returns at least what a role that is not in the installation allows. For most roles that is everything. isKnown
// is false if not every cluster has the role.
func builtInRules(name string) (rules []rbacv1.PolicyRule, isKnown bool) {
	all := []string{"*"}
	switch {
	case name == "system:auth-delegator":
		return []rbacv1.PolicyRule{{APIGroups: all, Resources: []string{"tokenreviews", "subjectaccessreviews"}, Verbs: []string{"create"}}}, true
	case name == authenticationReader:
		return []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "list", "watch"}}}, true
	case strings.HasPrefix(name, "system:openshift:scc:"):
		return nil, true
	case name == "view" || strings.HasSuffix(name, "-view"):
		return []rbacv1.PolicyRule{{APIGroups: all, Resources: all, Verbs: []string{"get", "list", "watch"}}}, true
	}
	return []rbacv1.PolicyRule{{APIGroups: all, Resources: all, Verbs: all}}, IsBuiltInRole(name)
}
