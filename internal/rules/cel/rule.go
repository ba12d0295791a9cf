package cel

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/refusal"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

func celRule() rules.Rule {
	return rules.Rule{
		Name: "cel-rule", Group: rules.Server, Severity: report.Error,
		Summary: "The server refuses a CEL rule.",
		Details: "The rule does not compile against the schema, uses `oldSelf` where the old value cannot be found, or has an invalid message or field path.",
		Bad:     "// +kubebuilder:validation:XValidation:rule=\"self.beginsWith('w')\"\nLabel string `json:\"label\"`",
		Good:    "// +kubebuilder:validation:XValidation:rule=\"self.startsWith('w')\"\nLabel string `json:\"label\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for r := range refusal.Each(p, apiserver.CELRule) {
				ruleMarkers := r.Node.RuleMarkers(r.Index)
				refusal.Report(p, r, ruleMarkers, explainRejectedRule(p, r, ruleMarkers))
			}
		}),
	}
}

var (
	ruleLiteral       = regexp.MustCompile("rule=(\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`)")
	curlyQuotedString = regexp.MustCompile(`[“‘]([^“”‘’'"]+)[”’]`)
)

func explainRejectedRule(p *rules.Pass, r refusal.Refusal, ruleMarkers markers.List) rules.Finding {
	part := r.LastKeywordPart()
	cause := r.CEL
	problem := cmp.Or(cause.Complaint, r.Detail)
	f := rules.Finding{
		Message: fmt.Sprintf("the CEL %s does not compile: %s", part, problem),
		Hint:    "correct the expression, in which self is " + phrase.TypeWithArticle(r.Node.Schema.Type) + " and fields go by their JSON names",
	}
	switch straight := straightenQuotes(ruleMarkers); {
	case r.Reason == apiserver.Uncorrelatable:
		return explainUncorrelated(p, r)
	case straight != "":
		f.Message = "the CEL rule contains a curly quote; gofmt writes one in place of '' in the comment of a type"
		f.Hint, f.Fix = "write "+straight, edit.Safe(edit.RewriteMarker(ruleMarkers[0], straight))
	case r.Reason == apiserver.NoCELType:
		f.Message = "a CEL rule needs a type, and " + r.Node.EditableDecl().Name + " has none in the schema"
		f.Hint = "remove the rule, or give the value a type"
	case r.Reason != apiserver.DoesNotCompile:
		f.Message = fmt.Sprintf("the server refuses the CEL %s: %s", part, problem)
		f.Hint = map[string]string{
			"fieldPath":       "write a path to a field below this one, such as fieldPath=\".name\"",
			"optionalOldSelf": "remove optionalOldSelf, or use oldSelf in the rule",
			"rule":            "write an expression that is true for valid values, such as rule=\"self != ''\"",
		}[part]
		if f.Hint == "" {
			f.Hint = "give it one line of text, or for messageExpression an expression that yields a string"
		}
	case cause.UndefinedField != "":
		f.Hint = hintForUndefinedField(p, r, cause.UndefinedField)
	case cause.Undeclared != "" && r.Node.ChildNamed(cause.Undeclared) != nil:
		f.Hint = "write self." + cause.Undeclared
	case cause.Undeclared != "":
		f.Hint = suggest.DidYouMeanOr(cause.Undeclared, []string{
			"self", "oldSelf", "size", "has", "all", "exists", "exists_one", "filter", "map", "matches", "contains",
			"startsWith", "endsWith", "split", "lowerAscii", "upperAscii", "isURL", "isIP", "isCIDR", "duration", "quantity",
		}, "use self, oldSelf and the functions of Kubernetes CEL, such as size, startsWith, matches and all")
	}
	return f
}

// readsEmbeddedMetadata reports whether the undefined field called name may belong to an ObjectMeta that is nested
// below the root, as in a pod template. controller-gen gives such an ObjectMeta fields only under
// generateEmbeddedObjectMeta=true.
func readsEmbeddedMetadata(r refusal.Refusal, name string) (reads bool) {
	if !slices.Contains([]string{"name", "namespace", "__namespace__", "labels", "annotations", "finalizers"}, name) {
		return false
	}
	rule := r.Node.Schema.XValidations[r.Index]
	r.Node.Walk(func(n *api.Node) bool {
		if n.Expr != nil && len(n.Path()) > 1 && n.Expr.Is(api.MetaV1, "ObjectMeta") {
			reads = reads || n == r.Node || strings.Contains(rule.Rule+rule.MessageExpression, n.Step.Name+".")
		}
		return !reads
	})
	return reads
}

// hintForUndefinedField returns the hint for a CEL rule that does not compile because the field called name is undefined.
func hintForUndefinedField(p *rules.Pass, r refusal.Refusal, name string) string {
	if !p.Options.EmbeddedObjectMeta && readsEmbeddedMetadata(r, name) {
		return "an embedded ObjectMeta has fields only under an option of the generator; " + p.HowToSetCRDOption("generateEmbeddedObjectMeta=true")
	}
	if strings.Contains(r.Node.Schema.XValidations[r.Index].Rule, "metadata."+name) {
		return "a rule sees only name and generateName of the metadata; check the rest in a ValidatingAdmissionPolicy or a webhook"
	}
	var names []string
	schemapath.Walk(r.Node.Schema, func(_ schemapath.Path, schema *schemapath.Schema) {
		names = append(names, schemapath.PropertyNames(schema)...)
	})
	if slices.Contains(names, name) {
		return "check the path to " + name + "; a rule cannot read a field that has no type in the schema"
	}
	return suggest.DidYouMeanOr(name, names, "use the JSON name of a field, with __dash__ for a hyphen and __dot__ for a dot")
}

// straightenQuotes returns the text of the first marker with the curly quotes in its CEL rule replaced by ASCII quotes,
// or "" if the rule has no curly quotes. An empty string is written with double quotes, because gofmt would turn two
// single quotes in a doc comment into a curly quote again.
func straightenQuotes(ruleMarkers markers.List) string {
	if len(ruleMarkers) == 0 {
		return ""
	}
	text := ruleLiteral.ReplaceAllStringFunc(ruleMarkers[0].Text, func(literal string) string {
		empty := `\"\"`
		if strings.HasSuffix(literal, "`") {
			empty = `""`
		}
		return strings.ReplaceAll(curlyQuotedString.ReplaceAllString(literal, "'$1'"), "”", empty)
	})
	if text == ruleMarkers[0].Text {
		return ""
	}
	return text
}

// explainUncorrelated returns the finding for a rule that uses oldSelf where the server cannot find the old value, as
// in the items of a list that has no keys.
func explainUncorrelated(p *rules.Pass, r refusal.Refusal) rules.Finding {
	f := rules.Finding{
		Message: "the rule uses oldSelf, but the server cannot match this value with its old one",
		Hint:    "move the rule up to the enclosing list or object",
	}
	if list := r.Node.UnkeyedListAbove(); list != nil {
		f.Hint = "give the enclosing list +listType=map and a +listMapKey, or move the rule up to that list"
		f.Related = p.RelatedAt(list.EditableDecl().Place(), "the items of this list have no keys")
	}
	return f
}
