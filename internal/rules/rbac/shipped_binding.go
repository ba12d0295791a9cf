package rbac

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/simulate/access"
)

// ShippedBinding is the name of the rule about the bindings of an installation.
const ShippedBinding = "shipped-binding"

func shippedBinding() rules.Rule {
	return rules.Rule{
		Name: ShippedBinding, Group: rules.Controllers, Severity: report.Warning,
		Summary: "A role binding that users install names a role or a service account that is not there.",
		Details: "The server accepts such a binding, and it grants nothing. A role is expected if its name is like those of the installation's other objects, and a service " +
			"account if it is in the namespace of a workload. The rule is silent if a chart's other values add the object, or if the project's code names it. " +
			"It also reports an installation whose bindings name none of its workloads, or in which no workload gets the role for the project's own kinds.",
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, in := range lists.Filter(p.Installations, func(in *objects.Installation) bool { return !in.IsPartial }) {
				for _, binding := range lists.Filter(in.Bindings(), func(b objects.Binding) bool { return !b.File.IsPacked }) {
					checkRoleExists(p, in, binding)
					checkSubjectsExist(p, in, binding)
				}
				if !checkWorkloadIsBound(p, in) {
					checkOwnRoleIsBound(p, in)
				}
			}
		}),
	}
}

// mayBeMadeElsewhere reports whether an object that an installation lacks may exist all the same.
func mayBeMadeElsewhere(p *rules.CodePass, in *objects.Installation, kind, name string) bool {
	return in.SwitchedOff.MayHave(kind, name) || p.Repository.HasString(name)
}

func checkRoleExists(p *rules.CodePass, in *objects.Installation, binding objects.Binding) {
	kind, name := binding.RoleRef.Kind, binding.RoleRef.Name
	if access.RolesOf(in, binding) != nil || access.IsBuiltInRole(name) || !isOwnRoleName(in, binding) || mayBeMadeElsewhere(p, in, kind, name) {
		return
	}
	hint := "add that role, correct the name, or delete the binding"
	if i := slices.IndexFunc(in.Roles(), func(role objects.Role) bool { return role.GetName() == name }); i >= 0 && in.Roles()[i].GetKind() != kind {
		hint = "write kind: " + in.Roles()[i].GetKind() + " in the roleRef, or make the role a " + kind
	} else if i >= 0 {
		hint = "put the binding and the role in the same namespace"
	} else if unbound := access.UnboundRoles(in); unbound != nil {
		hint += "; no binding names " + report.ShortSeries(lists.Map(unbound, func(role objects.Role) string { return role.GetName() }), "other role")
	}
	p.ReportInShipped(in, binding.Object, "roleRef.name", rules.Finding{
		Message: fmt.Sprintf("%s has no %s %s, so this binding grants nothing", in.Name, kind, name), Hint: hint,
		Fold: &report.Fold{Key: ShippedBinding + " role " + name},
	})
}

// isOwnRoleName reports whether the role that a binding refers to seems to belong to the installation, and not to the platform or
// to another product.
func isOwnRoleName(in *objects.Installation, binding objects.Binding) bool {
	name := binding.RoleRef.Name
	firstWord := func(name string) string {
		word, _, _ := strings.Cut(name, "-")
		return word
	}
	hasSamePrefix := slices.ContainsFunc(in.Workloads(), func(w objects.Workload) bool { return firstWord(w.GetName()) == firstWord(name) })
	// kustomize adds its prefix to a reference only if it has the role, so there the binding's own name is the sign.
	isNamedAlike := strings.HasSuffix(name, "-role") && strings.HasSuffix(binding.GetName(), name+"binding")
	return hasSamePrefix && firstWord(name) != "cluster" || isNamedAlike || slices.ContainsFunc(in.Roles(), func(role objects.Role) bool { return role.GetName() == name })
}

func checkSubjectsExist(p *rules.CodePass, in *objects.Installation, binding objects.Binding) {
	for _, i := range access.AbsentSubjects(in, binding) {
		name := binding.Subjects[i].Name
		if mayBeMadeElsewhere(p, in, rbacv1.ServiceAccountKind, name) {
			continue
		}
		p.ReportInShipped(in, binding.Object, fmt.Sprintf("subjects[%d].name", i), rules.Finding{
			Message: fmt.Sprintf("%s has no service account %q, and no workload runs as it, so this binding gives %s to nobody", in.Name, name, binding.RoleRef.Name),
			Hint:    "name the service account of the workload, which is " + report.Series(accountsOf(in), "or") + "; or add the missing one",
			Fold:    &report.Fold{Key: ShippedBinding + " account " + name},
		})
	}
}

// checkWorkloadIsBound reports an installation that binds roles, but to none of its workloads.
func checkWorkloadIsBound(p *rules.CodePass, in *objects.Installation) (isReported bool) {
	isOfAccount := func(subject rbacv1.Subject) bool { return subject.Kind == rbacv1.ServiceAccountKind }
	bindings := lists.Filter(in.Bindings(), func(b objects.Binding) bool {
		return access.RolesOf(in, b) != nil && slices.ContainsFunc(b.Subjects, isOfAccount)
	})
	w := in.Workloads()[0]
	if bindings == nil || w.File.IsPacked || in.SwitchedOff.Mentions("roleRef") || in.SwitchedOff.Mentions("serviceAccountName") || access.Of(in, in.Workloads(), nil).IsBound {
		return false
	}
	subject := bindings[0].Subjects[slices.IndexFunc(bindings[0].Subjects, isOfAccount)]
	hint := "make the two agree in name and namespace; the bindings name " + strings.TrimPrefix(subject.Namespace+"/"+subject.Name, "/")
	if in.ServiceAccounts() == nil {
		hint = "add the ServiceAccount, which the installation lacks, and " + hint
	}
	p.ReportInShipped(in, w.Object, "spec.template.spec.serviceAccountName", rules.Finding{
		Message: fmt.Sprintf("this workload runs as the service account %s, which no binding in %s names, so it has none of the rights that it needs", w.ServiceAccount(), in.Name),
		Hint:    hint,
		Related: []report.Related{{Position: in.Locate(bindings[0].Object, "subjects"), Message: "a binding"}},
	})
	return true
}

// roleOfNoWorkload returns the role that lets the manager watch the project's own kinds, if no workload of the installation may do so.
func roleOfNoWorkload(in *objects.Installation, known resources) (objects.Role, bool) {
	watches := lists.Map(lists.Filter(known, func(r resource) bool { return r.own }), func(r resource) access.Request {
		return access.Request{Group: r.group, Resource: r.plural, Verb: string(operator.Watch)}
	})
	granted := access.Of(in, in.Workloads(), known.correctedPolicyRule)
	if in.SwitchedOff.Mentions("containers:") || slices.ContainsFunc(watches, func(r access.Request) bool { return granted.Allows(r, access.AnyNamespace) }) {
		return objects.Role{}, false
	}
	for _, role := range in.Roles() {
		if !role.IsForUsers() && !role.File.IsPacked && slices.ContainsFunc(watches, func(r access.Request) bool { return r.IsAllowedBy(role.Rules) }) {
			return role, true
		}
	}
	return objects.Role{}, false
}

func checkOwnRoleIsBound(p *rules.CodePass, in *objects.Installation) {
	role, isUnbound := roleOfNoWorkload(in, knownResources(p.Code))
	if !isUnbound {
		return
	}
	accounts := report.Series(accountsOf(in), "or")
	hint := "bind it to the service account " + accounts + ", in that account's namespace; or, if it is meant to be aggregated, correct its labels"
	if role.IsOfBundle {
		hint = "write serviceAccountName: " + accounts
	}
	p.ReportInShipped(in, role.Object, "metadata.name", rules.Finding{
		Message: fmt.Sprintf("no workload in %s gets %s, so the controller cannot watch its own kinds", in.Name, role.Describe()), Hint: hint,
	})
}

func accountsOf(in *objects.Installation) []string {
	return slices.Compact(slices.Sorted(slices.Values(lists.Map(in.Workloads(), objects.Workload.ServiceAccount))))
}
