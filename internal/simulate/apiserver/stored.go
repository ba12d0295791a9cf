package apiserver

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/base/lists"
)

// StoredVerdict says what a CRD does to an object that was stored under an earlier one.
type StoredVerdict struct {
	// Object is what a client reads.
	Object Object
	// Pruned holds the paths of the stored fields that Object lacks.
	Pruned []string
	// Stuck holds the errors of an update that only adds a label.
	Stuck []FieldError
	// Ratcheted holds the errors that such an update would have without ratcheting. It is nil if Stuck is not.
	Ratcheted []FieldError
}

// CheckStored reads a stored object, and simulates an update that only adds a label. It does not judge the object's own metadata,
// which the server has accepted already.
func (v *Validator) CheckStored(ctx context.Context, stored Object) StoredVerdict {
	old := v.read(stored)
	verdict := StoredVerdict{Object: old.object, Pruned: lists.Filter(old.unknown, func(path string) bool { return !strings.HasPrefix(path, "metadata.") })}
	labelled := withNewLabel(old.object)
	request := func() *writeRequest { return &writeRequest{Validator: v, object: labelled, meta: old.meta} }

	// Ratcheting only removes errors, so one validation is enough for an object that has none.
	strict := request().validateUpdate(ctx, old, nil)
	if strict.Errors != nil {
		w := request()
		verdict.Stuck = w.validateUpdate(ctx, old, w.correlate(old, ratchetingSince)).Errors
	}
	if strict.Bytes > StorageLimit {
		verdict.Stuck = append(verdict.Stuck, fieldErrors(field.ErrorList{field.TooLong(nil, "", StorageLimit)}, nil)...)
	}
	if verdict.Stuck == nil {
		// Every release forgives repeated list items in an update, so those are not among the strict errors.
		verdict.Ratcheted = slices.Concat(strict.Errors, fieldErrors(listtype.ValidateListSetsAndMaps(nil, v.structural, labelled), nil))
	}
	return verdict
}

// withNewLabel returns a shallow copy of an object that has one more label.
func withNewLabel(object Object) Object {
	copyOf := func(value any) Object {
		fields, _ := value.(Object)
		return maps.Collect(maps.All(fields))
	}
	copied, metadata := copyOf(object), copyOf(object["metadata"])
	labels := copyOf(metadata["labels"])
	labels["crdlint.example/added"], metadata["labels"], copied["metadata"] = "true", labels, metadata
	return copied
}
