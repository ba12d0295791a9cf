package operator

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
)

// ClientOrigin is where a client comes from, which decides whose permissions it uses and whether it reads through a cache.
type ClientOrigin int

const (
	// UnknownOrigin is a client whose creation is not visible, or that has several origins. It is assumed to use the
	// manager's role.
	UnknownOrigin ClientOrigin = iota
	// Cached is the manager's client or cache, which answers reads from informers.
	Cached
	// Direct is a client with the manager's credentials that reads from the server.
	Direct
	// Foreign is a client that may use other credentials, or talk to another cluster. Its calls are not checked.
	Foreign
)

// OriginOf returns where a client or a cache comes from.
func (m *Model) OriginOf(client ssa.Value) ClientOrigin {
	found := map[ClientOrigin]bool{}
	for _, source := range m.firstSources(client, m.credentialSources) {
		found[m.originOfSource(source)] = true
	}
	switch {
	case found[Foreign]:
		return Foreign
	case len(found) > 1:
	case found[Cached]:
		return Cached
	case found[Direct]:
		return Direct
	}
	return UnknownOrigin
}

// firstSources returns the values that v comes from, other than nil. If madeFrom returns earlier values for one of them, the
// search goes on from those instead.
func (m *Model) firstSources(v ssa.Value, madeFrom func(ssa.Value) []ssa.Value) (first []ssa.Value) {
	seen := map[ssa.Value]bool{}
	for pending := []ssa.Value{v}; len(pending) > 0; pending = pending[1:] {
		for _, source := range m.Flow.Sources(pending[0], nil) {
			if seen[source.Value] || flow.IsNil(source.Value) {
				continue
			}
			seen[source.Value] = true
			if earlier := madeFrom(source.Value); earlier != nil {
				pending = append(pending, earlier...)
			} else {
				first = append(first, source.Value)
			}
		}
	}
	return first
}

// credentialSources returns the clients or REST configurations from which client gets its credentials, or nil. For a parameter,
// they are the arguments that callers pass.
func (m *Model) credentialSources(client ssa.Value) []ssa.Value {
	if parameter, ok := client.(*ssa.Parameter); ok {
		return m.Flow.IndirectArguments(parameter)
	}
	switch call := ProducingCall(client); {
	case call == nil:
	case flow.Receiver(call) != nil && isGeneratedGetter(call):
		return []ssa.Value{flow.Receiver(call)}
	case flow.Receiver(call) == nil && len(call.Call.Args) > 0 && isClientOrConfig(call.Call.Args[0].Type()):
		return call.Call.Args[:1]
	}
	return nil
}

// managerOf follows a chain such as NewControllerManagedBy(mgr).For(...) back from the given call, and returns the
// manager, or nil.
func managerOf(watch ssa.CallInstruction) ssa.Value {
	for call := watch; ; {
		before := flow.Receiver(call)
		if before == nil && len(call.Common().Args) > 0 {
			before = call.Common().Args[0]
		}
		if before == nil || api.IsNamed(before.Type(), Runtime+"/pkg/manager", "Manager") {
			return before
		}
		earlier := ProducingCall(flow.Concrete(before))
		if earlier == nil {
			return nil
		}
		call = earlier
	}
}

// isOfAnotherCluster reports whether manager is created during a reconcile. Such a manager is assumed to connect to
// another cluster, which the reconciled object describes. It returns false for nil.
func (m *Model) isOfAnotherCluster(manager ssa.Value) bool {
	return manager != nil && slices.ContainsFunc(m.Flow.Sources(manager, nil), func(source flow.Source) bool {
		call := ProducingCall(source.Value)
		return call != nil && MakesManager(call) && slices.Contains(m.reconciling(), call.Parent())
	})
}

func (m *Model) originOfSource(source ssa.Value) ClientOrigin {
	_, isMade := source.(*ssa.Alloc)
	switch call := ProducingCall(source); {
	case call == nil && !isMade:
		return UnknownOrigin
	case call == nil, IsManagerCall(call, flow.CalledName(call)) && m.isOfAnotherCluster(flow.Receiver(call)):
	case IsManagerCall(call, "GetClient", "GetCache", "GetFieldIndexer"):
		return Cached
	case IsManagerCall(call, "GetAPIReader", "GetConfig"), flow.IsCallTo(call, Runtime, "GetConfig", "GetConfigOrDie"):
		return Direct
	}
	return Foreign
}

// isGeneratedGetter reports whether call selects a part of a generated clientset, as CoreV1() and Pods(namespace) do.
func isGeneratedGetter(call *ssa.Call) bool {
	has := func(t types.Type, method string) bool {
		found, _, _ := types.LookupFieldOrMethod(t, true, nil, method)
		return found != nil
	}
	return has(flow.Receiver(call).Type(), "RESTClient") || has(flow.Receiver(call).Type(), "Discovery")
}

func isClientOrConfig(t types.Type) bool {
	return api.IsNamed(api.Deref(t), "k8s.io/client-go/rest", "Config") || api.IsNamed(t, Runtime+"/pkg/client", "Client")
}

// Makers returns the calls that may have created a manager or a client, or the manager that a client, cache or indexer is
// from. It returns nil unless all of those calls are known.
func (m *Model) Makers(v ssa.Value) (makers []ssa.CallInstruction) {
	for _, source := range m.firstSources(v, m.managerSources) {
		call := ProducingCall(source)
		if call == nil || !MakesManager(call) && !MakesClient(call) {
			return nil
		}
		makers = append(makers, call)
	}
	return makers
}

// managerSources returns the manager that a client, cache or indexer is taken from, or nil. For a parameter, it returns the
// arguments that callers pass.
func (m *Model) managerSources(v ssa.Value) []ssa.Value {
	if parameter, ok := v.(*ssa.Parameter); ok {
		return m.Flow.IndirectArguments(parameter)
	}
	if call := ProducingCall(v); call != nil && IsManagerCall(call, "GetClient", "GetAPIReader", "GetCache", "GetFieldIndexer") {
		return []ssa.Value{flow.Receiver(call)}
	}
	return nil
}

// MakesClient reports whether a call creates a client of controller-runtime.
func MakesClient(call ssa.CallInstruction) bool {
	return flow.IsCallTo(call, Runtime+"/pkg/client", "New", "NewWithWatch") && len(flow.Arguments(call)) == 2
}
