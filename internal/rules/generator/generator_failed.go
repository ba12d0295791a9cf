package generator

import (
	"github.com/crdlint/crdlint/internal/input/config"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/schema/controllergen"
)

// Failed is the name of the rule that reports the errors of a controller-gen that was run as a program.
const Failed = "generator-failed"

// ProgramError is an error that a controller-gen has printed about a line of Go.
type ProgramError struct {
	controllergen.LineError
	Generator controllergen.Generator
	// Setting is the setting that has turned the generator on, such as rbac. It is "" for CRDs.
	Setting string
	// Declaration identifies the place in a baseline.
	Declaration string
}

func generatorFailed() rules.Rule {
	return rules.Rule{
		Name: Failed, Group: rules.Generator, Severity: report.Error,
		Summary: "The project's release of controller-gen fails on a line, or its deep-copy, RBAC or webhook generator does.",
		Details: "The finding has controller-gen's own message, at the line that it names. " +
			"For CRDs, it is given where no other rule explains the failure, which mostly means that only an older release fails. " +
			"The other three generators run only in `crdlint generate`, and only if the settings turn them on.",
		Check: rules.On(func(r *rules.Reporter, errs []ProgramError) {
			for _, e := range errs {
				r.Add(report.Finding{Position: e.At, Declaration: e.Declaration, Message: e.Generator.String() + " fails on this line: " + e.Message, Hint: e.hint()})
			}
		}),
	}
}

func (e ProgramError) hint() string {
	if e.IsSyntaxError {
		return "fix the syntax error, since controller-gen cannot read the markers of a file that does not parse"
	}
	switch e.Setting {
	case config.RBAC:
		return "write it as +" + markers.RBAC + ":groups=apps,resources=deployments,verbs=get;list, with semicolons between the values of a list"
	case config.Webhooks:
		return "a webhook marker needs name, path, groups, versions, resources, verbs and admissionReviewVersions, with semicolons between the values of a list,\n" +
			"and mutating=true|false, failurePolicy=fail|ignore and sideEffects=None|NoneOnDryRun;\n" +
			"it may have matchPolicy=Exact|Equivalent, and timeoutSeconds from 1 to 30"
	case config.DeepCopy:
		return "correct the line; if the type cannot be copied, write its DeepCopyInto method by hand, or mark it +kubebuilder:object:generate=false"
	}
	upgrade := "or move to a newer controller-gen: the built-in " + schema.ToolsVersion() + " has no error here"
	if e.IsAboutMarkerType() {
		return "if the field has a named type, put the marker on the declaration of that type; " + upgrade
	}
	return "change the declaration or its markers, " + upgrade
}
