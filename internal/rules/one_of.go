package rules

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
	"github.com/crdlint/crdlint/internal/suggest"
)

func oneOf() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "one-of", Group: report.Generator, Severity: report.Error,
			Summary: "A OneOf marker names a required, nested or unknown field.",
			Details: "`ExactlyOneOf`, `AtMostOneOf` and `AtLeastOneOf` choose among the optional fields of the struct that they are on.",
			Bad:     "// +kubebuilder:validation:ExactlyOneOf=file;url\ntype WidgetSpec struct {\n\tFile string `json:\"file\"`\n\tURL  string `json:\"url,omitempty\"`\n}",
			Good:    "// +kubebuilder:validation:ExactlyOneOf=file;url\ntype WidgetSpec struct {\n\tFile string `json:\"file,omitempty\"`\n\tURL  string `json:\"url,omitempty\"`\n}",
		},
		Check: func(p *Pass) {
			reportFaults(p, explainOneOfNested)
			reportFaults(p, explainOneOfUnknown)
			reportFaults(p, explainOneOfRequired)
		},
	}
}

func explainOneOfNested(_ *Pass, fault schema.OneOfNested) Finding {
	return Finding{
		Message: fmt.Sprintf("%s cannot name the nested field %s", fault.Marker.Head(), fault.Name),
		Hint:    "name fields of " + fault.Place().Decl.Name + " itself, or write an XValidation rule with has()",
	}
}

func explainOneOfUnknown(_ *Pass, fault schema.OneOfUnknown) Finding {
	return Finding{
		Message: fmt.Sprintf("%s has no field with the JSON name %q, so the server refuses the rule that %s makes", fault.Place().Decl.Name, fault.Name, fault.Marker.Head()),
		Hint:    suggest.Or(fault.Name, fault.Known, "name its fields by their JSON names: "+report.Series(shorten(fault.Known, 8), "or")),
	}
}

func explainOneOfRequired(p *Pass, fault schema.OneOfRequired) Finding {
	var names []string
	var related []report.Related
	var repair edits
	for _, f := range fault.Required {
		names, related = append(names, f.Tag.Name), append(related, p.Related(f.Place(), f.Name+" is required"))
		repair = append(repair, p.makeOptional(f)...)
	}
	return Finding{
		Message: fmt.Sprintf("%s chooses among optional fields, but the schema requires %s", fault.Marker.Head(), report.Series(names, "and")),
		Hint:    "give each field of the choice omitempty and +optional",
		Related: related,
		Fix:     unsafe("makes "+report.Series(names, "and")+" optional, and Go then omits empty values", repair),
	}
}

// makeOptional marks a field optional, and lets Go omit it.
func (p *Pass) makeOptional(f *api.Field) edits {
	repair := slices.Concat(p.remove(f.Markers.All(markers.Required)...), p.add(&f.Decl, "+optional"))
	if !f.Tag.Omits() {
		repair = append(repair, p.retag(f, f.Tag.Value+",omitempty")...)
	}
	return repair
}
