package server

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/walk"
)

func kubeVersion() rules.Rule {
	const field = "\n// +kubebuilder:validation:MaxLength=45\nAddress string `json:\"address\"`"
	return rules.Rule{
		Name: "kube-version", Group: rules.Server, Severity: report.Error,
		Summary: "The CRD needs a newer Kubernetes than `--kube-version`.",
		Details: "A server accepts in a new CRD the CEL libraries of the release before it. The rule also covers CEL itself, `messageExpression`, " +
			"`reason`, `fieldPath`, `optionalOldSelf` and selectable fields. The examples are for `--kube-version 1.30`.",
		Bad:  "// +kubebuilder:validation:XValidation:rule=\"isIP(self)\"" + field,
		Good: "// +kubebuilder:validation:Format=ipv4" + field,
		Check: func(p *rules.Pass) {
			if p.Release == apiserver.Newest() {
				return
			}
			checked := map[string]bool{}
			for v := range walk.Versions(p) {
				for _, m := range v.Type.Markers.All(markers.SelectableField) {
					needsRelease(p, p.PlaceOf(m), apiserver.SelectableFields())
				}
				v.Root.Walk(func(n *api.Node) bool {
					// A field's rules are the same wherever its struct is used.
					if key := fmt.Sprintf("%p %v", n.Blame(), n.Schema.XValidations); n.Schema.XValidations != nil && !checked[key] {
						checked[key] = true
						for i, need := range p.Release.RuleNeeds(v.Root.Schema, n.Path()) {
							needsRelease(p, p.Locate(n, n.RuleMarkers(i)), need)
						}
					}
					return true
				})
			}
		},
	}
}

func needsRelease(p *rules.Pass, at api.Place, need apiserver.Need) {
	if p.Release < need.Since {
		message, hint := need.Describe(p.Release)
		p.ReportOnce(at, rules.Finding{Message: message, Hint: hint})
	}
}
