package kinds

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/builtin"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/example"
)

func shadowedName() rules.Rule {
	return rules.Rule{
		Name: "shadowed-name", Group: rules.Silent, Severity: report.Warning,
		Summary: "A built-in resource has one of a kind's names.",
		Details: "kubectl prefers the built-in one, so `kubectl get NAME` lists that, and `kubectl delete NAME` deletes it. " +
			"A plural or singular is not reported if the kind has a short name that works.",
		Bad:  example.Kind("+kubebuilder:resource:shortName=ds"),
		Good: example.Kind("+kubebuilder:resource:shortName=wdg"),
		Check: rules.OnAPI(func(p *rules.Pass) {
			for _, kind := range p.Kinds {
				if kind.CRD != nil {
					checkShadowing(p, kind)
				}
			}
		}),
	}
}

func checkShadowing(p *rules.Pass, kind *api.Kind) {
	names := kind.CRD.Spec.Names
	shadowed := func(name, hint string) bool {
		builtIn := builtin.PluralOf(name)
		if builtIn != "" {
			p.ReportOnce(p.PlaceForFinding(kind.MainVersion().Root, append(kind.MainVersion().Type.Markers.AllActive(markers.Resource), kind.Markers(markers.Resource, name)...)), rules.Finding{
				Message: fmt.Sprintf("kubectl get %s lists the built-in %s, not the %s objects of %s", name, builtIn, kind.Name, kind.Group),
				Hint:    hint,
			})
		}
		return builtIn != ""
	}
	for _, name := range names.ShortNames {
		shadowed(name, "choose another shortName")
	}
	if names.ShortNames == nil {
		hint := "give the kind a shortName of its own in +kubebuilder:resource; until then users must write " + kind.CRD.Name
		_ = shadowed(names.Plural, hint) || shadowed(names.Singular, hint)
	}
}
