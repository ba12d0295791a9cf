package objects

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/report"
)

// BrokenCall is why the API server cannot call a webhook through a Service of an installation.
type BrokenCall struct {
	// Field is the field of the reference to the Service that is wrong. What names what is called, and what is wrong with it.
	Field, What, Hint string
	// LacksService means that the installation has no Service of that name.
	LacksService bool
}

// CheckServiceCall follows a webhook's reference to a Service, which has a nil port for the default.
func (in *Installation) CheckServiceCall(namespace, name string, port *int32) (problem BrokenCall, isBroken bool) {
	named := lists.Filter(in.Services(), func(s Service) bool { return s.GetName() == name })
	i := slices.IndexFunc(named, func(s Service) bool { return MayBeSameNamespace(in.NamespaceOf(s.Object), namespace) })
	switch {
	case i >= 0:
		const defaultPort = 443
		return in.checkPort(named[i], *cmp.Or(port, new(int32(defaultPort))))
	case named != nil:
		return BrokenCall{Field: "namespace", What: fmt.Sprintf("the Service %s in the namespace %s, where %s does not have it", name, namespace, in.Name), Hint: "give both the same namespace"}, true
	case in.IsPartial || in.SwitchedOff.MayHave("Service", name):
		return problem, false
	}
	hint := "add that Service"
	if others := lists.Map(in.Services(), func(s Service) string { return s.GetName() }); others != nil {
		hint += ", or correct the name; the installation has " + report.ShortSeries(others, "other Service")
	}
	return BrokenCall{Field: "name", What: fmt.Sprintf("the Service %s, which %s does not have", name, in.Name), Hint: hint, LacksService: true}, true
}

func (in *Installation) checkPort(service Service, port int32) (problem BrokenCall, isBroken bool) {
	ports := service.Spec.Ports
	i := slices.IndexFunc(ports, func(p corev1.ServicePort) bool { return p.Port == port })
	switch {
	case service.Spec.Type == corev1.ServiceTypeExternalName || i < 0 && in.SwitchedOff.MentionsIn(service.File.Name, "port:"):
		return problem, false
	case i < 0:
		numbers := lists.Map(ports, func(p corev1.ServicePort) string { return fmt.Sprint(p.Port) })
		return BrokenCall{
			Field: "port", What: fmt.Sprintf("the port %d of the Service %s, which has no such port", port, service.GetName()),
			Hint: "add that port to the Service, or call one that it has: " + cmp.Or(report.Series(numbers, "or"), "none"),
		}, true
	}
	target := ports[i].TargetPort
	selected := lists.Filter(in.Workloads(), func(w Workload) bool {
		return labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(w.Pod.Labels))
	})
	hasTarget := func(w Workload) bool {
		return in.SwitchedOff.MentionsIn(w.File.Name, "containerPort") || slices.ContainsFunc(w.Pod.Spec.Containers, func(c corev1.Container) bool {
			return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == target.StrVal })
		})
	}
	if selected == nil && !in.IsPartial && !in.SwitchedOff.Mentions("containers:") && len(in.Workloads()) == 1 {
		return BrokenCall{
			Field: "name", What: fmt.Sprintf("the Service %s, whose selector does not match the pods of %s", service.GetName(), in.Workloads()[0].KindAndName()),
			Hint: "give the Service's selector the labels of the pod template",
		}, true
	}
	if target.Type != intstr.String || selected == nil || slices.ContainsFunc(selected, hasTarget) {
		return problem, false
	}
	return BrokenCall{
		Field: "name", What: fmt.Sprintf("the Service %s, whose target port %s is not a port of %s", service.GetName(), target.StrVal, selected[0].KindAndName()),
		Hint: "give a port of the container that name, or write its number as the Service's targetPort",
	}, true
}
