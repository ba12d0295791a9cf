package generator

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/base/jsontag"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/schema"
)

func jsonTag() rules.Rule {
	return rules.Rule{
		Name: "json-tag", Group: rules.Generator, Severity: report.Error,
		Summary: "A field's JSON tag is missing, malformed or nameless.",
		Details: "controller-gen needs a `json` tag on every field, even an embedded or unexported one. It merges a field with a " +
			"nameless tag into its parent, which only works for a struct.",
		Bad:  "Color string",
		Good: "Color string `json:\"color\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			reportFaults(p, explainMalformedTag)
			reportFaults(p, explainMissingTag)
			reportFaults(p, explainInlinedNonStruct)
		}),
	}
}

func explainMalformedTag(_ *rules.Pass, fault schema.MalformedTag) rules.Finding {
	f := fault.Place().Decl.Field
	finding := rules.Finding{
		Message: fmt.Sprintf("the tag of %s is malformed, so neither Go nor the generator reads its JSON name", f.Name),
		Hint:    "write it as `" + fault.Corrected + "`",
	}
	if jsontag.Parse(fault.Corrected).Value != "" {
		finding.Fix = edit.Unsafe("fixes the tag, which changes the JSON that Go reads and writes", edit.ReplaceTag(f, fault.Corrected))
	}
	return finding
}

func explainMissingTag(_ *rules.Pass, fault schema.MissingTag) rules.Finding {
	f := fault.Place().Decl.Field
	finding := rules.Finding{Message: f.Name + " has no JSON tag"}
	switch {
	case f.Struct.MarshalMethod() == api.MarshalsJSON && (f.Embedded || !f.Exported()) && f.Struct.Version == nil:
		finding.Hint = fmt.Sprintf("%s writes its own JSON, so put its JSON type on it, as in %s, and the generator will not look at its fields", f.Struct.Name, markers.TypeMarkerText("string"))
	case !f.Exported():
		finding.Hint = "add `json:\"-\"`, since Go never writes an unexported field"
		finding.Fix = edit.Safe(edit.SetJSONTag(f, "-"))
	case f.Embedded && f.JSONName == "metadata":
		finding.Hint = "add `json:\"metadata,omitempty\"`"
		finding.Fix = edit.Unsafe("adds the tag, which moves the JSON that Go writes under metadata", edit.SetJSONTag(f, "metadata,omitempty"))
	case f.Inline():
		finding.Hint = "add `json:\",inline\"`, which is how Go treats an embedded struct already"
		finding.Fix = edit.Safe(edit.SetJSONTag(f, ",inline"))
	default:
		finding.Hint, finding.Fix = adviseOnJSONName(f, "", fault.NameTaken)
	}
	return finding
}

// adviseOnJSONName returns a hint and a fix that tag f with its Go name. encoding/json uses that name already, so the
// JSON does not change. There is no fix if another field has the name, or if f shares its declaration with other fields.
func adviseOnJSONName(f *api.Field, options string, nameTaken bool) (string, *edit.Fix) {
	switch {
	case len(f.Syntax.Names) > 1:
		return "declare each field on a line of its own, with its own tag", nil
	case nameTaken:
		return fmt.Sprintf("give it a JSON name other than %q, which another field has; or `json:\"-\"`", f.Name), nil
	}
	return fmt.Sprintf("use `json:%q`, the name that Go writes already; an API that is not released yet should prefer `json:%q`",
		f.Name+options, api.LowerCamel(f.Name)+options), edit.Safe(edit.SetJSONTag(f, f.Name+options))
}

func explainInlinedNonStruct(_ *rules.Pass, fault schema.InlinedNonStruct) rules.Finding {
	f, what := fault.Place().Decl.Field, phrase.TypeWithArticle(fault.JSONType)
	if fault.IsMap {
		what = "a map"
	}
	options := f.Tag.OptionsWithoutInline()
	finding := rules.Finding{Message: fmt.Sprintf("the JSON tag of %s has no name or says inline, but only a struct can be inlined, and this is %s", f.Name, what)}
	switch {
	case f.Embedded && f.HoldsStruct():
		finding.Hint = fmt.Sprintf("give the field a Go name and a JSON name; or, if %s is only a wrapper, mark it %s", f.Struct.Name, markers.TypeMarkerText(fault.JSONType))
	case f.Tag.Name != "":
		finding.Hint, finding.Fix = fmt.Sprintf("use `json:%q`", f.Tag.Name+options), edit.Safe(edit.SetJSONTag(f, f.Tag.Name+options))
	default:
		finding.Hint, finding.Fix = adviseOnJSONName(f, options, fault.NameTaken)
	}
	return finding
}
