package cel

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/celexpr"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func celUnguarded() rules.Rule {
	const spec = "// +kubebuilder:validation:XValidation:rule=\"%s <= self.high\"\n" +
		"type WidgetSpec struct {\n\tLow  *int32 `json:\"low,omitempty\"`\n\tHigh int32  `json:\"high\"`\n}"
	return rules.Rule{
		Name: "cel-unguarded", Group: rules.Silent, Severity: report.Warning,
		Summary: "A CEL rule refuses an object only because an optional field is absent.",
		Details: "Reading an absent field is an error in CEL, so the server answers `no such key`. That is reported if the same object would pass " +
			"with the field's zero value. If it would not, the refusal is taken to be meant; see `cel-implicit-required`.",
		Bad:  fmt.Sprintf(spec, "self.low"),
		Good: fmt.Sprintf(spec, "(has(self.low) ? self.low : 0)"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for rule, reads := range unguardedReads(p) {
				read, shown := findMissingKey(p, rule, reads, true)
				if shown == nil {
					p.Dismiss(p.PlaceOf(rule.marker))
					continue
				}
				p.Prove(p.PlaceOf(rule.marker), shown, explainUnguarded(p, rule, read))
			}
		}),
	}
}

func celImplicitRequired() rules.Rule {
	const spec = "// +kubebuilder:validation:XValidation:rule=\"!has(self.blend) || %sself.mode == 'tea'\",message=\"a blend needs mode tea\"\n" +
		"type WidgetSpec struct {\n\tMode  string `json:\"mode,omitempty\"`\n\tBlend string `json:\"blend,omitempty\"`\n}"
	return rules.Rule{
		Name: "cel-implicit-required", Group: rules.Conventions, Severity: report.Warning, SplitFrom: []string{"cel-unguarded"},
		Summary: "A CEL rule demands an optional field by failing on it.",
		Details: "The object is rightly refused, but with `no such key` in front of the rule's message.",
		Bad:     fmt.Sprintf(spec, ""),
		Good:    fmt.Sprintf(spec, "has(self.mode) && "),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for rule, reads := range unguardedReads(p) {
				if _, harmful := findMissingKey(p, rule, reads, true); harmful != nil {
					continue
				}
				read, shown := findMissingKey(p, rule, reads, false)
				p.Prove(p.PlaceOf(rule.marker), shown, rules.Finding{
					Message: fmt.Sprintf("the rule refuses an object without %s by failing with \"no such key\"", read.optionalText()),
					Hint:    fmt.Sprintf("put has(%s) && in front of the test that reads it, so that users get the rule's own message", read.optionalText()),
				})
			}
		}),
	}
}

// unguardedRead is a value that a rule needs, and an optional field that is, or holds, that value.
type unguardedRead struct {
	celexpr.Read
	optional celexpr.Value
}

func (r unguardedRead) optionalText() string {
	return cmp.Or(r.optional.Text, r.optional.Path.String())
}

// unguardedReads yields the rules that read an optional field with no has() to protect it.
func unguardedReads(p *rules.Pass) iter.Seq2[written, []unguardedRead] {
	namesOptional := func(n *api.Node, rule string) bool {
		return namesBelow(n.Schema, rule, func(parent *schemapath.Schema, step schemapath.Step, _ *schemapath.Schema) bool {
			return schemapath.MayBeAbsent(parent, step)
		})
	}
	return func(yield func(written, []unguardedRead) bool) {
		for rule := range writtenRules(p, namesOptional, markers.CEL) {
			var reads []unguardedRead
			for _, read := range rule.Reads {
				for _, optional := range read.Unguarded {
					n := rule.node.Descend(optional.Path)
					isFrame := n.Parent.Parent == nil && slices.Contains([]string{"metadata", "kind", "apiVersion"}, n.Step.Name)
					isRepeat := slices.ContainsFunc(reads, func(r unguardedRead) bool {
						return slices.Equal(r.Path, read.Path) && slices.Equal(r.optional.Path, optional.Path)
					})
					if !isFrame && !isRepeat && (n.Field == nil || !n.Field.Replaced()) && !n.HasInactive(markers.Default, markers.Required) {
						reads = append(reads, unguardedRead{read, optional})
					}
				}
			}
			if reads != nil && !yield(rule, reads) {
				return
			}
		}
	}
}

// findMissingKey shows an object that the server refuses for nothing but one of the absent fields. It may be asked
// for one that would pass with the zero value in that place.
func findMissingKey(p *rules.Pass, rule written, reads []unguardedRead, zeroPasses bool) (unguardedRead, *report.Example) {
	site := p.Prover.At(rule.node)
	if site == nil {
		return unguardedRead{}, nil
	}
	around, _ := site.Around(site.Path)
	for _, read := range reads {
		t := keyTrial{rule, site, read, zeroPasses}
		for _, others := range rule.variations(site, read.optional.Path) {
			settings := append([]solver.Setting{{Path: slices.Concat(site.Path, read.optional.Path), Value: solver.Absent}}, others...)
			if around == nil || !t.holdsFor(site.With(around, settings...)) {
				continue
			}
			if shown := t.confirm(settings); shown != nil {
				return read, shown
			}
		}
	}
	return unguardedRead{}, nil
}

type keyTrial struct {
	rule       written
	site       *prover.Field
	read       unguardedRead
	zeroPasses bool
}

// holdsFor runs only the rules, since the rest of the object need not be valid yet.
func (t keyTrial) holdsFor(object apiserver.Object) bool {
	if _, missed := t.rule.refusal(t.site, slices.DeleteFunc(t.ruleErrors(object), func(e solver.Error) bool { return !t.misses(e) })); !missed || !t.zeroPasses {
		return missed
	}
	zero := solver.Zero(t.read.Schema)
	return zero != nil && t.site.Fits(t.read.Schema, zero) && !slices.ContainsFunc(t.ruleErrors(t.site.Set(object, slices.Concat(t.site.Path, t.read.Path), zero)), func(e solver.Error) bool {
		return t.rule.gave(t.site, e)
	})
}

func (t keyTrial) ruleErrors(object apiserver.Object) []solver.Error {
	if t.rule.onlyOnUpdate() {
		return t.site.RuleErrors(object, object)
	}
	return t.site.RuleErrors(nil, object)
}

func (t keyTrial) misses(e solver.Error) bool {
	name, key := t.read.optional.Path[len(t.read.optional.Path)-1].Name, e.MissingKey()
	unescaped, _ := apiservercel.Unescape(key)
	return key == name || unescaped == name
}

// confirm makes the rest of the object valid, and takes the server's own steps.
func (t keyTrial) confirm(settings []solver.Setting) *report.Example {
	sent, answer, ok := t.site.Solve(t.misses, settings...)
	if !ok || !t.holdsFor(sent) {
		return nil
	}
	story := t.site.NewExample()
	if answer.Errors == nil && t.rule.onlyOnUpdate() {
		story.User("a user stores", sent).User("any update sends", sent)
		answer = t.site.Update(answer.Object, sent, t.site.Path)
	} else {
		story.User("a user sends", sent)
	}
	refusal, refused := t.rule.refusal(t.site, answer.Errors)
	if !refused || slices.ContainsFunc(answer.Errors, func(e solver.Error) bool { return !t.misses(e) }) {
		return nil
	}
	return story.Refused(refusal).Example()
}

func explainUnguarded(p *rules.Pass, rule written, read unguardedRead) rules.Finding {
	optional, field := read.optionalText(), rule.node.Descend(read.optional.Path).Blame()
	hint := fmt.Sprintf("test has(%s) first, and judge an absent one as an empty one", optional)
	// Unlike !has(x) || ..., this lets in only what the zero value would.
	if zero := zeroLiteral(read.Schema, rule.marker); zero != "" && read.Text != "" {
		var tests []string
		for _, step := range read.Unguarded {
			tests = append(tests, "has("+step.Text+")")
		}
		hint = fmt.Sprintf("write (%s ? %s : %s) for %[2]s", strings.Join(tests, " && "), read.Text, zero)
	}
	var others []string
	for _, other := range rule.Reads {
		sameField := slices.ContainsFunc(other.Unguarded, func(v celexpr.Value) bool { return slices.Equal(v.Path, read.optional.Path) })
		if sameField && other.Text != read.Text && other.Text != "" && !slices.Contains(others, other.Text) {
			others = append(others, other.Text)
		}
	}
	if others != nil {
		hint += ", and the like for " + report.Series(others, "and")
	}
	hint = "if it must be set, mark it +required; if not, " + hint
	message := fmt.Sprintf("reads %s, which is optional, so the server refuses an object that omits it with \"no such key\"", optional)
	return rules.Finding{
		Message: "the rule " + message, Hint: hint, Related: p.See(field.Place(), "optional, with no default"),
		Cause: report.Share{Subject: phrase.Abbreviate(rule.Rule), Cause: report.Cause{Message: "more than one rule of " + p.DeclOf(rule.marker).Name + " " + message, Hint: hint}},
	}
}

// zeroLiteral returns the CEL for a node's zero value as it is written in a marker, or "" if there is none. gofmt
// would curl an empty pair of single quotes.
func zeroLiteral(schema *schemapath.Schema, m *markers.Marker) string {
	switch {
	case schema.Type != "string":
		return map[string]string{"boolean": "false", "integer": "0", "number": "0.0", "array": "[]"}[schema.Type]
	case schema.Format != "":
		return "" // CEL may see it as bytes, a time or a duration
	case strings.Contains(m.Text, "rule=`"):
		return `""`
	}
	return `\"\"`
}
