package rules

import (
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/report"
)

func metadataTag() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "metadata-tag", Group: report.Silent, Severity: report.Warning,
			Summary: "A kind's `ObjectMeta` is not tagged `metadata`.",
			Details: "The server always keeps an object's name, labels and the rest under `metadata`, so Go then neither sends nor reads them.",
			Bad:     strings.Replace(report.ExampleKind(), "metadata,omitempty", ",inline", 1),
			Good:    report.ExampleKind(),
		},
		Check: func(p *Pass) {
			for _, f := range p.Fields {
				if f.Node != nil && !f.Replaced() && mistaggedMetadata(f) {
					p.Report(f.TagPlace(), Finding{
						Message: fmt.Sprintf("the ObjectMeta of %s is not tagged metadata, so Go sends and reads every object without its name", f.Struct.Name),
						Hint:    "use `json:\"metadata,omitempty\"`",
						Fix:     unsafe("moves the JSON that Go reads and writes under metadata", p.retag(f, "metadata,omitempty")),
					})
				}
			}
		},
	}
}

func mistaggedMetadata(f *api.Field) bool {
	return f.Embedded && f.Struct.Version != nil && f.Expr.Is(api.MetaV1, "ObjectMeta") && f.JSONName != "metadata"
}
