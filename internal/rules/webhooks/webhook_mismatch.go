package webhooks

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/webhook"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
)

func webhookMismatch() rules.Rule {
	const example = "// +kubebuilder:webhook:path=/mutate-example-com-v1-widget,mutating=true,failurePolicy=fail,sideEffects=None,groups=example.com,resources=%s," +
		"verbs=create;update,versions=v1,name=widgets.example.com,admissionReviewVersions=v1\n\ntype Defaulter struct{}\n\n" +
		"func (Defaulter) Default(context.Context, *Widget) error { return nil }\n\n" +
		"func Setup(mgr ctrl.Manager) error {\n\treturn ctrl.NewWebhookManagedBy(mgr, &Widget{}).WithDefaulter(Defaulter{}).Complete()\n}"
	return rules.Rule{
		Name: "webhook-mismatch", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A `+kubebuilder:webhook` marker does not describe the webhook that the code serves.",
		Details: "With another group, version or resource, or where controller-gen ignores the marker, the webhook is never called. With another path, each call gets 404. " +
			"Without a verb, the validator's method for it never runs; a method that never rejects anything needs no verb. The rule knows the webhooks of controller-runtime's " +
			"builder, and reports no unserved path if the code registers a webhook whose path it cannot determine. It also reports a handler that has no marker although " +
			"others in its package have one, and a kind that has the methods of a validator or defaulter, but whose builder is given none.",
		Hardening: "an ignored marker whose webhook is in a configuration all the same, which may be written by hand.",
		Bad:       fmt.Sprintf(example, "widget"), Good: fmt.Sprintf(example, "widgets"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			all, s := readMarkerConfigs(p.Code), findRegisteredWebhooks(p.Code)
			isInstalled := func(c markerConfig) bool { return p.Objects.HasWebhook(c.Name) }
			if !slices.ContainsFunc(all, markerConfig.isEffective) && slices.ContainsFunc(all, isInstalled) {
				return // the webhook configuration is written by hand, not generated from the markers
			}
			for _, c := range all {
				hooks := lists.Filter(s.hooks, func(h servedWebhook) bool { return h.path == c.Path })
				// Several programs in the module may serve the same path. In that case, take the webhook in the marker's
				// file.
				match := slices.IndexFunc(hooks, func(h servedWebhook) bool { return len(hooks) == 1 || c.isInSameFile(p, h) })
				switch {
				case !c.isEffective():
					reportIgnoredMarker(p, c)
				case match >= 0:
					checkMarkerMatchesWebhook(p, c, hooks[match], all)
				case len(hooks) > 0:
				case !s.hasUnknownPaths && !slices.Contains(s.otherPaths, c.Path):
					checkUnservedPath(p, c, s, all)
				}
			}
			reportHandlersWithoutMarker(p, s, all)
			reportUnusedMethods(p, s, all)
		}),
	}
}

const changesRouting = "changes which requests go to the webhook"

// markerConfig is a +kubebuilder:webhook marker, with its parsed arguments.
type markerConfig struct {
	webhook.Config
	marker *markers.Marker
}

func readMarkerConfigs(m *operator.Model) (all []markerConfig) {
	for _, marker := range m.MarkersNamed(markers.Webhook) {
		// A marker with a URL is skipped, because it may describe a webhook that another program serves.
		if value, err := markers.Parse(webhook.ConfigDefinition, marker.Text); err == nil && value.(webhook.Config).URL == "" {
			all = append(all, markerConfig{value.(webhook.Config), marker})
		}
	}
	return all
}

// isEffective reports whether the marker is at package level, which is the only place where controller-gen reads it.
func (c markerConfig) isEffective() bool { return c.marker.Node == c.marker.File }

func (c markerConfig) hasGroup(kind *operator.Kind) bool {
	return containsOrWildcard(c.Groups, kind.Group) || kind.Group == "" && containsOrWildcard(c.Groups, "core")
}

func (c markerConfig) hasResource(kind *operator.Kind) bool {
	return slices.ContainsFunc(c.Resources, func(resource string) bool {
		plural, _, _ := strings.Cut(resource, "/")
		return plural == "*" || slices.Contains(kind.Plurals, plural)
	})
}

func (c markerConfig) hasVerb(verb string) bool {
	return slices.ContainsFunc(c.Verbs, func(own string) bool { return own == "*" || strings.EqualFold(own, verb) })
}

// containsOrWildcard reports whether values contains value or the wildcard "*".
func containsOrWildcard(values []string, value string) bool {
	return slices.Contains(values, value) || slices.Contains(values, "*")
}

// reportWrongArgument reports that an argument of the marker is wrong, with a fix that sets the argument to value.
func (c markerConfig) reportWrongArgument(p *rules.CodePass, argument, value, message string, hook servedWebhook) {
	p.Report(operator.MarkerSpan(c.marker), rules.Finding{
		Message: message, Hint: "write " + argument + "=" + value,
		Fix:     edit.Unsafe(changesRouting, edit.RewriteMarker(c.marker, edit.WithArgument(c.marker.Text, argument, value))),
		Related: hook.relatedLocation(p),
	})
}

// reportPathAndKind reports a marker whose path is wrong, and whose group or version is wrong too.
func (c markerConfig) reportPathAndKind(p *rules.CodePass, hook servedWebhook) {
	text, arguments := edit.WithArgument(c.marker.Text, "path", hook.path), []string{"path=" + hook.path}
	if group := edit.FormatList(hook.kind.Group); !c.hasGroup(hook.kind) {
		text, arguments = edit.WithArgument(text, "groups", group), append(arguments, "groups="+group)
	}
	if !containsOrWildcard(c.Versions, hook.kind.Version) {
		text, arguments = edit.WithArgument(text, "versions", hook.kind.Version), append(arguments, "versions="+hook.kind.Version)
	}
	p.Report(operator.MarkerSpan(c.marker), rules.Finding{
		Message: fmt.Sprintf("the webhook is served for %s %s, which neither this marker nor its path names, so no request reaches it",
			hook.kind.Name(), strings.TrimPrefix(hook.kind.Group+"/"+hook.kind.Version, "/")),
		Hint: "write " + report.Series(arguments, "and"), Fix: edit.Unsafe(changesRouting, edit.RewriteMarker(c.marker, text)), Related: hook.relatedLocation(p),
	})
}

func (s servedWebhook) relatedLocation(p *rules.CodePass) []report.Related {
	return p.Code.RelatedAt(p.Code.CallSpan(s.at), "the webhook of "+s.kind.Name()+" is served here")
}

func reportIgnoredMarker(p *rules.CodePass, c markerConfig) {
	p.Report(operator.MarkerSpan(c.marker), rules.Finding{
		Message:   "controller-gen ignores a webhook marker in the comment or body of a declaration, so the server never calls this webhook",
		Hint:      "move it above the declaration's comment, with a blank line after it",
		Fix:       edit.Unsafe("makes the server call the webhook", edit.MoveToPackageLevel(markers.List{c.marker})),
		Hardening: p.Objects.HasWebhook(c.Name) || p.Objects.HasWebhookAt(c.Path),
	})
}

func checkMarkerMatchesWebhook(p *rules.CodePass, c markerConfig, hook servedWebhook, all []markerConfig) {
	kind := hook.kind
	neverCalled := func(what, actual string) string {
		return fmt.Sprintf("the %s of %s is %s, which this marker does not name, so the server never calls the webhook for it", what, kind.Name(), actual)
	}
	if !c.hasGroup(kind) {
		c.reportWrongArgument(p, "groups", edit.FormatList(kind.Group), neverCalled("group", edit.FormatList(kind.Group)), hook)
	}
	if !c.hasResource(kind) {
		c.reportWrongArgument(p, "resources", kind.Plurals[0], neverCalled("resource", kind.Plurals[0]), hook)
	}
	if !containsOrWildcard(c.Versions, kind.Version) {
		c.reportWrongArgument(p, "versions", kind.Version, fmt.Sprintf("this webhook reads %s %s, a version that its marker does not name, so it gets no object that it can decode", kind.Name(), kind.Version), hook)
	}
	if hook.mutating && !c.Mutating {
		c.reportWrongArgument(p, "mutating", "true", "this path serves a defaulter, and the server fails each request on which a validating webhook returns a change", hook)
	}
	if !hook.mutating && hook.handler != nil {
		checkVerbs(p, c, hook, all)
	}
}

func checkVerbs(p *rules.CodePass, c markerConfig, hook servedWebhook, all []markerConfig) {
	var verbs, methods []string
	for _, name := range []string{"ValidateCreate", "ValidateUpdate", "ValidateDelete"} {
		verb, method := strings.ToLower(strings.TrimPrefix(name, "Validate")), p.Code.Flow.Method(hook.handler, name)
		isSent := slices.ContainsFunc(all, func(other markerConfig) bool { return other.Path == c.Path && other.hasVerb(verb) })
		if !isSent && method != nil && canReject(p.Code.Flow, method, nil) && !isStub(method) && !delegatesToInterface(p.Code.Flow, method) {
			verbs, methods = append(verbs, verb), append(methods, name)
		}
	}
	if verbs != nil {
		message := fmt.Sprintf("this marker lacks %s, so the server never calls %s, and allows requests that the validator would reject", report.Series(verbs, "and"), report.Series(methods, "or"))
		c.reportWrongArgument(p, "verbs", edit.FormatList(slices.Concat(c.Verbs, verbs)...), message, hook)
	}
}

// checkUnservedPath handles a marker whose path the code does not serve. It reports the marker if it finds the webhook that
// the marker was meant for, or a builder of the kind that lacks the defaulter or validator.
func checkUnservedPath(p *rules.CodePass, c markerConfig, s registeredWebhooks, all []markerConfig) {
	effect := "every request that it covers fails"
	if strings.EqualFold(c.FailurePolicy, "ignore") {
		effect = "the webhook is silently skipped"
	}
	for _, hook := range s.hooks {
		isTaken := slices.ContainsFunc(all, func(other markerConfig) bool { return other.Path == hook.path })
		isForKind := c.hasGroup(hook.kind) && containsOrWildcard(c.Versions, hook.kind.Version)
		switch {
		case isTaken || hook.mutating != c.Mutating || !c.hasResource(hook.kind):
		case isForKind:
			c.reportWrongArgument(p, "path", hook.path, fmt.Sprintf("the builder serves %s, so the server gets 404 from %s, and %s", hook.path, c.Path, effect), hook)
			return
		case c.isInSameFile(p, hook):
			c.reportPathAndKind(p, hook)
			return
		}
	}
	for kind, start := range s.built {
		hasRole := slices.ContainsFunc(s.hooks, func(h servedWebhook) bool { return h.kind == kind && h.mutating == c.Mutating })
		if hasRole || !c.hasGroup(kind) || !c.hasResource(kind) || !containsOrWildcard(c.Versions, kind.Version) || !c.isInSameFile(p, servedWebhook{at: start}) {
			continue
		}
		with := "WithValidator"
		if c.Mutating {
			with = "WithDefaulter"
		}
		p.Report(operator.MarkerSpan(c.marker), rules.Finding{
			Message: fmt.Sprintf("the builder of %s has no %s, so the server gets 404 from %s, and %s", kind.Name(), with, c.Path, effect),
			Hint:    "call " + with + " on the builder, or remove the marker",
			Related: p.Code.RelatedAt(p.Code.CallSpan(start), "the builder starts here"),
		})
	}
}

// isInSameFile reports whether the marker is in the file that registers hook.
func (c markerConfig) isInSameFile(p *rules.CodePass, hook servedWebhook) bool {
	file, _ := p.Code.FileAt(hook.at.Pos())
	return file == c.marker.File
}
