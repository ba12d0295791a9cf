package meta

import (
	"github.com/crdlint/crdlint/internal/emit"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func crdDrift() rules.Rule {
	return rules.Rule{
		Name: "crd-drift", Group: rules.Meta, Severity: report.Error,
		Summary: "A CRD file, a JSON Schema or the reference is missing, out of date or left over.",
		Details: "Only `crdlint generate --check` reports this. Line endings are ignored. So is the version in controller-gen's annotation, unless `controllerGen` is set. " +
			"A file is left over if it holds one CRD with that annotation or a JSON Schema that crdlint wrote, and no kind generates a file of its name.",
		Check: rules.On(func(r *rules.Reporter, outdated []emit.OutdatedFile) {
			for _, file := range outdated {
				r.Add(report.Finding{Position: file.At, Declaration: file.Name, Message: file.Message, Hint: file.Hint})
			}
		}),
	}
}
