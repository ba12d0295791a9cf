package webhooks

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/webhook"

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
			"Without a verb, the validator's method for it never runs; a method that can only accept needs none. The rule knows the webhooks of controller-runtime's " +
			"builder, and judges no path if one that is registered by hand is out of its sight.",
		Bad: fmt.Sprintf(example, "widget"), Good: fmt.Sprintf(example, "widgets"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			all, s := readConfigs(p.Code), readServer(p.Code)
			isInstalled := func(c config) bool { return p.Objects.HasWebhook(c.Name) }
			if !slices.ContainsFunc(all, config.works) && slices.ContainsFunc(all, isInstalled) {
				return // the configuration is kept by hand
			}
			for _, c := range all {
				hooks := slices.DeleteFunc(slices.Clone(s.hooks), func(h served) bool { return h.path != c.Path })
				// Several programs may serve one path.
				beside := slices.IndexFunc(hooks, func(h served) bool { return len(hooks) == 1 || c.isBeside(p, h) })
				switch {
				case !c.works():
					reportIgnored(p, c)
				case beside >= 0:
					checkConfig(p, c, hooks[beside], all)
				case len(hooks) > 0:
				case !s.unsure && !slices.Contains(s.otherPaths, c.Path):
					checkUnserved(p, c, s, all)
				}
			}
		}),
	}
}

const reroutes = "changes which requests go to the webhook"

// config is a marker that parses.
type config struct {
	webhook.Config
	marker *markers.Marker
}

func readConfigs(m *operator.Model) (all []config) {
	for _, marker := range m.MarkersNamed(markers.Webhook) {
		// One with a URL may be for another program.
		if value, err := markers.Parse(webhook.ConfigDefinition, marker.Text); err == nil && value.(webhook.Config).URL == "" {
			all = append(all, config{value.(webhook.Config), marker})
		}
	}
	return all
}

func (c config) works() bool { return c.marker.Node == c.marker.File }

func (c config) hasGroup(kind *operator.Kind) bool {
	return lists(c.Groups, kind.Group) || kind.Group == "" && lists(c.Groups, "core")
}

func (c config) hasResource(kind *operator.Kind) bool {
	return slices.ContainsFunc(c.Resources, func(resource string) bool {
		plural, _, _ := strings.Cut(resource, "/")
		return plural == "*" || slices.Contains(kind.Plurals, plural)
	})
}

func (c config) hasVerb(verb string) bool {
	return slices.ContainsFunc(c.Verbs, func(own string) bool { return own == "*" || strings.EqualFold(own, verb) })
}

func lists(values []string, value string) bool {
	return slices.Contains(values, value) || slices.Contains(values, "*")
}

// correct reports an argument of a marker, with the value that it should have.
func (c config) correct(p *rules.CodePass, argument, value, message string, hook served) {
	p.Report(operator.MarkerSpan(c.marker), rules.Finding{
		Message: message, Hint: "write " + argument + "=" + value,
		Fix:     edit.Unsafe(reroutes, edit.Rewrite(c.marker, edit.SetArgument(c.marker.Text, argument, value))),
		Related: hook.related(p),
	})
}

// correctAll reports a marker whose path is wrong along with its group or version.
func (c config) correctAll(p *rules.CodePass, hook served) {
	text, arguments := edit.SetArgument(c.marker.Text, "path", hook.path), []string{"path=" + hook.path}
	if group := edit.ListArgument(hook.kind.Group); !c.hasGroup(hook.kind) {
		text, arguments = edit.SetArgument(text, "groups", group), append(arguments, "groups="+group)
	}
	if !lists(c.Versions, hook.kind.Version) {
		text, arguments = edit.SetArgument(text, "versions", hook.kind.Version), append(arguments, "versions="+hook.kind.Version)
	}
	p.Report(operator.MarkerSpan(c.marker), rules.Finding{
		Message: fmt.Sprintf("the webhook is served for %s %s, which neither this marker nor its path names, so no request reaches it",
			hook.kind.Name(), strings.TrimPrefix(hook.kind.Group+"/"+hook.kind.Version, "/")),
		Hint: "write " + report.Series(arguments, "and"), Fix: edit.Unsafe(reroutes, edit.Rewrite(c.marker, text)), Related: hook.related(p),
	})
}

func (s served) related(p *rules.CodePass) []report.Related {
	return p.Code.See(p.Code.CallSpan(s.at), "the webhook of "+s.kind.Name()+" is served here")
}

func reportIgnored(p *rules.CodePass, c config) {
	p.Report(operator.MarkerSpan(c.marker), rules.Finding{
		Message: "controller-gen ignores a webhook marker in the comment or body of a declaration, so the server never calls this webhook",
		Hint:    "move it above the declaration's comment, with a blank line after it",
		Fix:     edit.Unsafe("has the server call the webhook", edit.Detach(markers.List{c.marker})),
	})
}

func checkConfig(p *rules.CodePass, c config, hook served, all []config) {
	kind := hook.kind
	neverCalled := func(what, actual string) string {
		return fmt.Sprintf("the %s of %s is %s, which this marker does not name, so the server never calls the webhook for it", what, kind.Name(), actual)
	}
	if !c.hasGroup(kind) {
		c.correct(p, "groups", edit.ListArgument(kind.Group), neverCalled("group", edit.ListArgument(kind.Group)), hook)
	}
	if !c.hasResource(kind) {
		c.correct(p, "resources", kind.Plurals[0], neverCalled("resource", kind.Plurals[0]), hook)
	}
	if !lists(c.Versions, kind.Version) {
		c.correct(p, "versions", kind.Version, fmt.Sprintf("this webhook reads %s %s, a version that its marker does not name, so it gets no object that it can decode", kind.Name(), kind.Version), hook)
	}
	if hook.mutating && !c.Mutating {
		c.correct(p, "mutating", "true", "this path serves a defaulter, and the server fails each request on which a validating webhook returns a change", hook)
	}
	if !hook.mutating && hook.handler != nil {
		checkVerbs(p, c, hook, all)
	}
}

func checkVerbs(p *rules.CodePass, c config, hook served, all []config) {
	var verbs, methods []string
	for _, name := range []string{"ValidateCreate", "ValidateUpdate", "ValidateDelete"} {
		verb, method := strings.ToLower(strings.TrimPrefix(name, "Validate")), p.Code.Flow.Method(hook.handler, name)
		isSent := slices.ContainsFunc(all, func(other config) bool { return other.Path == c.Path && other.hasVerb(verb) })
		if !isSent && method != nil && canRefuse(p.Code.Flow, method, nil) && !isStub(method) && !wrapsAnother(p.Code.Flow, method) {
			verbs, methods = append(verbs, verb), append(methods, name)
		}
	}
	if verbs != nil {
		message := fmt.Sprintf("this marker lacks %s, so the server never calls %s, and allows what that would refuse", report.Series(verbs, "and"), report.Series(methods, "or"))
		c.correct(p, "verbs", edit.ListArgument(slices.Concat(c.Verbs, verbs)...), message, hook)
	}
}

// checkUnserved looks for the webhook that a marker with an unknown path was meant for.
func checkUnserved(p *rules.CodePass, c config, s server, all []config) {
	effect := "every request that it covers fails"
	if strings.EqualFold(c.FailurePolicy, "ignore") {
		effect = "the webhook is skipped without a word"
	}
	for _, hook := range s.hooks {
		isTaken := slices.ContainsFunc(all, func(other config) bool { return other.Path == hook.path })
		isForKind := c.hasGroup(hook.kind) && lists(c.Versions, hook.kind.Version)
		switch {
		case isTaken || hook.mutating != c.Mutating || !c.hasResource(hook.kind):
		case isForKind:
			c.correct(p, "path", hook.path, fmt.Sprintf("the builder serves %s, so the server gets 404 from %s, and %s", hook.path, c.Path, effect), hook)
			return
		case c.isBeside(p, hook):
			c.correctAll(p, hook)
			return
		}
	}
	for kind, start := range s.built {
		hasRole := slices.ContainsFunc(s.hooks, func(h served) bool { return h.kind == kind && h.mutating == c.Mutating })
		if hasRole || !c.hasGroup(kind) || !c.hasResource(kind) || !lists(c.Versions, kind.Version) || !c.isBeside(p, served{at: start}) {
			continue
		}
		with := "WithValidator"
		if c.Mutating {
			with = "WithDefaulter"
		}
		p.Report(operator.MarkerSpan(c.marker), rules.Finding{
			Message: fmt.Sprintf("the builder of %s has no %s, so the server gets 404 from %s, and %s", kind.Name(), with, c.Path, effect),
			Hint:    "call " + with + " on the builder, or remove the marker",
			Related: p.Code.See(p.Code.CallSpan(start), "the builder starts here"),
		})
	}
}

// isBeside reports whether a marker is in the file that sets up a webhook.
func (c config) isBeside(p *rules.CodePass, hook served) bool {
	file, _ := p.Code.FileAt(hook.at.Pos())
	return file == c.marker.File
}
