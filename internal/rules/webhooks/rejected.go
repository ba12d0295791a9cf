package webhooks

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	serverwebhook "k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/utils/ptr"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/rules"
)

// This file repeats the server's validation of a webhook configuration, which is in k8s.io/kubernetes and cannot be imported.
// It leaves out what controller-gen checks itself, and the CEL in matchConditions.

const rejectsConfiguration = ", so the server rejects the whole webhook configuration"

// rejection is one reason why the server rejects a webhook.
type rejection struct{ problem, hint string }

func reportRejection(p *rules.CodePass, m *markers.Marker) {
	config, ok := markers.ParseWebhook(m.Text)
	if !ok {
		return
	}
	// The two kinds of webhook have the same checks.
	config.Mutating = false
	hook, err := config.ToValidatingWebhook()
	if err != nil {
		return // its patch sets a field that only a mutating webhook has
	}
	for _, r := range slices.Concat(rejectionsOfSettings(hook), rejectionsOfRules(hook.Rules), rejectionsOfAddress(hook.ClientConfig)) {
		p.Report(operator.MarkerSpan(m), rules.Finding{Message: r.problem + rejectsConfiguration, Hint: r.hint})
	}
}

func rejectionsOfSettings(hook admissionv1.ValidatingWebhook) (found []rejection) {
	if len(validation.IsFullyQualifiedName(nil, hook.Name)) > 0 {
		found = append(found, rejection{fmt.Sprintf("the name %q is not a lower-case domain name of at least three parts", hook.Name), "write a name such as vwidget.example.com"})
	}
	if policy := hook.FailurePolicy; policy != nil && *policy != admissionv1.Fail && *policy != admissionv1.Ignore {
		found = append(found, rejection{fmt.Sprintf("%q is not a failure policy", *policy), "write failurePolicy=fail or failurePolicy=ignore"})
	}
	versions := hook.AdmissionReviewVersions
	isMalformed := slices.ContainsFunc(versions, func(version string) bool { return validation.IsDNS1035Label(version) != nil })
	if isRepeated := len(slices.Compact(slices.Sorted(slices.Values(versions)))) < len(versions); isMalformed || isRepeated {
		found = append(found, rejection{"admissionReviewVersions has a malformed or repeated version", "write admissionReviewVersions=v1"})
	} else if !slices.Contains(versions, "v1") && !slices.Contains(versions, "v1beta1") {
		found = append(found, rejection{"admissionReviewVersions has neither v1 nor v1beta1", "write admissionReviewVersions=v1; this is the version of the AdmissionReview, not that of your kind"})
	}
	for name, selector := range map[string]*metav1.LabelSelector{"namespaceSelector": hook.NamespaceSelector, "objectSelector": hook.ObjectSelector} {
		for _, problem := range metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, field.NewPath(name)) {
			found = append(found, rejection{problem.Field + " is invalid (" + problem.Detail + ")", "correct the selector in the marker's patch"})
		}
	}
	return found
}

func rejectionsOfRules(all []admissionv1.RuleWithOperations) (found []rejection) {
	known := []admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete, admissionv1.Connect, admissionv1.OperationAll}
	for _, rule := range all {
		for _, verb := range lists.Without(rule.Operations, known) {
			hint := "write create, update, delete or connect"
			if strings.EqualFold(string(verb), "patch") {
				hint = "write update, which covers a patch too"
			}
			found = append(found, rejection{fmt.Sprintf("%q is not a verb of a webhook", verb), hint})
		}
		verbs := lists.Map(rule.Operations, func(verb admissionv1.OperationType) string { return string(verb) })
		for argument, values := range map[string][]string{"verbs": verbs, "groups": rule.APIGroups, "versions": rule.APIVersions, "resources": rule.Resources} {
			switch {
			case len(values) == 0, argument != "groups" && argument != "verbs" && slices.Contains(values, ""):
				found = append(found, rejection{argument + " is empty, or has an empty value", "list the " + argument + " that the webhook is for, with semicolons between them"})
			case argument == "resources" && hasOverlappingResources(values), argument != "resources" && len(values) > 1 && slices.Contains(values, "*"):
				found = append(found, rejection{argument + " has a wildcard and also what that matches", "keep only the wildcard, or only the others"})
			}
		}
	}
	return found
}

// hasOverlappingResources reports whether the server finds a resource that a wildcard already matches. It notices only
// some orders of the two.
func hasOverlappingResources(resources []string) bool {
	lastPlain := "*"
	for i, resource := range resources {
		name, subresource, hasSubresource := strings.Cut(resource, "/")
		if !hasSubresource {
			lastPlain = name
		} else if slices.Contains(resources[:i], name+"/*") || slices.Contains(resources[:i], "*/"+subresource) {
			return true
		}
	}
	return len(resources) > 1 && slices.Contains(resources, "*/*") || slices.Contains(resources, "*") && lastPlain != "*"
}

func rejectionsOfAddress(address admissionv1.WebhookClientConfig) (found []rejection) {
	if address.URL != nil {
		for _, problem := range serverwebhook.ValidateWebhookURL(field.NewPath("url"), *address.URL, true) {
			found = append(found, rejection{"the url is invalid (" + problem.Detail + ")", "write a URL such as https://example.com/validate"})
		}
	}
	if service := address.Service; service != nil {
		const defaultPort = 443
		for _, problem := range serverwebhook.ValidateWebhookService(field.NewPath("service"), service.Namespace, service.Name, service.Path, ptr.Deref(service.Port, defaultPort)) {
			if problem.Field == "service.port" {
				found = append(found, rejection{"servicePort is not a port", "write a number from 1 to 65535"})
				continue
			}
			found = append(found, rejection{
				fmt.Sprintf("the path %q is malformed", ptr.Deref(service.Path, "")),
				"write a path that starts with a slash, and has only lower-case letters, digits, dots and dashes between its slashes",
			})
		}
	}
	return found
}

// reportRepeatedNames reports a webhook that has the name of an earlier one in the same configuration. A repository with
// several programs may generate a configuration for each.
func reportRepeatedNames(p *rules.CodePass) {
	all := lists.Filter(readMarkerConfigs(p.Code), markerConfig.isEffective)
	for i, c := range all {
		_, pkg := p.Code.FileAt(c.marker.Pos)
		j := slices.IndexFunc(all[:i], func(earlier markerConfig) bool {
			if earlier.Name != c.Name || earlier.Mutating != c.Mutating {
				return false
			}
			_, other := p.Code.FileAt(earlier.marker.Pos)
			return other == pkg || slices.ContainsFunc(p.Code.Programs(), func(program *operator.Program) bool {
				return program.Manager != nil && program.Packages[pkg.Types] && program.Packages[other.Types]
			})
		})
		if j >= 0 {
			p.Report(operator.MarkerSpan(c.marker), rules.Finding{
				Message: "another webhook is also named " + c.Name + rejectsConfiguration,
				Hint:    "give each webhook a name of its own",
				Related: p.Code.RelatedAt(operator.MarkerSpan(all[j].marker), "the other webhook"),
			})
		}
	}
}
