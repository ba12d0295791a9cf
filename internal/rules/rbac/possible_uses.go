package rbac

import (
	"go/constant"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"
	"golang.org/x/tools/go/ssa"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/input/load"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/simulate/access"
)

// possibleUses is all that the code might request. It errs the other way from permissionFinder, which finds what the code
// certainly needs. Resources are known by their plural alone, whatever their group.
type possibleUses struct {
	// whyUndecided says why no grant can be called unused, or is empty.
	whyUndecided string
	// dependency is the import path of a dependency that is given a client, or is empty.
	dependency string
	// mentioned holds the resources whose type or name the code has, which it might therefore read.
	mentioned map[string]bool
	// verbs maps a resource or subresource to the verbs that might be sent for it. The keys anyResource and anyMentioned
	// are for requests whose kind is not known.
	verbs map[string][]operator.Verb
}

const anyResource, anyMentioned = "*", "?"

// findPossibleUses reads the programs that may run with the role: those with a manager, or with one of the markers.
func findPossibleUses(m *operator.Model, grants []grantMarker) possibleUses {
	u := possibleUses{mentioned: map[string]bool{}, verbs: map[string][]operator.Verb{}}
	linked, hasManager := map[*types.Package]bool{}, false
	for _, program := range m.Programs() {
		hasMarker := slices.ContainsFunc(grants, func(g grantMarker) bool {
			_, pkg := m.FileAt(g.line.Pos)
			return program.Packages[pkg.Types]
		})
		if hasManager = hasManager || program.Manager != nil; program.Manager != nil || hasMarker {
			maps.Copy(linked, program.Packages)
		}
	}
	if !hasManager || slices.ContainsFunc(m.Packages, func(pkg *load.Package) bool { return linked[pkg.Types] && m.Flow.Failures[pkg] != nil }) {
		u.whyUndecided = "it needs all packages of the program, with the one that creates the manager"
		return u
	}
	for _, pkg := range lists.Filter(m.Packages, func(pkg *load.Package) bool { return linked[pkg.Types] }) {
		u.addMentions(m, pkg)
	}
	for _, function := range lists.Filter(m.Flow.Functions, func(f *ssa.Function) bool { return linked[f.Pkg.Pkg] }) {
		for call := range flow.Instructions[ssa.CallInstruction](function) {
			u.addRequest(m, call)
			u.addCallOfDependency(m, call)
		}
	}
	if slices.ContainsFunc(grants, u.mayWriteRoles) {
		u.whyUndecided = "the code may write roles or bindings, and the server lets it grant only the rights that it has itself"
	}
	return u
}

// mayWriteRoles reports whether a marker allows a write to roles or bindings that the code might send.
func (u *possibleUses) mayWriteRoles(g grantMarker) bool {
	for _, resource := range []string{"roles", "clusterroles", "rolebindings", "clusterrolebindings"} {
		for _, verb := range []string{"create", "update", "patch"} {
			isGranted := role{g.rule}.allows(access.Request{Group: rbacv1.GroupName, Resource: resource, Verb: verb})
			if isGranted && (u.dependency != "" || u.mayNeed(resource, verb)) {
				return true
			}
		}
	}
	return false
}

func (u *possibleUses) addMentions(m *operator.Model, pkg *load.Package) {
	names := map[string]bool{}
	for _, object := range pkg.TypesInfo.Uses {
		// A function may be that of a generated client, informer or apply configuration, as Secrets(namespace) is.
		if _, isFunction := object.(*types.Func); isFunction {
			names[object.Name()] = true
		}
	}
	for _, expression := range pkg.TypesInfo.Types {
		if value := expression.Value; value != nil && value.Kind() == constant.String && !strings.ContainsAny(constant.StringVal(value), " \n") {
			names[strings.TrimSuffix(constant.StringVal(value), "List")] = true
		} else if named, ok := types.Unalias(expression.Type).(*types.Named); ok && expression.IsType() && m.KindOrItemKind(named) != nil {
			u.mentioned[m.KindOrItemKind(named).Plurals[0]] = true
		}
	}
	for name := range names {
		u.mentioned[strings.ToLower(name)], u.mentioned[flect.Pluralize(strings.ToLower(name))] = true, true
	}
}

func (u *possibleUses) addRequest(m *operator.Model, call ssa.CallInstruction) {
	if request, ok := m.RequestOf(call); ok {
		verbs := []operator.Verb{request.Verb}
		if request.MayBeApply {
			verbs = append(verbs, operator.Create)
		}
		u.add(m, request.Object, request.Generated, request.Subresource, verbs...)
	} else if upsert, ok := operator.UpsertOf(call); ok {
		u.add(m, upsert.Object, nil, "", operator.Get, operator.Create, upsert.Verb)
		if upsert.Verb == operator.Patch {
			u.add(m, upsert.Object, nil, operator.Status, operator.Patch)
		}
	} else if object := m.WatchedObject(call); object != nil {
		u.add(m, object, nil, "", operator.List)
	} else if reference, ok := m.OwnerReferenceAt(call); ok && reference.Child != nil {
		u.add(m, reference.Child, nil, "", operator.Delete) // a server may ask for that before it changes an object's owner
	}
}

func (u *possibleUses) add(m *operator.Model, object ssa.Value, kind *operator.Kind, subresource string, verbs ...operator.Verb) {
	if kind == nil {
		kind = m.KindOrItemKind(flow.Concrete(object).Type())
	}
	resource := anyMentioned
	if kind != nil {
		resource, u.mentioned[kind.Plurals[0]] = kind.Plurals[0], true
	} else if m.MayBeUntyped(object) {
		resource = anyResource
	}
	if subresource != "" {
		resource += "/" + operator.Status // only grants on the status are checked, and the subresource may be unknown
	}
	u.verbs[resource] = append(u.verbs[resource], verbs...)
}

// addCallOfDependency records what a function that is not analyzed might request.
func (u *possibleUses) addCallOfDependency(m *operator.Model, call ssa.CallInstruction) {
	target := flow.CalledObject(call)
	switch {
	case target == nil || target.Pkg() == nil || m.IsOwn(target) || !call.Pos().IsValid():
	case flow.IsCallTo(call, "os/exec", "Command", "CommandContext"):
		u.whyUndecided = m.DeclarationID(call.Pos()) + " runs another program, which may use the same rights"
	case flow.IsCallTo(call, "k8s.io/client-go/dynamic"), flow.IsCallTo(call, "k8s.io/client-go/metadata"), flow.IsCallTo(call, "k8s.io/client-go/scale"),
		flow.IsCallTo(call, "k8s.io/client-go/rest", "AbsPath", "RequestURI"):
		u.whyUndecided = m.DeclarationID(call.Pos()) + " has a client for resources that are chosen as it runs"
	case flow.IsCallTo(call, operator.Runtime), flow.IsCallTo(call, "k8s.io/client-go"), flow.IsCallTo(call, "k8s.io/apimachinery"):
	case flow.IsCallTo(call, "k8s.io/klog"): // it only logs the objects that it is given
	default:
		for _, argument := range call.Common().Args {
			if u.dependency == "" && !flow.IsAny(argument.Type()) && mayHoldClient(flow.Concrete(argument).Type(), true) {
				u.dependency = target.Pkg().Path()
			}
			if kind := m.KindOf(flow.Concrete(argument).Type()); kind != nil && !flow.IsAny(argument.Type()) {
				u.add(m, nil, kind, "", operator.Verbs()...)
				u.add(m, nil, kind, operator.Status, operator.Verbs()...)
			} else if api.HasMethod(argument.Type(), "GetObjectKind") {
				u.add(m, argument, nil, "", operator.Verbs()...)
				u.add(m, argument, nil, operator.Status, operator.Verbs()...)
			}
		}
	}
}

// mayHoldClient reports whether a type is a client, a manager or a configuration to make one from, or a struct that has one.
func mayHoldClient(t types.Type, looksAtFields bool) bool {
	if api.IsNamed(api.Deref(t), "k8s.io/client-go/rest", "Config") || slices.ContainsFunc([]string{"List", "GetClient", "RESTClient", "Discovery"}, func(name string) bool { return api.HasMethod(t, name) }) {
		return true
	}
	fields, isStruct := api.Deref(t).Underlying().(*types.Struct)
	return looksAtFields && isStruct && slices.ContainsFunc(slices.Collect(fields.Fields()), func(f *types.Var) bool { return mayHoldClient(f.Type(), false) })
}

// mayNeed reports whether the code might need a verb of a marker. Verbs that stand in for each other count as one, such as
// update and patch.
func (u *possibleUses) mayNeed(resource, verb string) bool {
	plural, subresource, _ := strings.Cut(resource, "/")
	if strings.Contains(resource, "*") || isForLibrary(plural) || subresource == "finalizers" {
		return true
	}
	suffix := strings.TrimPrefix(resource, plural)
	sent := slices.Concat(u.verbs[resource], u.verbs[anyResource+suffix])
	if u.mentioned[plural] {
		sent = append(sent, u.verbs[anyMentioned+suffix]...)
	}
	isSent := func(verbs ...operator.Verb) bool {
		return slices.ContainsFunc(verbs, func(verb operator.Verb) bool { return slices.Contains(sent, verb) })
	}
	switch operator.Verb(verb) {
	case "*":
		return u.mentioned[plural] || sent != nil
	case operator.Get, operator.List, operator.Watch:
		return u.mentioned[plural] || isSent(operator.Get, operator.List, operator.Watch)
	}
	switch {
	case subresource != "" && subresource != operator.Status:
		return u.mentioned[plural]
	case verb == string(operator.Create):
		return isSent(operator.Create)
	case verb == string(operator.Update), verb == string(operator.Patch):
		return isSent(operator.Update, operator.Patch)
	case verb == string(operator.Delete), verb == string(operator.DeleteCollection):
		return isSent(operator.Delete, operator.DeleteCollection)
	}
	return true // such as use, bind or impersonate
}
