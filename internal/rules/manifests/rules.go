// Package manifests holds the rules of crdlint validate and crdlint migrate.
//
// These rules do no checking themselves. The API server's code finds all the problems of an object in one call, which
// packages validate and migrate make. Each rule receives the full list of problems, reports those of its own type, and
// supplies their severity and documentation.
package manifests

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

// Rules describes what validate and migrate report. The examples assume a Widget whose spec has a required color.
func Rules() rules.Catalog {
	return rules.Catalog{
		syntaxRule(), ignoredText(), unknownKind(), unknownField(), duplicateField(), invalidObject(), unreadableObject(), serverWarning(),
		invalidCRD(), crdMismatch(), removedAPI(), lossyMigration(),
	}
}

// CheckForProblems returns the check of a rule that reports the problems of one type.
func CheckForProblems(problemType objects.ProblemType) rules.Check {
	return rules.On(func(r *rules.Reporter, problems []objects.Problem) {
		for _, p := range problems {
			if p.Type != problemType {
				continue
			}
			f := report.Finding{
				Position: p.Position, Declaration: p.Declaration, FieldPath: p.FieldPath, ErrorType: p.ErrorType,
				Message: p.Message, Hint: p.Hint, Related: p.Related, Hardening: p.Hardening, Objects: p.Objects, Fold: foldOf(p),
			}
			if p.IsHarmless {
				f.Severity = report.Warning
			}
			r.Add(f)
		}
	})
}

// foldOf says which other problems are one finding with this one, or returns nil.
func foldOf(p objects.Problem) *report.Fold {
	switch {
	case p.OldVersion != "":
		object, _, _ := strings.Cut(p.Declaration, " ")
		return &report.Fold{Key: string(p.Type) + " " + p.OldKind + " " + p.OldVersion, Subject: object + " has that version too"}
	case p.Mapping != nil:
		return &report.Fold{Key: fmt.Sprint("mapping ", *p.Mapping), IsSecondary: p.Type != objects.UnknownField}
	case (p.Type == objects.UnknownField || p.Type == objects.InvalidObject) && p.ErrorType != string(field.ErrorTypeRequired) && !p.IsFromRule:
		// One value can break two constraints, or be reached twice through an anchor. Missing fields only share their parent's line.
		return &report.Fold{Key: fmt.Sprint(p.Type, p.Position)}
	}
	return nil
}

const (
	inOtherRelease = "an example in a proposal, a changelog or the docs of an earlier release."
	oldOnPurpose   = "an old version in an upgrade guide, or in a folder that is named after a release."
)

const widgetExample = "apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: one\nspec:\n  color: red"

func objectRule(problemType objects.ProblemType, summary, details, good, bad string) rules.Rule {
	return rules.Rule{
		Name: string(problemType), Check: CheckForProblems(problemType), Group: rules.Manifests, Severity: report.Error, Summary: summary, Details: details,
		Bad: strings.Replace(widgetExample, good, bad, 1), Good: widgetExample,
	}
}

func syntaxRule() rules.Rule {
	return objectRule(objects.BadSyntax, "A file is not YAML or JSON that kubectl can read.",
		"In a file that you name directly, a document that is a list or a single value is reported too. The other documents and files are still checked. "+
			"A file or document over one of the limits in the manual is refused too.",
		"red", "red: dark")
}

func ignoredText() rules.Rule {
	rule := objectRule(objects.IgnoredText, "kubectl silently ignores or alters a part of a file.",
		"kubectl reads nothing between the end of a YAML document and the next `---` line, merges two objects that lack that line, "+
			"takes any object with `items` at its top for a List, replaces a byte that is not UTF-8, and reads a key such as `y` or `off` as a boolean.",
		"red", "red\n...\n"+strings.Replace(widgetExample, "one", "two", 1))
	rule.Severity = report.Warning
	return rule
}

func serverWarning() rules.Rule {
	rule := objectRule(objects.ServerWarning, "The server would create an object or a CRD, but with a warning.",
		"The server warns about a deprecated version, which is one finding for each kind. It also warns about a finalizer with no domain. In a CRD, it warns about an unknown format, and about a set whose items are objects or lists.",
		"one", "one\n  finalizers: [cleanup]")
	rule.Severity, rule.Hardening = report.Warning, "a deprecated kind that has no version to move to; and "+oldOnPurpose
	return rule
}

func unknownKind() rules.Rule {
	rule := objectRule(objects.UnknownKind, "A known group has no such kind, or does not serve the version.",
		"In a file that you name directly, this also covers a missing kind and a missing or malformed apiVersion. Objects of other groups are skipped, and named on standard error. "+
			"So are unknown kinds in a group that several projects share: one of Cluster API's, or one of which the input has three or more unknown kinds. "+
			"All objects of one kind in a version that is not served are one finding.", "/v1", "/v2")
	rule.Hardening = strings.TrimSuffix(oldOnPurpose, ".") + "; and " + inOtherRelease
	return rule
}

func unknownField() rules.Rule {
	rule := objectRule(objects.UnknownField, "An object has a field that its schema lacks.",
		"kubectl refuses the object, and other clients silently lose the field. If the schema knows no key of a mapping, its keys and the fields that it lacks are one finding.",
		"red", "red\n  size: 3")
	rule.Hardening = inOtherRelease
	return rule
}

func duplicateField() rules.Rule {
	return objectRule(objects.DuplicateField, "A mapping has the same key twice.",
		"Strict field validation refuses it, and otherwise the first value is silently lost. A key that overrides a merged one is fine.",
		"red", "red\n  color: blue")
}

func invalidObject() rules.Rule {
	rule := objectRule(objects.InvalidObject, "The server would refuse to create an object.",
		"This covers metadata, the OpenAPI schema, list types, CEL rules and the size that etcd stores, after defaulting. As on the server, CEL rules run only if no value is missing, too long, "+
			"unsupported or of the wrong type. A value that is only a placeholder, such as `$NAME` or `name: NAME`, is not judged. The JSON report has apimachinery's `errorType`.",
		"red", "7")
	rule.Hardening = "a required field that an example in Markdown lacks, since most such examples are excerpts; and " + inOtherRelease
	return rule
}

func unreadableObject() rules.Rule {
	return rules.Rule{
		Name: string(objects.UnreadableObject), Check: CheckForProblems(objects.UnreadableObject), Group: rules.Manifests, Severity: report.Warning,
		Summary: "The server would store an object that Go cannot decode.",
		Details: "A Go client then fails on every list that holds it, which stops a controller for all objects of the kind. The usual cause is " +
			"a duration such as `1d`, or a negative number in an unsigned field. This needs the Go types, and does not check a type with its own unmarshaler.",
	}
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

func invalidCRD() rules.Rule {
	return rules.Rule{
		Name: string(objects.InvalidCRD), Check: CheckForProblems(objects.InvalidCRD), Group: rules.Manifests, Severity: report.Error,
		Summary: "The server would refuse a CRD in a file.",
		Details: "These are the server's checks of generated CRDs, for CRDs that are written by hand or migrated. `--kube-version` applies to them too.",
		Bad:     strings.Replace(crdExample, "type: object", "type: map", 1), Good: crdExample,
	}
}

func removedAPI() rules.Rule {
	head, _, _ := strings.Cut(crdExample, "  versions:")
	return rules.Rule{
		Name: string(objects.RemovedAPI), Check: CheckForProblems(objects.RemovedAPI), Group: rules.Manifests, Severity: report.Error,
		Summary: "A CRD or webhook configuration is v1beta1, which Kubernetes 1.22 removed.",
		Details: "`crdlint migrate` converts a CRD. A webhook configuration needs `admissionregistration.k8s.io/v1`, " +
			"with `admissionReviewVersions` and `sideEffects` on each webhook.",
		Hardening: oldOnPurpose,
		Bad:       strings.Replace(head, "/v1", "/v1beta1", 1) + "  version: v1", Good: crdExample,
	}
}

func crdMismatch() rules.Rule {
	widgets := strings.NewReplacer("gadget", "widget", "Gadget", "Widget").Replace(crdExample)
	return rules.Rule{
		Name: string(objects.CRDMismatch), Check: CheckForProblems(objects.CRDMismatch), Group: rules.Manifests, Severity: report.Warning,
		Summary: "One definition of a kind accepts an object, and another rejects it.",
		Details: "crdlint uses the Go types in preference to a CRD in a file, and a later CRD in preference to an earlier one. If the unused CRD is the one that gets installed, " +
			"as it is after a kustomize patch, then its result is the one that counts.",
		Bad: widgets + "\n---\n" + widgetExample, Good: widgetExample,
	}
}

func lossyMigration() rules.Rule {
	return rules.Rule{
		Name: string(objects.LossyMigration), Check: CheckForProblems(objects.LossyMigration), Group: rules.Manifests, Severity: report.Error,
		Summary: "Converting a CRD would lose or change something else in its file.",
		Details: "Only `crdlint migrate` reports this, and then neither writes nor prints the file. The causes are two objects with no `---` between them, a CRD in text that kubectl ignores, " +
			"an anchor that the CRD shares with another object, and a byte that is invalid in the file's encoding.",
	}
}
