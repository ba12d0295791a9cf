package rules

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
)

func kubeVersion() Rule {
	const field = "\n// +kubebuilder:validation:MaxLength=45\nAddress string `json:\"address\"`"
	return Rule{
		Rule: report.Rule{
			Name: "kube-version", Group: report.Server, Severity: report.Error,
			Summary: "The CRD needs a newer Kubernetes than `--kube-version`.",
			Details: "A server accepts in a new CRD the CEL libraries of the release before it. The rule also covers CEL itself, `messageExpression`, " +
				"`reason`, `fieldPath`, `optionalOldSelf` and selectable fields. The examples are for `--kube-version 1.30`.",
			Bad:  "// +kubebuilder:validation:XValidation:rule=\"isIP(self)\"" + field,
			Good: "// +kubebuilder:validation:Format=ipv4" + field,
		},
		Check: func(p *Pass) {
			if p.Release == apiserver.Newest() {
				return
			}
			checked := map[string]bool{}
			for v := range p.ownVersions() {
				for _, m := range v.Type.Markers.All(markers.SelectableField) {
					p.needsRelease(p.PlaceOf(m), apiserver.SelectableFields())
				}
				v.Root.Walk(func(n *api.Node) bool {
					// A field's rules are the same wherever its struct is used.
					if key := fmt.Sprintf("%p %v", n.Blame(), n.Schema.XValidations); n.Schema.XValidations != nil && !checked[key] {
						checked[key] = true
						for i, need := range p.Release.RuleNeeds(v.Root.Schema, n.Path()) {
							p.needsRelease(p.Locate(n, n.RuleMarkers(i)), need)
						}
					}
					return true
				})
			}
		},
	}
}

func (p *Pass) needsRelease(at api.Place, need apiserver.Need) {
	if p.Release < need.Since {
		message, hint := need.Describe(p.Release)
		p.ReportOnce(at, Finding{Message: message, Hint: hint})
	}
}
