package rbac

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// neededPermission is the permission that one call requires on one resource.
type neededPermission struct {
	group string
	// plurals holds the possible names of the resource, with the most likely first.
	plurals         []string
	subresource     string
	isClusterScoped bool
	// All of verbs are required. If alternative is not nil, a role that has all of alternative is sufficient too.
	verbs, alternative []operator.Verb
	why                permissionReason
	call               ssa.CallInstruction
	// marker is set if it is a marker, and not a call, that shows the need.
	marker *markers.Marker
}

func (n neededPermission) resources() []string {
	return lists.Map(n.plurals, func(plural string) string { return strings.TrimSuffix(plural+"/"+n.subresource, "/") })
}

// describe names the resource for a message. It adds the group if the core group has a resource of the same name.
func (n neededPermission) describe() string {
	if n.group != "" && slices.Contains(builtInResources().inGroups("").plurals(), n.plurals[0]) {
		return n.resources()[0] + " in the group " + n.group
	}
	return n.resources()[0]
}

// foldKey identifies the resource. Everything that lacks a permission on it is reported as one finding.
func (n neededPermission) foldKey() string { return "rbac " + n.group + " " + n.resources()[0] }

// missingVerbs returns the verbs that have to be granted to meet the need. allows says what is granted already.
func (n neededPermission) missingVerbs(allows func(group, resource string, verb operator.Verb) bool) []operator.Verb {
	missing := func(verbs []operator.Verb) []operator.Verb {
		return lists.Filter(verbs, func(verb operator.Verb) bool {
			return !slices.ContainsFunc(n.resources(), func(resource string) bool { return allows(n.group, resource, verb) })
		})
	}
	if missing(n.verbs) == nil || n.alternative != nil && missing(n.alternative) == nil {
		return nil
	}
	// If it is not known whether a read goes through the cache, the verbs for both cases are suggested.
	return slices.Concat(missing(n.verbs), missing(n.alternative))
}

// permissionReason is why a call needs a permission. It selects the consequence that the finding describes.
type permissionReason int

const (
	requests permissionReason = iota
	watches
	readsCache
	setsOwnerReference
	recordsEvents
	electsLeader
	// hasMarker means that a marker grants the permission, and that a request of an unknown kind may need it.
	hasMarker
)

// permissionFinder works out which permissions calls require.
type permissionFinder struct {
	*operator.Model
	// bypassesCache means that the manager's client is configured to read some kinds directly from the server.
	bypassesCache bool
	// reconciling holds the Reconcile methods and the functions that they call.
	reconciling []*ssa.Function
	// running holds the functions whose arguments to a shared helper count. If it is nil, all do.
	running map[*ssa.Function]bool
}

func newPermissionFinder(m *operator.Model) permissionFinder {
	r := permissionFinder{Model: m, reconciling: m.Flow.StaticallyReachable(m.Flow.Methods("Reconcile"))}
	for _, function := range m.Flow.Functions {
		for address := range flow.Instructions[*ssa.FieldAddr](function) {
			field := flow.FieldStep(address.X.Type(), address.Field).Field
			if field != nil && flow.IsInOrBelow(field.Pkg(), operator.Runtime) && slices.Contains([]string{"DisableFor", "ClientDisableCacheFor", "NewClient"}, field.Name()) {
				r.bypassesCache = true
			}
		}
	}
	return r
}

func (r permissionFinder) kindsOf(object ssa.Value) []*operator.Kind {
	return r.PossibleKindsIn(object, r.running)
}

func (r permissionFinder) permissionsNeededBy(call ssa.CallInstruction) (needs []neededPermission) {
	add := func(kinds []*operator.Kind, n neededPermission) {
		for _, kind := range kinds {
			// Every user may create a built-in "Self" kind, such as a SelfSubjectAccessReview, so no grant is needed.
			if kind.HasGroup && (kind.Custom || !strings.HasPrefix(kind.Name(), "Self")) {
				n.group, n.plurals, n.isClusterScoped, n.call = kind.Group, kind.Plurals, kind.IsClusterScoped, call
				needs = append(needs, n)
			}
		}
	}
	if object := operator.WatchedObject(call); object != nil && !r.isOfAnotherCluster(managerOf(call)) {
		add(r.kindsOf(object), neededPermission{verbs: []operator.Verb{operator.List, operator.Watch}, why: watches})
	}
	if group, isEvent := r.EventGroup(call); isEvent {
		// A recorder patches an event that repeats.
		needs = append(needs, neededPermission{group: group, plurals: []string{"events"}, verbs: []operator.Verb{operator.Create, operator.Patch}, why: recordsEvents, call: call})
	}
	if owner := blockingOwner(call); owner != nil {
		// This call has no client that would show which cluster the objects are for. An owner of a built-in kind is often
		// in another cluster, so such owners are skipped.
		add(slices.DeleteFunc(r.kindsOf(owner), func(k *operator.Kind) bool { return flow.IsInOrBelow(k.Pkg(), "k8s.io/api") }), neededPermission{subresource: "finalizers", verbs: []operator.Verb{operator.Update}, why: setsOwnerReference})
	}
	if upsert, ok := operator.UpsertOf(call); ok && r.originOf(upsert.Client) != foreign {
		add(r.kindsOf(upsert.Object), r.permissionToRead(operator.Get, r.originOf(upsert.Client)))
		writes := []operator.Verb{operator.Create, upsert.Verb}
		if mutate := r.Flow.FunctionOf(upsert.Mutate); mutate != nil && len(mutate.Blocks) == 1 && len(mutate.Blocks[0].Instrs) == 1 { // mutate is empty, so nothing is ever updated
			writes = writes[:1]
		}
		add(r.kindsOf(upsert.Object), neededPermission{verbs: writes})
	}
	request, ok := r.RequestOf(call)
	if !ok || request.Subresource == operator.AnySubresource || isGuardedByCallerFlag(call, request) || expectsRefusal(call) {
		return needs
	}
	switch from, reads := r.originOf(request.Client), request.Verb == operator.Get || request.Verb == operator.List; {
	case from == foreign:
	case reads && request.Subresource == "" && request.Generated == nil:
		add(r.RequestKinds(request, r.running), r.permissionToRead(request.Verb, from))
	default:
		add(r.RequestKinds(request, r.running), neededPermission{subresource: request.Subresource, verbs: []operator.Verb{request.Verb}})
	}
	return needs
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

// isGuardedByCallerFlag reports whether request is in a helper that takes any object, and comes after a test of one of the
// helper's bool parameters. It is then unknown for which of the callers' kinds the request is made.
func isGuardedByCallerFlag(call ssa.CallInstruction, request operator.Request) bool {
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

// permissionToRead returns the permission for a Get or List through a client of the given origin. The manager's client answers
// from a cache, which needs list and watch. If the origin is uncertain, either set of verbs is accepted.
func (r permissionFinder) permissionToRead(verb operator.Verb, from clientOrigin) neededPermission {
	fillCache := []operator.Verb{operator.List, operator.Watch}
	switch {
	case from == direct:
		return neededPermission{verbs: []operator.Verb{verb}}
	case from == cached && !r.bypassesCache:
		return neededPermission{verbs: fillCache, why: readsCache}
	}
	return neededPermission{verbs: []operator.Verb{verb}, alternative: fillCache}
}

// blockingOwner returns the owner if call creates an owner reference with blockOwnerDeletion set, or else nil.
func blockingOwner(call ssa.CallInstruction) ssa.Value {
	arguments := flow.Arguments(call)
	hasOptions := len(arguments) == 4 && !flow.IsNil(arguments[3])
	if flow.IsCallTo(call, operator.Runtime, "SetControllerReference") && !hasOptions || flow.IsCallTo(call, api.MetaV1, "NewControllerRef") {
		return arguments[0]
	}
	return nil
}
