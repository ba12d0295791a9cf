package rbac

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// permissionFinder works out which permissions the code requires.
type permissionFinder struct {
	*operator.Model
	// bypassesCache means that the manager's client is configured to read some kinds directly from the server.
	bypassesCache bool
	// selectsByName means that the code may limit a list or a watch to one name.
	selectsByName bool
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
			field := flow.FieldStep(address.X.Type(), address.Field).Field
			if field == nil {
				continue
			}
			isOfRuntime := flow.IsInOrBelow(field.Pkg(), operator.Runtime)
			r.bypassesCache = r.bypassesCache || isOfRuntime && slices.Contains([]string{"DisableFor", "ClientDisableCacheFor", "NewClient"}, field.Name())
			r.selectsByName = r.selectsByName || isOfRuntime && slices.Contains([]string{"Field", "DefaultFieldSelector", "NewCache"}, field.Name())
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
		return r.permissionToFillCache(watches).on(r.kindsOf(object))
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

func (r permissionFinder) needsOfUpsert(call ssa.CallInstruction) []neededPermission {
	upsert, ok := operator.UpsertOf(call)
	if !ok || r.OriginOf(upsert.Client) == operator.Foreign {
		return nil
	}
	kinds, mutate := r.kindsOf(upsert.Object), r.Flow.FunctionOf(upsert.Mutate)
	writes := neededPermission{verbs: []operator.Verb{operator.Create, upsert.Verb}, unnamed: []operator.Verb{operator.Create}}
	if mutate != nil && len(mutate.Blocks) == 1 && len(mutate.Blocks[0].Instrs) == 1 { // mutate is empty, so nothing is ever updated
		writes.verbs = writes.verbs[:1]
	}
	needs := slices.Concat(r.permissionToRead(operator.Get, r.OriginOf(upsert.Client)).on(kinds), writes.on(kinds))
	if mutate != nil && upsert.Verb == operator.Patch {
		withStatus := lists.Filter(kinds, func(kind *operator.Kind) bool { return kind.HasStatus && r.writesStatus(mutate, kind) })
		needs = append(needs, neededPermission{subresource: operator.Status, verbs: []operator.Verb{operator.Patch}}.on(withStatus)...)
	}
	return needs
}

// writesStatus reports whether a function, or one that it calls, assigns a part of a kind's status or gives that to a setter.
func (r permissionFinder) writesStatus(entry *ssa.Function, kind *operator.Kind) bool {
	isInStatus := func(v ssa.Value) bool {
		return slices.ContainsFunc(r.Flow.AccessPathOf(v).Steps, func(step flow.Step) bool { return r.KindOf(step.Struct) == kind && step.Field.Name() == "Status" })
	}
	for _, function := range r.Flow.StaticallyReachable([]*ssa.Function{entry}) {
		for instruction := range flow.Instructions[ssa.Instruction](function) {
			switch at := instruction.(type) {
			case *ssa.Store:
				if isInStatus(at.Addr) {
					return true
				}
			case *ssa.Call:
				if strings.HasPrefix(flow.CalledName(at), "Set") && len(at.Call.Args) > 0 && isInStatus(at.Call.Args[0]) {
					return true
				}
			}
		}
	}
	return false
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

func (r permissionFinder) needsToCreateByApply(call ssa.CallInstruction, request operator.Request, kinds []*operator.Kind) (needs []neededPermission) {
	for _, kind := range kinds {
		if r.mayApplyNewObject(call, request, kind) {
			// The name may come from a list that other code has read.
			isListed := slices.ContainsFunc(r.listed, kind.SameKind)
			needs = append(needs, neededPermission{verbs: []operator.Verb{operator.Create}, why: applies, isHardening: isListed}.on([]*operator.Kind{kind})...)
		}
	}
	return needs
}

// mayApplyNewObject reports whether a server-side apply may create its object. That is ruled out for a kind that a controller
// reconciles, and where the code that builds or sends the object already has one of that kind from the server.
func (r permissionFinder) mayApplyNewObject(call ssa.CallInstruction, request operator.Request, kind *operator.Kind) bool {
	// Only a kubelet registers a Node.
	if slices.ContainsFunc(r.reconciled, kind.SameKind) || !kind.Custom && kind.Name() == "Node" {
		return false
	}
	functions := []*ssa.Function{call.Parent()}
	if request.Object != nil {
		for _, source := range r.Flow.Sources(request.Object, nil) {
			if _, isParameter := source.Value.(*ssa.Parameter); isParameter {
				return false // nothing shows where the object is from
			}
			functions = append(functions, source.Value.Parent())
		}
	}
	return !slices.ContainsFunc(functions, func(f *ssa.Function) bool {
		isGivenAnother := func(p *ssa.Parameter) bool {
			isApplied := request.Object != nil && r.Flow.AccessPathOf(request.Object).Root == ssa.Value(p)
			return !isApplied && r.KindOf(p.Type()) != nil && r.KindOf(p.Type()).SameKind(kind)
		}
		return f != nil && (r.hasRequest(f, kind, operator.Get, operator.List) || slices.ContainsFunc(f.Params, isGivenAnother))
	})
}

// hasRequest reports whether a function itself sends a request for a kind, with one of some verbs.
func (r permissionFinder) hasRequest(function *ssa.Function, kind *operator.Kind, verbs ...operator.Verb) bool {
	for call := range flow.Instructions[*ssa.Call](function) {
		request, ok := r.RequestOf(call)
		if ok && request.Subresource == "" && slices.Contains(verbs, request.Verb) && slices.ContainsFunc(r.RequestKinds(request, nil), kind.SameKind) {
			return true
		}
	}
	return false
}

// needsOfOwnerReference returns what the admission plugin OwnerReferencesPermissionEnforcement asks for.
func (r permissionFinder) needsOfOwnerReference(instruction ssa.Instruction) (needs []neededPermission) {
	reference, ok := r.OwnerReferenceAt(instruction)
	if !ok {
		return nil
	}
	for _, owner := range r.kindsOf(reference.Owner) {
		// No client shows which cluster the objects are for. An owner of a built-in kind is often in another cluster, unless
		// a controller reconciles that kind.
		if reference.BlocksDeletion && (owner.Custom || slices.ContainsFunc(r.reconciled, owner.SameKind)) {
			n := neededPermission{subresource: "finalizers", verbs: []operator.Verb{operator.Update}, why: setsOwnerReference, isHardening: reference.IsByHand || !owner.Custom}
			needs = append(needs, n.on([]*operator.Kind{owner})...)
		}
	}
	if reference.Child == nil {
		return needs
	}
	function := instruction.Parent()
	isFetched := slices.ContainsFunc(r.Fetches(function, r.Flow.AccessPathOf(reference.Child)), func(get *ssa.Call) bool {
		request, _ := r.RequestOf(get)
		return flow.Precedes(get, instruction) && r.OriginOf(request.Client) != operator.Foreign
	})
	// A function that also creates the object finds the reference already there, and so does not change it.
	adopted := lists.Filter(r.kindsOf(reference.Child), func(kind *operator.Kind) bool {
		return isFetched && r.hasRequest(function, kind, operator.Update, operator.Patch) && !r.hasRequest(function, kind, operator.Create)
	})
	return append(needs, neededPermission{verbs: []operator.Verb{operator.Delete}, why: adopts, isHardening: true}.on(adopted)...)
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
		return r.permissionToFillCache(readsCache)
	}
	return neededPermission{verbs: []operator.Verb{verb}, alternative: r.permissionToFillCache(readsCache).verbs}
}

func (r permissionFinder) permissionToFillCache(why permissionReason) neededPermission {
	n := neededPermission{verbs: []operator.Verb{operator.List, operator.Watch}, why: why}
	if !r.selectsByName {
		n.unnamed = n.verbs
	}
	return n
}
