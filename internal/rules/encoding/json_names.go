package encoding

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

func jsonDuplicate() rules.Rule {
	return rules.Rule{
		Name: "json-duplicate", Group: rules.Silent, Severity: report.Warning,
		Summary: "Two fields share a JSON name.",
		Details: "Go reads and writes neither of two fields at the same depth, and the schema has only one. A field that shadows an inlined one is not reported.",
		Bad:     "Width  int32 `json:\"width\"`\nHeight int32 `json:\"width\"`",
		Good:    "Width  int32 `json:\"width\"`\nHeight int32 `json:\"height\"`",
		Check: func(p *rules.Pass) {
			for _, t := range p.Types {
				if !t.Pkg.Own || t.Encoding() != api.Plain {
					continue
				}
				for first, second := range t.SameNames() {
					if f := second.Outermost(); len(first.Through) == len(second.Through) && !f.Replaced() && !first.Field.Guessed && !second.Field.Guessed {
						p.Report(f.Place(), rules.Finding{
							Message: fmt.Sprintf("%s and %s are both %q in JSON, so Go reads and writes neither", first.Field.QualifiedName(), second.Field.QualifiedName(), first.Field.JSONName),
							Hint:    "give each field its own JSON name",
							Related: p.See(first.Field.Place(), "the other field"),
						})
					}
				}
			}
		},
	}
}

func jsonUnexported() rules.Rule {
	return rules.Rule{
		Name: "json-unexported", Group: rules.Silent, Severity: report.Warning,
		Summary: "An unexported field has a JSON tag.",
		Details: "The generator puts it in the schema, but Go never reads or writes it.",
		Bad:     "owner string `json:\"owner\"`",
		Good:    "Owner string `json:\"owner\"`",
		Check: func(p *rules.Pass) {
			for f := range walk.PlainFields(p) {
				if f.Exported() {
					continue
				}
				consequence := "an update from Go erases what users put there"
				if f.Required() {
					consequence = "the server refuses every object from Go"
				}
				p.Report(f.Place(), rules.Finding{
					Message: fmt.Sprintf("%s is in the schema but unexported, so Go never reads or writes it, and %s", f.Name, consequence),
					Hint:    "export the field, or leave it out with `json:\"-\"`",
				})
			}
		},
	}
}
