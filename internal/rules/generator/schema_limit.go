package generator

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schema"
)

func schemaLimit() rules.Rule {
	return rules.Rule{
		Name: "schema-limit", Group: rules.Generator, Severity: report.Error,
		Summary: "A schema would have over 200,000 nodes or 200 levels.",
		Details: "A CRD repeats a type's schema at every use, so a few dozen types can expand to billions of nodes, and controller-gen " +
			"runs out of memory. The nodes are counted before anything is expanded. The limit on levels is crdlint's own.",
		Bad: "type WidgetSpec struct {\n\tCells Deep `json:\"cells,omitempty\"`\n}\n\n// Any 200 levels will do.\ntype Deep " +
			"[][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][]Deep2\n" +
			"type Deep2 [][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][]Deep3\n" +
			"type Deep3 [][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][]Deep4\n" +
			"type Deep4 [][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][]Deep5\n" +
			"type Deep5 [][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][][]string",
		Good:  "Cells [][]string `json:\"cells,omitempty\"`",
		Check: checkForFaults(explainTooLarge),
	}
}

func explainTooLarge(p *rules.Pass, fault schema.TooLarge) rules.Finding {
	problem := "has over " + report.FormatNumber(schema.MaxNodes) + " nodes, more than any request to the server can carry"
	if fault.Nodes <= schema.MaxNodes {
		problem = fmt.Sprintf("is %s levels deep, and crdlint stops at %d", report.FormatNumber(fault.Depth), schema.MaxDepth)
	}
	f := rules.Finding{
		Message: "the schema of " + fault.Kind.Name + " " + problem,
		Hint:    "flatten the types, or leave out the schema of one field with " + markers.SchemalessLine + " and " + markers.PreserveLine,
	}
	if fault.Heaviest != nil {
		f.Related = p.RelatedAt(fault.Heaviest.Place(), "it grows from "+fault.Heaviest.QualifiedName())
	}
	return f
}
