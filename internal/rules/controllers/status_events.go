package controllers

import (
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
)

// effect is what an instruction does to a place.
type effect int

const (
	writes effect = iota
	// mayWrite is a write that is out of sight, or one step in a helper that does much else.
	mayWrite
	savesPlainly
	savesStatus
	// maySaveStatus is a call that may save the status of any object, or of a copy.
	maySaveStatus
)

type event struct {
	effect effect
	place  flow.Place
	// kind is that of a saved object, if it is known.
	kind *operator.Kind
	at   ssa.Instruction
}

// eventReader finds what instructions do to objects.
type eventReader struct {
	*operator.Model
	summaries map[*ssa.Function][]event
}

// statusOwner returns the object whose status a place lies in, and its kind, or nil.
func (r eventReader) statusOwner(place flow.Place) (flow.Place, *operator.Kind) {
	for i, step := range place.Steps {
		if kind := r.KindOf(step.Struct); kind != nil && step.Field.Name() == "Status" {
			return flow.Place{Root: place.Root, Steps: place.Steps[:i]}, kind
		}
	}
	return flow.Place{}, nil
}

// eventsOf returns those of an instruction, in order. A deferred call has its events where the function returns.
func (r eventReader) eventsOf(instruction ssa.Instruction) (events []event) {
	switch at := instruction.(type) {
	case *ssa.Store:
		// A variable that is set only once is just another name for its value.
		_, isVariable := at.Addr.(*ssa.Alloc)
		if place := r.Flow.PlaceOf(at.Addr); !isVariable || !place.Is(r.Flow.PlaceOf(at.Val)) {
			return []event{{effect: writes, place: place, at: at}}
		}
	case *ssa.MapUpdate:
		return []event{{effect: writes, place: r.Flow.PlaceOf(at.Map), at: at}}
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
		saved := r.save(savesPlainly, upsert.Object, call)
		if upsert.Verb == operator.Patch { // which patches the status too
			saved.effect = maySaveStatus
		}
		return append(slices.Clone(r.summary(r.Flow.FunctionOf(upsert.Mutate))), saved)
	}
	if helper := r.Flow.Callee(call); helper != nil {
		return r.eventsOfHelper(call, helper)
	}
	return r.eventsOutOfSight(call)
}

func (r eventReader) save(effect effect, object ssa.Value, at ssa.Instruction) event {
	return event{effect, r.Flow.PlaceOf(object), r.KindOf(flow.Concrete(object).Type()), at}
}

func (r eventReader) eventsOfRequest(call ssa.CallInstruction, request operator.Request) []event {
	saves := request.Verb == operator.Update || request.Verb == operator.Patch || request.Verb == operator.Create
	switch {
	case request.Subresource == operator.AnySubresource, request.Subresource == operator.Status && request.Object == nil:
		return []event{{effect: maySaveStatus, at: call}}
	case request.Object == nil:
	case request.Subresource == operator.Status && saves:
		return []event{r.save(savesStatus, request.Object, call)}
	case request.Subresource != "":
	case saves:
		return []event{r.save(savesPlainly, request.Object, call)}
	case request.Verb == operator.Get:
		return []event{r.save(writes, request.Object, call)}
	}
	return nil
}

// summary returns what a function, which may be nil, does outside itself: its writes first, then its status saves.
func (r eventReader) summary(function *ssa.Function) []event {
	if known, ok := r.summaries[function]; ok || function == nil {
		return known
	}
	r.summaries[function] = nil // for a function that calls itself
	var events []event
	for instruction := range flow.Instructions[ssa.Instruction](function) {
		for _, e := range r.eventsOf(instruction) {
			_, isParameter := e.place.Root.(*ssa.Parameter)
			isLocal := e.place.Root != nil && e.place.Root.Parent() == function && !isParameter
			if isLocal && e.effect == savesStatus || e.effect == maySaveStatus {
				e, isLocal = event{effect: maySaveStatus, kind: e.kind, at: e.at}, false
			}
			isKnown := slices.ContainsFunc(events, func(other event) bool {
				return other.effect == e.effect && other.kind == e.kind && other.place.Is(e.place)
			})
			if !isLocal && !isKnown && e.effect != savesPlainly {
				events = append(events, e)
			}
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return int(a.effect - b.effect) })
	r.summaries[function] = events
	return events
}

func (r eventReader) eventsOfHelper(call ssa.CallInstruction, helper *ssa.Function) (events []event) {
	for _, e := range r.summary(helper) {
		if parameter, ok := e.place.Root.(*ssa.Parameter); ok && parameter.Parent() == helper {
			e.place = r.Flow.PlaceOf(call.Common().Args[slices.Index(helper.Params, parameter)]).Then(e.place.Steps...)
		}
		if e.effect == writes && takesContext(call) {
			e.effect = mayWrite
		}
		e.at = call
		events = append(events, e)
	}
	return append(events, r.eventsOfLiterals(call)...)
}

// eventsOfLiterals returns the events of the functions that a call is given to run.
func (r eventReader) eventsOfLiterals(call ssa.CallInstruction) (events []event) {
	for _, argument := range call.Common().Args {
		for _, e := range r.summary(r.Flow.FunctionOf(argument)) {
			if e.effect == writes {
				e.effect = mayWrite
			}
			e.at = call
			events = append(events, e)
		}
	}
	return events
}

// plainSavesIn returns the saves in the function literals that a call is given, as for a retry, of objects that those
// literals leave as they are.
func (r eventReader) plainSavesIn(call ssa.CallInstruction) (saves []event) {
	for _, argument := range call.Common().Args {
		literal := r.Flow.FunctionOf(argument)
		if literal == nil || literal.Parent() != call.Parent() {
			continue
		}
		for inner := range flow.Instructions[*ssa.Call](literal) {
			for _, save := range r.eventsOfCall(inner) {
				isTouched := slices.ContainsFunc(r.summary(literal), func(e event) bool { return e.place.Contains(save.place) })
				if save.effect == savesPlainly && !isTouched {
					saves = append(saves, save)
				}
			}
		}
	}
	return saves
}

var setterName = regexp.MustCompile(`^(?:[Ss]et|[Mm]ark|[Rr]emove)[A-Z]`)

func (r eventReader) eventsOutOfSight(call ssa.CallInstruction) []event {
	events, isFramework := append(r.eventsOfLiterals(call), r.plainSavesIn(call)...), isFrameworkCall(call)
	for _, argument := range call.Common().Args {
		_, isPointer := argument.Type().Underlying().(*types.Pointer)
		place := r.Flow.PlaceOf(argument)
		switch _, kind := r.statusOwner(place); {
		case isPointer && kind != nil && setterName.MatchString(flow.Name(call)):
			events = append(events, event{effect: writes, place: place, at: call})
		case isPointer && flow.Name(call) != "DeepCopy", types.IsInterface(argument.Type()) && !isFramework && !operator.IsContext(argument.Type()):
			events = append(events, event{effect: mayWrite, place: place, at: call})
		}
	}
	if takesContext(call) && !isFramework && r.mayHoldObject(call) {
		events = append(events, event{effect: maySaveStatus, at: call})
	}
	return events
}

// mayHoldObject reports whether a call is given an object, or is to something that may have been given one earlier.
func (r eventReader) mayHoldObject(call ssa.CallInstruction) bool {
	isDynamic := flow.Target(call) == nil || flow.Receiver(call) != nil
	return isDynamic || slices.ContainsFunc(call.Common().Args, func(v ssa.Value) bool { return r.KindOf(flow.Concrete(v).Type()) != nil })
}

func takesContext(call ssa.CallInstruction) bool {
	return slices.ContainsFunc(call.Common().Args, func(v ssa.Value) bool { return operator.IsContext(v.Type()) })
}

// isFrameworkCall reports whether a call is to code that knows no project's types, and so neither reads nor sets a
// field of theirs through an interface. A scheme's Default does, by calling back.
func isFrameworkCall(call ssa.CallInstruction) bool {
	return flow.Name(call) != "Default" && slices.ContainsFunc([]string{
		operator.Runtime, "k8s.io/apimachinery", "k8s.io/client-go", "k8s.io/klog", "github.com/go-logr/logr", "context", "fmt", "log",
	}, func(path string) bool { return flow.Calls(call, path) })
}
