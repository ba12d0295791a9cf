package webhooks

import (
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func webhookMarker() rules.Rule {
	const marker = "// +kubebuilder:webhook:path=/validate,mutating=false,failurePolicy=fail,groups=example.com,resources=widgets,verbs=create,versions=v1,name=widgets.example.com"
	const rest = "\n\ntype Validator struct{}"
	return rules.Rule{
		Name: "webhook-marker", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A current controller-gen refuses a `+kubebuilder:webhook` marker, or the server rejects the configuration that it generates.",
		Details: "Markers from before v1 webhook configurations lack `admissionReviewVersions` and `sideEffects`. The server rejects the whole configuration " +
			"if one webhook's name is repeated or has fewer than three parts, or for an unknown verb, failure policy or review version, a wildcard beside other values, " +
			"or a malformed path, URL or selector. Two markers of one name are reported if they are in one package, or in one program.",
		Bad: marker + rest, Good: marker + ",sideEffects=None,admissionReviewVersions=v1" + rest,
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, m := range p.Code.MarkersNamed(markers.Webhook) {
				checkWebhookMarker(p, m)
			}
			reportRepeatedNames(p)
		}),
	}
}

func checkWebhookMarker(p *rules.CodePass, m *markers.Marker) {
	var missing, additions []string
	for _, argument := range []string{"admissionReviewVersions=v1", "sideEffects=None"} {
		if name, _, _ := strings.Cut(argument, "="); !strings.Contains(m.Text, name+"=") {
			missing, additions = append(missing, name), append(additions, argument)
		}
	}
	// controller-gen stops at the first error, so add the commonly missing arguments first, to see whether it has
	// another.
	at := operator.MarkerSpan(m)
	problem := markers.WebhookGeneratorError(strings.Join(slices.Concat([]string{m.Text}, additions), ","))
	switch {
	case problem != "":
		p.Report(at, rules.Finding{
			Message: "controller-gen refuses this webhook marker: " + problem,
			Hint:    "correct it; controller-gen webhook -ww describes the arguments, and a list has semicolons between its values",
		})
	case missing != nil:
		hint := "append ," + strings.Join(additions, ",")
		if slices.Contains(missing, "sideEffects") {
			hint += " (NoneOnDryRun, if the webhook changes other things)"
		}
		p.Report(at, rules.Finding{Message: "this webhook marker lacks " + report.Series(missing, "and") + ", so controller-gen refuses it", Hint: hint})
	case m.Node == m.File:
		reportRejection(p, m)
	}
}
