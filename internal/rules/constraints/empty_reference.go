package constraints

import (
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

func emptyReference() rules.Rule {
	const field = "Secret corev1.LocalObjectReference `json:\"secret\"`"
	const guard = `+kubebuilder:validation:XValidation:rule="has(self.name) && size(self.name) > 0",message="name is required"`
	return rules.Rule{
		Name: "empty-reference", Group: rules.Hardening, Severity: report.Warning,
		Summary: "A required `LocalObjectReference` accepts `{}`.",
		Details: "Kubernetes declares its `name` as optional, so requiring the reference does not require a name. The controller then looks for an object whose name is empty.",
		Bad:     field,
		Good:    "// " + guard + "\n" + field,
		Check: rules.OnAPI(func(p *rules.Pass) {
			for f := range walk.Fields(p) {
				if f.Inline() || !f.Required() || !f.Node.Expr.Is("k8s.io/api/core/v1", "LocalObjectReference") {
					continue
				}
				for n := range walk.UsesOutsideStatus(p, &f.Decl) {
					if example := p.Prover.At(n).ExampleAccepted(map[string]any{}); example != nil {
						p.ReportIfProven(f.Place(), example, rules.Finding{
							Message: f.Name + " is required, but its name is not, so the server accepts a reference to nothing",
							Hint:    "add " + guard,
							Fix:     edit.Unsafe("makes the CRD refuse a reference without a name", edit.AddMarkers(&f.Decl, guard)),
						})
					}
					break
				}
			}
		}),
	}
}
