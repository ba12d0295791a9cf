package cel

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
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
			"with the field's zero value. If it would not, crdlint assumes that the object is meant to be refused; see `cel-implicit-required`. " +
			"A rule on `oldSelf` that fails in this way on every update is always reported. The rules of a version that fail on the same field are one finding.",
		Bad:  fmt.Sprintf(spec, "self.low"),
		Good: fmt.Sprintf(spec, "(has(self.low) ? self.low : 0)"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for rule, reads := range unguardedReads(p) {
				read, proof := findMissingKeyExample(p, rule, reads, true)
				if proof == nil {
					p.Dismiss(p.PlaceOf(rule.marker))
					continue
				}
				p.ReportIfProven(p.PlaceOf(rule.marker), proof, explainUnguarded(p, rule, read))
			}
		}),
	}
}

func celImplicitRequired() rules.Rule {
	const spec = "// +kubebuilder:validation:XValidation:rule=\"!has(self.blend) || %sself.mode == 'tea'\",message=\"a blend needs mode tea\"\n" +
		"type WidgetSpec struct {\n\tMode  string `json:\"mode,omitempty\"`\n\tBlend string `json:\"blend,omitempty\"`\n}"
	return rules.Rule{
		Name: "cel-implicit-required", Group: rules.Conventions, Severity: report.Warning, SplitFrom: []string{"cel-unguarded"},
		Summary: "A CEL rule requires an optional field only by failing with `no such key` when it is absent.",
		Details: "Refusing the object is correct, but users see `no such key` in front of the rule's own message.",
		Bad:     fmt.Sprintf(spec, ""),
		Good:    fmt.Sprintf(spec, "has(self.mode) && "),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for rule, reads := range unguardedReads(p) {
				if _, harmful := findMissingKeyExample(p, rule, reads, true); harmful != nil {
					continue
				}
				read, proof := findMissingKeyExample(p, rule, reads, false)
				p.ReportIfProven(p.PlaceOf(rule.marker), proof, rules.Finding{
					Message: fmt.Sprintf("the rule refuses an object without %s by failing with \"no such key\"", read.optionalText()),
					Hint:    fmt.Sprintf("put has(%s) && in front of the test that reads it, so that users get the rule's own message", read.optionalText()),
				})
			}
		}),
	}
}

// unguardedRead is a value that a CEL rule reads without checking has() on an optional field. The optional field is the
// value itself or an object on the path to it: for self.a.b it is either a or b.
type unguardedRead struct {
	celexpr.Read
	optional celexpr.Value
}

func (r unguardedRead) optionalText() string {
	return cmp.Or(r.optional.Text, r.optional.Path.String())
}

// unguardedReads yields each CEL rule that reads an optional field without checking has() first, together with those
// reads.
func unguardedReads(p *rules.Pass) iter.Seq2[markerRule, []unguardedRead] {
	mentionsOptionalField := func(n *api.Node, rule string) bool {
		return mentionsFieldBelow(n.Schema, rule, func(parent *schemapath.Schema, step schemapath.Step, _ *schemapath.Schema) bool {
			return schemapath.MayBeAbsent(parent, step)
		})
	}
	return func(yield func(markerRule, []unguardedRead) bool) {
		for rule := range markerRules(p, mentionsOptionalField, markers.CEL) {
			var reads []unguardedRead
			for _, read := range rule.Reads {
				for _, optional := range read.Unguarded {
					n := rule.node.Descend(optional.Path)
					isAlwaysPresent := n.Parent.Parent == nil && slices.Contains([]string{"metadata", "kind", "apiVersion"}, n.Step.Name)
					isRepeat := slices.ContainsFunc(reads, func(r unguardedRead) bool {
						return slices.Equal(r.Path, read.Path) && slices.Equal(r.optional.Path, optional.Path)
					})
					if !isAlwaysPresent && !isRepeat && (n.Field == nil || !n.Field.HasPlaceholderOrGuessedName()) && !n.HasInactiveMarker(markers.Default, markers.Required) {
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

// findMissingKeyExample looks for an object that the server rejects only with "no such key", for the optional field of one of
// the reads. It returns that read and the example, which is nil if there is no such object. If zeroMustPass is true,
// the CEL rule must also accept the same object with the zero value in place of the absent one.
func findMissingKeyExample(p *rules.Pass, rule markerRule, reads []unguardedRead, zeroMustPass bool) (unguardedRead, *report.Example) {
	field := p.Prover.At(rule.node)
	if field == nil {
		return unguardedRead{}, nil
	}
	around, _ := field.BaseObject(field.Path)
	for _, read := range reads {
		t := missingKeyCheck{rule, field, read, zeroMustPass}
		for _, others := range rule.fieldVariations(field, read.optional.Path) {
			settings := append([]solver.Setting{{Path: slices.Concat(field.Path, read.optional.Path), Value: solver.Absent}}, others...)
			if around == nil || !t.failsWithMissingKey(field.With(around, settings...)) {
				continue
			}
			if proof := t.confirmedExample(settings); proof != nil {
				return read, proof
			}
		}
	}
	return unguardedRead{}, nil
}

// missingKeyCheck tests whether objects show the "no such key" error for one read. findMissingKeyExample explains
// zeroMustPass.
type missingKeyCheck struct {
	rule         markerRule
	field        *prover.Field
	read         unguardedRead
	zeroMustPass bool
}

// failsWithMissingKey reports whether the CEL rule fails on object with "no such key" and, under zeroMustPass, accepts the
// object once the zero value is filled in. It runs only the CEL rules, so the rest of the object need not be valid yet.
func (t missingKeyCheck) failsWithMissingKey(object apiserver.Object) bool {
	_, missed := t.rule.findError(t.field, lists.Filter(t.ruleErrors(object), t.isMissingKeyError))
	// A rule that runs only on updates cannot be meant to require the field, since the object without it has been stored.
	if !missed || !t.zeroMustPass || t.rule.onlyOnUpdate() {
		return missed
	}
	zero := solver.Zero(t.read.Schema)
	if zero == nil || !t.field.Fits(t.read.Schema, zero) {
		return false
	}
	withZero := t.field.Set(object, slices.Concat(t.field.Path, t.read.Path), zero)
	_, rejectsZero := t.rule.findError(t.field, t.ruleErrors(withZero))
	return !rejectsZero
}

func (t missingKeyCheck) ruleErrors(object apiserver.Object) []solver.Error {
	if t.rule.onlyOnUpdate() {
		return t.field.RuleErrors(object, object)
	}
	return t.field.RuleErrors(nil, object)
}

func (t missingKeyCheck) isMissingKeyError(e solver.Error) bool {
	name, key := t.read.optional.Path[len(t.read.optional.Path)-1].Name, e.MissingKey()
	unescaped, _ := apiservercel.Unescape(key)
	return key == name || unescaped == name
}

// confirmedExample builds an otherwise valid object with the settings, and runs the server's complete validation on it. It
// returns the example if the missing key is the only error, and nil otherwise.
func (t missingKeyCheck) confirmedExample(settings []solver.Setting) *report.Example {
	sent, answer, ok := t.field.Solve(t.isMissingKeyError, settings...)
	if !ok || !t.failsWithMissingKey(sent) {
		return nil
	}
	builder := t.field.NewExample()
	if answer.Errors == nil && t.rule.onlyOnUpdate() {
		builder.UserSends("a user stores", sent).UserSends("any update sends", sent)
		answer = t.field.Update(answer.Object, sent, t.field.Path)
	} else {
		builder.UserSends("a user sends", sent)
	}
	refusal, refused := t.rule.findError(t.field, answer.Errors)
	if !refused || slices.ContainsFunc(answer.Errors, func(e solver.Error) bool { return !t.isMissingKeyError(e) }) {
		return nil
	}
	return builder.Rejected(refusal).Example()
}

func explainUnguarded(p *rules.Pass, rule markerRule, read unguardedRead) rules.Finding {
	optional, field := read.optionalText(), rule.node.Descend(read.optional.Path).EditableDecl()
	hint := fmt.Sprintf("test has(%s) first, and treat an absent value like an empty one", optional)
	// Suggest (has(x) ? x : zero) rather than !has(x) || ..., which would accept every object without x. The
	// conditional accepts such an object only if the rule accepts the zero value.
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
		hint += ", and do the same for " + report.Series(others, "and")
	}
	const ifOptional = "if it must be set, mark it +required; if not, "
	hint = ifOptional + hint
	message := fmt.Sprintf("reads %s, which is optional, so the server refuses an object that omits it with \"no such key\"", optional)
	return rules.Finding{
		Message: "the rule " + message, Hint: hint, Related: p.RelatedAt(field.Place(), "optional, with no default"),
		// One guard or default fixes all the rules that fail on this field.
		Fold: &report.Fold{
			Key:     fmt.Sprint("cel-unguarded ", rule.node.Version.Type.Place().DeclarationID(), " ", slices.Concat(rule.node.Path(), read.optional.Path)),
			Subject: "this rule fails on it too; " + strings.TrimPrefix(hint, ifOptional),
		},
	}
}

// zeroLiteral returns the CEL literal for the zero value of a schema, escaped for use in the marker m, or "" if there
// is no such literal. An empty string gets double quotes, because gofmt would turn two single quotes into a curly
// quote.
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
