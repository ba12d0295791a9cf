package rbac

import (
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// This file holds the part of permissionFinder for the writes whose needs depend on whether the object exists, and on what
// changes in it: CreateOrUpdate, CreateOrPatch, a server-side apply, and a new owner.

func (r permissionFinder) needsOfUpsert(call ssa.CallInstruction) (needs []neededPermission) {
	upsert, ok := operator.UpsertOf(call)
	if !ok {
		return nil
	}
	origin := r.OriginOf(upsert.Client)
	if origin == operator.Foreign {
		return nil
	}
	object, kinds := r.Flow.AccessPathOf(upsert.Object), r.kindsOf(upsert.Object)
	// The object may be an item of a list.
	wasRead := slices.ContainsFunc(r.Fetches(call.Parent(), flow.AccessPath{Root: object.Root}), func(read *ssa.Call) bool {
		return flow.Precedes(read, call) && (object.Steps != nil || slices.ContainsFunc(kinds, r.isReconciled))
	})
	for _, kind := range kinds {
		one := []*operator.Kind{kind}
		changesStatus, changesRest := r.changesOf(r.Flow.FunctionOf(upsert.Mutate), object, kind)
		patchesStatus := changesStatus && kind.HasStatus && upsert.Verb == operator.Patch
		writes := neededPermission{unnamed: []operator.Verb{operator.Create}}
		if !wasRead {
			writes.verbs = append(writes.verbs, operator.Create)
		}
		if changesRest || changesStatus && !patchesStatus {
			writes.verbs = append(writes.verbs, upsert.Verb)
		}
		needs = slices.Concat(needs, r.permissionToRead(operator.Get, origin).on(one), writes.on(one))
		if patchesStatus {
			needs = append(needs, neededPermission{subresource: operator.Status, verbs: []operator.Verb{operator.Patch}}.on(one)...)
		}
	}
	return needs
}

// changesOf reports whether the function that is given to an upsert changes the status of its object, and whether it may
// change anything else. mutate is nil if that function is not known.
func (r permissionFinder) changesOf(mutate *ssa.Function, object flow.AccessPath, kind *operator.Kind) (status, rest bool) {
	if mutate == nil {
		return false, true
	}
	isOfKind := func(step flow.Step) bool { return r.KindOf(step.Struct) == kind }
	functions := r.Flow.StaticallyReachable([]*ssa.Function{mutate})
	var targets []ssa.Value
	for _, function := range functions {
		for instruction := range flow.Instructions[ssa.Instruction](function) {
			targets = append(targets, r.mayBeChangedBy(instruction)...)
		}
	}
	for _, target := range targets {
		for _, path := range r.placesOf(target, functions) {
			if i := slices.IndexFunc(path.Steps, isOfKind); i >= 0 && path.Steps[i].Field.Name() == "Status" {
				status = true
			} else if i >= 0 || object.Contains(path) || r.KindOf(flow.Concrete(target).Type()) == kind {
				rest = true
			}
		}
	}
	isEmpty := len(mutate.Blocks) == 1 && len(mutate.Blocks[0].Instrs) == 1
	return status, rest || !status && !isEmpty
}

// mayBeChangedBy returns what an instruction writes to, or gives to a setter that is not analyzed.
func (r permissionFinder) mayBeChangedBy(instruction ssa.Instruction) []ssa.Value {
	switch at := instruction.(type) {
	case *ssa.Store:
		if _, isVariable := at.Addr.(*ssa.Alloc); !isVariable {
			return []ssa.Value{at.Addr}
		}
	case *ssa.MapUpdate:
		return []ssa.Value{at.Map}
	case *ssa.Call:
		name := flow.CalledName(at)
		if r.Flow.Callee(at) == nil && (strings.HasPrefix(name, "Set") || strings.HasPrefix(name, "Add") || strings.HasPrefix(name, "Remove")) {
			return at.Call.Args
		}
	}
	return nil
}

// placesOf returns the access path of a value. If that starts at a helper's pointer to a part of an object, it returns the
// path from each of the callers' objects instead.
func (r permissionFinder) placesOf(v ssa.Value, callers []*ssa.Function) (paths []flow.AccessPath) {
	path := r.Flow.AccessPathOf(v)
	if parameter, ok := path.Root.(*ssa.Parameter); ok {
		for _, call := range r.Flow.Callers(parameter.Parent()) {
			argument, isAddress := flow.ArgumentFor(call, parameter).(*ssa.FieldAddr)
			if isAddress && slices.Contains(callers, call.Parent()) {
				paths = append(paths, r.Flow.AccessPathOf(argument).Append(path.Steps...))
			}
		}
	}
	if paths == nil {
		return []flow.AccessPath{path}
	}
	return paths
}

func (r permissionFinder) isReconciled(kind *operator.Kind) bool {
	return slices.ContainsFunc(r.reconciled, kind.SameKind)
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
	if r.isReconciled(kind) || !kind.Custom && kind.Name() == "Node" {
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
		if reference.BlocksDeletion && (owner.Custom || r.isReconciled(owner)) {
			n := neededPermission{subresource: "finalizers", verbs: []operator.Verb{operator.Update}, why: setsOwnerReference, isHardening: reference.IsByHand || !owner.Custom}
			needs = append(needs, n.on([]*operator.Kind{owner})...)
		}
	}
	if reference.Child == nil {
		return needs
	}
	function := instruction.Parent()
	isFetched := slices.ContainsFunc(r.Fetches(function, flow.AccessPath{Root: r.Flow.AccessPathOf(reference.Child).Root}), func(get *ssa.Call) bool {
		request, _ := r.RequestOf(get)
		return flow.Precedes(get, instruction) && r.OriginOf(request.Client) != operator.Foreign
	})
	// A function that also creates the object finds the reference already there, and so does not change it.
	adopted := lists.Filter(r.kindsOf(reference.Child), func(kind *operator.Kind) bool {
		return isFetched && r.hasRequest(function, kind, operator.Update, operator.Patch) && !r.hasRequest(function, kind, operator.Create)
	})
	return append(needs, neededPermission{verbs: []operator.Verb{operator.Delete}, why: adopts, isHardening: true}.on(adopted)...)
}
