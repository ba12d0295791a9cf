package rbac

import (
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/simulate/access"
)

// The kind of some requests cannot be told from the code. A marker is then the only sign of what they need. This file finds
// those requests, and the markers that may be there for them.

// unseenRequests describes the requests of a program whose kind is not known.
type unseenRequests struct {
	// onUntyped holds the verbs that are used on unstructured objects, which can be of any kind.
	onUntyped []operator.Verb
	// onAnyObject holds the verbs that are used on a client.Object of unknown origin, and kept holds the kinds that such a value
	// can have: those which the code returns or stores as an interface.
	onAnyObject []operator.Verb
	kept        []*operator.Kind
}

func (r permissionFinder) unseenRequestsOf(program *operator.Program) (u unseenRequests) {
	add := func(object ssa.Value, verbs ...operator.Verb) {
		switch {
		case object == nil || r.PossibleKinds(object) != nil:
		case r.MayBeUntyped(object):
			u.onUntyped = append(u.onUntyped, verbs...)
		default:
			u.onAnyObject = append(u.onAnyObject, verbs...)
		}
	}
	for call := range program.Calls {
		add(r.WatchedObject(call), operator.List, operator.Watch)
		if upsert, ok := operator.UpsertOf(call); ok && r.OriginOf(upsert.Client) != operator.Foreign {
			add(upsert.Object, operator.Get, operator.Create, upsert.Verb)
		}
		if request, ok := r.RequestOf(call); ok && request.Generated == nil && request.Subresource == "" && r.OriginOf(request.Client) != operator.Foreign {
			add(request.Object, request.Verb)
		}
		if verb, isRequest := operator.VerbOf(flow.CalledName(call)); isRequest && flow.IsCallTo(call, "k8s.io/client-go/dynamic") {
			u.onUntyped = append(u.onUntyped, verb)
		}
	}
	for _, function := range program.Functions {
		for boxed := range flow.Instructions[*ssa.MakeInterface](function) {
			if kind := r.KindOf(boxed.X.Type()); kind != nil && !flow.IsAny(boxed.Type()) && isKept(boxed) {
				u.kept = append(u.kept, kind)
			}
		}
	}
	return u
}

// isKept reports whether a value is returned or stored, and not only passed to functions.
func isKept(v ssa.Value) bool {
	return slices.ContainsFunc(*v.Referrers(), func(user ssa.Instruction) bool {
		switch user.(type) {
		case *ssa.Return, *ssa.Store, *ssa.MapUpdate, *ssa.Phi:
			return true
		}
		return false
	})
}

// markerNeeds returns what the program's markers grant for its unseen requests.
func (r programRun) markerNeeds(m *operator.Model, granted *access.Permissions) (needs []neededPermission) {
	own := m.OwnKinds()
	for _, g := range r.markers {
		for _, group := range groupsOf(g.rule) {
			for _, resource := range g.rule.Resources {
				isThis := func(kind *operator.Kind) bool { return kind.Group == group && slices.Contains(kind.Plurals, resource) }
				// Scaffolds grant every verb on the project's own kinds and on subresources, whether or not it is used.
				if strings.ContainsAny(group+resource, "*/") || slices.ContainsFunc(own, isThis) || isForLibrary(resource) {
					continue
				}
				n := neededPermission{group: group, plurals: []string{resource}, why: hasMarker, marker: g.line}
				var possible []operator.Verb
				if slices.ContainsFunc(r.unseen.kept, isThis) {
					possible = r.unseen.onAnyObject
				} else if !slices.ContainsFunc(r.needs, func(other neededPermission) bool { return other.foldKey() == n.foldKey() }) {
					possible = r.unseen.onUntyped
				}
				n.verbs = lists.Filter(operator.Verbs(), func(verb operator.Verb) bool {
					return containsOrWildcard(g.rule.Verbs, string(verb)) && slices.Contains(possible, verb)
				})
				if n.verbs != nil && !r.isTrimmedOnPurpose(n, granted) {
					needs = append(needs, n)
				}
			}
		}
	}
	return needs
}

// isForLibrary reports whether a resource is one that libraries use, if an option turns them on, and not the controller itself.
func isForLibrary(resource string) bool {
	return slices.Contains([]string{"events", leases, "tokenreviews", "subjectaccessreviews"}, resource)
}

// isTrimmedOnPurpose reports whether a role has some verbs on a resource that the code uses directly. Its author has then looked
// at which verbs are needed, while a marker often has all of them.
func (r programRun) isTrimmedOnPurpose(n neededPermission, granted *access.Permissions) bool {
	isUsedDirectly := slices.ContainsFunc(r.needs, func(other neededPermission) bool { return other.foldKey() == n.foldKey() })
	n.verbs = operator.Verbs()
	return isUsedDirectly && len(n.lackedBy(granted, access.AnyNamespace)) < len(n.verbs)
}
