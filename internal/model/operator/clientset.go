package operator

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/builtin"
	"github.com/crdlint/crdlint/internal/model/flow"
)

// This file recognises the requests of client-go's clientset, and of other clients that client-gen writes.

// subresourceMethod returns the request of a generated client's method that is for a subresource, such as UpdateScale. For any
// other method it returns the method's own name and no subresource.
func subresourceMethod(name string) (method, subresource string) {
	switch name {
	case "Bind":
		return "Create", "binding"
	case "Finalize":
		return "Update", "finalize"
	}
	for _, suffix := range []string{"Status", "Scale", "Token", "Approval", "EphemeralContainers", "Resize"} {
		if method, found := strings.CutSuffix(name, suffix); found {
			return method, strings.ToLower(suffix)
		}
	}
	return name, ""
}

func (m *Model) generatedClientRequest(call ssa.CallInstruction) (Request, bool) {
	method, subresource := subresourceMethod(flow.CalledName(call))
	verb, ok := VerbOf(method)
	r := Request{Verb: verb, Subresource: subresource, IsApply: method == "Apply", MayBeApply: method == "Apply", Client: flow.Receiver(call)}
	get, _, _ := types.LookupFieldOrMethod(r.Client.Type(), true, nil, "Get")
	if get, isMethod := get.(*types.Func); isMethod && get.Signature().Results().Len() > 0 {
		r.Generated = m.KindOf(get.Signature().Results().At(0).Type())
	}
	arguments := flow.Arguments(call)
	if method == "Patch" && len(arguments) > 2 {
		r.IsApply, r.MayBeApply = m.isApplyPatch(arguments[2])
		r.Subresource = m.namedSubresource(arguments[len(arguments)-1])
	}
	if kind := m.KindOf(arguments[1].Type()); kind != nil && kind == r.Generated {
		r.Object = arguments[1]
	}
	return r, ok && r.Generated != nil
}

// namedSubresource returns the subresource that some variadic arguments name, as those of a generated client's Patch do.
func (m *Model) namedSubresource(names ssa.Value) string {
	if flow.IsNil(names) {
		return ""
	}
	if items := m.Flow.ItemStores(names); len(items) == 1 {
		if name, isKnown := m.Flow.ResolveString(items[0].Val); isKnown {
			return name
		}
	}
	return AnySubresource
}

// podRequest recognises the requests for a subresource of a pod, whose methods take no options of metav1.
func (m *Model) podRequest(call ssa.CallInstruction) (Request, bool) {
	r := Request{Client: flow.Receiver(call)}
	switch name := flow.CalledName(call); {
	case flow.IsCallTo(call, "k8s.io/client-go/rest", "SubResource"):
		r = m.restRequestForPod(call)
	case !flow.IsCallTo(call, "k8s.io/client-go/kubernetes/typed"):
	case name == "GetLogs":
		r.Verb, r.Subresource = Get, "log"
	case slices.Contains([]string{"Evict", "EvictV1", "EvictV1beta1"}, name):
		r.Verb, r.Subresource = Create, "eviction"
	}
	if r.Verb == "" {
		return Request{}, false
	}
	r.Generated = builtInKind("Pod", func(builtin.Resource) bool { return true })
	return r, true
}

// restRequestForPod reads a chain such as RESTClient().Post().Resource("pods").Name(name).SubResource("exec") backwards from
// its call of SubResource. The result has no verb if the chain is of another form.
func (m *Model) restRequestForPod(last ssa.CallInstruction) Request {
	isForPods := false
	for call := ProducingCall(flow.Receiver(last)); call != nil && flow.Receiver(call) != nil; call = ProducingCall(flow.Receiver(call)) {
		switch flow.CalledName(call) {
		case "Resource":
			resource, _ := m.Flow.ResolveString(flow.Arguments(call)[0])
			isForPods = resource == "pods"
		case "Post":
			if isForPods && api.IsNamed(flow.Receiver(call).Type(), "k8s.io/client-go/rest", "Interface") {
				return Request{Verb: Create, Subresource: m.namedSubresource(flow.Arguments(last)[0]), Client: flow.Receiver(call)}
			}
		}
	}
	return Request{}
}
