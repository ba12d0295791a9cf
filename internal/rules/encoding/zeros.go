package encoding

import (
	"fmt"
	"iter"
	"strings"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

// This file holds the rules about a false, a 0 or an empty list that a user writes, and that omitempty drops.

func boolDefault() rules.Rule {
	return rules.Rule{
		Name: "bool-default", Group: rules.Silent, Severity: report.Warning,
		Summary: "A plain bool with `omitempty` defaults to true.",
		Details: "Go omits `false`, and the server fills the gap with the default. A Go client cannot turn the field off, and any update from Go turns it on again.",
		Bad:     "// +kubebuilder:default=true\nSealed bool `json:\"sealed,omitempty\"`",
		Good:    "// +kubebuilder:default=true\nSealed *bool `json:\"sealed,omitempty\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range fieldsWithNonZeroDefault(p) {
				if f.Node.Schema.Type != "boolean" {
					continue
				}
				p.ReportIfProven(p.PlaceForFinding(f.Node, f.Markers.AllActive(markers.Default)), roundTripThatMeetsDefault(p, f.Node, false).ExampleIf(prover.Changed, prover.Rejected), rules.Finding{
					Message: "Go omits false from " + f.Name + " and the default turns it back to true, so an update from Go undoes a user's false",
					Hint:    "make the field a *bool",
				})
			}
		}),
	}
}

func defaultReplacesZero() rules.Rule {
	return rules.Rule{
		Name: "default-replaces-zero", Group: rules.Silent, Severity: report.Warning,
		Summary: "A default replaces a 0, or an empty list or map, that a user has written.",
		Details: "Go omits the value, and the server fills the gap with the default, so any update from Go changes the object. " +
			"An empty string is taken to mean unset. The status, deprecated fields, and ports whose comment does not mention 0 are exempt too.",
		Hardening: "a 0 that no bound, enum, rule or comment shows to be meant, or in a kind that the project's code uses and never writes back; " +
			"and an empty list or map, unless the project's code updates the kind or mutates it in a webhook.",
		Bad:  "// +kubebuilder:validation:Minimum=0\n// +kubebuilder:default=2\nCopies int32 `json:\"copies,omitempty\"`",
		Good: "// +kubebuilder:validation:Minimum=0\n// +kubebuilder:default=2\nCopies *int32 `json:\"copies,omitempty\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range fieldsWithNonZeroDefault(p) {
				if zero := zeroJSONValue(p, f); zero == nil || zero == false || zero == "" || !isZeroPlausible(f) {
					continue
				}
				for n := range walk.UsesOutsideStatus(p, &f.Decl) {
					if trip := roundTripThatMeetsDefault(p, n, zeroJSONValue(p, f)); trip.Example != nil && trip.Sent == solver.Absent {
						finding := explainReplacedZero(p, f, zeroJSONValue(p, f))
						finding.Hardening = !isReplacedZeroLikely(p, n)
						p.ReportIfProven(f.Place(), trip.Example, finding)
					}
					break
				}
			}
		}),
	}
}

// roundTripThatMeetsDefault simulates a round trip of a zero value. If Go then omits the whole parent, which has omitzero, no default
// applies. So it tries again with each sibling set, and returns an inconclusive result if the default never comes back.
func roundTripThatMeetsDefault(p *rules.Pass, n *api.Node, zero any) prover.RoundTripResult {
	const mostSiblings = 8
	tries := [][]solver.Setting{nil}
	for _, name := range lists.Without(schemapath.PropertyNames(n.Parent.Schema), []string{n.Step.Name}) {
		tries = append(tries, []solver.Setting{{Path: n.Parent.Path().Join(schemapath.Step{Name: name}), Value: solver.Present}})
	}
	for _, siblings := range tries[:min(len(tries), 1+mostSiblings)] {
		if trip := p.Prover.At(n).RoundTrip(zero, siblings...); trip.Outcome != prover.Changed || trip.After != solver.Absent {
			return trip
		}
	}
	return prover.RoundTripResult{}
}

func isReplacedZeroLikely(p *rules.Pass, n *api.Node) bool {
	if schemapath.IsScalar(n.Schema) {
		// Without any code that uses the kind, the repository is a library for the clients of others.
		return isZeroMeant(p, n) && (p.Usage.WritesBack(n.Version.Kind) || !p.Usage.IsKindUsed(n.Version.Kind))
	}
	return p.Usage.WritesBack(n.Version.Kind)
}

// isZeroPlausible reports whether users may plausibly set the field to 0. For a port, that is assumed only if its comment
// mentions 0.
func isZeroPlausible(f *api.Field) bool {
	return !strings.HasSuffix(f.Name, "Port") || commentMentions(f, 0)
}

// fieldsWithNonZeroDefault yields the fields whose zero value Go may omit from JSON, and whose default is not that zero
// value.
func fieldsWithNonZeroDefault(p *rules.Pass) iter.Seq[*api.Field] {
	return func(yield func(*api.Field) bool) {
		for f := range walk.TagEncodedFields(p) {
			written := f.Node.Schema.Default
			if written != nil && !f.Inline() && mayOmitZero(f) && !solver.Equal(zeroJSONValue(p, f), solver.Decode(written.Raw)) && !yield(f) {
				return
			}
		}
	}
}

// zeroJSONValue returns the JSON value that a user writes to set the field to zero or empty, such as 0, false or [].
func zeroJSONValue(p *rules.Pass, f *api.Field) any {
	if written := p.Prover.Go.ZeroValueJSON(f.GoType()); f.IsStructValue() && written != nil && !f.Node.Schema.XIntOrString {
		return written
	}
	return solver.Zero(f.Node.Schema)
}

// mayOmitZero reports whether Go may omit the field from JSON after a user has set it to zero or empty. A pointer
// normally prevents that. A *resource.Quantity with omitzero is the exception, because encoding/json calls its IsZero
// method.
func mayOmitZero(f *api.Field) bool {
	omitsPlainValue := f.Tag.OmitsEmptyOrZero() && !f.HoldsStruct() && !f.Pointer()
	omitsStruct := f.Tag.Has("omitzero") && (f.IsStructValue() || f.Expr.Is(api.Resource, "Quantity"))
	return omitsPlainValue || omitsStruct
}

// pointerHint returns the hint that says how to declare the field so that Go does not omit a zero value.
func pointerHint(f *api.Field) string {
	switch {
	case f.Pointer():
		return "use omitempty in place of omitzero"
	case f.Tag.Has("omitzero"):
		return "make the field a pointer, with omitempty"
	}
	return "make the field a pointer"
}

func explainReplacedZero(p *rules.Pass, f *api.Field, zero any) rules.Finding {
	schema := f.Node.Schema
	finding := rules.Finding{
		Message: fmt.Sprintf("a Go client turns %s: %s into %s", f.JSONName, prover.ShortJSON(zero), phrase.Abbreviate(prover.ShortJSON(solver.Decode(schema.Default.Raw)))),
		Hint:    pointerHint(f),
	}
	const effect = "makes Go write the field when it is empty, and leave it to the default only when it is nil"
	switch {
	case f.HoldsStruct():
	case schemapath.IsScalar(schema):
		if value, _ := solver.Decode(schema.Default.Raw).(int64); value > 0 && schema.Minimum == nil {
			finding.Hint += "; or, if 0 makes no sense here, refuse it with " + markers.Minimum.MarkerText() + "=1"
		}
	case f.Pkg.HasOmitZero():
		finding.Hint = "use omitzero in place of omitempty"
		if p.KeepOptional(f) != nil {
			finding.Hint += ", and mark the field +optional, or controller-gen " + p.ControllerGen + " requires it"
		}
		finding.Fix = edit.Unsafe(effect, edit.SetJSONTag(f, f.Tag.Without("omitempty", "omitzero")+",omitzero"), p.KeepOptional(f))
	default:
		finding.Hint = "drop omitempty, and mark the field +optional"
		finding.Fix = edit.Unsafe(effect, edit.SetJSONTag(f, f.Tag.Without("omitempty")), edit.AddMarkers(&f.Decl, "+optional"))
	}
	finding.Cause = report.SharedCause{Subject: finding.Message + "; " + finding.Hint, Cause: report.Cause{
		Message: "Go omits a 0 or an empty list or map that a user has written, and the server then puts the field's default in its place",
		Hint:    "let Go tell each zero from an unset field, as listed",
	}}
	return finding
}

func droppedZero() rules.Rule {
	const spec = "// +kubebuilder:validation:XValidation:rule=\"self == oldSelf\",message=\"spec is immutable\"\n" +
		"type WidgetSpec struct {\n\t// Sealed is false for a widget that may be opened.\n\tSealed %s `json:\"sealed,omitempty\"`\n}"
	return rules.Rule{
		Name: "dropped-zero", Group: rules.Silent, Severity: report.Warning,
		Summary:   "Go omits a user's `false` or `0`, and a rule refuses the object without it.",
		Details:   "To a rule such as `self == oldSelf`, `ExactlyOneOf` or `MinProperties`, the field has been removed. No controller can then update the object, even to add a finalizer.",
		Hardening: "a `false` or `0` that no bound, enum, rule or comment shows to be meant.",
		Bad:       fmt.Sprintf(spec, "bool"),
		Good:      fmt.Sprintf(spec, "*bool"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				omitsZero := f.OmitsFalseOrZero() || f.Node.Schema.XIntOrString && f.Tag.Has("omitzero") && mayOmitZero(f)
				if omitsZero && !f.Required() && f.Node.Schema.Default == nil {
					checkDroppedZero(p, f)
				}
			}
		}),
	}
}

func checkDroppedZero(p *rules.Pass, f *api.Field) {
	zero := solver.Zero(f.Node.Schema)
	for n := range walk.UsesToSimulate(p, &f.Decl, false) {
		proverField := p.Prover.At(n)
		trip := proverField.RoundTrip(zero)
		// A CEL rule that fails with "no such key" is skipped here, because cel-unguarded reports it.
		if trip.Outcome != prover.Rejected || trip.Sent != solver.Absent || trip.Refusal.MissingKey() != "" {
			continue
		}
		finding := rules.Finding{
			Message:   fmt.Sprintf("Go omits %s: %v from an update, and the server refuses the object without it", f.JSONName, zero),
			Hint:      pointerHint(f),
			Hardening: !isZeroMeant(p, n),
			Cause: report.SharedCause{Subject: f.QualifiedName(), Cause: report.Cause{
				Message: fmt.Sprintf("Go omits a user's false or 0 from an update, and the server then refuses it with %q", trip.Refusal.Detail),
				Hint:    "make each field a pointer",
			}},
		}
		if m := proverField.SourceMarker(trip.Refusal); m != nil {
			finding.Related = p.RelatedAt(p.PlaceOf(m), "the rule")
		}
		// If the zero value is the default, the server puts the field back whenever Go omits it. That satisfies a rule
		// such as self == oldSelf, but would change the meaning of a rule that tests whether the field is present.
		if line := fmt.Sprint("+kubebuilder:default=", zero); isFromOldSelfRuleWithoutPresenceTest(p, proverField, trip.Refusal) {
			finding.Hint += ", or add " + line
			finding.Cause.Hint += ", or give it that value as its +kubebuilder:default"
			finding.Fix = edit.Unsafe("makes the server store the zero value where the field is left out", edit.AddMarkers(&f.Decl, line))
		}
		p.ReportIfProven(f.Place(), trip.Example, finding)
		return
	}
}

// isFromOldSelfRuleWithoutPresenceTest reports whether the CEL rule behind the server's error uses oldSelf, and tests the presence of
// no field, with either has(self.a) or self.?a. If several rules may have caused the error, it looks only at the first.
func isFromOldSelfRuleWithoutPresenceTest(p *rules.Pass, proverField *prover.Field, refusal solver.Error) bool {
	path, indexes := proverField.SourceRules(refusal)
	if indexes == nil {
		return false
	}
	node := path.In(proverField.Schema)
	facts := p.Prover.CEL.Analyze(node.XValidations[indexes[0]].Rule, node)
	return facts.Transition && facts.Tests == nil
}
