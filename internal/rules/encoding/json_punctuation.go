package encoding

import (
	"fmt"
	"strings"

	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

func jsonPunctuation() rules.Rule {
	return rules.Rule{
		Name: "json-punctuation", Group: rules.Silent, Severity: report.Warning,
		Summary: "A JSON name starts or ends with stray punctuation.",
		Details: "The punctuation is a part of the name, so the server drops the field when users write it without. " +
			"Punctuation inside a name, as in `tls.crt`, is fine, and so are a leading `$`, `@` or `_`, and a leading dot as in `.dockerconfigjson`.",
		Bad:  "Address string `json:\":address,omitempty\"`",
		Good: "Address string `json:\"address,omitempty\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				meant := strings.TrimRight(strings.TrimLeft(f.JSONName, ":;=!?|"), ":;=!?|.-")
				if meant == f.JSONName || meant == "" || f.Node.Parent.ChildNamed(meant) != nil || optionInName.MatchString(f.JSONName) {
					continue // json-option reports an option in a name
				}
				p.ReportIfProven(f.TagPlace(), p.Prover.At(f.Node).ExampleDroppedUnderName(meant), rules.Finding{
					Message: fmt.Sprintf("the JSON name of %s is %q, so the server drops %s when users write that", f.Name, f.JSONName, meant),
					Hint:    fmt.Sprintf("name it %q; if objects are stored with the old name, keep that as a second, deprecated field", meant),
					Fix:     edit.Unsafe("renames the field in JSON and in the schema", edit.SetJSONTag(f, meant+strings.TrimPrefix(f.Tag.Value, f.JSONName))),
				})
			}
		}),
	}
}
