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

// mostShown bounds the errors or differences that one finding lists.
const mostShown = 8

// trial is a test with its schema, and what came of it.
type trial struct {
	*test
	target validate.Target
	// failure is nil if the test holds.
	failure *objects.Problem
	// refused is the write at which the test stopped, if any was refused.
	refused apiserver.Admission
}

func (t *test) object() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: t.first}
}

// named returns the test's first object, with a name if it has none.
func (t *test) named() apiserver.Object {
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

func (t *trial) run(ctx context.Context) error {
	server, err := t.target.Validator()
	if err != nil {
		return err
	}
	if t.patches[updateStatus] != nil && !server.HasStatus() {
		t.fail(t.at(updateStatus), t.object().GetKind()+" has no status subresource, so the server answers updateStatus with 404",
			"add +kubebuilder:subresource:status to the kind, or write the status with update")
		return nil
	}
	object, steps := t.named(), t.steps()
	if t.exists {
		object = server.Read(object)
	}
	for i, step := range steps {
		answer := t.write(ctx, server, step, object)
		refusals := refusalsOf(answer, t.object().GetKind(), t.strict)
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

// write takes one step. The object is the one to create, or else the one that is stored.
func (t *trial) write(ctx context.Context, server *apiserver.Validator, step string, object apiserver.Object) apiserver.Admission {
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

func (t *trial) fail(at report.Position, what, hint string) { t.failure = t.failureAt(at, what, hint) }

func stepName(step string) string {
	if step == updateStatus {
		return "the status update"
	}
	return "the " + step
}

func (t *trial) failAccepted(step string) {
	hint := "change the object until it breaks the constraint, or add the constraint to the API"
	switch {
	case step == update && t.patches[update]["status"] != nil:
		hint += "; under the status subresource, update keeps the stored status, and updateStatus writes it"
	case step == update:
		hint += "; an update is forgiven an invalid value that it leaves unchanged, and a field's own rule does not run when the field is removed"
	case step == create && t.first["status"] != nil:
		hint += "; under the status subresource, create drops the status, and updateStatus writes it"
	}
	t.fail(t.errors[0].at, fmt.Sprintf("%s is accepted, and the test expects %s", stepName(step), t.errors[0].describe()), hint)
}

func (t *trial) failRefused(step string, refusals []refusal) {
	hint := "correct the object, or list the error under errors if it is meant"
	if t.errors != nil {
		hint = "correct the object, since errors is only about the last step; to start from an invalid object, write existing for create"
	}
	t.fail(t.at(step), fmt.Sprintf("%s is refused, and the test expects it to pass: %s", stepName(step), refusals[0].words), hint)
	t.failure.FieldPath, t.failure.Related = refusals[0].field, t.explain(step, refusals)
}

// checkErrors reports whether each error that the test expects is among the server's.
func (t *trial) checkErrors(step string, refusals []refusal) bool {
	i := slices.IndexFunc(t.errors, func(e expectedError) bool { return !slices.ContainsFunc(refusals, e.matches) })
	if i < 0 {
		return true
	}
	t.fail(t.errors[i].at, fmt.Sprintf("it expects %s, and %s is refused for another reason: %s", t.errors[i].describe(), stepName(step), refusals[0].words),
		"correct the entry or the object; field must be the whole path, and message a part of the error")
	t.failure.Related = t.explain(step, refusals)
	return false
}

// explain gives each of the server's errors the Go marker behind it, or else the step's own place.
func (t *trial) explain(step string, refusals []refusal) []report.Related {
	judged := outline(t.refused.Object)
	var related []report.Related
	for i, r := range refusals[:min(len(refusals), mostShown)] {
		place := report.Related{Position: t.at(step), Message: "also " + r.words}
		var behind []report.Related
		if r.cause != nil {
			behind = t.target.Behind(judged, *r.cause)
		}
		if i == 0 {
			related = behind // the finding's message has the words of the first
			continue
		}
		if behind != nil {
			place.Position = behind[0].Position
		}
		related = append(related, place)
	}
	return withRest(related, len(refusals), t.at(step), "more error")
}

func withRest(related []report.Related, total int, at report.Position, what string) []report.Related {
	if total > mostShown {
		related = append(related, report.Related{Position: at, Message: "and " + report.Quantity(total-mostShown, what)})
	}
	return related
}

// outline returns an object as a document, in which the path of an error can be followed.
func outline(object apiserver.Object) yamldoc.Node {
	file, _ := yamldoc.Read("", bytes.NewReader(encode(object))) // an object that was judged is well under the limit
	document := file.Documents()[0]
	document.Decode()
	return document.Root()
}

func (t *trial) checkStored(object apiserver.Object) {
	var c comparison
	c.objects("", t.stored, object, false)
	if c.differences == nil {
		return
	}
	first := c.differences[0]
	t.fail(t.at(stored+"."+first.path), first.words, "correct stored, or the default or the field in the API")
	t.failure.FieldPath = first.path
	for _, d := range c.differences[1:min(len(c.differences), mostShown)] {
		t.failure.Related = append(t.failure.Related, report.Related{Position: t.at(stored + "." + d.path), Message: "also " + d.words})
	}
	t.failure.Related = withRest(t.failure.Related, len(c.differences), t.at(stored), "more difference")
}
