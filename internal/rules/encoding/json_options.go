package encoding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/suggest"
)

func jsonString() rules.Rule {
	return rules.Rule{
		Name: "json-string", Group: rules.Silent, Severity: report.Warning,
		Summary: "The `,string` option makes Go send a string where the schema wants a number or boolean.",
		Details: "The generator ignores the option, so the server refuses what Go sends, and Go cannot decode what the server accepts.",
		Bad:     "Serial int64 `json:\"serial,string\"`",
		Good:    "Serial int64 `json:\"serial\"`",
		Check: func(p *rules.Pass) {
			for f := range walk.PlainFields(p) {
				if jsonType := f.Node.Schema.Type; f.Tag.Has("string") && !api.HasCustomJSON(f.GoType()) && slices.Contains([]string{"integer", "number", "boolean"}, jsonType) {
					options := slices.DeleteFunc(slices.Clone(f.Tag.Options), func(option string) bool { return option == "string" })
					p.Report(f.TagPlace(), rules.Finding{
						Message: fmt.Sprintf("Go writes %s as a string, but the schema wants %s, so the server refuses objects from Go", f.Name, phrase.AType(jsonType)),
						Hint:    "drop the ,string option, or add " + markers.TypeLine("string"),
						Fix:     edit.Unsafe("drops the option, which changes the JSON that Go reads and writes", edit.Retag(f, strings.Join(append([]string{f.Tag.Name}, options...), ","))),
					})
				}
			}
		},
	}
}

func jsonInline() rules.Rule {
	const part = "\n}\n\ntype Part struct {\n\tName string `json:\"name\"`\n}"
	return rules.Rule{
		Name: "json-inline", Group: rules.Silent, Severity: report.Warning,
		Summary: "The schema and Go disagree about whether a field is inlined.",
		Details: "Go ignores `,inline`: it flattens exactly the embedded structs whose tag has no name. The generator flattens whatever has " +
			"`,inline` or no name. And `json:\"inline\"`, without the comma, is a field called inline.",
		Bad:  "type WidgetSpec struct {\n\tMain Part `json:\",inline\"`" + part,
		Good: "type WidgetSpec struct {\n\tPart `json:\",inline\"`" + part,
		Check: func(p *rules.Pass) {
			for f := range walk.PlainFields(p) {
				flattenedByGo := f.Embedded && f.HoldsStruct() && f.Tag.Name == ""
				switch wireName := cmp.Or(f.Tag.Name, f.Name); {
				case f.Embedded && f.Tag.Name == "inline":
					p.Report(f.TagPlace(), rules.Finding{
						Message: "without its comma this tag names a field, so users must write the fields of " + f.Name + " under \"inline\"",
						Hint:    "use `json:\",inline\"`",
						Fix:     edit.Unsafe("inlines the struct, which changes the JSON and the schema", edit.Retag(f, ",inline")),
					})
				case f.Inline() && !flattenedByGo && f.Exported():
					finding := rules.Finding{
						Message: fmt.Sprintf("the schema inlines %s, but Go nests it under %q, so the server prunes what Go writes and Go ignores what users write", f.Name, wireName),
						Hint:    "embed the struct with `json:\",inline\"`, or give the field a JSON name and no inline option",
						Fix:     edit.Unsafe("names the field as Go does, which changes the schema", edit.Retag(f, wireName+f.Tag.OptionsWithoutInline())),
					}
					p.Report(f.TagPlace(), finding)
				}
			}
		},
	}
}

func jsonOption() rules.Rule {
	return rules.Rule{
		Name: "json-option", Group: rules.Silent, Severity: report.Warning,
		Summary: "A mistake in a tag turns `omitempty` or `-` into something else.",
		Details: "A misspelled or spaced `omitempty` is ignored, so the field is required. Without its comma it is the field's name, as is `-` with an option after it.",
		Bad:     "Color string `json:\"color, omitempty\"`",
		Good:    "Color string `json:\"color,omitempty\"`",
		Check: func(p *rules.Pass) {
			for f := range walk.PlainFields(p) {
				mend := func(problem, value, effect string) {
					p.Report(f.TagPlace(), rules.Finding{Message: problem, Hint: fmt.Sprintf("use `json:%q`", value), Fix: edit.Unsafe(effect, edit.Retag(f, value))})
				}
				misspelled := slices.IndexFunc(f.Tag.Options, func(option string) bool { return suggest.Within(option, []string{"omitempty"}, 2) != "" })
				switch {
				case f.Tag.Name == "omitempty":
					mend("without its comma omitempty is the JSON name of "+f.Name, api.LowerCamel(f.Name)+",omitempty", "renames the field in JSON and in the schema")
				case f.Tag.Name == "-" && f.Tag.Omits():
					mend("with an option after it, - is the JSON name of "+f.Name+", which is not left out", "-", "takes the field out of the API")
				case misspelled >= 0 && !f.Tag.Omits() && f.Required() && f.Markers.Optionality() == nil:
					mend(fmt.Sprintf("%q is no option, so %s is required", f.Tag.Options[misspelled], f.Name),
						strings.Replace(f.Tag.Value, ","+f.Tag.Options[misspelled], ",omitempty", 1), "makes the field optional, and Go then omits empty values")
				}
			}
		},
	}
}
