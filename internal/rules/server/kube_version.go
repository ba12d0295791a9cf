package server

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

func kubeVersion() rules.Rule {
	const field = "\n// +kubebuilder:validation:MaxLength=45\nAddress string `json:\"address\"`"
	return rules.Rule{
		Name: "kube-version", Group: rules.Server, Severity: report.Error,
		Summary: "The CRD needs a newer Kubernetes than `--kube-version`.",
		Details: "In a new CRD, a server accepts only the CEL libraries that the previous Kubernetes release already had. The rule also covers CEL itself, `messageExpression`, " +
			"`reason`, `fieldPath`, `optionalOldSelf`, selectable fields, and the rules whose cost an older server estimates higher. " +
			"The examples are for `--kube-version 1.30`.",
		Bad:  "// +kubebuilder:validation:XValidation:rule=\"isIP(self)\"" + field,
		Good: "// +kubebuilder:validation:Format=ipv4" + field,
		Check: rules.OnAPI(func(p *rules.Pass) {
			if p.Release == apiserver.Newest() {
				return
			}
			reportRulesTooCostlyFor(p, p.Release, "raise --kube-version to %s")
			checked := map[string]bool{}
			for v := range walk.Versions(p) {
				for _, m := range v.Type.Markers.AllActive(markers.SelectableField) {
					reportIfReleaseTooOld(p, p.PlaceOf(m), apiserver.SelectableFieldsNeed())
				}
				v.Root.Walk(func(n *api.Node) bool {
					// A field has the same CEL rules wherever its struct is used, so check each field only once.
					if key := fmt.Sprintf("%p %v", n.EditableDecl(), n.Schema.XValidations); n.Schema.XValidations != nil && !checked[key] {
						checked[key] = true
						for i, need := range p.Release.RuleNeeds(v.Root.Schema, n.Path()) {
							reportIfReleaseTooOld(p, p.PlaceForFinding(n, n.RuleMarkers(i)), need)
						}
					}
					return true
				})
			}
		}),
	}
}

func reportIfReleaseTooOld(p *rules.Pass, at api.Place, need apiserver.Need) {
	if p.Release < need.Since {
		message, hint := need.Describe(p.Release)
		p.ReportOnce(at, rules.Finding{Message: message, Hint: hint})
	}
}

func olderServer() rules.Rule {
	const example = "// +kubebuilder:validation:MaxItems=%d\n// +kubebuilder:validation:items:MaxLength=63\nPeers []string `json:\"peers\"`\n\n" +
		"// +kubebuilder:validation:XValidation:rule=\"self.spec.peers.all(p, p.startsWith(self.metadata.name))\"\n" +
		"type Widget struct {\n\tmetav1.TypeMeta   `json:\",inline\"`\n\tmetav1.ObjectMeta `json:\"metadata,omitempty\"`\n\tSpec WidgetSpec `json:\"spec\"`\n}"
	return rules.Rule{
		Name: "older-server", Group: rules.Silent, Severity: report.Warning,
		Summary: "Only the newest Kubernetes accepts the cost of a CEL rule, and the project names no `--kube-version`.",
		Details: "Before 1.37, a server assumes that `metadata.name` may be 3 MiB long, whatever the schema says. With `--kube-version` or `kubeVersion` " +
			"this rule is silent: an older release makes it a `kube-version` error, and 1.37 makes it no finding at all.",
		Bad: fmt.Sprintf(example, 64), Good: fmt.Sprintf(example, 16),
		Check: rules.OnAPI(func(p *rules.Pass) {
			if !p.ReleaseIsSet {
				reportRulesTooCostlyFor(p, p.ReleaseForCosts(), `if you support no older cluster, set kubeVersion: "%s" in .crdlint.yaml`)
			}
		}),
	}
}

// reportRulesTooCostlyFor reports the CEL rules whose estimated cost is over the limit in the given release. raiseFormat is the
// end of the hint, which suggests a newer release. Its %s stands for the first release that accepts the rule.
func reportRulesTooCostlyFor(p *rules.Pass, release apiserver.Release, raiseFormat string) {
	for v := range walk.Versions(p) {
		for _, need := range release.CostOverruns(v.Root.Schema) {
			n := v.Root.Descend(need.Path)
			message, hint := need.Describe()
			p.ReportOnce(p.PlaceForFinding(n, n.RuleMarkers(need.Index)), rules.Finding{Message: message, Hint: hint + "; or " + fmt.Sprintf(raiseFormat, need.Since)})
		}
	}
}
