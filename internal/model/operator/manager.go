package operator

import (
	"cmp"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
)

// WatchedObject returns the object whose kind a call makes the manager's cache watch, such as the argument of For or Owns.
// It returns nil for any other call.
func (m *Model) WatchedObject(call ssa.CallInstruction) ssa.Value {
	var object ssa.Value
	switch arguments := flow.Arguments(call); {
	case IsWebhookBuilder(flow.Receiver(call)):
	case flow.IsCallTo(call, Runtime+"/pkg/builder", "For", "Owns", "Watches", "WatchesMetadata"):
		object = cmp.Or(objectOfOldSource(arguments[0]), arguments[0])
	case flow.IsCallTo(call, Runtime+"/pkg/controller", "Watch"):
		object = objectOfOldSource(arguments[0])
	case flow.IsCallTo(call, Runtime+"/pkg/client", "IndexField"), flow.IsCallTo(call, Runtime+"/pkg/cache", "IndexField"):
		// In recent releases of controller-runtime, client.FieldIndexer is an alias of an interface below pkg/cache.
		if m.OriginOf(flow.Receiver(call)) != Foreign {
			object = arguments[1]
		}
	case watchedCache(call) != nil:
		// A cache of unknown origin may belong to a different cluster.
		if origin := m.OriginOf(watchedCache(call)); origin == Cached || origin == Direct {
			object = arguments[1]
		}
	}
	if object == nil || m.isOfAnotherCluster(managerOf(call)) {
		return nil
	}
	return object
}

// ManagerOrCacheOf returns the cache or the manager that a call sets a watch or a webhook up with, or nil.
func ManagerOrCacheOf(call ssa.CallInstruction) ssa.Value {
	return cmp.Or(watchedCache(call), managerOf(call))
}

// watchedCache returns the cache that a call of source.Kind or GetInformer is given, or nil.
func watchedCache(call ssa.CallInstruction) ssa.Value {
	switch arguments := flow.Arguments(call); {
	case flow.IsCallTo(call, Runtime+"/pkg/source", "Kind", "TypedKind") && len(arguments) > 1:
		return arguments[0]
	case flow.IsCallTo(call, Runtime+"/pkg/cache", "GetInformer"):
		return flow.Receiver(call)
	}
	return nil
}

// objectOfOldSource returns the object in &source.Kind{Type: object}, which is how a watch names its kind before
// controller-runtime 0.15. It returns nil for any other value.
func objectOfOldSource(v ssa.Value) ssa.Value {
	literal, ok := flow.Concrete(v).(*ssa.Alloc)
	if !ok || !api.IsNamed(api.Deref(literal.Type()), Runtime+"/pkg/source", "Kind") || len(flow.FieldStores(literal, "Type")) != 1 {
		return nil
	}
	return flow.FieldStores(literal, "Type")[0].Val
}

// ReconciledKinds returns the kinds that any controller is set up for.
func (m *Model) ReconciledKinds() (kinds []*Kind) {
	for _, controller := range m.Controllers(&Program{Functions: m.Flow.Functions}) {
		kinds = append(kinds, controller.Kind)
	}
	return kinds
}

// MakesManager reports whether a call creates a manager.
func MakesManager(call ssa.CallInstruction) bool {
	return flow.IsCallTo(call, Runtime, "NewManager") || flow.IsCallTo(call, Runtime+"/pkg/manager", "New")
}

// IsManagerCall reports whether a call is to one of the named methods of controller-runtime's Manager.
func IsManagerCall(call ssa.CallInstruction, names ...string) bool {
	receiver := flow.Receiver(call)
	return receiver != nil && api.IsNamed(receiver.Type(), Runtime+"/pkg/manager", "Manager") && slices.Contains(names, flow.CalledName(call))
}

// IsWebhookBuilder reports whether a value, which may be nil, is a WebhookBuilder of controller-runtime.
func IsWebhookBuilder(v ssa.Value) bool {
	return v != nil && api.IsNamed(api.Deref(v.Type()), Runtime+"/pkg/builder", "WebhookBuilder")
}

// WebhookObject returns the object whose kind a call sets up webhooks for, as in NewWebhookManagedBy(mgr, &Widget{}), or
// nil.
func WebhookObject(call ssa.CallInstruction) ssa.Value {
	switch arguments := flow.Arguments(call); {
	case flow.IsCallTo(call, Runtime, "NewWebhookManagedBy", "WebhookManagedBy") && len(arguments) == 2:
		return arguments[1]
	case IsWebhookBuilder(flow.Receiver(call)) && flow.CalledName(call) == "For": // before controller-runtime 0.23
		return arguments[0]
	}
	return nil
}

// EventGroup returns the API group of the events that a call records. The call is to a recorder that sends its events to the
// server, or gives such a recorder to a dependency.
func (m *Model) EventGroup(call ssa.CallInstruction) (group string, isEvent bool) {
	var recorders []ssa.Value
	switch target := flow.CalledObject(call); {
	case target == nil:
	case call.Common().IsInvoke() && slices.Contains([]string{"Event", "Eventf", "AnnotatedEventf"}, target.Name()):
		recorders = []ssa.Value{flow.Receiver(call)}
	case !call.Common().IsInvoke():
		recorders = lists.Filter(call.Common().Args, func(v ssa.Value) bool { return isRecorder(v.Type()) && !m.IsOwn(target) })
	}
	for _, recorder := range recorders {
		for _, source := range m.Flow.Sources(recorder, nil) {
			if getter := ProducingCall(source.Value); getter != nil && m.sendsEvents(getter) {
				if api.IsNamed(getter.Type(), oldRecorders, "EventRecorder") || api.IsNamed(getter.Type(), oldRecorders, "EventRecorderLogger") {
					return "", true
				}
				return "events.k8s.io", true
			}
		}
	}
	return "", false
}

const oldRecorders = "k8s.io/client-go/tools/record"

func isRecorder(t types.Type) bool {
	return api.IsNamed(t, oldRecorders, "EventRecorder") || api.IsNamed(t, "k8s.io/client-go/tools/events", "EventRecorder")
}

// sendsEvents reports whether a call returns a recorder that writes to the manager's own cluster.
func (m *Model) sendsEvents(getter *ssa.Call) bool {
	if IsManagerCall(getter, "GetEventRecorderFor", "GetEventRecorder") {
		return !m.isOfAnotherCluster(flow.Receiver(getter))
	}
	if !flow.IsCallTo(getter, "k8s.io/client-go/tools", "NewRecorder") {
		return false
	}
	for call := range flow.Instructions[*ssa.Call](getter.Parent()) {
		if strings.HasPrefix(flow.CalledName(call), "StartRecordingToSink") {
			return true
		}
	}
	return false
}
