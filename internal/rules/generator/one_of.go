package generator

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/schema"
)

func oneOf() rules.Rule {
	return rules.Rule{
		Name: "one-of", Group: rules.Generator, Severity: report.Error,
		Summary: "A OneOf marker names a required, nested or unknown field.",
		Details: "`ExactlyOneOf`, `AtMostOneOf` and `AtLeastOneOf` choose among the optional fields of the struct that they are on.",
		Bad:     "// +kubebuilder:validation:ExactlyOneOf=file;url\ntype WidgetSpec struct {\n\tFile string `json:\"file\"`\n\tURL  string `json:\"url,omitempty\"`\n}",
		Good:    "// +kubebuilder:validation:ExactlyOneOf=file;url\ntype WidgetSpec struct {\n\tFile string `json:\"file,omitempty\"`\n\tURL  string `json:\"url,omitempty\"`\n}",
		Check: rules.OnAPI(func(p *rules.Pass) {
			reportFaults(p, explainOneOfNested)
			reportFaults(p, explainOneOfUnknown)
			reportFaults(p, explainOneOfRequired)
		}),
	}
}

func explainOneOfNested(_ *rules.Pass, fault schema.OneOfNested) rules.Finding {
	return rules.Finding{
		Message: fmt.Sprintf("%s cannot name the nested field %s", fault.Marker.Head(), fault.Name),
		Hint:    "name fields of " + fault.Place().Decl.Name + " itself, or write an XValidation rule with has()",
	}
}

func explainOneOfUnknown(_ *rules.Pass, fault schema.OneOfUnknown) rules.Finding {
	return rules.Finding{
		Message: fmt.Sprintf("%s has no field with the JSON name %q, so the server refuses the rule that %s makes", fault.Place().Decl.Name, fault.Name, fault.Marker.Head()),
		Hint:    suggest.DidYouMeanOr(fault.Name, fault.Known, "name its fields by their JSON names: "+report.Series(phrase.ShortenList(fault.Known, 8), "or")),
	}
}

func explainOneOfRequired(p *rules.Pass, fault schema.OneOfRequired) rules.Finding {
	var names []string
	var related []report.Related
	var edits edit.Edits
	for _, f := range fault.Required {
		names, related = append(names, f.Tag.Name), append(related, p.Related(f.Place(), f.Name+" is required"))
		edits = append(edits, makeOptional(f)...)
	}
	return rules.Finding{
		Message: fmt.Sprintf("%s chooses among optional fields, but the schema requires %s", fault.Marker.Head(), report.Series(names, "and")),
		Hint:    "give each field of the choice omitempty and +optional",
		Related: related,
		Fix:     edit.Unsafe("makes "+report.Series(names, "and")+" optional, and Go then omits empty values", edits),
	}
}

// makeOptional marks a field optional, and lets Go omit it.
func makeOptional(f *api.Field) edit.Edits {
	edits := slices.Concat(edit.RemoveMarkers(f.Markers.AllActive(markers.Required)...), edit.AddMarkers(&f.Decl, "+optional"))
	if !f.Tag.OmitsEmptyOrZero() {
		edits = append(edits, edit.SetJSONTag(f, f.Tag.Value+",omitempty")...)
	}
	return edits
}
