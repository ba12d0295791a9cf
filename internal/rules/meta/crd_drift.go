package meta

import (
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

// CRDDrift is the name of the rule about generated files that are out of date.
const CRDDrift = "crd-drift"

func crdDrift() rules.Rule {
	return rules.Rule{
		Name: CRDDrift, Group: rules.Meta, Severity: report.Error,
		Summary: "A generated file is missing, out of date or left over.",
		Details: "Only `crdlint generate --check` reports this, for every output: CRDs, deep copies, roles, webhook configurations, JSON Schemas and the reference. " +
			"Line endings are ignored. So is the version in controller-gen's annotation, unless `controllerGen` is set. " +
			"A file is left over if it holds one CRD with that annotation or a JSON Schema that crdlint wrote, and no kind generates a file of its name. " +
			"A deep-copy, role or webhook file is left over if it has the name that its generator uses, and no marker generates it.",
		Check: rules.On(func(r *rules.Reporter, outdated []emit.OutdatedFile) {
			for _, file := range outdated {
				r.Add(report.Finding{Position: file.At, Declaration: file.Name, Message: file.Message, Hint: file.Hint})
			}
		}),
	}
}
