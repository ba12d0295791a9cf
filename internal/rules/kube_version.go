package rules

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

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
		Schema: func(p *Pass) {
			if p.Release == apiserver.Newest() {
				return
			}
			checked := map[string]bool{}
			for v := range p.ownVersions() {
				for _, m := range v.Type.Markers.All(markers.SelectableField) {
					p.needsRelease(p.PlaceOf(m), "a selectable field", apiserver.SelectableSince)
				}
				v.Root.Walk(func(n *api.Node) bool {
					// A field's rules are the same wherever its struct is used.
					if key := fmt.Sprintf("%p %v", n.Blame(), n.Schema.XValidations); n.Schema.XValidations != nil && !checked[key] {
						checked[key] = true
						checkRuleReleases(p, n)
					}
					return true
				})
			}
		},
	}
}

func (p *Pass) needsRelease(at api.Place, what string, since apiserver.Release) {
	if p.Release < since {
		p.ReportOnce(at, Finding{
			Message: fmt.Sprintf("%s needs Kubernetes %s, and the oldest supported cluster is %s", what, since, p.Release),
			Hint:    fmt.Sprintf("do without it, or raise --kube-version to %s", since),
		})
	}
}

func checkRuleReleases(p *Pass, n *api.Node) {
	known := map[apiserver.Release][]apiserver.Compiled{}
	problem := func(release apiserver.Release, i int) string {
		if _, ok := known[release]; !ok {
			known[release], _ = apiserver.CompileRules(n.Version.Root.Schema, n.Path(), release) // cel-rule reports a node that has no CEL type
		}
		if i >= len(known[release]) {
			return ""
		}
		return known[release][i].Problem
	}
	for i, rule := range n.Schema.XValidations {
		what, since := newestFeature(rule)
		if old := max(p.Release, apiserver.CELSince); problem(old, i) != "" && problem(apiserver.Newest(), i) == "" {
			first := old + 1
			for problem(first, i) != "" {
				first++
			}
			if first > since {
				what, since = "this rule ("+celProblem(problem(first-1, i))+")", first
				if name := celUnknownName.FindStringSubmatch(problem(first-1, i)); name != nil && name[1] != "undefined field" {
					what = "the CEL function " + name[2]
				}
			}
		}
		p.needsRelease(p.Locate(n, ruleMarkers(n, i)), what, since)
	}
}

func newestFeature(rule apiextensionsv1.ValidationRule) (string, apiserver.Release) {
	switch {
	case rule.OptionalOldSelf != nil:
		return "optionalOldSelf", apiserver.OptionalOldSelfSince
	case rule.Reason != nil || rule.FieldPath != "":
		return "a rule's reason or fieldPath", apiserver.ReasonSince
	case rule.MessageExpression != "":
		return "messageExpression", apiserver.MessageExprSince
	}
	return "a CEL rule", apiserver.CELSince
}
