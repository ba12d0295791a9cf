package rbac

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/model/builtin"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/edit"
)

// resource is an API resource that is known to exist: a built-in one, or one of the user's own kinds.
type resource struct {
	group, plural, singular string
	// own means that the resource is in one of the project's own groups, for which all resources are known.
	own bool
}

type resources []resource

func builtInResources() resources {
	return lists.Map(builtin.Resources(), func(r builtin.Resource) resource {
		return resource{group: r.Group, plural: r.Plural, singular: r.Singular}
	})
}

func knownResources(m *operator.Model) resources {
	all := builtInResources()
	for _, kind := range m.OwnKinds() {
		for _, plural := range kind.Plurals {
			all = append(all, resource{kind.Group, plural, strings.ToLower(kind.Name()), true})
		}
	}
	return all
}

func (all resources) inGroups(groups ...string) resources {
	return lists.Filter(all, func(r resource) bool { return slices.Contains(groups, r.group) })
}

func (all resources) isOwnGroup(group string) bool {
	return slices.ContainsFunc(all, func(r resource) bool { return r.own && r.group == group })
}

func (all resources) plurals() (names []string) {
	for _, r := range all {
		names = append(names, r.plural)
	}
	return names
}

// nameMistake is a verb, group or resource in an RBAC rule that matches nothing, and so grants nothing.
type nameMistake struct {
	// problem says what is wrong, and effect what the rule therefore does.
	problem, effect string
	// meant is the corrected rule, argument is the marker argument that has to change, and values are its new values. If
	// the correction is not known, meant and argument are empty, and values are the resources that the group does have.
	meant    rbac.Rule
	argument string
	values   []string
	// unknown is the resource's name if no loaded package declares such a resource in the project's groups.
	unknown string
	groups  []string
}

// messageAbout describes the mistake. subject is what holds the rule, such as "marker".
func (m nameMistake) messageAbout(subject string) string {
	return m.problem + ", so this " + subject + " " + m.effect
}

func withReplacement(values []string, old, meant string) []string {
	values = slices.Clone(values)
	values[slices.Index(values, old)] = meant
	return values
}

// firstMistake returns the first name in rule that matches nothing. Another project's group may have resources that
// crdlint does not know, so a name there is a mistake only if it is close to a known name.
func (all resources) firstMistake(rule rbac.Rule) (nameMistake, bool) {
	for _, verb := range rule.Verbs {
		if meant := intendedVerb(verb); meant != verb && rule.URLs == nil {
			rule.Verbs = strings.Split(strings.Join(withReplacement(rule.Verbs, verb, meant), ";"), ";")
			return nameMistake{problem: fmt.Sprintf("%q is not a verb", verb), effect: "does not grant " + meant, meant: rule, argument: "verbs", values: rule.Verbs}, true
		}
	}
	for _, written := range rule.Resources {
		if found, ok := all.resourceMistake(rule, written); ok {
			return found, true
		}
	}
	return nameMistake{}, false
}

func intendedVerb(written string) string {
	verbs := []string{"*", "bind", "escalate", "impersonate", "approve", "sign", "attest", "use", "proxy"}
	for _, verb := range operator.Verbs() {
		verbs = append(verbs, string(verb))
	}
	if strings.Contains(written, ",") {
		return strings.ReplaceAll(strings.ReplaceAll(written, " ", ""), ",", ";")
	}
	if meant := suggest.ClosestWithin(written, verbs, min(len(written)/4, 2)); meant != "" {
		return meant
	}
	return written
}

func (all resources) resourceMistake(rule rbac.Rule, written string) (nameMistake, bool) {
	groups := groupsOf(rule)
	name, subresource, hasSubresource := strings.Cut(written, "/")
	rename := func(problem, meant string) (nameMistake, bool) {
		rule.Resources = withReplacement(rule.Resources, written, meant)
		return nameMistake{problem: problem, effect: "grants nothing on " + meant, meant: rule, argument: "resources", values: rule.Resources}, true
	}
	known := all.inGroups(groups...)
	switch {
	case name == "*" || len(groups) == 0 || slices.Contains(groups, "*"):
		return nameMistake{}, false
	case slices.Contains(known.plurals(), name):
		if meant := suggest.Closest(subresource, subresourcesOf(name)); hasSubresource && meant != "" && !slices.Contains(subresourcesOf(name), subresource) {
			return rename(fmt.Sprintf("%s has no subresource %q", name, subresource), name+"/"+meant)
		}
		return nameMistake{}, false
	case slices.ContainsFunc(groups, func(group string) bool { return len(all.inGroups(group)) == 0 }):
		return all.groupMistake(rule, name)
	}
	lacks := fmt.Sprintf("the group %s has no resource %q", report.Series(strings.Split(edit.FormatList(groups...), ";"), "or"), name)
	if meant := known.intendedPlural(name); meant != "" {
		return rename(lacks, meant+strings.TrimPrefix(written, name))
	}
	if found, ok := all.groupMistake(rule, name); ok {
		return found, true
	}
	isOwn := !slices.ContainsFunc(known, func(r resource) bool { return !r.own })
	return nameMistake{problem: lacks, effect: "grants nothing on it", unknown: name, groups: groups, values: slices.Compact(slices.Sorted(slices.Values(known.plurals())))}, isOwn
}

// subresourcesOf returns the subresources that a rule may name for a resource. Scaffolds grant status on any resource, and the
// server checks finalizers for owner references.
func subresourcesOf(plural string) []string {
	names := append([]string{"status", "finalizers", "scale"}, builtin.Subresources(plural)...)
	if plural == "nodes" { // the kubelet authorizes these, and the server does not list them
		names = append(names, "stats", "metrics", "log", "spec", "checkpoint", "pods", "healthz", "configz", "statusz", "flagz")
	}
	return names
}

func (all resources) intendedPlural(name string) string {
	for _, r := range all {
		if strings.EqualFold(name, r.singular) || strings.EqualFold(name, r.singular+"s") || !r.own && builtin.PluralOf(name) == r.plural {
			return r.plural
		}
	}
	return suggest.ClosestWithin(name, all.plurals(), min(len(name)/4, 2))
}

// groupMistake returns a mistake if the resource name belongs to a known group other than the one that rule names. It does
// so only if the written group cannot be right: it cannot exist, it resembles the known group, or it is built in.
func (all resources) groupMistake(rule rbac.Rule, name string) (nameMistake, bool) {
	candidates := lists.Filter(all, func(r resource) bool { return r.plural == name })
	if len(candidates) == 0 || len(rule.Groups) != 1 {
		return nameMistake{}, false
	}
	written, actualGroup := groupsOf(rule)[0], candidates[0].group
	// A CRD's group must contain a dot. The group "extensions" has none, but old servers had several resources in it.
	cannotExist := !strings.Contains(written, ".") && written != "extensions"
	isNear := suggest.ClosestWithin(written, []string{actualGroup}, 2) != "" || strings.HasPrefix(written, actualGroup+"/")
	isBuiltIn := slices.ContainsFunc(all.inGroups(written), func(r resource) bool { return !r.own })
	if !cannotExist && !isNear && !isBuiltIn {
		return nameMistake{}, false
	}
	found := nameMistake{problem: fmt.Sprintf("%s are in the group %s, not %s", name, edit.FormatList(actualGroup), edit.FormatList(written)), effect: "grants nothing on them"}
	found.meant, found.argument, found.values = rule, "groups", []string{actualGroup}
	if slices.ContainsFunc(rule.Resources, func(other string) bool {
		other, _, _ = strings.Cut(other, "/")
		return slices.Contains(all.inGroups(written).plurals(), other)
	}) {
		found.values = []string{rule.Groups[0], actualGroup}
	}
	found.meant.Groups = found.values
	return found, true
}

// splitByGroup returns a rule for each group of a rule, without the resources that are known to be only in another of
// its groups.
func (all resources) splitByGroup(rule rbac.Rule) []rbac.Rule {
	known := all.inGroups(groupsOf(rule)...)
	return lists.Map(groupsOf(rule), func(group string) rbac.Rule {
		own := rule
		own.Groups, own.Resources = []string{group}, lists.Filter(rule.Resources, func(resource string) bool {
			name, _, _ := strings.Cut(resource, "/")
			return slices.Contains(known.inGroups(group).plurals(), name) || !slices.Contains(known.plurals(), name)
		})
		return own
	})
}

// correctedRule returns rule with every mistake fixed for which the correction is known.
func (all resources) correctedRule(rule rbac.Rule) rbac.Rule {
	for range len(rule.Verbs) + len(rule.Resources) + 1 {
		if found, ok := all.firstMistake(rule); ok && found.argument != "" {
			rule = found.meant
		}
	}
	return rule
}
