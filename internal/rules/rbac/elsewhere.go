package rbac

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/simulate/access"
)

// generatedRole is the name of the file in which controller-gen writes the role.
const generatedRole = "role.yaml"

// isGrantedByHandwrittenRole reports whether a role for the manager grants one of the verbs that the markers lack. It returns
// false if the generated role grants one too. isOwn means that the resource is in one of the project's own groups.
func isGrantedByHandwrittenRole(p *rules.CodePass, l *missingGrant, isOwn bool, markers role) bool {
	grants := func(rule rbacv1.PolicyRule, resource string) bool {
		hasGroup := rule.APIGroups == nil || slices.ContainsFunc(rule.APIGroups, func(group string) bool {
			return group == l.first.group || group == rbacv1.APIGroupAll || objects.IsTemplated(group)
		})
		hasVerb := slices.ContainsFunc(rule.Verbs, func(verb string) bool {
			return verb == rbacv1.VerbAll || slices.Contains(l.verbs, operator.Verb(verb))
		})
		isTooNarrow := l.limit == byName && rule.ResourceNames != nil
		return hasGroup && hasVerb && !isTooNarrow && slices.Contains(rule.Resources, resource)
	}
	isHandwritten := false
	for _, resource := range []string{l.resource, rbacv1.ResourceAll} {
		for _, role := range p.Objects.RolesFor(resource) {
			// The role for leader election applies only in the manager's own namespace.
			if role.IsForLeaderElection() || role.IsForUsers() || !slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return grants(rule, resource) }) {
				continue
			}
			if l.limit == byNamespace && role.GetKind() == "Role" {
				continue
			}
			isWildcard := resource == rbacv1.ResourceAll
			if filepath.Base(role.File.Name) == generatedRole && !role.File.IsTemplate && (!isWildcard || role.IsAsGenerated()) && !isKeptByHand(role, markers) {
				return false // the generated role is out of date, and the other roles may be copies of it
			}
			// Examples and tests have many roles on the project's own kinds, and on everything. None of those has finalizers.
			needsBinding := isWildcard || isOwn && l.first.why != setsOwnerReference
			isHandwritten = isHandwritten || !needsBinding || isOfManager(p, role)
		}
	}
	return isHandwritten
}

// isKeptByHand reports whether a role has so many resources that no marker names that it is not just out of date. Some projects
// stop generating role.yaml, and leave the markers as they were.
func isKeptByHand(written objects.Role, markers role) bool {
	const enough = 3
	unmarked := map[string]bool{}
	for _, rule := range written.Rules {
		for _, resource := range rule.Resources {
			if !slices.ContainsFunc(markers, func(marker rbac.Rule) bool { return containsOrWildcard(marker.Resources, resource) }) {
				unmarked[resource] = true
			}
		}
	}
	return len(unmarked) >= enough
}

// hasRoleKeptByHand reports whether the role.yaml that names a resource is no longer generated from the markers.
func hasRoleKeptByHand(p *rules.CodePass, resource string, markers role) bool {
	return slices.ContainsFunc(p.Objects.RolesFor(resource), func(written objects.Role) bool {
		return filepath.Base(written.File.Name) == generatedRole && !written.File.IsTemplate && !isExample(p, written) && isKeptByHand(written, markers)
	})
}

var exampleFolder = regexp.MustCompile(`/(?:tests?|e2e|examples?|samples?|docs?|hack)/`)

func isExample(p *rules.CodePass, role objects.Role) bool {
	return exampleFolder.MatchString(filepath.ToSlash(p.Repository.RelativeName(load.Source{Name: role.File.Name})))
}

// isGrantedByAddOn reports whether a need is met by a role that users apply beside an installation, as for an optional feature.
// Such a role is in no installation, comes without a workload, and is not the source of an installation's role.
func isGrantedByAddOn(p *rules.CodePass, n neededPermission, verbs []operator.Verb) bool {
	return slices.ContainsFunc(p.Objects.RolesFor(n.resources()[0]), func(role objects.Role) bool {
		grantsAll := !slices.ContainsFunc(verbs, func(verb operator.Verb) bool {
			return !n.request(n.resources()[0], verb).IsAllowedBy(role.Rules)
		})
		isInstalled := slices.ContainsFunc(p.Installations, func(in *objects.Installation) bool {
			return in.HasFile(role.File.Name) || slices.ContainsFunc(in.Roles(), func(other objects.Role) bool { return strings.Contains(other.GetName(), role.GetName()) })
		})
		isWhole := filepath.Base(role.File.Name) == generatedRole || bytes.Contains(role.File.Text, []byte("kind: Deployment"))
		return grantsAll && !isInstalled && !isWhole && !role.IsForUsers() && !role.IsForLeaderElection() && !isExample(p, role)
	})
}

// isGrantedByBundle reports whether an OLM bundle meets a need in the whole cluster. OLM can extend a Role to all namespaces, so
// a project that is installed that way has no reason to widen the Role itself.
func isGrantedByBundle(p *rules.CodePass, n neededPermission) bool {
	return slices.ContainsFunc(p.Installations, func(in *objects.Installation) bool {
		return in.Bundles() != nil && n.lackedBy(access.OfAll(in, nil), access.WholeCluster) == nil
	})
}

// isOfManager reports whether a role seems to be bound to the manager. If the project ships installations, they show that.
func isOfManager(p *rules.CodePass, role objects.Role) bool {
	if p.Installations == nil {
		return p.Objects.IsBoundToServiceAccount(role) && !isExample(p, role)
	}
	return slices.ContainsFunc(p.Installations, func(in *objects.Installation) bool {
		return slices.ContainsFunc(access.Of(in, in.Workloads(), nil).Roles, func(bound access.BoundRole) bool {
			return in.Locate(bound.Object, "rules").File == role.File.Name
		})
	})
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
