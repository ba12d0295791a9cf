package rules

import (
	"strings"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
)

func recursiveType() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "recursive-type", Group: report.Generator, Severity: report.Error,
			Summary: "A type contains itself.",
			Details: "A CRD's schema is a finite tree. controller-gen cuts the cycle with an empty schema, which the server refuses.",
			Bad:     "type WidgetSpec struct {\n\tParts []WidgetSpec `json:\"parts,omitempty\"`\n}",
			Good: "type WidgetSpec struct {\n\t// +kubebuilder:validation:Schemaless\n\t// +kubebuilder:pruning:PreserveUnknownFields\n" +
				"\tParts []WidgetSpec `json:\"parts,omitempty\"`\n}",
		},
		Check: onFaults(explainRecursion),
	}
}

func explainRecursion(p *Pass, fault schema.Recursion) Finding {
	d := fault.Place().Decl
	return Finding{
		Message: fault.Cycle[0].Owner().Name + " contains itself, which a schema cannot: " + describeCycle(fault.Cycle),
		Hint:    "refer to the inner value by name instead, or " + keepByMarkers(d),
		Fix:     p.giveUpSchema(d),
	}
}

// describeCycle writes the way from a type back to itself.
func describeCycle(cycle schema.Cycle) string {
	names := make([]string, len(cycle))
	for i, d := range cycle {
		names[i] = d.QualifiedName()
	}
	return strings.Join(append(shorten(names, 8), cycle[0].Owner().Name), " -> ")
}
