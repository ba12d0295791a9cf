package rbac

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// permissionFinder works out which permissions the code requires.
type permissionFinder struct {
	*operator.Model
	// bypassesCache means that the manager's client is configured to read some kinds directly from the server.
	bypassesCache bool
	// selectsAllByName means that the cache may be limited to one name for any kind. selected holds the kinds that have cache
	// options of their own, which may do so.
	selectsAllByName bool
	selected         []*operator.Kind
	// reconciled holds the kinds that have a controller, and listed those that any code lists.
	reconciled, listed []*operator.Kind
	// running holds the functions whose arguments to a shared helper count. If it is nil, all do.
	running map[*ssa.Function]bool
}

func newPermissionFinder(m *operator.Model) permissionFinder {
	r := permissionFinder{Model: m, reconciled: m.ReconciledKinds()}
	for _, function := range m.Flow.Functions {
		for call := range flow.Instructions[*ssa.Call](function) {
			if request, ok := m.RequestOf(call); ok && request.Verb == operator.List {
				r.listed = append(r.listed, m.RequestKinds(request, nil)...)
			}
		}
		for address := range flow.Instructions[*ssa.FieldAddr](function) {
			field := flow.FieldAt(address)
			if field == nil {
				continue
			}
			isOfRuntime := flow.IsInOrBelow(field.Pkg(), operator.Runtime)
			r.bypassesCache = r.bypassesCache || isOfRuntime && slices.Contains([]string{"DisableFor", "ClientDisableCacheFor", "NewClient"}, field.Name())
			r.selectsAllByName = r.selectsAllByName || isOfRuntime && slices.Contains([]string{"FieldSelector", "DefaultFieldSelector", "NewCache"}, field.Name()) &&
				!flow.IsInOrBelow(field.Pkg(), operator.Runtime+"/pkg/client")
		}
		for entry := range flow.Instructions[*ssa.MapUpdate](function) {
			if api.IsNamed(entry.Value.Type(), operator.Runtime+"/pkg/cache", "ByObject") {
				kinds := m.PossibleKinds(entry.Key)
				r.selected, r.selectsAllByName = append(r.selected, kinds...), r.selectsAllByName || kinds == nil
			}
		}
	}
	return r
}

func (r permissionFinder) kindsOf(object ssa.Value) []*operator.Kind {
	return r.PossibleKindsIn(object, r.running)
}

// needsOf returns the permissions that the instructions of a function require.
func (r permissionFinder) needsOf(function *ssa.Function) (needs []neededPermission) {
	for instruction := range flow.Instructions[ssa.Instruction](function) {
		found := r.needsOfOwnerReference(instruction)
		if call, ok := instruction.(ssa.CallInstruction); ok {
			found = slices.Concat(found, r.needsOfWatch(call), r.needsOfEvent(call), r.needsOfUpsert(call), r.needsOfRequest(call))
		}
		for _, n := range found {
			isSelected := slices.ContainsFunc(r.selected, func(kind *operator.Kind) bool { return kind.Group == n.group && kind.Plurals[0] == n.plurals[0] })
			if n.isCached() && !isSelected && !r.selectsAllByName {
				n.unnamed = n.verbs
			}
			n.at = instruction
			needs = append(needs, n)
		}
	}
	return needs
}

// on returns a copy of the permission for each of some kinds.
func (n neededPermission) on(kinds []*operator.Kind) (needs []neededPermission) {
	for _, kind := range kinds {
		// Every user may create a built-in "Self" kind, such as a SelfSubjectAccessReview, so no grant is needed.
		if kind.HasGroup && (kind.Custom || !strings.HasPrefix(kind.Name(), "Self")) {
			n.group, n.plurals, n.isClusterScoped = kind.Group, kind.Plurals, kind.IsClusterScoped
			needs = append(needs, n)
		}
	}
	return needs
}

func (r permissionFinder) needsOfWatch(call ssa.CallInstruction) []neededPermission {
	if object := r.WatchedObject(call); object != nil {
		return permissionToFillCache(watches).on(r.kindsOf(object))
	}
	return nil
}

func (r permissionFinder) needsOfEvent(call ssa.CallInstruction) []neededPermission {
	group, isEvent := r.EventGroup(call)
	if !isEvent {
		return nil
	}
	// A recorder patches an event that repeats.
	return []neededPermission{{group: group, plurals: []string{"events"}, verbs: []operator.Verb{operator.Create, operator.Patch}, why: recordsEvents}}
}

func (r permissionFinder) needsOfRequest(call ssa.CallInstruction) []neededPermission {
	request, ok := r.RequestOf(call)
	if !ok || request.Subresource == operator.AnySubresource || r.isOnlyForSomeCallers(call, request.Object) || expectsRefusal(call) {
		return nil
	}
	from, kinds := r.OriginOf(request.Client), r.RequestKinds(request, r.running)
	n := neededPermission{subresource: request.Subresource, verbs: []operator.Verb{request.Verb}}
	switch reads := request.Verb == operator.Get || request.Verb == operator.List; {
	case from == operator.Foreign:
		return nil
	case request.Subresource != "":
	case reads && request.Generated == nil:
		n = r.permissionToRead(request.Verb, from)
	case request.Verb == operator.Create: // the server authorizes it before it has read the name
		n.unnamed = n.verbs
	case request.IsApply:
		return slices.Concat(r.needsToCreateByApply(call, request, kinds), n.on(kinds))
	}
	return n.on(kinds)
}

// expectsRefusal reports whether the error of a request is passed to IsForbidden, so that the code is meant to work without the
// permission.
func expectsRefusal(request ssa.CallInstruction) bool {
	for call := range flow.Instructions[*ssa.Call](request.Parent()) {
		if flow.IsCallTo(call, "k8s.io/apimachinery/pkg/api/errors", "IsForbidden") && ssa.CallInstruction(operator.ProducingCall(call.Call.Args[0])) == request {
			return true
		}
	}
	return false
}

// isOnlyForSomeCallers reports whether a request is in a helper that takes any object, and depends on a test of one of the
// helper's bool parameters, or of the object. It is then unknown for which of the callers' kinds the request is made.
func (r permissionFinder) isOnlyForSomeCallers(call ssa.CallInstruction, object ssa.Value) bool {
	if object == nil || !types.IsInterface(flow.Concrete(object).Type()) {
		return false
	}
	for block := call.Block().Idom(); block != nil; block = block.Idom() {
		if test, ok := block.Instrs[len(block.Instrs)-1].(*ssa.If); ok {
			if _, isFlag := test.Cond.(*ssa.Parameter); isFlag {
				return true
			}
		}
	}
	return r.isBehindTestOf(call, object) || slices.ContainsFunc(r.Flow.Callers(call.Parent()), func(outer ssa.CallInstruction) bool {
		return slices.ContainsFunc(outer.Common().Args, func(v ssa.Value) bool { return types.Identical(v.Type(), object.Type()) && r.isBehindTestOf(outer, v) })
	})
}

// isBehindTestOf reports whether a call runs only if one of the user's own functions says yes to an object of unknown kind.
func (r permissionFinder) isBehindTestOf(call ssa.CallInstruction, object ssa.Value) bool {
	return types.IsInterface(flow.Concrete(object).Type()) && slices.ContainsFunc(flow.ConditionsOf(call.Block()), func(condition ssa.Value) bool {
		test, ok := condition.(*ssa.Call)
		if !ok || r.Flow.Callee(test) == nil || len(test.Block().Succs) != 2 || !test.Block().Succs[0].Dominates(call.Block()) {
			return false
		}
		return slices.ContainsFunc(test.Call.Args, func(v ssa.Value) bool { return r.Flow.AccessPathOf(v).Is(r.Flow.AccessPathOf(object)) })
	})
}

// permissionToRead returns the permission for a Get or List through a client of the given origin. The manager's client answers
// from a cache, which needs list and watch. If the origin is uncertain, either set of verbs is accepted.
func (r permissionFinder) permissionToRead(verb operator.Verb, from operator.ClientOrigin) neededPermission {
	switch {
	case from == operator.Direct:
		return neededPermission{verbs: []operator.Verb{verb}}
	case from == operator.Cached && !r.bypassesCache:
		return permissionToFillCache(readsCache)
	}
	return neededPermission{verbs: []operator.Verb{verb}, alternative: permissionToFillCache(readsCache).verbs}
}

func permissionToFillCache(why permissionReason) neededPermission {
	return neededPermission{verbs: []operator.Verb{operator.List, operator.Watch}, why: why}
}
