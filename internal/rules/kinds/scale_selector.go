package kinds

import (
	"fmt"
	"regexp"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/edit"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/rules/walk"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func scaleSelector() rules.Rule {
	scale := func(selector string) string {
		return example.KindWith("Spec   Count `json:\"spec\"`\n\tStatus Count `json:\"status,omitempty\"`", markers.StatusLine,
			"+kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas"+selector) +
			"\n\ntype Count struct {\n\tReplicas int32  `json:\"replicas\"`\n\tSelector string `json:\"selector,omitempty\"`\n}"
	}
	return rules.Rule{
		Name: "scale-selector", Group: rules.Silent, Severity: report.Warning,
		Summary: "The status has a selector, but the scale subresource does not name it.",
		Details: "A HorizontalPodAutoscaler finds the pods through the selector of `/scale`, and refuses a target that has none.",
		Bad:     scale(""),
		Good:    scale(",selectorpath=.status.selector"),
		Check: func(p *rules.Pass) {
			for v := range walk.Versions(p) {
				m, status := v.Type.Markers.Get(markers.Scale), statusOf(v)
				if m == nil || status == nil || m.Value.(crdmarkers.SubresourceScale).SelectorPath != nil {
					continue
				}
				for step, child := range schemapath.Children(status.Schema) {
					if child.Type != "string" || !podSelector.MatchString(step.Name) {
						continue
					}
					argument := ",selectorpath=.status." + step.Name
					p.ReportOnce(p.PlaceOf(m), rules.Finding{
						Message: fmt.Sprintf("the scale subresource has no selector, though .status.%s holds one, so an autoscaler cannot find the pods", step.Name),
						Hint:    "add " + argument,
						Fix:     edit.Unsafe("puts the selector in the scale subresource", edit.Rewrite(m, m.Text+argument)),
					})
				}
			}
		},
	}
}

var podSelector = regexp.MustCompile(`(?i)^(hpa|scale|pod|target)*(label)?selector(string)?$`)
