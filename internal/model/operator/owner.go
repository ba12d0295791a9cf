package operator

import (
	"cmp"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
)

// OwnerReference is a place where the code makes one object the owner of another.
type OwnerReference struct {
	Owner ssa.Value
	// Child is the owned object, if the same function shows it.
	Child ssa.Value
	// Kind is the value that the reference's kind is taken from: a string, or a GroupVersionKind. It is nil if a scheme
	// supplies the kind.
	Kind ssa.Value
	// BlocksDeletion means that blockOwnerDeletion is true.
	BlocksDeletion bool
	// IsByHand means that the code fills the fields itself.
	IsByHand bool
}

// OwnerReferenceAt returns the reference that an instruction makes. For one that is built by hand, that instruction is the one
// that sets the UID.
func (m *Model) OwnerReferenceAt(instruction ssa.Instruction) (reference OwnerReference, found bool) {
	switch at := instruction.(type) {
	case *ssa.Store:
		reference = m.ownerInStruct(at)
	case *ssa.Call:
		switch arguments := flow.Arguments(at); {
		case flow.IsCallTo(at, Runtime, "SetControllerReference", "SetOwnerReference"):
			hasOptions := len(arguments) == 4 && !flow.IsNil(arguments[3])
			reference = OwnerReference{Owner: arguments[0], Child: arguments[1], BlocksDeletion: flow.CalledName(at) == "SetControllerReference" && !hasOptions}
		case flow.IsCallTo(at, api.MetaV1, "NewControllerRef"):
			reference = OwnerReference{Owner: arguments[0], Child: m.childWith(at, at.Parent()), Kind: arguments[1], BlocksDeletion: true}
		case flow.IsCallTo(at, "k8s.io/client-go/applyconfigurations/meta/v1", "WithUID"):
			reference = ownerInApplyConfiguration(at)
		}
	}
	return reference, reference.Owner != nil
}

func (m *Model) ownerInStruct(store *ssa.Store) OwnerReference {
	field, ok := store.Addr.(*ssa.FieldAddr)
	if !ok || !api.IsNamed(api.Deref(field.X.Type()), api.MetaV1, "OwnerReference") || flow.FieldAt(field).Name() != "UID" || field.X.Referrers() == nil {
		return OwnerReference{}
	}
	reference := OwnerReference{Owner: ObjectOfMetadata(store.Val), Child: m.childWith(field.X, store.Parent()), IsByHand: true}
	if kinds := flow.FieldStores(field.X, "Kind"); len(kinds) == 1 {
		reference.Kind = kinds[0].Val
	}
	reference.BlocksDeletion = slices.ContainsFunc(flow.FieldStores(field.X, "BlockOwnerDeletion"), func(s *ssa.Store) bool { return m.pointsToTrue(s.Val) })
	return reference
}

// childWith returns the object that a function gives a list of owners with the reference at an address, or nil.
func (m *Model) childWith(reference ssa.Value, function *ssa.Function) ssa.Value {
	for instruction := range flow.Instructions[ssa.Instruction](function) {
		var metadata, list ssa.Value
		switch at := instruction.(type) {
		case *ssa.Store:
			if field := flow.FieldAt(at.Addr); field != nil && field.Name() == "OwnerReferences" {
				metadata, list = at.Addr, at.Val
			}
		case *ssa.Call:
			if flow.IsCallTo(at, api.MetaV1, "SetOwnerReferences") {
				metadata, list = flow.Receiver(at), flow.Arguments(at)[0]
			}
		}
		if list != nil && m.listHas(list, reference) {
			return objectAround(cmp.Or(ObjectOfMetadata(metadata), metadata))
		}
	}
	return nil
}

// listHas reports whether a slice literal, or what a call of append adds, has the item at an address or a copy of it.
func (m *Model) listHas(list, item ssa.Value) bool {
	if appended := flow.AsBuiltinCall(list, "append"); appended != nil {
		list = appended.Call.Args[1]
	}
	if inPlace, ok := item.(*ssa.IndexAddr); ok {
		return m.Flow.AccessPathOf(inPlace).Root == m.Flow.AccessPathOf(list).Root
	}
	return slices.ContainsFunc(m.Flow.ItemStores(list), func(store *ssa.Store) bool {
		return m.Flow.AccessPathOf(store.Val).Is(m.Flow.AccessPathOf(item))
	})
}

// objectAround returns the object that a variable of the type ObjectMeta is copied into. It returns any other value as it is.
func objectAround(v ssa.Value) ssa.Value {
	if v.Parent() == nil || !api.IsNamed(api.Deref(v.Type()), api.MetaV1, "ObjectMeta") {
		return v
	}
	for store := range flow.Instructions[*ssa.Store](v.Parent()) {
		if field, ok := store.Addr.(*ssa.FieldAddr); ok && flow.LoadedFrom(store.Val) == v {
			return field.X
		}
	}
	return v
}

// pointsToTrue reports whether a value is the address of a variable that is always true, or the result of a call such as
// ptr.To(true).
func (m *Model) pointsToTrue(pointer ssa.Value) bool {
	if call, ok := pointer.(*ssa.Call); ok {
		return len(call.Call.Args) == 1 && flow.IsTrue(call.Call.Args[0])
	}
	stores := m.Flow.Stores(pointer)
	return len(stores) == 1 && flow.IsTrue(stores[0].Val)
}

func ownerInApplyConfiguration(withUID *ssa.Call) OwnerReference {
	reference := OwnerReference{Owner: ObjectOfMetadata(flow.Arguments(withUID)[0]), IsByHand: true}
	for call := range flow.Instructions[*ssa.Call](withUID.Parent()) {
		if flow.Receiver(call) == nil || chainStart(call) != chainStart(withUID) {
			continue
		}
		switch flow.CalledName(call) {
		case "WithKind":
			reference.Kind = flow.Arguments(call)[0]
		case "WithBlockOwnerDeletion":
			reference.BlocksDeletion = flow.IsTrue(flow.Arguments(call)[0])
		}
	}
	return reference
}

// chainStart returns the value that a chain of method calls starts from.
func chainStart(v ssa.Value) ssa.Value {
	if call, ok := v.(*ssa.Call); ok && flow.Receiver(call) != nil {
		return chainStart(flow.Receiver(call))
	}
	return v
}

// ObjectOfMetadata returns the object whose ObjectMeta or TypeMeta a value is read from, through fields or getters. For w.UID,
// w.GetUID() and w.GroupVersionKind().Kind, it returns w. It returns nil for any other value.
func ObjectOfMetadata(v ssa.Value) ssa.Value {
	if part := partOfMetadata(v); part != nil {
		return cmp.Or(ObjectOfMetadata(part), part)
	}
	return nil
}

// partOfMetadata returns what v is selected from, if that step stays within an object's metadata.
func partOfMetadata(v ssa.Value) ssa.Value {
	isMetadata := func(whole ssa.Value, index int) bool {
		field := flow.FieldStep(whole.Type(), index).Field
		return field != nil && (flow.IsInOrBelow(field.Pkg(), "k8s.io/apimachinery") || api.IsNamed(field.Type(), api.MetaV1, "ObjectMeta") || api.IsNamed(field.Type(), api.MetaV1, "TypeMeta"))
	}
	switch v := cmp.Or(flow.LoadedFrom(v), v).(type) {
	case *ssa.FieldAddr:
		if isMetadata(v.X, v.Field) {
			return v.X
		}
	case *ssa.Field:
		if isMetadata(v.X, v.Field) {
			return v.X
		}
	case *ssa.Call:
		if flow.IsCallTo(v, "k8s.io/apimachinery", "GetUID", "GetObjectKind", "GroupVersionKind", "GetDeletionTimestamp") {
			return flow.Receiver(v)
		}
	}
	return nil
}
