package crdtest

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/validate"
)

// mostShown is the maximum number of errors or differences that one finding lists.
const mostShown = 8

// testRun is one execution of a test: the CRD version that it runs against, and the result.
type testRun struct {
	*test
	target validate.Target
	// failure is nil if the test passes.
	failure *objects.Problem
	// refused is the server's response to the step that it rejected. It is the zero value if no step was rejected.
	refused apiserver.Admission
}

func (t *test) initialObject() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: t.first}
}

// initialObjectWithName returns the test's first object. If the object has neither a name nor a generateName, the result is named "test".
func (t *test) initialObjectWithName() apiserver.Object {
	meta, isMapping := t.first["metadata"].(apiserver.Object)
	if meta["name"] != nil || meta["generateName"] != nil || !isMapping && t.first["metadata"] != nil {
		return t.first
	}
	return mergePatch(t.first, apiserver.Object{"metadata": apiserver.Object{"name": "test"}})
}

// steps returns the keys of the test's writes, in their order.
func (t *test) steps() []string {
	return slices.DeleteFunc([]string{create, update, updateStatus}, func(key string) bool {
		if key == create {
			return t.exists
		}
		return t.patches[key] == nil
	})
}

func (t *testRun) run(ctx context.Context) error {
	server, err := t.target.Validator()
	if err != nil {
		return err
	}
	if t.patches[updateStatus] != nil && !server.HasStatus() {
		t.fail(t.positionOf(updateStatus), t.initialObject().GetKind()+" has no status subresource, so the server answers updateStatus with 404",
			"add +kubebuilder:subresource:status to the kind, or write the status with update")
		return nil
	}
	object, steps := t.initialObjectWithName(), t.steps()
	if t.exists {
		object = server.Read(object)
	}
	for i, step := range steps {
		answer := t.sendStep(ctx, server, step, object)
		refusals := refusalsOf(answer, t.initialObject().GetKind(), t.strict)
		mustBeRefused := t.errors != nil && i == len(steps)-1
		if refusals == nil && mustBeRefused {
			t.failAccepted(step)
			return nil
		}
		if refusals == nil {
			object = answer.Object
			continue
		}
		t.refused = answer
		if !mustBeRefused {
			t.failRefused(step, refusals)
			return nil
		}
		if !t.checkErrors(step, refusals) {
			return nil
		}
	}
	t.checkStored(object)
	return nil
}

// sendStep sends one step to the server. For a create, the given object is the new one. For an update, it is the stored
// object that the step's patch is applied to.
func (t *testRun) sendStep(ctx context.Context, server *apiserver.Validator, step string, object apiserver.Object) apiserver.Admission {
	switch step {
	case create:
		return server.Create(ctx, object)
	case update:
		return server.Update(ctx, object, mergePatch(object, t.patches[step]))
	}
	return server.UpdateStatus(ctx, object, mergePatch(object, t.patches[step]))
}

func (t *test) failureAt(at report.Position, what, hint string) *objects.Problem {
	f := newProblem(Failed, at, fmt.Sprintf("the test %q fails: %s", t.name, what), hint)
	f.Declaration = t.name
	return &f
}

func (t *testRun) fail(at report.Position, what, hint string) {
	t.failure = t.failureAt(at, what, hint)
}

func stepName(step string) string {
	if step == updateStatus {
		return "the status update"
	}
	return "the " + step
}

func (t *testRun) failAccepted(step string) {
	hint := "change the object until it breaks the constraint, or add the constraint to the API"
	switch {
	case step == update && t.patches[update]["status"] != nil:
		hint += "; under the status subresource, update keeps the stored status, and updateStatus writes it"
	case step == update:
		hint += "; an update may keep an invalid value if it leaves that value unchanged, and a field's own rule does not run when the field is removed"
	case step == create && t.first["status"] != nil:
		hint += "; under the status subresource, create drops the status, and updateStatus writes it"
	}
	t.fail(t.errors[0].at, fmt.Sprintf("%s is accepted, and the test expects %s", stepName(step), t.errors[0].describe()), hint)
}

func (t *testRun) failRefused(step string, refusals []refusal) {
	hint := "correct the object, or list the error under errors if it is intended"
	if t.errors != nil {
		hint = "correct the object, since errors is only about the last step; to start from an invalid object, use existing instead of create"
	}
	t.fail(t.positionOf(step), fmt.Sprintf("%s is refused, and the test expects it to pass: %s", stepName(step), refusals[0].message), hint)
	t.failure.FieldPath, t.failure.Related = refusals[0].field, t.relatedLocations(step, refusals)
}

// checkErrors reports whether each error that the test expects is among the server's.
func (t *testRun) checkErrors(step string, refusals []refusal) bool {
	i := slices.IndexFunc(t.errors, func(e expectedError) bool { return !slices.ContainsFunc(refusals, e.matches) })
	if i < 0 {
		return true
	}
	t.fail(t.errors[i].at, fmt.Sprintf("it expects %s, and %s is refused for another reason: %s", t.errors[i].describe(), stepName(step), refusals[0].message),
		"correct the entry or the object; field must be the whole path, and message a part of the error")
	t.failure.Related = t.relatedLocations(step, refusals)
	return false
}

// relatedLocations returns the related locations for a rejected step. Each error points at the Go marker or CRD line that caused
// it, or at the step itself if there is none.
func (t *testRun) relatedLocations(step string, refusals []refusal) []report.Related {
	rejectedObject := asYAMLNode(t.refused.Object)
	var related []report.Related
	for i, r := range refusals[:min(len(refusals), mostShown)] {
		place := report.Related{Position: t.positionOf(step), Message: "also " + r.message}
		var source []report.Related
		if r.cause != nil {
			source = t.target.SourceOfError(rejectedObject, *r.cause)
		}
		if i == 0 {
			related = source // the text of the first error is already in the finding's message
			continue
		}
		if source != nil {
			place.Position = source[0].Position
		}
		related = append(related, place)
	}
	return appendOmittedCount(related, len(refusals), t.positionOf(step), "more error")
}

func appendOmittedCount(related []report.Related, total int, at report.Position, what string) []report.Related {
	if total > mostShown {
		related = append(related, report.Related{Position: at, Message: "and " + report.Quantity(total-mostShown, what)})
	}
	return related
}

// asYAMLNode converts an object to a YAML node, so that the field path of an error can be looked up in it.
func asYAMLNode(object apiserver.Object) yamldoc.Node {
	file, _ := yamldoc.Read("", bytes.NewReader(encodeJSON(object))) // an object that was validated is far below the size limit
	document := file.Documents()[0]
	document.Decode()
	return document.Root()
}

func (t *testRun) checkStored(object apiserver.Object) {
	var c comparison
	c.compareObjects("", t.stored, object, false)
	if c.differences == nil {
		return
	}
	first := c.differences[0]
	t.fail(t.positionOf(stored+"."+first.path), first.message, "correct stored, or the default or the field in the API")
	t.failure.FieldPath = first.path
	for _, d := range c.differences[1:min(len(c.differences), mostShown)] {
		t.failure.Related = append(t.failure.Related, report.Related{Position: t.positionOf(stored + "." + d.path), Message: "also " + d.message})
	}
	t.failure.Related = appendOmittedCount(t.failure.Related, len(c.differences), t.positionOf(stored), "more difference")
}
