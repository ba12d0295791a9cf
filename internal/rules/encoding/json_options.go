package encoding

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/gojson"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func jsonString() rules.Rule {
	return rules.Rule{
		Name: "json-string", Group: rules.Silent, Severity: report.Warning,
		Summary: "The `,string` option makes Go put quotes around a value, which the schema does not expect.",
		Details: "The generator ignores the option, so the server refuses what Go sends, and Go cannot decode what the server accepts.",
		Bad:     "Serial int64 `json:\"serial,string\"`",
		Good:    "Serial int64 `json:\"serial\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				jsonType := f.Node.Schema.Type
				isScalar := slices.Contains([]string{"integer", "number", "boolean", "string"}, jsonType)
				// A number that is marked Type=string uses the ,string option on purpose, and its schema agrees with
				// Go.
				if !f.Tag.Has("string") || !isScalar || jsonType == "string" && !api.IsBasic(api.Deref(f.GoType()), types.String) {
					continue
				}
				consequence := "but the schema wants " + phrase.TypeWithArticle(jsonType) + ", so Go cannot read what the server stores, and the server refuses what Go sends"
				if jsonType == "string" {
					consequence = "so it cannot read a plain string, and stores a second pair of quotes"
				}
				p.ReportIfProven(f.TagPlace(), p.Prover.At(f.Node).ExampleLostInRoundTrip(), rules.Finding{
					Message: fmt.Sprintf("Go reads and writes %s inside quotes, %s", f.Name, consequence),
					Hint:    "drop the ,string option",
					Fix:     edit.Unsafe("drops the option, which changes the JSON that Go reads and writes", edit.SetJSONTag(f, f.Tag.Without("string"))),
				})
			}
		}),
	}
}

func jsonInline() rules.Rule {
	const part = "\n}\n\ntype Part struct {\n\tName string `json:\"name\"`\n}"
	return rules.Rule{
		Name: "json-inline", Group: rules.Silent, Severity: report.Warning,
		Summary: "The schema and Go disagree about whether a field is inlined.",
		Details: "Go ignores `,inline`: it flattens exactly the embedded structs whose tag has no name. The generator flattens whatever has " +
			"`,inline` or no name. And `json:\"inline\"`, without the comma, is a field called inline. Go cannot decode into an embedded pointer to an unexported struct.",
		Bad:  "type WidgetSpec struct {\n\tMain Part `json:\",inline\"`" + part,
		Good: "type WidgetSpec struct {\n\tPart `json:\",inline\"`" + part,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				flattenedByGo := f.Embedded && f.HoldsStruct() && f.Tag.Name == ""
				switch wireName := cmp.Or(f.Tag.Name, f.Name); {
				case f.Embedded && f.Tag.Name == "inline":
					p.Report(f.TagPlace(), rules.Finding{
						Message: "without its comma this tag names a field, so users must write the fields of " + f.Name + " under \"inline\"",
						Hint:    "use `json:\",inline\"`",
						Fix:     edit.Unsafe("inlines the struct, which changes the JSON and the schema", edit.SetJSONTag(f, ",inline")),
					})
				case f.Inline() && !flattenedByGo && f.Exported():
					finding := rules.Finding{
						Message: fmt.Sprintf("the schema inlines %s, but Go nests it under %q, so the server prunes what Go writes and Go ignores what users write", f.Name, wireName),
						Hint:    "embed the struct with `json:\",inline\"`, or give the field a JSON name and no inline option",
						Fix:     edit.Unsafe("names the field as Go does, which changes the schema", edit.SetJSONTag(f, wireName+f.Tag.OptionsWithoutInline())),
					}
					p.ReportIfProven(f.TagPlace(), proverFieldOf(p, f).ExampleLostInRoundTrip(), finding)
				case f.Inline() && f.Pointer() && flattenedByGo && !ast.IsExported(f.Name):
					p.ReportIfProven(f.Place(), proverFieldOf(p, f).ExampleLostInRoundTrip(), rules.Finding{
						Message: fmt.Sprintf("Go cannot decode into an embedded pointer to the unexported %s, so an object that sets one of its fields stops every Go client that lists the kind", f.Name),
						Hint:    "export the type, or embed it without the pointer",
					})
				}
			}
		}),
	}
}

// proverFieldOf returns the place in an object at which to simulate values of the field f. An inline field has no JSON
// property of its own, so the first property that it adds to its parent is used, or else the values of an inline map.
func proverFieldOf(p *rules.Pass, f *api.Field) *prover.Field {
	if !f.Inline() {
		return p.Prover.At(f.Node)
	}
	if inlined := f.Expr.Struct().Properties(); inlined != nil {
		return p.Prover.At(f.Node.ChildNamed(inlined[0].Field.JSONName))
	}
	return p.Prover.At(cmp.Or(f.Node.Child(schemapath.Step{Edge: schemapath.Values}), f.Node))
}

func jsonOption() rules.Rule {
	return rules.Rule{
		Name: "json-option", Group: rules.Silent, Severity: report.Warning,
		Summary: "A mistake in a tag turns a name, `omitempty`, `omitzero` or `-` into something else.",
		Details: "A misspelled or spaced option is ignored, so the field is required. Without its comma it is a part of the field's name, as is `-` with an option after it. " +
			"Go ignores a name that holds a quote or a backslash.",
		Bad:  "Color string `json:\"color, omitempty\"`",
		Good: "Color string `json:\"color,omitempty\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				checkTagSyntax(p, f)
			}
		}),
	}
}

var optionInName = regexp.MustCompile(`^(?:(.*?)[ ;:.|]+)?(omitempty|omitzero)$`)

func checkTagSyntax(p *rules.Pass, f *api.Field) {
	findingWithTag := func(problem, value, effect string) rules.Finding {
		hint, edits := fmt.Sprintf("use `json:%q`", value), edit.SetJSONTag(f, value)
		if marker := p.KeepOptional(f); marker != nil && strings.Contains(value, ",omitzero") && !strings.Contains(value, ",omitempty") {
			hint, edits = hint+", and mark the field +optional", append(edits, marker...)
		}
		return rules.Finding{Message: problem, Hint: hint, Fix: edit.Unsafe(effect, edits)}
	}
	switch joined := optionInName.FindStringSubmatch(f.Tag.Name); {
	case joined != nil:
		p.Report(f.TagPlace(), findingWithTag(fmt.Sprintf("without its comma %s is not read as an option, and the JSON name of %s is %q", joined[2], f.Name, f.Tag.Name),
			cmp.Or(joined[1], api.LowerCamel(f.Name))+","+joined[2], "renames the field in JSON and in the schema"))
	case f.Tag.Name == "-" && f.Tag.OmitsEmptyOrZero():
		p.Report(f.TagPlace(), findingWithTag("with an option after it, - is the JSON name of "+f.Name+", which is not left out", "-", "takes the field out of the API"))
	case !f.Inline() && !gojson.IsValidTagName(f.Tag.Name):
		valid := strings.Join(strings.FieldsFunc(f.Tag.Name, func(r rune) bool { return !gojson.IsValidTagName(string(r)) }), "")
		p.ReportIfProven(f.TagPlace(), p.Prover.At(f.Node).ExampleLostInRoundTrip(), findingWithTag(fmt.Sprintf("Go ignores the invalid JSON name %q and uses %s, which the schema lacks", f.Tag.Name, f.Name),
			cmp.Or(valid, api.LowerCamel(f.Name))+strings.TrimPrefix(f.Tag.Value, f.Tag.Name), "renames the field in JSON and in the schema"))
	case !f.Tag.OmitsEmptyOrZero() && f.Required() && f.Markers.Optionality() == nil:
		for _, option := range f.Tag.Options {
			if meant := suggest.ClosestWithin(strings.TrimSpace(option), []string{"omitempty", "omitzero"}, 2); meant != "" {
				finding := findingWithTag(fmt.Sprintf("%q is not a json tag option, so %s is required", option, f.Name),
					strings.Replace(f.Tag.Value, ","+option, ","+meant, 1), "makes the field optional, and Go then omits empty values")
				finding.Example = p.Prover.At(f.Node).ExampleRejected(solver.Absent)
				p.ReportOnce(f.TagPlace(), finding)
			}
		}
	}
}
