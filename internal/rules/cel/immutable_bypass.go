package cel

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func immutableBypass() rules.Rule {
	const spec = "type WidgetSpec struct {\n\t// +kubebuilder:validation:XValidation:rule=\"self == oldSelf\",message=\"class is immutable\"\n" +
		"\tClass *string `json:\"class,omitempty\"`\n}"
	return rules.Rule{
		Name: "immutable-bypass", Group: rules.Silent, Severity: report.Warning,
		Summary:   "Two updates get around a rule on `oldSelf`, by removing an optional field and adding it again.",
		Details:   "Such a rule runs only while the old and the new object both have its field. Removing the root `spec`, a list item or a map entry is not reported, nor is a removal that a rule on the parent allows with `has()`. The status is exempt.",
		Hardening: "a field that is meant to be removed: its comment says so, the project's code clears it, or it is a member of a union.",
		Bad:       spec,
		Good:      "// +kubebuilder:validation:XValidation:rule=\"!has(oldSelf.class) || has(self.class)\",message=\"class cannot be removed\"\n" + spec,
		Check: rules.OnAPI(func(p *rules.Pass) {
			usesOld := func(_ *api.Node, rule string) bool { return strings.Contains(rule, "oldSelf") }
			for first := range markerRules(p, usesOld, markers.CEL, markers.Immutable) {
				for n := range walk.UsesOutsideStatus(p, p.DeclOf(first.marker)) {
					if rule, ok := ruleAt(first.marker, n); ok && n.RemovableFields() != nil {
						rule.Facts = first.Facts
						if reportBypass(p, rule) {
							break
						}
					}
				}
			}
		}),
	}
}

// reportBypass reports the CEL rule if a change that it rejects in one update succeeds in two: the first update removes
// an optional field, and the second adds the field back with the new value.
func reportBypass(p *rules.Pass, rule markerRule) (reported bool) {
	field := p.Prover.At(rule.node)
	if field == nil {
		return false
	}
	stored, changed, refusal, ok := findRejectedUpdate(rule, field)
	if !ok {
		return false
	}
	for _, removed := range rule.node.RemovableFields() {
		without := field.Set(stored, removed.Path(), solver.Absent)
		between := field.Update(stored, without, field.Path)
		if between.Errors != nil || field.Update(between.Object, changed, field.Path).Errors != nil {
			continue
		}
		builder := field.Showing(removed.Path()).NewExample().UserSends("a user stores", stored).UserSends("changes it to", changed).Rejected(refusal).
			UserSends("but can store", without).UserSends("and then", changed)
		p.ReportIfProven(p.PlaceOf(rule.marker), builder.Example(), explainBypass(p, rule, removed))
		return true
	}
	return false
}

// findRejectedUpdate looks for a valid object (stored) and an update of it (changed) that this CEL rule rejects and
// nothing else does. refusal is the server's error for the update.
func findRejectedUpdate(rule markerRule, field *prover.Field) (stored, changed apiserver.Object, refusal solver.Error, ok bool) {
	const maxValues = 3
	for _, read := range rule.Reads {
		if read.Old {
			continue
		}
		path := slices.Concat(field.Path, read.Path)
		values := slices.DeleteFunc(field.ValuesToTryForRule(path, rule.Rule, rule.Facts), func(value any) bool { return value == solver.Absent })
		values = values[:min(len(values), maxValues)]
		for _, before := range values {
			// Do not start from a zero value. It often means "unset", and the rule may allow setting such a field on
			// purpose.
			if schemapath.IsScalar(read.Schema) && solver.Equal(before, solver.Zero(read.Schema)) {
				continue
			}
			sent, answer, accepted := field.Solve(nil, solver.Setting{Path: path, Value: before})
			for _, after := range values {
				if !accepted || solver.Equal(before, after) {
					continue
				}
				changed = field.Set(sent, path, after)
				errs := field.Update(answer.Object, changed, field.Path).Errors
				if refusal, ok = rule.findError(field, errs); ok && len(errs) == 1 {
					return sent, changed, refusal, true
				}
			}
		}
	}
	return nil, nil, refusal, false
}

var saysRemovable = regexp.MustCompile(`(?i)\b(?:can|may|to|only) (?:only |still |also )?be (?:cleared|removed|unset|reset)\b|\b(?:clear|remove|unset) (?:it|this field|the field)\b`)

// isMeantToBeRemoved reports whether the project shows that updates are meant to remove a field.
func isMeantToBeRemoved(p *rules.Pass, rule markerRule, removed *api.Node) bool {
	texts := []string{rule.Message}
	for _, d := range slices.Concat(removed.Decls(), rule.node.Decls()) {
		texts = append(texts, strings.Join(strings.Fields(d.Prose()), " "))
	}
	return slices.ContainsFunc(texts, saysRemovable.MatchString) || removed.IsUnionMember() || removed.Field != nil && p.Usage.Clears(removed.Field)
}

func explainBypass(p *rules.Pass, rule markerRule, removed *api.Node) rules.Finding {
	f := rules.Finding{
		Message:   fmt.Sprintf("the rule does not run when %s is removed or added, so two updates can change what it protects", removed.Step.Name),
		Hint:      "make " + removed.Step.Name + " required, or forbid its removal in a rule on its parent",
		Hardening: isMeantToBeRemoved(p, rule, removed),
	}
	if holder, line := edit.RemovalGuardMarker(rule.node); holder != nil {
		f.Hint = "add to " + holder.Name + ": " + line
		f.Fix = edit.Unsafe("makes the CRD refuse an update that removes "+rule.node.Step.Name+" once it is set", edit.AddMarkers(&holder.Decl, line))
	}
	if removed.IsUnionMember() {
		f.Hint += "; but that also forbids changing the union to another member"
		f.Fix = nil
	}
	f.Cause = report.SharedCause{Subject: rule.node.Path().String() + "; " + f.Hint, Cause: report.Cause{
		Message: "a rule on oldSelf does not run when its optional field or parent is removed or added, so two updates can change what it protects",
		Hint:    "forbid each removal in a rule further up, as listed",
	}}
	return f
}
