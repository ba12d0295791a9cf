package rbac

import (
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/rules"
)

// generatedRole is the name of the file in which controller-gen writes the role.
const generatedRole = "role.yaml"

// leaderElection matches the name of the leader election role that kubebuilder scaffolds. That role applies only in the
// manager's own namespace, so its permissions do not count.
var leaderElection = regexp.MustCompile(`leader.?election`)

// isGrantedByHandwrittenRole reports whether a role in the repository grants one of the verbs that the markers lack. It
// returns false if the generated role grants one too.
func isGrantedByHandwrittenRole(p *rules.CodePass, l *missingGrant) bool {
	grants := func(rule rbacv1.PolicyRule) bool {
		hasGroup := rule.APIGroups == nil || slices.ContainsFunc(rule.APIGroups, func(group string) bool {
			return group == l.first.kind.Group || group == rbacv1.APIGroupAll || objects.IsTemplated(group)
		})
		hasVerb := slices.ContainsFunc(rule.Verbs, func(verb string) bool {
			return verb == rbacv1.VerbAll || slices.Contains(l.verbs, operator.Verb(verb))
		})
		return hasGroup && hasVerb && slices.Contains(rule.Resources, l.resource)
	}
	isHandwritten := false
	for _, role := range p.Objects.RolesFor(l.resource) {
		fileName := filepath.Base(role.File.Name)
		if leaderElection.MatchString(role.GetName()+" "+fileName) || !slices.ContainsFunc(role.Rules, grants) {
			continue
		}
		if fileName == generatedRole && !role.File.IsTemplate {
			return false // the generated role is out of date, and the other roles may be copies of it
		}
		isHandwritten = true
	}
	return isHandwritten
}

// installsItselfAsAdmin reports whether the code builds a binding to the role cluster-admin. Such a program is assumed to
// have every permission, so its markers do not matter.
func installsItselfAsAdmin(m *operator.Model) bool {
	for _, function := range m.Flow.Functions {
		if m.IsTestHelper(function) {
			continue
		}
		for store := range flow.Instructions[*ssa.Store](function) {
			field, ok := store.Addr.(*ssa.FieldAddr)
			if name, _ := flow.ConstantText(store.Val); ok && name == "cluster-admin" && api.IsNamed(api.Deref(field.X.Type()), "k8s.io/api/rbac/v1", "RoleRef") {
				return true
			}
		}
	}
	return false
}
