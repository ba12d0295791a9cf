package controllers

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

func invalidOwner() rules.Rule {
	const example = "// +kubebuilder:object:root=true\n%stype Widget struct {\n\tmetav1.TypeMeta   `json:\",inline\"`\n\tmetav1.ObjectMeta `json:\"metadata,omitempty\"`\n}\n\n" +
		"func own(w *Widget, namespace *corev1.Namespace, scheme *runtime.Scheme) error {\n\treturn ctrl.SetControllerReference(w, namespace, scheme)\n}"
	return rules.Rule{
		Name: "invalid-owner", Group: rules.Controllers, Severity: report.Warning,
		Summary: "An owner reference is refused, or never takes effect.",
		Details: "A cluster-scoped object cannot have a namespaced owner. The rule follows both objects through helpers, unless a condition there may leave such an object out. " +
			"A reference also needs the owner's kind. Only the manager's cache fills an object's `TypeMeta`, so that is empty in an object that the code has built, " +
			"created, or read straight from the server.",
		Hardening: "a kind that is taken from an empty `TypeMeta`.",
		Bad:       fmt.Sprintf(example, ""), Good: fmt.Sprintf(example, "// +kubebuilder:resource:scope=Cluster\n"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			for _, function := range p.Code.OwnFunctions() {
				for instruction := range flow.Instructions[ssa.Instruction](function) {
					if reference, ok := p.Code.OwnerReferenceAt(instruction); ok {
						checkScopes(p, instruction, reference.Owner, reference.Child, nil)
						checkKindOfOwner(p, instruction, reference)
					}
				}
			}
		}),
	}
}

// checkScopes reports a namespaced owner of a cluster-scoped child. If the child may be of any kind, it checks each call of the
// function in turn, so that an owner is paired only with the child of the same call. helpers holds the functions on the way.
func checkScopes(p *rules.CodePass, at ssa.Instruction, owner, child ssa.Value, helpers []*ssa.Function) {
	if child == nil {
		return
	}
	code := p.Code.Flow
	ownerKind, childKind := p.Code.KindOf(flow.Concrete(owner).Type()), p.Code.KindOf(flow.Concrete(child).Type())
	switch {
	case ownerKind != nil && !ownerKind.IsNamespaced, childKind != nil && !childKind.IsClusterScoped:
	case ownerKind != nil && childKind != nil:
		p.Report(p.Code.InstructionSpan(at), rules.Finding{
			Message: fmt.Sprintf("%s is namespaced and cannot own a %s, which is cluster-scoped, so the reference is refused, or the garbage collector ignores it", ownerKind.Name(), childKind.Name()),
			Hint:    fmt.Sprintf("give the %s no owner, and delete it in a finalizer of the %s", childKind.Name(), ownerKind.Name()),
		})
	case !flow.IsConditional(at.Block()) && !slices.Contains(helpers, at.Parent()):
		helper := at.Parent()
		if helper.Parent() != nil { // such as the function that is given to CreateOrUpdate
			helper = helper.Parent()
		}
		argumentFor := func(v ssa.Value, call ssa.CallInstruction) ssa.Value {
			path := code.AccessPathOf(v)
			if i := slices.IndexFunc(helper.Params, func(parameter *ssa.Parameter) bool { return ssa.Value(parameter) == path.Root }); i >= 0 && path.Steps == nil {
				return call.Common().Args[i]
			}
			return v
		}
		for _, call := range code.Callers(helper) {
			if passedOwner, passedChild := argumentFor(owner, call), argumentFor(child, call); (passedOwner != owner || passedChild != child) && !p.Code.IsTestHelper(call.Parent()) {
				checkScopes(p, call, passedOwner, passedChild, append(slices.Clip(helpers), at.Parent()))
			}
		}
	}
}

func checkKindOfOwner(p *rules.CodePass, at ssa.Instruction, reference operator.OwnerReference) {
	if reference.Kind == nil {
		return
	}
	// A GroupVersionKind is often kept in a variable first.
	kind := reference.Kind
	if variable, ok := p.Code.Flow.AccessPathOf(kind).Root.(*ssa.Alloc); ok && api.IsNamed(api.Deref(variable.Type()), "k8s.io/apimachinery/pkg/runtime/schema", "GroupVersionKind") {
		kind = cmp.Or(p.Code.Flow.OnlyAssignedValue(variable), kind)
	}
	object := operator.ObjectOfMetadata(kind)
	if object == nil {
		return
	}
	// A helper's callers are not told apart, and one that fills the TypeMeta may be the only one that matters.
	sources := lists.Filter(p.Code.Flow.Sources(object, func(v ssa.Value) bool { return isNewObject(p.Code, v) }), func(s flow.Source) bool { return !flow.IsNil(s.Value) })
	if sources == nil || slices.ContainsFunc(sources, func(s flow.Source) bool { return whyTypeMetaIsEmpty(p.Code, s.Value) == "" }) {
		return
	}
	owner := sources[0].Value
	p.Report(p.Code.InstructionSpan(at), rules.Finding{
		Message: fmt.Sprintf("this owner reference takes its kind from the TypeMeta of a %s that %s, where that is empty, so the server rejects the owned object",
			p.Code.KindOf(owner.Type()).Name(), whyTypeMetaIsEmpty(p.Code, owner)),
		Hint: "write the kind and the apiVersion out, or use controllerutil.SetOwnerReference, which looks them up in the scheme",
		Fold: &report.Fold{Key: fmt.Sprint("owner ", owner.Parent(), " ", owner.Name()), Subject: "another reference to that object"}, Hardening: true,
	})
}

// whyTypeMetaIsEmpty says how a typed object came to be, if that leaves its TypeMeta empty. Otherwise it returns "".
func whyTypeMetaIsEmpty(m *operator.Model, object ssa.Value) string {
	if m.KindOf(object.Type()) == nil || object.Parent() == nil || maySetTypeMeta(m, object) {
		return ""
	}
	if call := operator.ProducingCall(object); call != nil {
		if request, ok := m.RequestOf(call); ok && request.Generated != nil {
			return "a clientset has returned"
		}
	}
	if !isNewObject(m, object) {
		return ""
	}
	fetches := m.Fetches(object.Parent(), flow.AccessPath{Root: object})
	mayBeCached := slices.ContainsFunc(fetches, func(get *ssa.Call) bool {
		request, _ := m.RequestOf(get)
		return m.OriginOf(request.Client) != operator.Direct
	})
	switch {
	case mayBeCached:
		return ""
	case fetches != nil:
		return "was read past the cache"
	}
	return "the code has built"
}

// isNewObject reports whether a value is an object in a new variable, or comes from a function that only builds one.
func isNewObject(m *operator.Model, v ssa.Value) bool {
	call, isCall := v.(*ssa.Call)
	if !isCall {
		_, isVariable := v.(*ssa.Alloc)
		return isVariable && m.Flow.Stores(v) == nil
	}
	if m.Flow.Callee(call) == nil || m.KindOf(v.Type()) == nil || mayFillObject(m, call) {
		return false
	}
	return !slices.ContainsFunc(m.Flow.Sources(v, nil), func(source flow.Source) bool {
		_, isVariable := source.Value.(*ssa.Alloc)
		return !isVariable || m.Flow.Stores(source.Value) != nil
	})
}

// maySetTypeMeta reports whether the function that makes an object may fill its TypeMeta, or lets other code do that.
func maySetTypeMeta(m *operator.Model, object ssa.Value) bool {
	isObject := func(v ssa.Value) bool { return m.Flow.AccessPathOf(v).Is(flow.AccessPath{Root: object}) }
	for instruction := range flow.Instructions[ssa.Instruction](object.Parent()) {
		var escapes bool
		switch at := instruction.(type) {
		case *ssa.Store:
			_, isVariable := at.Addr.(*ssa.Alloc)
			escapes = isObject(at.Val) && !isVariable
		case *ssa.Return:
			escapes = slices.ContainsFunc(at.Results, isObject)
		case *ssa.MakeClosure:
			escapes = slices.ContainsFunc(at.Bindings, isObject)
		case *ssa.Call:
			escapes = slices.ContainsFunc(at.Call.Args, isObject) && mayFillObject(m, at)
		}
		if escapes || writesTypeMeta(m, instruction, object) {
			return true
		}
	}
	return false
}

// mayFillObject reports whether a call may fetch, decode or label with its kind an object that it is given. A request of
// the function's own does not count.
func mayFillObject(m *operator.Model, call *ssa.Call) bool {
	callee := m.Flow.Callee(call)
	if callee == nil {
		_, isRequest := m.RequestOf(call)
		_, isReference := m.OwnerReferenceAt(call)
		return !isRequest && !isReference
	}
	for _, function := range m.Flow.StaticallyReachable([]*ssa.Function{callee}) {
		for instruction := range flow.Instructions[ssa.Instruction](function) {
			inner, isCall := instruction.(*ssa.Call)
			if isCall && slices.Contains([]string{"Get", "CreateOrUpdate", "CreateOrPatch", "Unmarshal", "Decode"}, flow.CalledName(inner)) || writesTypeMeta(m, instruction, nil) {
				return true
			}
		}
	}
	return false
}

// writesTypeMeta reports whether an instruction may write to the TypeMeta of an object, or of any object if that is nil.
func writesTypeMeta(m *operator.Model, instruction ssa.Instruction, object ssa.Value) bool {
	switch at := instruction.(type) {
	case *ssa.Store:
		path := m.Flow.AccessPathOf(at.Addr)
		return (object == nil || path.Root == object) && len(path.Steps) > 0 && path.Steps[0].Field != nil && path.Steps[0].Field.Name() == "TypeMeta"
	case *ssa.Call:
		return flow.CalledName(at) == "SetGroupVersionKind"
	}
	return false
}
