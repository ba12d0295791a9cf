package encoding

import (
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func metadataTag() rules.Rule {
	return rules.Rule{
		Name: "metadata-tag", Group: rules.Silent, Severity: report.Warning,
		Summary: "A kind's `ObjectMeta` is not tagged `metadata`.",
		Details: "The server always keeps an object's name, labels and the rest under `metadata`, so Go then neither sends nor reads them.",
		Bad:     strings.Replace(example.Kind(), "metadata,omitempty", ",inline", 1),
		Good:    example.Kind(),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for _, f := range p.Fields {
				if f.Node != nil && !f.HasPlaceholderOrGuessedName() && isMistaggedMetadata(f) {
					p.ReportIfProven(f.TagPlace(), missingNameExample(p, f.Struct.Version), rules.Finding{
						Message: fmt.Sprintf("the ObjectMeta of %s is not tagged metadata, so Go sends and reads every object without its name", f.Struct.Name),
						Hint:    "use `json:\"metadata,omitempty\"`",
						Fix:     edit.Unsafe("moves the JSON that Go reads and writes under metadata", edit.SetJSONTag(f, "metadata,omitempty")),
					})
				}
			}
		}),
	}
}

func isMistaggedMetadata(f *api.Field) bool {
	return f.Embedded && f.Struct.Version != nil && f.Expr.Is(api.MetaV1, "ObjectMeta") && f.JSONName != "metadata"
}

// missingNameExample returns an example in which the server rejects an object that Go creates, because metadata.name is
// missing.
func missingNameExample(p *rules.Pass, v *api.Version) *report.Example {
	proverField := p.Prover.At(v.Root)
	named, _, ok := proverField.StoreValue(solver.Present)
	if !ok {
		return nil
	}
	sent, _ := p.Prover.Go.RoundTrip(v.Type.DeclaredGoType(), named).Written.(apiserver.Object)
	for _, refusal := range proverField.Store(sent, nil).Errors {
		if refusal.Field == "metadata.name" {
			return proverField.Showing(schemapath.Path{{Name: "metadata"}}).NewExample().GoSends("Go sends", sent).Rejected(refusal).Example()
		}
	}
	return nil
}
