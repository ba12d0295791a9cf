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

// generatedRole is the file that controller-gen writes.
const generatedRole = "role.yaml"

// leaderElection matches the name of a role that kubebuilder scaffolds, which applies only in the manager's own namespace.
var leaderElection = regexp.MustCompile(`leader.?election`)

// isGrantedByHand reports whether a role in the repository grants what the markers lack, while the generated role does not.
func isGrantedByHand(p *rules.CodePass, l *lack) bool {
	grants := func(rule rbacv1.PolicyRule) bool {
		hasGroup := rule.APIGroups == nil || slices.ContainsFunc(rule.APIGroups, func(group string) bool {
			return group == l.first.kind.Group || group == rbacv1.APIGroupAll || objects.IsTemplated(group)
		})
		hasVerb := slices.ContainsFunc(rule.Verbs, func(verb string) bool {
			return verb == rbacv1.VerbAll || slices.Contains(l.verbs, operator.Verb(verb))
		})
		return hasGroup && hasVerb && slices.Contains(rule.Resources, l.resource)
	}
	isByHand := false
	for _, role := range p.Objects.RolesFor(l.resource) {
		fileName := filepath.Base(role.File.Name)
		if leaderElection.MatchString(role.GetName()+" "+fileName) || !slices.ContainsFunc(role.Rules, grants) {
			continue
		}
		if fileName == generatedRole && !role.File.IsTemplate {
			return false // the generated role is out of date, and the other roles may be copies of it
		}
		isByHand = true
	}
	return isByHand
}

// installsItselfAsAdmin reports whether the code binds the role cluster-admin, which makes its markers idle.
func installsItselfAsAdmin(m *operator.Model) bool {
	for _, function := range slices.DeleteFunc(slices.Clone(m.Flow.Functions), m.SupportsTests) {
		for store := range flow.Instructions[*ssa.Store](function) {
			field, ok := store.Addr.(*ssa.FieldAddr)
			if name, _ := flow.ConstantText(store.Val); ok && name == "cluster-admin" && api.IsNamed(api.Deref(field.X.Type()), "k8s.io/api/rbac/v1", "RoleRef") {
				return true
			}
		}
	}
	return false
}
