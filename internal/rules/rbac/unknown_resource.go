package rbac

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/simulate/access"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// RolesInput is some roles from YAML, and the resources that are known to exist.
type RolesInput struct {
	installations []*objects.Installation
	known         resources
	// repository has the project's Go files. It is nil if the project's resources are known only from some CRD files.
	repository *load.Repository
	// markers holds the rules of the RBAC markers, whose mistakes rbac-marker reports.
	markers role
}

// ShippedRoles returns the input for the roles of the installations, with the kinds in the project's code.
func ShippedRoles(in *rules.CodeInput) RolesInput {
	if in.Installations == nil {
		return RolesInput{}
	}
	return RolesInput{in.Installations, knownResources(in.Code), in.Repository, readRole(in.Repository, readGrantMarkers(in.Code))}
}

// RolesIn returns the input for the roles in some manifests, with the kinds of some CRDs. repository is nil unless those come
// from Go types.
func RolesIn(manifests *objects.Set, crds []*apiserver.CRD, repository *load.Repository) RolesInput {
	known := builtInResources()
	for _, crd := range crds {
		known = append(known, resource{crd.Spec.Group, crd.Spec.Names.Plural, strings.ToLower(crd.Spec.Names.Kind), true})
	}
	return RolesInput{[]*objects.Installation{{Set: manifests}}, known, repository, nil}
}

// UnknownResource is the name of the rule about a resource in a role that no server has.
const UnknownResource = "unknown-resource"

func unknownResource() rules.Rule {
	const example = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: viewer\nrules:\n- apiGroups: [example.com]\n  resources: [%s]\n  verbs: [get]\n" +
		"---\napiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: one\nspec:\n  color: red"
	return rules.Rule{
		Name: UnknownResource, Group: rules.Manifests, Severity: report.Warning,
		Summary: "A role names a resource that its API group does not have.",
		Details: "The server accepts the role, and the name grants nothing. It is usually a singular, a typo, or a resource of another group. The known groups are " +
			"Kubernetes' own and the project's. `crdlint controllers` also reports this, for the roles that users install. The rule is silent if the role has the right name too.",
		Hardening: "a name that is like none of its group's, if the roles have all of those too. It is then only left over.",
		Bad:       fmt.Sprintf(example, "widget"), Good: fmt.Sprintf(example, "widgets"),
		Check: rules.On(func(r *rules.Reporter, in RolesInput) {
			for _, installation := range in.installations {
				for _, role := range lists.Filter(installation.Roles(), func(role objects.Role) bool { return !role.File.IsPacked }) {
					in.checkRole(r, installation, role)
				}
			}
		}),
	}
}

func (in RolesInput) checkRole(r *rules.Reporter, installation *objects.Installation, role objects.Role) {
	for i, rule := range role.Rules {
		for j, written := range rule.Resources {
			found, isMistake := in.known.mistakeInRole(rule, written)
			isInMarkers := slices.ContainsFunc(in.markers, func(marker rbac.Rule) bool {
				return slices.Contains(marker.Resources, written) && len(lists.Without(groupsOf(marker), rule.APIGroups)) < len(marker.Groups)
			})
			if !isMistake || isInMarkers {
				continue
			}
			hint, isReported := in.hintFor(role, found, j)
			if !isReported {
				continue
			}
			path := fmt.Sprintf("rules[%d].resources[%d]", i, j)
			r.Add(report.Finding{
				Position: installation.Locate(role.Object, path), Declaration: role.KindAndName() + " " + written, FieldPath: path, Message: found.messageAbout("rule"), Hint: hint,
				Hardening: found.argument == "" && !slices.ContainsFunc(found.values, func(plural string) bool { return !isNamedByAnyRole(installation, plural) }),
				Fold:      &report.Fold{Key: UnknownResource + " " + found.problem, Subject: role.Describe() + " has it too"},
			})
		}
	}
}

func isNamedByAnyRole(installation *objects.Installation, resource string) bool {
	return slices.ContainsFunc(installation.Roles(), func(role objects.Role) bool { return role.NamesResource(resource) })
}

// hintFor returns the hint for a mistake in the resource with an index in its rule. isReported is false if the mistake does no harm.
func (in RolesInput) hintFor(role objects.Role, found nameMistake, index int) (hint string, isReported bool) {
	if found.argument == "" {
		// The groups of Kubernetes' subprojects are shared, and any group may have kinds in another module.
		isShared := slices.ContainsFunc(found.groups, func(group string) bool { return strings.HasSuffix(group, "k8s.io") })
		isReported = in.repository != nil && !isShared && !isDeclaredElsewhere(in.repository, found.unknown)
		return "remove it, or write one of the group's resources: " + report.Series(phrase.ShortenList(found.values, 8), "or"), isReported
	}
	group, resource := found.meant.Groups[len(found.meant.Groups)-1], found.meant.Resources[index]
	for _, verb := range operator.Verbs() {
		for _, group := range found.meant.Groups {
			if (access.Request{Group: group, Resource: resource, Verb: string(verb)}).IsAllowedBy(role.Rules) && slices.Contains(in.known.inGroups(group).plurals(), strings.Split(resource, "/")[0]) {
				return "", false
			}
		}
	}
	if found.argument == "groups" {
		return fmt.Sprintf("remove %s if nothing needs it, or else move it to a rule with apiGroups: [%q]", resource, group), true
	}
	return "write " + resource, true
}

// mistakeInRole is resourceMistake for a rule in YAML. Unlike a marker, that has no second name for the core group.
func (all resources) mistakeInRole(rule rbacv1.PolicyRule, written string) (nameMistake, bool) {
	asMarker := rbac.Rule{Groups: rule.APIGroups, Resources: rule.Resources, Verbs: rule.Verbs}
	if name, _, _ := strings.Cut(written, "/"); slices.Equal(rule.APIGroups, []string{"core"}) && slices.Contains(all.inGroups("").plurals(), name) {
		asMarker.Groups = []string{""}
		return nameMistake{problem: `the core group is written as "", not as core`, effect: "grants nothing on " + written, meant: asMarker, argument: "groups"}, true
	}
	return all.resourceMistake(asMarker, written)
}

// correctedPolicyRule returns a rule of a role that also grants what its mistakes were meant to, as far as that is known.
func (all resources) correctedPolicyRule(rule rbacv1.PolicyRule) rbacv1.PolicyRule {
	corrected := rule
	for _, written := range rule.Resources {
		if found, ok := all.mistakeInRole(rule, written); ok && found.argument != "" {
			corrected.APIGroups = slices.Concat(corrected.APIGroups, lists.Without(found.meant.Groups, corrected.APIGroups))
			corrected.Resources = slices.Concat(corrected.Resources, lists.Without(found.meant.Resources, corrected.Resources))
		}
	}
	return corrected
}
