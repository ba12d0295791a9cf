package shipped

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

const conversionName = "shipped-conversion"

func shippedConversion() rules.Rule {
	return rules.Rule{
		Name: conversionName, Group: rules.Silent, Severity: report.Warning,
		Summary: "A CRD that users install does not call the conversion webhook.",
		Details: "Its versions have different fields, and Go converts between them, but the copy has no `spec.conversion`. The server then changes only the `apiVersion` " +
			"of an object, and drops the fields that the other version lacks. Or the CRD names a Service that the installation does not have, so each conversion fails. " +
			"The rule is silent if a chart's other values, a patch in a ConfigMap or an OLM bundle provide the webhook, or if the project's code sets it on the CRD.",
		Hardening: "a missing Service for a CRD with one version, which is never converted.",
		Check: onEachCRD(func(r *rules.Reporter, in Input, s shippedCRD) {
			if config := webhookConfigOf(s.CRD); config == nil {
				checkLacksWebhook(r, in, s)
			} else if config.Service != nil {
				checkService(r, in, s, *config.Service)
			}
		}),
	}
}

func webhookConfigOf(definition *compare.CRD) *apiextensionsv1.WebhookClientConfig {
	conversion := definition.Spec.Conversion
	if conversion == nil || conversion.Strategy != apiextensionsv1.WebhookConverter || conversion.Webhook == nil {
		return nil
	}
	return conversion.Webhook.ClientConfig
}

func checkLacksWebhook(r *rules.Reporter, in Input, s shippedCRD) {
	if s.CRD.Spec.Conversion != nil && s.CRD.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter {
		return // a template fills in the rest
	}
	lost, differs := compare.FirstFieldLostBetweenVersions(s.CRD)
	if !differs || !isConvertedByGo(in, s.kind) || isConversionAddedElsewhere(in, s) {
		return
	}
	f := s.findingAt("spec", conversionName,
		fmt.Sprintf("%s in %s has no conversion webhook, although Go converts its versions, so %s", s.CRD.Name, s.copy.Name, lost.Describe()),
		"add spec.conversion to this CRD, with strategy: Webhook and the Service of the operator's webhook server")
	if s.copy.IsBuilt {
		f.Position, f.Hint = s.copy.Start, "patch spec.conversion into the CRD, with strategy: Webhook and the Service of the operator's webhook server"
	}
	r.Add(f)
}

// isConvertedByGo reports whether a webhook could convert a kind. conversion-gen writes functions for every kind of a package, so
// in a project whose webhook calls methods, only those count.
func isConvertedByGo(in Input, kind *api.Kind) bool {
	if slices.ContainsFunc(in.Model.Kinds, (*api.Kind).HasConversionMethods) && !kind.HasConversionMethods() && kind.HasConversionCode() {
		return false
	}
	return in.Model.ConversionDetector(in.Repository)(kind)
}

// isConversionAddedElsewhere reports whether users may get a conversion webhook although the CRD as it was read has none.
func isConversionAddedElsewhere(in Input, s shippedCRD) bool {
	// A template that was read as text may have an action that writes the webhook.
	if s.From.File.IsTemplate {
		return true
	}
	// A folder with only CRDs, such as config/crd, is usually an input of the build that makes the installations.
	isInputOfBuild := slices.ContainsFunc(in.Copies, func(other *objects.CRDCopy) bool {
		isOnlyCRDs := !s.copy.IsChart && !s.copy.IsFile && !s.copy.HasWorkload()
		return other.IsBuiltFrom(s.File()) || isOnlyCRDs && other.Find(s.CRD.Name) != nil && other.HasWorkload()
	})
	if isInputOfBuild {
		return true
	}
	if installation := s.copy.Installation(); installation != nil {
		isInBundle := slices.ContainsFunc(installation.Bundles(), func(b objects.Bundle) bool { return b.Converts(s.CRD.Name) })
		// A chart may pack a patch for the CRD into a ConfigMap, for a Job to apply.
		isInOtherObject := slices.ContainsFunc(installation.Objects, func(o *objects.Object) bool {
			text := o.Node.Doc.Text()
			return o.GetKind() == "ConfigMap" && bytes.Contains(text, []byte("conversionReviewVersions")) && bytes.Contains(text, []byte(s.CRD.Spec.Names.Plural))
		})
		if isInBundle || isInOtherObject || installation.SwitchedOff.MentionsIn(s.File(), "conversionReviewVersions") {
			return true
		}
	}
	return slices.ContainsFunc(in.Repository.FilesWith("CustomResourceConversion{", "WebhookConversion{"), func(source load.Source) bool {
		return source.ContainsAny("ClientConfig")
	})
}

func checkService(r *rules.Reporter, in Input, s shippedCRD, wanted apiextensionsv1.ServiceReference) {
	installation := s.copy.Installation()
	// OLM replaces the Service of a bundle's CRD with its own.
	if !s.copy.HasWorkload() || installation.Bundles() != nil || s.From.File.IsSwitchedOff() {
		return
	}
	problem, isBroken := installation.CheckServiceCall(wanted.Namespace, wanted.Name, wanted.Port)
	if !isBroken || problem.LacksService && in.Repository.HasString(wanted.Name) { // the operator may create it
		return
	}
	f := s.findingAt("spec.conversion.webhook.clientConfig.service."+problem.Field, conversionName+" "+wanted.Name,
		fmt.Sprintf("the conversion webhook of %s calls %s, so each request in another version than the stored one fails", s.CRD.Name, problem.What), problem.Hint)
	f.Hardening = len(lists.Filter(s.CRD.Spec.Versions, func(v compare.CRDVersion) bool { return v.Served || v.Storage })) < 2
	r.Add(f)
}

func invalidCABundle() rules.Rule {
	const name = "invalid-ca-bundle"
	return rules.Rule{
		Name: name, Group: rules.Silent, Severity: report.Warning,
		Summary: "The `caBundle` of a shipped CRD's conversion webhook holds no certificate.",
		Details: "Older scaffolds have the placeholder `Cg==`, which is a line break. Since Kubernetes 1.31 the server does not serve such a CRD until something injects a " +
			"certificate, and from then on it rejects the placeholder, so that applying the same file again fails.",
		Check: onEachCRD(func(r *rules.Reporter, _ Input, s shippedCRD) {
			if config := webhookConfigOf(s.CRD); config != nil && len(config.CABundle) > 0 && !x509.NewCertPool().AppendCertsFromPEM(config.CABundle) {
				r.Add(s.findingAt("spec.conversion.webhook.clientConfig.caBundle", name+" "+s.copy.Name,
					"this caBundle is not a PEM certificate, so the server does not serve "+s.CRD.Name+" until one is injected, and then rejects the next apply",
					"delete the caBundle line; whatever injects the certificate adds it"))
			}
		}),
	}
}
