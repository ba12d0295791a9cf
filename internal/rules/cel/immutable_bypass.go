package cel

import (
	"fmt"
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
		Summary: "Two updates get around a rule on `oldSelf`, by removing an optional field and adding it again.",
		Details: "Such a rule runs only while the old and the new object both have its field. To remove the root `spec`, a list's item or a map's entry does not count, nor does a removal that a rule on the parent allows with `has()`. The status is exempt.",
		Bad:     spec,
		Good:    "// +kubebuilder:validation:XValidation:rule=\"!has(oldSelf.class) || has(self.class)\",message=\"class cannot be removed\"\n" + spec,
		Check: rules.OnAPI(func(p *rules.Pass) {
			usesOld := func(_ *api.Node, rule string) bool { return strings.Contains(rule, "oldSelf") }
			for first := range writtenRules(p, usesOld, markers.CEL, markers.Immutable) {
				for n := range walk.UserWritten(p, p.DeclOf(first.marker)) {
					if rule, ok := ruleAt(first.marker, n); ok && n.Removable() != nil {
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

func reportBypass(p *rules.Pass, rule written) (reported bool) {
	site := p.Prover.At(rule.node)
	if site == nil {
		return false
	}
	stored, changed, refusal, ok := refusedChange(rule, site)
	if !ok {
		return false
	}
	for _, removed := range rule.node.Removable() {
		without := site.Set(stored, removed.Path(), solver.Absent)
		between := site.Update(stored, without, site.Path)
		if between.Errors != nil || site.Update(between.Object, changed, site.Path).Errors != nil {
			continue
		}
		story := site.Showing(removed.Path()).NewExample().User("a user stores", stored).User("changes it to", changed).Refused(refusal).
			User("but can store", without).User("and then", changed)
		p.Prove(p.PlaceOf(rule.marker), story.Example(), explainBypass(rule, removed))
		return true
	}
	return false
}

// refusedChange finds a stored object, and an update of it that only the rule refuses.
func refusedChange(rule written, site *prover.Field) (stored, changed apiserver.Object, refusal solver.Error, ok bool) {
	const mostTried = 3
	for _, read := range rule.Reads {
		if read.Old {
			continue
		}
		path := slices.Concat(site.Path, read.Path)
		values := slices.DeleteFunc(site.Choices(path, rule.Rule, rule.Facts), func(value any) bool { return value == solver.Absent })
		values = values[:min(len(values), mostTried)]
		for _, before := range values {
			// A zero often means unset, and may be replaced on purpose.
			if schemapath.IsScalar(read.Schema) && solver.Equal(before, solver.Zero(read.Schema)) {
				continue
			}
			sent, answer, accepted := site.Solve(nil, solver.Setting{Path: path, Value: before})
			for _, after := range values {
				if !accepted || solver.Equal(before, after) {
					continue
				}
				changed = site.Set(sent, path, after)
				errs := site.Update(answer.Object, changed, site.Path).Errors
				if refusal, ok = rule.refusal(site, errs); ok && len(errs) == 1 {
					return sent, changed, refusal, true
				}
			}
		}
	}
	return nil, nil, refusal, false
}

func explainBypass(rule written, removed *api.Node) rules.Finding {
	f := rules.Finding{
		Message: fmt.Sprintf("the rule does not run when %s is removed or added, so two updates can change what it protects", removed.Step.Name),
		Hint:    "make " + removed.Step.Name + " required, or forbid its removal in a rule on its parent",
	}
	if holder, line := edit.RemovalGuard(rule.node); holder != nil {
		f.Hint = "add to " + holder.Name + ": " + line
		f.Fix = edit.Unsafe("makes the CRD refuse an update that removes "+rule.node.Step.Name+", unless Go would omit its value", edit.Add(&holder.Decl, line))
	}
	f.Cause = report.Share{Subject: rule.node.Path().String() + "; " + f.Hint, Cause: report.Cause{
		Message: "a rule on oldSelf does not run when its optional field or parent is removed or added, so two updates can change what it protects",
		Hint:    "forbid each removal in a rule further up, as listed",
	}}
	return f
}
