package encoding

import (
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
)

func metadataTag() rules.Rule {
	return rules.Rule{
		Name: "metadata-tag", Group: rules.Silent, Severity: report.Warning,
		Summary: "A kind's `ObjectMeta` is not tagged `metadata`.",
		Details: "The server always keeps an object's name, labels and the rest under `metadata`, so Go then neither sends nor reads them.",
		Bad:     strings.Replace(example.Kind(), "metadata,omitempty", ",inline", 1),
		Good:    example.Kind(),
		Check: func(p *rules.Pass) {
			for _, f := range p.Fields {
				if f.Node != nil && !f.Replaced() && mistaggedMetadata(f) {
					p.Report(f.TagPlace(), rules.Finding{
						Message: fmt.Sprintf("the ObjectMeta of %s is not tagged metadata, so Go sends and reads every object without its name", f.Struct.Name),
						Hint:    "use `json:\"metadata,omitempty\"`",
						Fix:     edit.Unsafe("moves the JSON that Go reads and writes under metadata", edit.Retag(f, "metadata,omitempty")),
					})
				}
			}
		},
	}
}

func mistaggedMetadata(f *api.Field) bool {
	return f.Embedded && f.Struct.Version != nil && f.Expr.Is(api.MetaV1, "ObjectMeta") && f.JSONName != "metadata"
}
