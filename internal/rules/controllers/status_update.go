package controllers

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/model/flow"
	"github.com/crdlint/crdlint/internal/model/operator"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/example"
)

func statusUpdate() rules.Rule {
	example := example.KindWithStatus("status,omitzero", "Ready bool `json:\"ready,omitempty\"`", "+kubebuilder:subresource:status") + "\n\n" +
		"func markReady(ctx context.Context, c client.Client, w *Widget) error {\n\tw.Status.Ready = true\n\treturn c.%s(ctx, w)\n}"
	return rules.Rule{
		Name: "status-update", Group: rules.Controllers, Severity: report.Warning,
		Summary: "A status is saved through the wrong endpoint, or overwritten before it is saved.",
		Details: "With the status subresource, `Create`, `Update`, `Patch` and `CreateOrUpdate` succeed and silently drop changes to the status. " +
			"controller-runtime's client then puts the server's reply in the object, so a later `Status().Update` saves the old status. Without the subresource, " +
			"`Status().Update` gets 404. The rule is silent if the status is saved first, if the field is set again, or if a copy may be saved.",
		Bad: fmt.Sprintf(example, "Update"), Good: fmt.Sprintf(example, "Status().Update"),
		Check: rules.OnCode(func(p *rules.CodePass) {
			reader := eventReader{Model: p.Code, summaries: map[*ssa.Function][]event{}}
			for _, function := range p.Code.Flow.Functions {
				if makesAPIRequest(p.Code, function) || reader.savesThroughHelper(function) {
					checkStatusWrites(p, reader, function)
				}
			}
		}),
	}
}

func makesAPIRequest(m *operator.Model, function *ssa.Function) bool {
	for call := range flow.Instructions[ssa.CallInstruction](function) {
		_, isRequest := m.RequestOf(call)
		if _, isUpsert := operator.UpsertOf(call); isRequest || isUpsert {
			return true
		}
	}
	return slices.ContainsFunc(function.AnonFuncs, func(literal *ssa.Function) bool { return makesAPIRequest(m, literal) })
}

func (r eventReader) savesThroughHelper(function *ssa.Function) bool {
	for call := range flow.Instructions[*ssa.Call](function) {
		if slices.ContainsFunc(r.eventsVisibleToCallers(r.Flow.Callee(call)), func(e event) bool { return e.effect == savesObject }) {
			return true
		}
	}
	return false
}

// eventGraph holds the events of one function by basic block, so that they can be followed along the control-flow graph.
type eventGraph map[*ssa.BasicBlock][]event

// eventPosition is the position of one event in an eventGraph.
type eventPosition struct {
	block *ssa.BasicBlock
	index int
}

func (h eventGraph) at(s eventPosition) event { return h[s.block][s.index] }

// reachableAfter returns the events that can follow the start position. Each path stops at the first event that the predicate
// accepts, and includes that event. Paths do not start a loop's next iteration, which usually handles another object.
func (h eventGraph) reachableAfter(start eventPosition, ends func(event) bool) (found []eventPosition) {
	seen := map[*ssa.BasicBlock]bool{}
	var walk func(*ssa.BasicBlock, int)
	walk = func(block *ssa.BasicBlock, from int) {
		for i := from; i < len(h[block]); i++ {
			if found = append(found, eventPosition{block, i}); ends(h[block][i]) {
				return
			}
		}
		for _, next := range block.Succs {
			switch isBeforeStart := next.Dominates(start.block); {
			case seen[next]:
			case !isBeforeStart:
				seen[next] = true
				walk(next, 0)
			case next.Dominates(block): // a back edge: pass through the loop's header only to leave the loop
				seen[next] = true
				walk(next, len(h[next]))
			}
		}
	}
	walk(start.block, start.index+1)
	return found
}

// statusChange is a write to the status of an object.
type statusChange struct {
	event
	object flow.AccessPath
	kind   *operator.Kind
}

func (c statusChange) isReplacedBy(e event) bool {
	return e.effect == writes && e.place.Contains(c.object)
}

func (c statusChange) isDroppedBy(e event) bool {
	return e.effect == savesObject && e.place.Is(c.object)
}

func (c statusChange) isSavedBy(e event) bool { return e.effect == savesStatus && e.place.Is(c.object) }

// mayBeSavedBy reports whether e may save the status of any object of the changed kind, since that object may be a copy.
func (c statusChange) mayBeSavedBy(e event) bool {
	return (e.effect == savesStatus || e.effect == maySaveStatus) && (e.kind == nil || e.kind == c.kind)
}

func (c statusChange) mayBeRedoneBy(e event) bool {
	return (e.effect == writes || e.effect == mayWrite) && (e.place.Contains(c.place) || c.place.Contains(e.place))
}

// savesThatDrop returns the saves of the object itself that can follow the change c, which is at start, with no save of
// the status in between.
func (h eventGraph) savesThatDrop(start eventPosition, c statusChange) []eventPosition {
	afterSave := map[eventPosition]bool{}
	for _, s := range h.reachableAfter(start, c.isReplacedBy) {
		if c.mayBeSavedBy(h.at(s)) {
			for _, later := range h.reachableAfter(s, func(event) bool { return false }) {
				afterSave[later] = true
			}
		}
	}
	reached := h.reachableAfter(start, func(e event) bool { return c.isReplacedBy(e) || c.isDroppedBy(e) })
	return slices.DeleteFunc(reached, func(s eventPosition) bool { return !c.isDroppedBy(h.at(s)) || afterSave[s] })
}

func checkStatusWrites(p *rules.CodePass, reader eventReader, function *ssa.Function) {
	h := eventGraph{}
	for instruction := range flow.Instructions[ssa.Instruction](function) {
		h[instruction.Block()] = append(h[instruction.Block()], reader.eventsOf(instruction)...)
		if call, ok := instruction.(ssa.CallInstruction); ok {
			checkStatusSubresourceExists(p, call)
		}
	}
	reported := map[ssa.Instruction]bool{}
	for _, block := range function.Blocks {
		for i, e := range h[block] {
			object, kind := reader.statusOwner(e.place)
			if e.effect != writes || kind == nil || !kind.HasStatus {
				continue
			}
			c := statusChange{e, object, kind}
			for _, save := range h.savesThatDrop(eventPosition{block, i}, c) {
				if at := h.at(save).at; !reported[at] {
					reported[at] = reportDroppedChange(p, h, c, save)
				}
			}
		}
	}
}

func checkStatusSubresourceExists(p *rules.CodePass, call ssa.CallInstruction) {
	request, ok := p.Code.RequestOf(call)
	if !ok || request.Subresource != operator.Status || request.Object == nil {
		return
	}
	if kind := p.Code.KindOf(flow.Concrete(request.Object).Type()); kind != nil && kind.LacksStatus {
		// A project with a generated client may write its CRDs by hand, so a CRD file overrides the missing marker.
		if request.Generated != nil && p.Objects.HasStatusSubresource(kind.Plurals[0]+"."+kind.Group) {
			return
		}
		p.Report(p.Code.CallSpan(call), rules.Finding{
			Message: kind.Name() + " has no status subresource, so this call gets 404, as if the object were gone",
			Hint:    "mark the type +kubebuilder:subresource:status, or save it with a plain Update",
		})
	}
}

// reportDroppedChange reports a save of the object that drops the change c to its status. It reports nothing if the loss
// is harmless, or if later code may still save the change.
func reportDroppedChange(p *rules.CodePass, h eventGraph, c statusChange, save eventPosition) (reported bool) {
	call := h.at(save).at.(ssa.CallInstruction)
	request, isRequest := p.Code.RequestOf(call)
	// Create is harmless for a built-in kind, which may keep its initial status as a Node does. It is also harmless if
	// the change only empties the status, because the server stores an empty status anyway.
	if request.Verb == operator.Create && (!c.kind.Custom || storesEmptyValue(c.at) || p.Code.IsTestHelper(call.Parent())) {
		return false
	}
	if storesEmptyStruct(c.at) || c.at.Parent() == call.Parent() && onlyRemovesFinalizer(call, c) {
		return false
	}
	var savedLater ssa.Instruction
	redone := false
	for _, s := range h.reachableAfter(save, c.isReplacedBy) {
		switch e := h.at(s); {
		case c.isSavedBy(e) && request.Generated == nil:
			savedLater = e.at
		case c.mayBeSavedBy(e):
			return false
		case e.effect == writes && e.place.Contains(c.place) && isFromCaller(c.object):
			return false // the status is put back for the caller to save
		case c.mayBeRedoneBy(e):
			redone = true
		}
	}
	if savedLater != nil && redone {
		return false
	}
	objectIndex := 1
	if !isRequest {
		objectIndex = 2
	}
	name, object := flow.CalledName(call), strings.TrimLeft(types.ExprString(p.Code.ArgumentSyntax(call, objectIndex)), "&*")
	f := rules.Finding{
		Message: fmt.Sprintf("%s silently drops the change to %s.Status, because %s has the status subresource", name, object, c.kind.Name()),
		Hint:    "set the status after this call, whose reply overwrites it, and save it with Status().Update",
		Related: p.Code.RelatedAt(p.Code.InstructionSpan(c.at), "the status changes here"),
	}
	switch {
	case savedLater != nil:
		f.Message = fmt.Sprintf("%s ignores the change to %s.Status and overwrites it with the server's reply, so the status that is saved afterwards lacks it", name, object)
		f.Hint = "set the status after this call"
		f.Related = append(f.Related, p.Code.RelatedAt(p.Code.CallSpan(savedLater.(ssa.CallInstruction)), "the old status is saved here")...)
	case request.Generated != nil:
		f.Hint = "set the status on the object that this call returns, and save that with UpdateStatus"
	case isRequest && request.Verb != operator.Create:
		f.Hint = fmt.Sprintf("call Status().%s instead; if the spec or metadata has changed too, keep this call, and set and save the status after it", name)
	}
	p.Report(p.Code.CallSpan(call), f)
	return true
}

func isFromCaller(object flow.AccessPath) bool {
	_, isParameter := object.Root.(*ssa.Parameter)
	return isParameter
}

// storesEmptyValue reports whether instruction stores a zero value or a new, empty map.
func storesEmptyValue(instruction ssa.Instruction) bool {
	store, ok := instruction.(*ssa.Store)
	if !ok {
		return false
	}
	made, isMap := store.Val.(*ssa.MakeMap)
	return isZeroConstant(store.Val) || isMap && len(*made.Referrers()) == 1
}

// storesEmptyStruct reports whether an instruction stores a pointer to a new, empty struct, as code does before it sets a field.
func storesEmptyStruct(instruction ssa.Instruction) bool {
	store, ok := instruction.(*ssa.Store)
	if !ok {
		return false
	}
	made, isNew := store.Val.(*ssa.Alloc)
	return isNew && isStruct(api.Deref(made.Type())) && len(*made.Referrers()) == 1
}

// onlyRemovesFinalizer reports whether save follows a call of RemoveFinalizer in a branch that starts after the change c.
// The object is being deleted in that branch, and the status was changed for the sake of the other branches.
func onlyRemovesFinalizer(save ssa.CallInstruction, c statusChange) bool {
	for call := range flow.Instructions[*ssa.Call](save.Parent()) {
		isAfterChange := call.Block() != c.at.Block() && c.at.Block().Dominates(call.Block())
		if flow.CalledName(call) == "RemoveFinalizer" && isAfterChange && call.Block().Dominates(save.Block()) {
			return true
		}
	}
	return false
}
