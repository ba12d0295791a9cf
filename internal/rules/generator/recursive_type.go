package generator

import (
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/schema"
)

func recursiveType() rules.Rule {
	return rules.Rule{
		Name: "recursive-type", Group: rules.Generator, Severity: report.Error,
		Summary: "A type contains itself.",
		Details: "A CRD's schema is a finite tree. controller-gen cuts the cycle with an empty schema, which the server refuses.",
		Bad:     "type WidgetSpec struct {\n\tParts []WidgetSpec `json:\"parts,omitempty\"`\n}",
		Good: "type WidgetSpec struct {\n\t// +kubebuilder:validation:Schemaless\n\t// +kubebuilder:pruning:PreserveUnknownFields\n" +
			"\tParts []WidgetSpec `json:\"parts,omitempty\"`\n}",
		Check: checkForFaults(explainRecursion),
	}
}

func explainRecursion(_ *rules.Pass, fault schema.Recursion) rules.Finding {
	d := fault.Place().Decl
	return rules.Finding{
		Message: fault.Cycle[0].Owner().Name + " contains itself, which a schema cannot: " + phrase.FormatCycle(fault.Cycle),
		Hint:    "refer to the inner value by name instead, or " + edit.SchemalessHint(d),
		Fix:     edit.SchemalessFix(d),
	}
}
