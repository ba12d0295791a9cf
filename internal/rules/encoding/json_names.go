package encoding

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

func jsonDuplicate() rules.Rule {
	return rules.Rule{
		Name: "json-duplicate", Group: rules.Silent, Severity: report.Warning,
		Summary: "Two fields share a JSON name.",
		Details: "If the two fields are at the same depth, Go reads and writes neither, and the schema has only one of them. Go also ignores a field that two inlined structs both contain. A field that shadows an inlined one is not reported.",
		Bad:     "Width  int32 `json:\"width\"`\nHeight int32 `json:\"width\"`",
		Good:    "Width  int32 `json:\"width\"`\nHeight int32 `json:\"height\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for _, t := range p.Types {
				if t.Node != nil && t.MarshalMethod() == api.Plain {
					checkDuplicateJSONNames(p, t)
				}
			}
		}),
	}
}

// checkDuplicateJSONNames reports each JSON name that occurs twice in a struct, counting the fields of the structs that it
// inlines.
func checkDuplicateJSONNames(p *rules.Pass, t *api.Type) {
	firstByName := map[string]api.Property{}
	for _, f := range t.Fields {
		properties := []api.Property{{Field: f}}
		if f.Inline() {
			properties = f.Expr.Struct().Properties()
		}
		for _, property := range properties {
			name := property.Field.JSONName
			first, taken := firstByName[name]
			if !taken {
				firstByName[name] = api.Property{Field: property.Field, Through: []*api.Field{f}}
			}
			if !taken || first.OutermostField() == f || f.HasPlaceholderOrGuessedName() || first.Field.Guessed || property.Field.Guessed {
				continue
			}
			finding := rules.Finding{
				Message: fmt.Sprintf("%s and %s are both %q in JSON, so Go reads and writes neither", first.Field.QualifiedName(), property.Field.QualifiedName(), name),
				Hint:    "give each field its own JSON name",
				Related: p.RelatedAt(first.Field.Place(), "the other field"),
			}
			if first.Field == property.Field {
				finding.Message = fmt.Sprintf("%s and %s both bring in %s, so Go neither reads nor writes it", first.OutermostField().Name, f.Name, first.Field.QualifiedName())
				finding.Hint = "inline " + first.Field.Struct.Name + " only once, or give one of the two a JSON name"
			}
			p.ReportIfProven(f.Place(), p.Prover.At(t.Node.ChildNamed(name)).ExampleDroppedByGo(), finding)
		}
	}
}

func jsonUnexported() rules.Rule {
	return rules.Rule{
		Name: "json-unexported", Group: rules.Silent, Severity: report.Warning,
		Summary: "An unexported field has a JSON tag.",
		Details: "The generator puts it in the schema, but Go never reads or writes it.",
		Bad:     "owner string `json:\"owner\"`",
		Good:    "Owner string `json:\"owner\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				if f.Exported() {
					continue
				}
				consequence := "an update from Go erases what users put there"
				if f.Required() {
					consequence = "the server refuses every object from Go"
				}
				p.ReportIfProven(f.Place(), proverFieldOf(p, f).ExampleLostInRoundTrip(), rules.Finding{
					Message: fmt.Sprintf("%s is in the schema but unexported, so Go never reads or writes it, and %s", f.Name, consequence),
					Hint:    "export the field, or leave it out with `json:\"-\"`",
				})
			}
		}),
	}
}
