package manifest

import (
	"strings"

	"github.com/crdlint/crdlint/internal/report"
)

// Rules describes what validate and migrate report. The examples assume a Widget whose spec has a required color.
func Rules() report.Catalog {
	return report.Catalog{syntaxRule(), unknownKind(), unknownField(), duplicateField(), invalidObject(), invalidCRD(), removedAPI()}
}

const widgetExample = "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: one\nspec:\n  color: red"

func objectRule(name, summary, details, good, bad string) report.Rule {
	return report.Rule{
		Name: name, Group: report.Manifests, Severity: report.Error, Summary: summary, Details: details,
		Bad: strings.Replace(widgetExample, good, bad, 1), Good: widgetExample,
	}
}

func syntaxRule() report.Rule {
	return objectRule("manifest-syntax", "A file is not YAML or JSON that kubectl can read.",
		"The other documents and files are still checked. A file over 64 MiB, or a document whose aliases expand to that much, is refused too.",
		"red", "red: dark")
}

func unknownKind() report.Rule {
	return objectRule("unknown-kind", "A known group has no such kind, or does not serve the version.",
		"Objects of other groups are skipped, and counted in the summary.", "/v1", "/v2")
}

func unknownField() report.Rule {
	return objectRule("unknown-field", "An object has a field that its schema lacks.",
		"kubectl refuses the object, and other clients silently lose the field.", "red", "red\n  size: 3")
}

func duplicateField() report.Rule {
	return objectRule("duplicate-field", "A mapping has the same key twice.",
		"Strict field validation refuses it, and otherwise the first value is silently lost. A key that overrides a merged one is fine.",
		"red", "red\n  color: blue")
}

func invalidObject() report.Rule {
	return objectRule("invalid-object", "The server would refuse to create an object.",
		"This covers metadata, the OpenAPI schema, list types and CEL rules, after defaulting. As on the server, CEL rules wait until no value is missing, too long, "+
			"unsupported or of the wrong type. The JSON report has apimachinery's `errorType`.",
		"red", "7")
}

const crdExample = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.example.com
spec:
  group: example.com
  names: {kind: Gadget, plural: gadgets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object}`

func invalidCRD() report.Rule {
	return report.Rule{
		Name: "invalid-crd", Group: report.Manifests, Severity: report.Error,
		Summary: "The server would refuse a CRD in a file.",
		Details: "These are the server's checks of generated CRDs, for CRDs that are written by hand or migrated.",
		Bad:     strings.Replace(crdExample, "type: object", "type: map", 1), Good: crdExample,
	}
}

func removedAPI() report.Rule {
	head, _, _ := strings.Cut(crdExample, "  versions:")
	return report.Rule{
		Name: "removed-api", Group: report.Manifests, Severity: report.Error,
		Summary: "A CRD or webhook configuration is v1beta1, which Kubernetes 1.22 removed.",
		Details: "`crdlint migrate` converts a CRD. A webhook configuration needs `admissionregistration.k8s.io/v1`, " +
			"with `admissionReviewVersions` and `sideEffects` on each webhook.",
		Bad: strings.Replace(head, "/v1", "/v1beta1", 1) + "  version: v1", Good: crdExample,
	}
}
