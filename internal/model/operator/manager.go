package operator

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
)

// WatchedObject returns the object whose kind a call makes the manager's cache watch, such as the argument of For or Owns.
// It returns nil for any other call.
func WatchedObject(call ssa.CallInstruction) ssa.Value {
	arguments := flow.Arguments(call)
	switch {
	case IsWebhookBuilder(flow.Receiver(call)):
	case flow.IsCallTo(call, Runtime+"/pkg/builder", "For", "Owns", "Watches", "WatchesMetadata"):
		return arguments[0]
	case flow.IsCallTo(call, Runtime+"/pkg/client", "IndexField"), flow.IsCallTo(call, Runtime+"/pkg/cache/cacheapi", "IndexField"):
		// In recent releases of controller-runtime, client.FieldIndexer is an alias of cacheapi.FieldIndexer.
		return arguments[1]
	case flow.IsCallTo(call, Runtime+"/pkg/source", "Kind", "TypedKind") && len(arguments) > 1:
		// Only the manager's own cache counts, because any other cache may belong to a different cluster.
		if cache, ok := flow.Concrete(arguments[0]).(*ssa.Call); ok && IsManagerCall(cache, "GetCache") {
			return arguments[1]
		}
	}
	return nil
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

// EventGroup returns the API group of the events that a call records, if it calls a recorder that comes from the manager.
func (m *Model) EventGroup(call ssa.CallInstruction) (group string, isEvent bool) {
	if !flow.IsCallTo(call, "k8s.io/client-go/tools", "Event", "Eventf", "AnnotatedEventf") || flow.Receiver(call) == nil {
		return "", false
	}
	for _, source := range m.Flow.Sources(flow.Receiver(call), nil) {
		switch getter := ProducingCall(source.Value); {
		case getter == nil:
		case IsManagerCall(getter, "GetEventRecorderFor"):
			return "", true
		case IsManagerCall(getter, "GetEventRecorder"):
			return "events.k8s.io", true
		}
	}
	return "", false
}
