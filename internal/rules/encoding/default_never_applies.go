package encoding

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/phrase"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/simulate/prover"
	"github.com/crdlint/crdlint/internal/simulate/solver"
)

func defaultNeverApplies() rules.Rule {
	const markers = "// +kubebuilder:default=wood\n// +optional\n"
	return rules.Rule{
		Name: "default-never-applies", Group: rules.Silent, Severity: report.Warning,
		Summary: "A default never applies to an object from Go, because Go always sends the field.",
		Details: "The server fills in a default only where the field is absent. Go writes a field without `omitempty`, and a struct such as `metav1.Duration` even with it. " +
			"So an object that Go code creates gets `\"\"` or `\"0s\"`, where the same object from YAML gets the default. If the server rejects that value, see `unset-refused`.",
		Hardening: "a boolean or a number, for which leaving out `omitempty` is the usual way to let Go send `false` and `0`; an object; a required field; " +
			"and a field of a struct that the project's code never builds, although it uses the kind.",
		Bad:  markers + "Fuel string `json:\"fuel\"`",
		Good: markers + "Fuel string `json:\"fuel,omitempty\"`",
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.TagEncodedFields(p) {
				if f.Node.Schema.Default != nil && !f.Inline() && isSentWhenUnset(f) {
					checkDefaultApplies(p, f)
				}
			}
		}),
	}
}

func checkDefaultApplies(p *rules.Pass, f *api.Field) {
	sent, wanted := p.Prover.Go.ZeroValueJSON(f.GoType()), solver.Decode(f.Node.Schema.Default.Raw)
	sameInGo := p.Prover.Go.RoundTrip(f.GoType(), wanted).Written // the default "0" is Go's "0s"
	if sent == nil || solver.Equal(sent, wanted) || solver.Equal(sent, sameInGo) {
		return // the server replaces a null by the default
	}
	for n := range walk.UsesOutsideStatus(p, &f.Decl) {
		finding := rules.Finding{
			Message: fmt.Sprintf("Go sends %s for %s when it is unset, so an object that Go creates never gets the default %s",
				phrase.Abbreviate(prover.ShortJSON(sent)), f.Name, phrase.Abbreviate(prover.ShortJSON(wanted))),
			Hint:      "make the field a pointer, with omitempty",
			Hardening: n.Schema.Type != "string" || f.Required() || p.Usage.IsKindUsed(n.Version.Kind) && !p.Usage.Builds(f.Struct),
		}
		if sent == "" && !f.HoldsStruct() && !f.Required() {
			finding.Hint = "add omitempty to its tag"
			finding.Fix = edit.Unsafe("makes Go leave the field out while it is unset", edit.SetJSONTag(f, f.Tag.Value+",omitempty"))
		}
		finding.Cause = report.SharedCause{Subject: f.QualifiedName() + "; " + finding.Hint, Cause: report.Cause{
			Message: "Go sends these fields even when they are unset, so an object that Go creates never gets their defaults",
			Hint:    "let Go leave each field out, as listed",
		}}
		if example := p.Prover.At(n).ExampleGoValueKeepsDefaultAway(sent); example != nil {
			p.ReportIfProven(f.Place(), example, finding)
		}
		return
	}
}
