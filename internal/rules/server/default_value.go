package server

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/refusal"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

func defaultValue() rules.Rule {
	return rules.Rule{
		Name: "default-value", Group: rules.Server, Severity: report.Error,
		Summary: "A default does not satisfy its own schema.",
		Details: "The server validates each default as it stands, before the defaults of the fields inside it are applied.",
		Bad:     "// +kubebuilder:validation:Maximum=5\n// +kubebuilder:default=9\nSize *int32 `json:\"size,omitempty\"`",
		Good:    "// +kubebuilder:validation:Maximum=5\n// +kubebuilder:default=3\nSize *int32 `json:\"size,omitempty\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for r := range refusal.Each(p, apiserver.Default) {
				written := r.Node.Markers(markers.Default)
				refusal.Report(p, r, written, explainRejectedDefault(p, r, written.Get(markers.Default)))
			}
		}),
	}
}

func explainRejectedDefault(p *rules.Pass, r refusal.Refusal, m *markers.Marker) rules.Finding {
	schema, value := r.Node.Schema, "the default"
	if schema.Default != nil {
		value += " " + phrase.Abbreviate(string(schema.Default.Raw))
	}
	inner := strings.TrimLeft(strings.TrimPrefix(r.Keyword, "default"), ".")
	detail := r.Detail
	if r.Cause != r.Detail {
		detail = strings.TrimSpace(inner + " " + r.Cause)
	}
	f := rules.Finding{Message: value + " is refused: " + detail, Hint: "choose a default that the field's own constraints accept, or loosen them"}
	switch {
	case r.Type == field.ErrorTypeRequired && inner != "":
		f.Message = fmt.Sprintf("%s lacks the required field %s, and the server checks this before it applies that field's own default", value, inner)
		f.Hint = fmt.Sprintf("put %s in the default, or make that field optional", inner)
	case r.Type == field.ErrorTypeNotSupported && inner == "":
		allowed := schemapath.EnumStrings(schema)
		f.Message = value + " is not in the field's enum"
		f.Hint = "use one of its " + r.Detail
		if meant := suggest.Closest(r.Value, allowed); meant != "" && m != nil {
			f.Hint = fmt.Sprintf("use %q", meant)
			f.Fix = edit.Safe(edit.RewriteMarker(m, strings.TrimSuffix(m.Text, m.Argument())+strconv.Quote(meant)))
		}
	case r.Reason == apiserver.DefaultOfWrongType && m != nil:
		f.Message = fmt.Sprintf("%s is not %s", value, phrase.TypeWithArticle(schema.Type))
		meant := map[string]string{"string": strconv.Quote(m.Argument()), "array": "{" + m.Argument() + "}"}[schema.Type]
		switch bare := markers.TrimQuotes(m.Argument()); {
		case schema.Type == "array" && strings.HasPrefix(bare, "["):
			meant = "{" + strings.Trim(bare, "[]") + "}"
		case schemapath.IsScalar(schema) && schema.Type != "string" && bare != m.Argument() && json.Valid([]byte(bare)):
			meant = bare
		}
		if text := strings.TrimSuffix(m.Text, m.Argument()) + meant; meant != "" && !strings.HasPrefix(m.Argument(), "{") && p.Markers.Parses(text, markers.OnField) {
			f.Hint, f.Fix = "write "+text, edit.Safe(edit.RewriteMarker(m, text))
		}
	case r.Reason == apiserver.DefaultOutOfRange:
		f.Hint = "keep the default and the field's bounds within the range of its format, or give the field a wider format"
	case r.Reason == apiserver.DefaultHasUnknownFields:
		f.Hint = "use only the JSON names of the type's fields: " + report.Series(phrase.ShortenList(schemapath.PropertyNames(schema), 8), "and")
	case r.Type == field.ErrorTypeForbidden:
		f.Hint = "remove the default"
	}
	return f
}
