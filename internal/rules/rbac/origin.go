package rbac

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// clientOrigin is where a client comes from, which decides whose permissions it uses and whether it reads through a cache.
type clientOrigin int

const (
	// unknownOrigin is a client whose creation is not visible, or that has several origins. It is assumed to use the
	// manager's role.
	unknownOrigin clientOrigin = iota
	// cached is the manager's client or cache, which answers reads from informers.
	cached
	// direct is a client with the manager's credentials that reads from the server.
	direct
	// foreign is a client that may use other credentials, or talk to another cluster. Its calls are not checked.
	foreign
)

func (r permissionFinder) originOf(client ssa.Value) clientOrigin {
	found := map[clientOrigin]bool{}
	seen := map[ssa.Value]bool{}
	for pending := []ssa.Value{client}; len(pending) > 0; pending = pending[1:] {
		for _, source := range r.Flow.Sources(pending[0], nil) {
			if seen[source.Value] || flow.IsNil(source.Value) {
				continue
			}
			seen[source.Value] = true
			if earlier := r.credentialSources(source.Value); earlier != nil {
				pending = append(pending, earlier...)
			} else {
				found[r.originOfSource(source.Value)] = true
			}
		}
	}
	switch {
	case found[foreign]:
		return foreign
	case len(found) > 1:
	case found[cached]:
		return cached
	case found[direct]:
		return direct
	}
	return unknownOrigin
}

// credentialSources returns the clients or REST configurations from which client gets its credentials, or nil. For a parameter,
// they are the arguments that callers pass.
func (r permissionFinder) credentialSources(client ssa.Value) []ssa.Value {
	if parameter, ok := client.(*ssa.Parameter); ok {
		return r.Flow.ArgumentsViaInterfaces(parameter)
	}
	switch call := operator.ProducingCall(client); {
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
		if before == nil || api.IsNamed(before.Type(), operator.Runtime+"/pkg/manager", "Manager") {
			return before
		}
		earlier := operator.ProducingCall(flow.Concrete(before))
		if earlier == nil {
			return nil
		}
		call = earlier
	}
}

// isOfAnotherCluster reports whether manager is created during a reconcile. Such a manager is assumed to connect to
// another cluster, which the reconciled object describes. It returns false for nil.
func (r permissionFinder) isOfAnotherCluster(manager ssa.Value) bool {
	return manager != nil && slices.ContainsFunc(r.Flow.Sources(manager, nil), func(source flow.Source) bool {
		call := operator.ProducingCall(source.Value)
		return call != nil && operator.MakesManager(call) && slices.Contains(r.reconciling, call.Parent())
	})
}

func (r permissionFinder) originOfSource(source ssa.Value) clientOrigin {
	_, isMade := source.(*ssa.Alloc)
	switch call := operator.ProducingCall(source); {
	case call == nil && !isMade:
		return unknownOrigin
	case call == nil, operator.IsManagerCall(call, flow.CalledName(call)) && r.isOfAnotherCluster(flow.Receiver(call)):
	case operator.IsManagerCall(call, "GetClient", "GetCache"):
		return cached
	case operator.IsManagerCall(call, "GetAPIReader", "GetConfig"), flow.IsCallTo(call, operator.Runtime, "GetConfig", "GetConfigOrDie"):
		return direct
	}
	return foreign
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
	return api.IsNamed(api.Deref(t), "k8s.io/client-go/rest", "Config") || api.IsNamed(t, operator.Runtime+"/pkg/client", "Client")
}
