package rbac

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/flow"
	"github.com/crdlint/crdlint/internal/operator"
)

// need is what one call asks of the role.
type need struct {
	kind        *operator.Kind
	subresource string
	// verbs are all needed, unless the role has all of instead.
	verbs, instead []operator.Verb
	why            reason
	call           ssa.CallInstruction
}

type reason int

const (
	requests reason = iota
	watches
	readsCache
	ownsObjects
)

// origin is where a client comes from.
type origin int

const (
	// unseen is a client that the code at hand is given, and so is taken for the manager's.
	unseen origin = iota
	cached
	direct
	// foreign is a client that may act as someone else, or in another cluster.
	foreign
)

// needReader finds the needs of calls.
type needReader struct {
	*operator.Model
	// bypassesCache means that the manager's client is set up to read some kinds from the server.
	bypassesCache bool
}

func newNeedReader(m *operator.Model) needReader {
	r := needReader{Model: m}
	for _, function := range m.Flow.Functions {
		for address := range flow.Instructions[*ssa.FieldAddr](function) {
			field := flow.FieldStep(address.X.Type(), address.Field).Field
			if field != nil && flow.Below(field.Pkg(), operator.Runtime) && slices.Contains([]string{"DisableFor", "ClientDisableCacheFor", "NewClient"}, field.Name()) {
				r.bypassesCache = true
			}
		}
	}
	return r
}

func (r needReader) needsOf(call ssa.CallInstruction) (needs []need) {
	add := func(kinds []*operator.Kind, n need) {
		for _, kind := range kinds {
			// Every user may ask about itself, as with a SelfSubjectAccessReview.
			if kind.HasGroup && (kind.Custom || !strings.HasPrefix(kind.Name(), "Self")) {
				n.kind, n.call = kind, call
				needs = append(needs, n)
			}
		}
	}
	if object := operator.Watched(call); object != nil {
		add(r.KindsIn(object), need{verbs: []operator.Verb{operator.List, operator.Watch}, why: watches})
	}
	if owner := blockingOwner(call); owner != nil {
		add(r.KindsIn(owner), need{subresource: "finalizers", verbs: []operator.Verb{operator.Update}, why: ownsObjects})
	}
	if upsert, ok := operator.UpsertOf(call); ok && r.originOf(upsert.Client) != foreign {
		add(r.KindsIn(upsert.Object), r.needToRead(operator.Get, r.originOf(upsert.Client)))
		add(r.KindsIn(upsert.Object), need{verbs: []operator.Verb{operator.Create, upsert.Verb}})
	}
	request, ok := r.RequestOf(call)
	if !ok || request.Subresource == operator.AnySubresource || dependsOnCaller(call, request) {
		return needs
	}
	switch from, reads := r.originOf(request.Client), request.Verb == operator.Get || request.Verb == operator.List; {
	case from == foreign:
	case reads && request.Subresource == "" && request.Generated == nil:
		add(r.KindsOf(request), r.needToRead(request.Verb, from))
	default:
		add(r.KindsOf(request), need{subresource: request.Subresource, verbs: []operator.Verb{request.Verb}})
	}
	return needs
}

// dependsOnCaller reports whether a helper that takes any object makes a request only if a flag tells it to.
func dependsOnCaller(call ssa.CallInstruction, request operator.Request) bool {
	if request.Object == nil || !types.IsInterface(flow.Concrete(request.Object).Type()) {
		return false
	}
	for block := call.Block().Idom(); block != nil; block = block.Idom() {
		if test, ok := block.Instrs[len(block.Instrs)-1].(*ssa.If); ok {
			if _, isFlag := test.Cond.(*ssa.Parameter); isFlag {
				return true
			}
		}
	}
	return false
}

// needToRead knows that the manager's client answers from a cache, which lists and watches the whole kind.
func (r needReader) needToRead(verb operator.Verb, from origin) need {
	fillCache := []operator.Verb{operator.List, operator.Watch}
	switch {
	case from == direct:
		return need{verbs: []operator.Verb{verb}}
	case from == cached && !r.bypassesCache:
		return need{verbs: fillCache, why: readsCache}
	}
	return need{verbs: []operator.Verb{verb}, instead: fillCache}
}

// blockingOwner returns the owner of a reference with blockOwnerDeletion that a call makes, or nil.
func blockingOwner(call ssa.CallInstruction) ssa.Value {
	arguments := flow.Arguments(call)
	hasOptions := len(arguments) == 4 && !flow.IsNil(arguments[3])
	if flow.Calls(call, operator.Runtime, "SetControllerReference") && !hasOptions || flow.Calls(call, api.MetaV1, "NewControllerRef") {
		return arguments[0]
	}
	return nil
}

func (r needReader) originOf(client ssa.Value) origin {
	found := map[origin]bool{}
	seen := map[ssa.Value]bool{}
	for pending := []ssa.Value{client}; len(pending) > 0; pending = pending[1:] {
		for _, source := range r.Flow.Sources(pending[0], nil) {
			if seen[source.Value] || flow.IsNil(source.Value) {
				continue
			}
			seen[source.Value] = true
			if earlier := r.madeFrom(source.Value); earlier != nil {
				pending = append(pending, earlier...)
			} else {
				found[originOfSource(source.Value)] = true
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
	return unseen
}

// callOf returns the call that a value is a result of, or nil.
func callOf(v ssa.Value) *ssa.Call {
	if result, ok := v.(*ssa.Extract); ok {
		v = result.Tuple
	}
	call, _ := v.(*ssa.Call)
	return call
}

// madeFrom returns the clients or configurations that a client acts as, or nil.
func (r needReader) madeFrom(client ssa.Value) []ssa.Value {
	if parameter, ok := client.(*ssa.Parameter); ok {
		return r.Flow.InvokedWith(parameter)
	}
	switch call := callOf(client); {
	case call == nil:
	case flow.Receiver(call) != nil && isGeneratedGetter(call):
		return []ssa.Value{flow.Receiver(call)}
	case flow.Receiver(call) == nil && len(call.Call.Args) > 0 && isClientOrConfig(call.Call.Args[0].Type()):
		return call.Call.Args[:1]
	}
	return nil
}

func originOfSource(source ssa.Value) origin {
	_, isMade := source.(*ssa.Alloc)
	switch call := callOf(source); {
	case call == nil && !isMade:
		return unseen
	case call == nil:
	case operator.IsManagerCall(call, "GetClient", "GetCache"):
		return cached
	case operator.IsManagerCall(call, "GetAPIReader", "GetConfig"), flow.Calls(call, operator.Runtime, "GetConfig", "GetConfigOrDie"):
		return direct
	}
	return foreign
}

// isGeneratedGetter reports whether a call is a step such as CoreV1() or Pods(namespace).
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
