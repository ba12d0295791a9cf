package kinds

import (
	"fmt"
	"regexp"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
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
		Check: rules.OnAPI(func(p *rules.Pass) {
			for v := range walk.Versions(p) {
				m := v.Type.Markers.Get(markers.Scale)
				if m == nil || m.Value.(crdmarkers.SubresourceScale).SelectorPath != nil {
					continue
				}
				if selector := nearestSelectorPath(v, m.Value.(crdmarkers.SubresourceScale).StatusPath); selector != "" {
					argument := ",selectorpath=." + selector
					p.Report(p.PlaceOf(m), rules.Finding{
						Message: fmt.Sprintf("the scale subresource has no selector, though .%s holds one, so an autoscaler cannot find the pods", selector),
						Hint:    "add " + argument,
						Fix:     edit.Unsafe("puts the selector in the scale subresource", edit.RewriteMarker(m, m.Text+argument)),
					})
				}
			}
		}),
	}
}

var podSelector = regexp.MustCompile(`(?i)^(hpa|scale|pod|target)*(label)?selector(string)?$`)

// nearestSelectorPath returns the path of a string field in the status whose name suggests a pod selector, or "". The replicas
// argument is the path of the status's replica count. The search starts among the siblings of that field, and continues
// in each enclosing object up to the status.
func nearestSelectorPath(v *api.Version, replicas string) string {
	found, _ := schemapath.FollowJSONPath(replicas, v.Root.Schema) // a path that does not parse yields the root, so nothing is found
	for n := v.Root.Descend(found.Path); n.InStatus(); n = n.Parent {
		for step, child := range schemapath.Children(n.Schema) {
			if child.Type == "string" && podSelector.MatchString(step.Name) {
				return n.Path().Join(step).String()
			}
		}
	}
	return ""
}
