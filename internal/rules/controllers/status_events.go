package controllers

import (
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// effect is what an instruction does to a variable or field: it changes it in memory, or sends it to the server.
type effect int

const (
	writes effect = iota
	// mayWrite is a possible write by code that is not analyzed, or a write inside a callback or a helper that takes a
	// context, which usually does much else. It is never reported, but it can show that a change is made again.
	mayWrite
	// savesObject is a Create, Update or Patch of the object itself, as opposed to its status subresource.
	savesObject
	savesStatus
	// maySaveStatus is a call that may save the status of any object, or of a copy.
	maySaveStatus
)

// event is one effect of an instruction on one place.
type event struct {
	effect effect
	place  flow.AccessPath
	// kind is the kind of the saved object, or nil if that is not known.
	kind *operator.Kind
	at   ssa.Instruction
}

// eventReader turns instructions into events. It caches a summary of the events of each function that it has seen.
type eventReader struct {
	*operator.Model
	summaries map[*ssa.Function][]event
}

// placeOf returns the access path of a value. An object that is kept in a struct has the same path there as outside it.
func (r eventReader) placeOf(v ssa.Value) flow.AccessPath {
	return r.Flow.ThroughStruct(r.Flow.AccessPathOf(v))
}

// statusOwner returns the object and its kind if place lies in an object's status: for w.Status.Ready, it returns w.
// Otherwise the kind is nil.
func (r eventReader) statusOwner(place flow.AccessPath) (flow.AccessPath, *operator.Kind) {
	for i, step := range place.Steps {
		if kind := r.KindOf(step.Struct); kind != nil && step.Field.Name() == "Status" {
			return flow.AccessPath{Root: place.Root, Steps: place.Steps[:i]}, kind
		}
	}
	return flow.AccessPath{}, nil
}

// eventsOf returns the events of instruction, in order. The events of a deferred call happen where the function returns.
func (r eventReader) eventsOf(instruction ssa.Instruction) (events []event) {
	switch at := instruction.(type) {
	case *ssa.Store:
		// The only store to a variable is not an event, because the variable is then just an alias of the stored value.
		_, isVariable := at.Addr.(*ssa.Alloc)
		if place := r.placeOf(at.Addr); !isVariable || !place.Is(r.placeOf(at.Val)) {
			return []event{{effect: writes, place: place, at: at}}
		}
	case *ssa.MapUpdate:
		return []event{{effect: writes, place: r.placeOf(at.Map), at: at}}
	case *ssa.Call, *ssa.Go:
		return r.eventsOfCall(at.(ssa.CallInstruction))
	case *ssa.RunDefers:
		for _, deferred := range slices.Backward(slices.Collect(flow.Instructions[*ssa.Defer](at.Parent()))) {
			events = append(events, r.eventsOfCall(deferred)...)
		}
	}
	return events
}

func (r eventReader) eventsOfCall(call ssa.CallInstruction) []event {
	if request, ok := r.RequestOf(call); ok {
		return r.eventsOfRequest(call, request)
	}
	if upsert, ok := operator.UpsertOf(call); ok {
		saved := r.objectEvent(savesObject, upsert.Object, call)
		if upsert.Verb == operator.Patch { // CreateOrPatch also patches the status
			saved.effect = maySaveStatus
		}
		return append(slices.Clone(r.eventsVisibleToCallers(r.Flow.FunctionOf(upsert.Mutate))), saved)
	}
	if helper := r.Flow.Callee(call); helper != nil {
		return r.eventsOfHelper(call, helper)
	}
	return r.eventsOfOpaqueCall(call)
}

func (r eventReader) objectEvent(effect effect, object ssa.Value, at ssa.Instruction) event {
	return event{effect, r.placeOf(object), r.KindOf(flow.Concrete(object).Type()), at}
}

func (r eventReader) eventsOfRequest(call ssa.CallInstruction, request operator.Request) []event {
	saves := request.Verb == operator.Update || request.Verb == operator.Patch || request.Verb == operator.Create
	switch {
	case request.Subresource == operator.AnySubresource, request.Subresource == operator.Status && request.Object == nil:
		return []event{{effect: maySaveStatus, at: call}}
	case request.Object == nil:
	case request.Subresource == operator.Status && saves:
		return []event{r.objectEvent(savesStatus, request.Object, call)}
	case request.Subresource != "":
	case saves:
		return []event{r.objectEvent(savesObject, request.Object, call)}
	case request.Verb == operator.Get:
		return []event{r.objectEvent(writes, request.Object, call)}
	}
	return nil
}

// eventsVisibleToCallers returns the events of function that matter to its callers: writes to places that are not local, followed by
// saves of a status. It returns nil for a nil function.
func (r eventReader) eventsVisibleToCallers(function *ssa.Function) []event {
	if known, ok := r.summaries[function]; ok || function == nil {
		return known
	}
	r.summaries[function] = nil // ends the recursion if the function calls itself
	var events, saves []event
	for instruction := range flow.Instructions[ssa.Instruction](function) {
		for _, e := range r.eventsOf(instruction) {
			isLocal := e.place.Root != nil && e.place.Root.Parent() == function && !isFromCaller(e.place)
			if isLocal && e.effect == savesStatus || e.effect == maySaveStatus {
				e, isLocal = event{effect: maySaveStatus, kind: e.kind, at: e.at}, false
			}
			isKnown := slices.ContainsFunc(events, func(other event) bool {
				return other.effect == e.effect && other.kind == e.kind && other.place.Is(e.place)
			})
			if e.effect == savesObject {
				saves = append(saves, e)
			} else if !isLocal && !isKnown {
				events = append(events, e)
			}
		}
	}
	if events == nil && len(saves) == 1 && isFromCaller(saves[0].place) && saves[0].place.Steps != nil {
		events = saves // a method that only saves the object which its struct keeps
	}
	slices.SortStableFunc(events, func(a, b event) int { return int(a.effect - b.effect) })
	r.summaries[function] = events
	return events
}

func (r eventReader) eventsOfHelper(call ssa.CallInstruction, helper *ssa.Function) (events []event) {
	for _, e := range r.eventsVisibleToCallers(helper) {
		if parameter, ok := e.place.Root.(*ssa.Parameter); ok && parameter.Parent() == helper {
			e.place = r.Flow.ThroughStruct(r.placeOf(flow.ArgumentFor(call, parameter)).Append(e.place.Steps...))
		}
		if e.effect == writes && takesContext(call) {
			e.effect = mayWrite
		}
		if e.effect != savesObject { // a save is reported at the request itself
			e.at = call
		}
		events = append(events, e)
	}
	return append(events, r.eventsOfCallbacks(call)...)
}

// eventsOfCallbacks returns the events of the functions that are passed to call as arguments.
func (r eventReader) eventsOfCallbacks(call ssa.CallInstruction) (events []event) {
	for _, argument := range call.Common().Args {
		for _, e := range r.eventsVisibleToCallers(r.Flow.FunctionOf(argument)) {
			if e.effect == writes {
				e.effect = mayWrite
			}
			if e.at = call; e.effect != savesObject {
				events = append(events, e)
			}
		}
	}
	return events
}

// objectSavesInCallbacks returns the savesObject events in the function literals that are passed to call, as to
// retry.RetryOnConflict. It leaves out a save if the literal also refetches the object, replaces it or saves its status.
func (r eventReader) objectSavesInCallbacks(call ssa.CallInstruction) (saves []event) {
	for _, argument := range call.Common().Args {
		literal := r.Flow.FunctionOf(argument)
		if literal == nil || literal.Parent() != call.Parent() {
			continue
		}
		for inner := range flow.Instructions[*ssa.Call](literal) {
			for _, save := range r.eventsOfCall(inner) {
				isTouched := slices.ContainsFunc(r.eventsVisibleToCallers(literal), func(e event) bool { return e.place.Contains(save.place) })
				if save.effect == savesObject && !isTouched {
					saves = append(saves, save)
				}
			}
		}
	}
	return saves
}

var setterName = regexp.MustCompile(`^(?:[Ss]et|[Mm]ark|[Rr]emove)[A-Z]`)

// eventsOfOpaqueCall guesses the events of a call whose callee is not analyzed, from its name and its arguments.
func (r eventReader) eventsOfOpaqueCall(call ssa.CallInstruction) []event {
	events, isFramework := append(r.eventsOfCallbacks(call), r.objectSavesInCallbacks(call)...), isFrameworkCall(call)
	for _, argument := range call.Common().Args {
		_, isPointer := argument.Type().Underlying().(*types.Pointer)
		place := r.placeOf(argument)
		switch _, kind := r.statusOwner(place); {
		// A helper may be given a pointer into a status, such as the address of its conditions.
		case isPointer && (kind != nil || isFromCaller(place) && r.KindOf(argument.Type()) == nil && !r.leadsThroughKind(place)) && setterName.MatchString(flow.CalledName(call)):
			events = append(events, event{effect: writes, place: place, at: call})
		case isPointer && flow.CalledName(call) != "DeepCopy", types.IsInterface(argument.Type()) && !isFramework && !operator.IsContext(argument.Type()):
			events = append(events, event{effect: mayWrite, place: place, at: call})
		}
	}
	if takesContext(call) && !isFramework && r.mayHoldObject(call) {
		events = append(events, event{effect: maySaveStatus, at: call})
	}
	return events
}

func (r eventReader) leadsThroughKind(place flow.AccessPath) bool {
	return slices.ContainsFunc(place.Steps, func(step flow.Step) bool { return r.KindOf(step.Struct) != nil })
}

// mayHoldObject reports whether the callee may have access to an API object. Either an argument is one, or the callee is
// a method or a function value, which may have stored one earlier.
func (r eventReader) mayHoldObject(call ssa.CallInstruction) bool {
	isDynamic := flow.CalledObject(call) == nil || flow.Receiver(call) != nil
	return isDynamic || slices.ContainsFunc(call.Common().Args, func(v ssa.Value) bool { return r.KindOf(flow.Concrete(v).Type()) != nil })
}

func takesContext(call ssa.CallInstruction) bool {
	return slices.ContainsFunc(call.Common().Args, func(v ssa.Value) bool { return operator.IsContext(v.Type()) })
}

// isFrameworkCall reports whether call is to a library that does not know the user's types, such as controller-runtime or
// fmt. Such a library does not check or set their fields through an interface. Scheme.Default is the exception, because
// it calls back into the user's own code.
func isFrameworkCall(call ssa.CallInstruction) bool {
	return flow.CalledName(call) != "Default" && slices.ContainsFunc([]string{
		operator.Runtime, "k8s.io/apimachinery", "k8s.io/client-go", "k8s.io/klog", "github.com/go-logr/logr", "context", "fmt", "log",
	}, func(path string) bool { return flow.IsCallTo(call, path) })
}
