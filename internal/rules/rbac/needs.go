package rbac

import (
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/simulate/access"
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
	// unnamed holds the verbs whose requests name no object, so that a rule with resourceNames does not allow them.
	unnamed []operator.Verb
	why     permissionReason
	// isHardening means that few clusters have this need, or that the code may well never get there.
	isHardening bool
	at          ssa.Instruction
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

// isCached reports whether it is the manager's cache that has the need.
func (n neededPermission) isCached() bool { return n.why == watches || n.why == readsCache }

func (n neededPermission) request(resource string, verb operator.Verb) access.Request {
	return access.Request{Group: n.group, Resource: resource, Verb: string(verb), IsUnnamed: slices.Contains(n.unnamed, verb)}
}

// missingVerbs returns the verbs that have to be granted to meet the need. allows says what is granted already.
func (n neededPermission) missingVerbs(allows func(access.Request) bool) []operator.Verb {
	missing := func(verbs []operator.Verb) []operator.Verb {
		return lists.Filter(verbs, func(verb operator.Verb) bool {
			return !slices.ContainsFunc(n.resources(), func(resource string) bool { return allows(n.request(resource, verb)) })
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
	applies
	setsOwnerReference
	adopts
	recordsEvents
	electsLeader
	// hasMarker means that a marker grants the permission, and that a request of an unknown kind may need it.
	hasMarker
)
