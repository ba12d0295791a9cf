package rbac

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// resource is one that is known to exist.
type resource struct {
	group, plural, singular string
	// own means that its group is the project's, all of whose resources are known.
	own bool
}

type resources []resource

func knownResources(m *operator.Model) (all resources) {
	for _, builtIn := range apiserver.BuiltInResources() {
		all = append(all, resource{group: builtIn.Group, plural: builtIn.Plural, singular: builtIn.Singular})
	}
	for _, kind := range m.OwnKinds() {
		for _, plural := range kind.Plurals {
			all = append(all, resource{kind.Group, plural, strings.ToLower(kind.Name()), true})
		}
	}
	return all
}

func (all resources) in(groups ...string) resources {
	return slices.DeleteFunc(slices.Clone(all), func(r resource) bool { return !slices.Contains(groups, r.group) })
}

func (all resources) plurals() (names []string) {
	for _, r := range all {
		names = append(names, r.plural)
	}
	return names
}

// mistake is a name in a rule that grants nothing.
type mistake struct {
	message string
	// meant is the rule without it, and argument and values what differs there. They are empty if that is not known.
	meant    rbac.Rule
	argument string
	values   []string
	// unknown is a resource that the project's group lacks, as far as its loaded packages tell.
	unknown string
}

func replaced(values []string, old, meant string) []string {
	values = slices.Clone(values)
	values[slices.Index(values, old)] = meant
	return values
}

// firstMistake returns the first name in a rule that matches nothing. A group may have resources that are not known
// here, so outside the project's own groups, only a near miss of a known name counts.
func (all resources) firstMistake(rule rbac.Rule) (mistake, bool) {
	for _, verb := range rule.Verbs {
		if meant := meantVerb(verb); meant != verb && rule.URLs == nil {
			rule.Verbs = strings.Split(strings.Join(replaced(rule.Verbs, verb, meant), ";"), ";")
			return mistake{message: fmt.Sprintf("%q is not a verb, so this marker does not grant %s", verb, meant), meant: rule, argument: "verbs", values: rule.Verbs}, true
		}
	}
	for _, written := range rule.Resources {
		if found, ok := all.mistakeIn(rule, written); ok {
			return found, true
		}
	}
	return mistake{}, false
}

func meantVerb(written string) string {
	verbs := []string{"*", "bind", "escalate", "impersonate", "approve", "sign", "attest", "use", "proxy"}
	for _, verb := range operator.Verbs() {
		verbs = append(verbs, string(verb))
	}
	if strings.Contains(written, ",") {
		return strings.ReplaceAll(strings.ReplaceAll(written, " ", ""), ",", ";")
	}
	if meant := suggest.Within(written, verbs, min(len(written)/4, 2)); meant != "" {
		return meant
	}
	return written
}

func (all resources) mistakeIn(rule rbac.Rule, written string) (mistake, bool) {
	groups := groupsOf(rule)
	name, subresource, hasSubresource := strings.Cut(written, "/")
	rename := func(message, meant string) (mistake, bool) {
		rule.Resources = replaced(rule.Resources, written, meant)
		return mistake{message: message + ", so this marker grants nothing on " + meant, meant: rule, argument: "resources", values: rule.Resources}, true
	}
	known := all.in(groups...)
	switch {
	case name == "*" || len(groups) == 0 || slices.Contains(groups, "*"):
		return mistake{}, false
	case slices.Contains(known.plurals(), name):
		// The kubelet asks for nodes/stats.
		if meant := suggest.Closest(subresource, []string{"status", "finalizers", "scale"}); hasSubresource && meant != "" && meant != subresource && written != "nodes/stats" {
			return rename(fmt.Sprintf("%s has no subresource %q", name, subresource), name+"/"+meant)
		}
		return mistake{}, false
	case slices.ContainsFunc(groups, func(group string) bool { return len(all.in(group)) == 0 }):
		return all.wrongGroup(rule, name)
	}
	lacks := fmt.Sprintf("the group %s has no resource %q", report.Series(strings.Split(edit.ListArgument(groups...), ";"), "or"), name)
	if meant := known.meantBy(name); meant != "" {
		return rename(lacks, meant+strings.TrimPrefix(written, name))
	}
	if found, ok := all.wrongGroup(rule, name); ok {
		return found, true
	}
	isOwn := !slices.ContainsFunc(known, func(r resource) bool { return !r.own })
	return mistake{message: lacks + ", so this marker grants nothing on it", unknown: name, values: slices.Compact(slices.Sorted(slices.Values(known.plurals())))}, isOwn
}

func (all resources) meantBy(name string) string {
	for _, r := range all {
		if strings.EqualFold(name, r.singular) || strings.EqualFold(name, r.singular+"s") || !r.own && apiserver.BuiltInResource(name) == r.plural {
			return r.plural
		}
	}
	return suggest.Within(name, all.plurals(), min(len(name)/4, 2))
}

// wrongGroup looks for the one known group that has a resource, if the rule's own cannot be meant.
func (all resources) wrongGroup(rule rbac.Rule, name string) (mistake, bool) {
	homes := slices.DeleteFunc(slices.Clone(all), func(r resource) bool { return r.plural != name })
	if len(homes) == 0 || len(rule.Groups) != 1 {
		return mistake{}, false
	}
	written, home := groupsOf(rule)[0], homes[0].group
	// The group of a CRD has a dot. Old servers had several resources in the group extensions.
	cannotExist := !strings.Contains(written, ".") && written != "extensions"
	isNear := suggest.Within(written, []string{home}, 2) != "" || strings.HasPrefix(written, home+"/")
	isBuiltIn := slices.ContainsFunc(all.in(written), func(r resource) bool { return !r.own })
	if !cannotExist && !isNear && !isBuiltIn {
		return mistake{}, false
	}
	found := mistake{message: fmt.Sprintf("%s are in the group %s, not %s, so this marker grants nothing on them", name, edit.ListArgument(home), edit.ListArgument(written))}
	found.meant, found.argument, found.values = rule, "groups", []string{home}
	if slices.ContainsFunc(rule.Resources, func(other string) bool {
		other, _, _ = strings.Cut(other, "/")
		return slices.Contains(all.in(written).plurals(), other)
	}) {
		found.values = []string{rule.Groups[0], home}
	}
	found.meant.Groups = found.values
	return found, true
}

// corrected returns a rule without the mistakes whose meaning is known.
func (all resources) corrected(rule rbac.Rule) rbac.Rule {
	for range len(rule.Verbs) + len(rule.Resources) + 1 {
		if found, ok := all.firstMistake(rule); ok && found.argument != "" {
			rule = found.meant
		}
	}
	return rule
}
