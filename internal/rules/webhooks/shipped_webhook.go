package webhooks

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

// ShippedWebhook is the name of the rule about the webhooks of an installation.
const ShippedWebhook = "shipped-webhook"

func shippedWebhook() rules.Rule {
	return rules.Rule{
		Name: ShippedWebhook, Group: rules.Controllers, Severity: report.Warning,
		Summary: "A webhook configuration that users install does not match the webhooks that the code serves.",
		Details: "For each entry of `shipped` that has a workload, the rule reports a path that nothing serves, a rule that does not name the group, resource or version " +
			"of its webhook, a Service or port that the installation lacks, and a defaulter or validator that nothing calls. An installation without any webhook is " +
			"reported only if the program always sets its webhooks up. The rule is silent about what a chart's other values add, and about a mistake that the " +
			"marker has too, which is a `webhook-mismatch`.",
		Check: rules.OnCode(func(p *rules.CodePass) {
			if p.Installations == nil {
				return
			}
			served, markers := findRegisteredWebhooks(p.Code), lists.Filter(readMarkerConfigs(p.Code), markerConfig.isEffective)
			for _, in := range p.Installations {
				c := &installationCheck{CodePass: p, in: in, served: served, markers: markers, installed: installedWebhooks(in)}
				for _, w := range lists.Filter(c.installed, func(w installedWebhook) bool { return !w.configuration.File.IsPacked }) {
					c.checkWebhook(w)
				}
				c.checkHandlersAreCalled()
				if c.installed == nil && served.hooks != nil && in.SwitchedOff.Mentions("admissionReviewVersions") {
					p.Note("the values switch off the webhooks of " + in.Name + ", so they were not checked; to check them, list a file that switches them on under values")
				}
			}
		}),
	}
}

// installedWebhook is one webhook of a configuration, which calls a Service.
type installedWebhook struct {
	admissionregistrationv1.ValidatingWebhook
	configuration objects.WebhookConfiguration
	index         int
	path          string
}

func installedWebhooks(in *objects.Installation) (all []installedWebhook) {
	for _, configuration := range in.WebhookConfigurations() {
		for i, w := range configuration.Webhooks {
			if service := w.ClientConfig.Service; service != nil {
				all = append(all, installedWebhook{w, configuration, i, *cmp.Or(service.Path, new("/"))})
			}
		}
	}
	return all
}

func (w installedWebhook) isMutating() bool { return w.configuration.GetKind() == objects.MutatingKind }

// effectOfFailing says what happens if the server cannot call the webhook.
func (w installedWebhook) effectOfFailing() string {
	if w.FailurePolicy != nil && *w.FailurePolicy == admissionregistrationv1.Ignore {
		return "the webhook is silently skipped"
	}
	return "every request that it covers fails"
}

// named returns the groups, resources and versions in the webhook's rules, in the form of a marker.
func (w installedWebhook) named() (c markerConfig) {
	for _, rule := range w.Rules {
		c.Groups, c.Resources, c.Versions = append(c.Groups, rule.APIGroups...), append(c.Resources, rule.Resources...), append(c.Versions, rule.APIVersions...)
	}
	return c
}

type installationCheck struct {
	*rules.CodePass
	in        *objects.Installation
	served    registeredWebhooks
	markers   []markerConfig
	installed []installedWebhook
	// meant holds the paths of the handlers that a webhook with a wrong path was meant to call.
	meant []string
}

func (c *installationCheck) report(w installedWebhook, field, foldKey string, f rules.Finding) {
	f.Fold = &report.Fold{Key: ShippedWebhook + " " + foldKey, Subject: "the same in " + w.Name + " of " + c.in.Name}
	f.Fold.IsSecondary = len(c.in.Files) == 1 && w.configuration.File.BuiltFrom == "" // a single manifest is usually built from the others
	c.ReportInShipped(c.in, w.configuration.Object, fmt.Sprintf("webhooks[%d].%s", w.index, field), f)
}

func (c *installationCheck) isServed(path string) bool {
	return slices.Contains(c.served.otherPaths, path) || slices.ContainsFunc(c.served.hooks, func(h servedWebhook) bool { return h.path == path })
}

func (c *installationCheck) checkWebhook(w installedWebhook) {
	service := w.ClientConfig.Service
	problem, isBroken := c.in.CheckServiceCall(service.Namespace, service.Name, service.Port)
	// OLM creates the Service of a bundle's webhook, and a program that names a Service may create it.
	if isBroken && !w.configuration.IsOfBundle && (!problem.LacksService || !c.Repository.HasString(service.Name)) {
		c.report(w, "clientConfig.service."+problem.Field, problem.What, rules.Finding{
			Message: fmt.Sprintf("this webhook calls %s, so %s", problem.What, w.effectOfFailing()), Hint: problem.Hint,
		})
	}
	hooks := lists.Filter(c.served.hooks, func(h servedWebhook) bool { return h.path == w.path })
	markers := lists.Filter(c.markers, func(m markerConfig) bool { return m.Path == w.path })
	switch {
	case hooks != nil:
		c.checkRules(w, hooks[0].kind, markers, hooks[0].relatedLocation(c.CodePass))
	case markers != nil:
		c.checkRulesAgainstMarkers(w, markers)
	case !c.isServed(w.path):
		c.checkUnserved(w)
	}
}

// checkRules reports a webhook whose rules do not name the kind that its handler reads.
func (c *installationCheck) checkRules(w installedWebhook, kind *operator.Kind, markers []markerConfig, related []report.Related) {
	// Several webhooks may share a path, and so share the work.
	var named markerConfig
	for _, other := range lists.Filter(c.installed, func(other installedWebhook) bool { return other.path == w.path }) {
		own := other.named()
		named.Groups, named.Resources, named.Versions = append(named.Groups, own.Groups...), append(named.Resources, own.Resources...), append(named.Versions, own.Versions...)
	}
	for _, part := range []struct {
		key, actual string
		written     []string
		isNamedBy   func(markerConfig) bool
	}{
		{"apiGroups", kind.Group, named.Groups, func(m markerConfig) bool { return m.hasGroup(kind) }},
		{"resources", kind.Plurals[0], named.Resources, func(m markerConfig) bool { return namesResource(m, kind, markers) }},
		{"apiVersions", kind.Version, named.Versions, func(m markerConfig) bool { return containsOrWildcard(m.Versions, kind.Version) }},
	} {
		isWrongInMarker := markers != nil && !slices.ContainsFunc(markers, part.isNamedBy)
		if w.Rules == nil || part.isNamedBy(named) || isWrongInMarker {
			continue
		}
		c.report(w, "rules[0]."+part.key, w.path+" "+part.key, rules.Finding{
			Message: fmt.Sprintf("%s of this webhook is %s, but %s reads %s %s, so it never gets such an object",
				part.key, report.Series(lists.Map(slices.Compact(part.written), strconv.Quote), "and"), w.path, kind.Name(), strings.TrimPrefix(kind.Group+"/"+kind.Version, "/")),
			Hint: fmt.Sprintf("write %s: [%q]", part.key, part.actual), Related: related,
		})
	}
}

// namesResource reports whether a webhook gets the objects of a kind. A subresource is not enough if a marker names the resource itself.
func namesResource(webhook markerConfig, kind *operator.Kind, markers []markerConfig) bool {
	namesWhole := func(m markerConfig) bool {
		return slices.ContainsFunc(m.Resources, func(name string) bool { return name == "*" || name == "*/*" || slices.Contains(kind.Plurals, name) })
	}
	return namesWhole(webhook) || webhook.hasResource(kind) && !slices.ContainsFunc(markers, namesWhole)
}

// checkRulesAgainstMarkers reports a webhook whose rules have nothing in common with its markers. It is for the handlers whose
// kind the code does not show.
func (c *installationCheck) checkRulesAgainstMarkers(w installedWebhook, markers []markerConfig) {
	for _, part := range []struct {
		key string
		of  func(markerConfig) []string
	}{
		{"resources", func(m markerConfig) []string { return m.Resources }},
		{"apiVersions", func(m markerConfig) []string { return m.Versions }},
	} {
		written, wanted := part.of(w.named()), slices.Concat(lists.Map(markers, part.of)...)
		if written == nil || slices.Contains(wanted, "*") || slices.ContainsFunc(wanted, func(value string) bool { return containsOrWildcard(written, value) }) {
			continue
		}
		c.report(w, "rules[0]."+part.key, w.path+" "+part.key, rules.Finding{
			Message: fmt.Sprintf("%s of this webhook is %s, but its marker has %s, so the server never calls it for those", part.key, report.Series(written, "and"), report.Series(wanted, "and")),
			Hint:    fmt.Sprintf("write %s: [%s]", part.key, strings.Join(wanted, ", ")), Related: c.Code.RelatedAt(operator.MarkerSpan(markers[0].marker), "the marker"),
		})
	}
}

// checkUnserved reports a path that the code does not serve, if the webhook is meant for this project's server.
func (c *installationCheck) checkUnserved(w installedWebhook) {
	sharesService := slices.ContainsFunc(c.installed, func(other installedWebhook) bool {
		return other.ClientConfig.Service.Name == w.ClientConfig.Service.Name && c.isServed(other.path)
	})
	i := slices.IndexFunc(c.served.hooks, func(h servedWebhook) bool {
		isCalled := slices.ContainsFunc(c.installed, func(other installedWebhook) bool { return other.path == h.path })
		return !isCalled && h.mutating == w.isMutating() && slices.ContainsFunc(w.named().Resources, func(name string) bool { return slices.Contains(h.kind.Plurals, name) })
	})
	isNamedInCode := c.Repository.HasString(w.path) || c.Repository.FilesWith("path="+w.path+",") != nil
	if c.served.hasUnknownPaths || isNamedInCode || !sharesService && i < 0 {
		return
	}
	f := rules.Finding{
		Message: fmt.Sprintf("the code serves nothing at %s, so the server gets 404, and %s", w.path, w.effectOfFailing()),
		Hint:    "delete this webhook, or correct its path",
	}
	if i >= 0 {
		hook := c.served.hooks[i]
		f.Hint, f.Related, c.meant = "write path: "+hook.path, hook.relatedLocation(c.CodePass), append(c.meant, hook.path)
		if !containsOrWildcard(w.named().Versions, hook.kind.Version) {
			f.Hint += ", and apiVersions: [" + hook.kind.Version + "]"
		}
	}
	c.report(w, "clientConfig.service.path", w.path, f)
}
