package apiserver

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// The server's strategies for custom resources lie in a package that brings in etcd, so this file repeats their order.

// The first releases that forgive an invalid value which an update, or a status update, leaves unchanged.
const (
	ratchets       Release = 30
	ratchetsStatus Release = 33
)

// Create judges a new object.
func (v *Validator) Create(ctx context.Context, submitted Object) Admission {
	if size := valueSize(submitted); size > RequestLimit {
		return Admission{Bytes: size}
	}
	w := v.decode(submitted, false)
	startLife(w.meta)
	w.takeStatus(nil)
	w.setMetadata()
	w.addMetadataErrors(v.checkNewMetadata(w.meta))
	w.errs = slices.Concat(w.errs, validation.ValidateCustomResource(nil, w.object, v.openAPI), w.checkScale(true),
		listtype.ValidateListSetsAndMaps(nil, v.structural, w.object), w.checkEmbedded(ctx))
	return w.conclude(nil, func(rules *cel.Validator) field.ErrorList {
		errs, _ := rules.Validate(ctx, nil, v.structural, w.object, nil, celconfig.RuntimeCELCostBudget)
		return errs
	})
}

// Update judges an object that replaces a stored one. Under the status subresource, the stored status stays.
func (v *Validator) Update(ctx context.Context, stored, submitted Object) Admission {
	if size := valueSize(submitted); size > RequestLimit {
		return Admission{Bytes: size}
	}
	old, w := v.read(stored), v.decode(submitted, false)
	inherit(w.meta, old.meta)
	w.takeStatus(old.object)
	if !equality.Semantic.DeepEqual(withoutMetadata(w.object), withoutMetadata(old.object)) {
		w.meta.Generation++
	}
	w.setMetadata()
	w.addMetadataErrors(v.checkChangedMetadata(w.meta, old.meta))
	correlation := w.correlate(old, ratchets)
	w.errs = slices.Concat(w.errs, w.checkType(), checkChange(nil, w.object, old.object, v.openAPI, correlation), w.checkScale(true),
		w.checkChangedLists(old), w.checkEmbedded(ctx))
	return w.conclude(old.meta.Finalizers, w.transitionRules(ctx, old, correlation))
}

// UpdateStatus judges a write to the status subresource, which the version must have. All else stays as it is stored.
func (v *Validator) UpdateStatus(ctx context.Context, stored, submitted Object) Admission {
	if size := valueSize(submitted); size > RequestLimit {
		return Admission{Bytes: size}
	}
	old, request := v.read(stored), v.decode(submitted, false)
	w := &write{Validator: v, object: maps.Clone(old.object), meta: old.meta, unknown: request.unknown}
	w.takeStatus(request.object)
	w.errs = slices.Concat(request.errs, request.checkType(), request.malformed, w.checkScale(false), w.checkChangedLists(old))
	correlation := w.correlate(old, ratchetsStatus)
	if status, ok := w.object["status"]; ok {
		w.errs = append(w.errs, checkChange(field.NewPath("status"), status, old.object["status"], v.statusOpenAPI, correlation.Key("status"))...)
	}
	return w.conclude(old.meta.Finalizers, w.transitionRules(ctx, old, correlation))
}

// Read returns a stored object as the server hands it out: pruned and defaulted by today's schema, and never refused.
// One that was stored in another version is taken over as it is, as under the conversion strategy None.
func (v *Validator) Read(stored Object) Object { return v.read(stored).object }

func (v *Validator) read(stored Object) *write {
	w := v.decode(stored, true)
	w.object["apiVersion"], w.meta.Generation = v.apiVersion, max(w.meta.Generation, 1)
	w.setMetadata()
	return w
}

// write is an object on its way through the server.
type write struct {
	*Validator
	object Object
	// meta is the object's metadata, until setMetadata puts it back.
	meta    *metav1.ObjectMeta
	unknown []string
	errs    field.ErrorList
	// malformed is the error of an embedded resource whose metadata cannot be decoded.
	malformed field.ErrorList
}

// decode prunes and defaults a copy of an object. What comes from storage loses its malformed metadata instead.
func (v *Validator) decode(submitted Object, fromStorage bool) *write {
	w := &write{Validator: v, object: runtime.DeepCopyJSON(submitted)}
	w.meta, w.unknown, w.errs = readMetadata(w.object)
	v.normalize(w.meta)
	w.unknown = append(w.unknown, pruning.PruneWithOptions(w.object, v.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(w.object, v.structural)
	malformed, unknown := objectmeta.CoerceWithOptions(nil, w.object, v.structural, false, objectmeta.CoerceOptions{
		DropInvalidFields: fromStorage, ReturnUnknownFieldPaths: true,
	})
	w.unknown = append(w.unknown, unknown...)
	if malformed != nil {
		w.malformed = field.ErrorList{malformed}
	}
	defaulting.Default(w.object, v.structural)
	return w
}

// takeStatus gives the object the status of another, or none, if the status is a subresource.
func (w *write) takeStatus(from Object) {
	if !w.HasStatus() {
		return
	}
	delete(w.object, "status")
	if status, ok := from["status"]; ok {
		w.object["status"] = status
	}
}

func withoutMetadata(object Object) Object {
	rest := maps.Clone(object)
	delete(rest, "metadata")
	return rest
}

func (w *write) setMetadata() {
	if err := objectmeta.SetObjectMeta(w.object, w.meta); err != nil {
		w.errs = append(w.errs, field.InternalError(field.NewPath("metadata"), err))
	}
}

// addMetadataErrors leaves out those about a value that could not be decoded, which has its error already.
func (w *write) addMetadataErrors(errs field.ErrorList) {
	undecoded := map[string]bool{}
	for _, err := range w.errs {
		undecoded[err.Field] = true
	}
	for _, err := range errs {
		if !undecoded["metadata"] && !undecoded[err.Field] {
			w.errs = append(w.errs, err)
		}
	}
}

func (w *write) checkType() (errs field.ErrorList) {
	for _, want := range [][2]string{{"apiVersion", w.apiVersion}, {"kind", w.kind}} {
		if name, value := want[0], want[1]; w.object[name] != value {
			errs = append(errs, field.Invalid(field.NewPath(name), w.object[name], "must be "+value))
		}
	}
	return errs
}

func (w *write) checkEmbedded(ctx context.Context) field.ErrorList {
	if w.malformed != nil {
		return w.malformed
	}
	return objectmeta.Validate(ctx, nil, w.object, w.structural, false)
}

// correlate pairs the parts of the object with those of the stored one. It returns nil before a given release.
func (w *write) correlate(old *write, since Release) *common.CorrelatedObject {
	if w.release < since {
		return nil
	}
	return common.NewCorrelatedObject(w.object, old.object, &model.Structural{Structural: w.structural})
}

// checkChange applies an OpenAPI schema, and with a correlation forgives what is unchanged.
func checkChange(path *field.Path, value, old any, schema validation.SchemaValidator, correlation *common.CorrelatedObject) field.ErrorList {
	if correlation == nil {
		return validation.ValidateCustomResource(path, value, schema)
	}
	return validation.ValidateCustomResourceUpdate(path, value, old, schema, validation.WithRatcheting(correlation))
}

// checkChangedLists finds repeated keys, unless the stored object has any. That is so in every release.
func (w *write) checkChangedLists(old *write) field.ErrorList {
	errs := listtype.ValidateListSetsAndMaps(nil, w.structural, w.object)
	if len(errs) > 0 && len(listtype.ValidateListSetsAndMaps(nil, w.structural, old.object)) > 0 {
		return nil
	}
	return errs
}

func (w *write) checkScale(withSpec bool) (errs field.ErrorList) {
	scale := w.subresources.Scale
	if scale == nil {
		return nil
	}
	paths := []string{scale.StatusReplicasPath}
	if withSpec {
		paths = []string{scale.SpecReplicasPath, scale.StatusReplicasPath}
	}
	for _, path := range paths {
		if replicas, _, err := unstructured.NestedInt64(w.object, schemapath.Names(path)...); err != nil || replicas < 0 || replicas > math.MaxInt32 {
			value, _, _ := unstructured.NestedFieldNoCopy(w.object, schemapath.Names(path)...)
			errs = append(errs, field.Invalid(field.NewPath(path), value, fmt.Sprintf("the scale subresource needs an integer from 0 to %d", math.MaxInt32)))
		}
	}
	if path := scale.LabelSelectorPath; path != nil {
		if _, _, err := unstructured.NestedString(w.object, schemapath.Names(*path)...); err != nil {
			errs = append(errs, field.Invalid(field.NewPath(*path), field.OmitValueType{}, "the scale subresource needs a string"))
		}
	}
	return errs
}

func (w *write) transitionRules(ctx context.Context, old *write, correlation *common.CorrelatedObject) func(*cel.Validator) field.ErrorList {
	var options []cel.Option
	if correlation != nil {
		options = append(options, cel.WithRatcheting(correlation))
	}
	return func(rules *cel.Validator) field.ErrorList {
		errs, _ := rules.Validate(ctx, nil, w.structural, w.object, old.object, celconfig.RuntimeCELCostBudget, options...)
		return errs
	}
}

// conclude runs the CEL rules, if the errors so far allow it, and gives the answer.
func (w *write) conclude(oldFinalizers []string, runRules func(*cel.Validator) field.ErrorList) Admission {
	a := Admission{
		Object: w.object, Unknown: w.unknown, Bytes: valueSize(w.object),
		Warnings: slices.Concat(w.deprecation, finalizerWarnings(w.meta.Finalizers, oldFinalizers)),
	}
	var ofRules field.ErrorList
	switch {
	case w.rules == nil:
	case slices.ContainsFunc(w.errs, blocksRules):
		a.RulesSkipped = true
	default:
		// A CRD with a rule that does not compile is refused, so only a Sparse meets one.
		a.runRules, ofRules = runRules, slices.DeleteFunc(runRules(w.rules), isUncompiledRule)
	}
	a.Errors = fieldErrors(w.errs, ofRules)
	// The answer is read from storage, so a status that was dropped gets its default.
	if _, hasStatus := w.object["status"]; a.Errors == nil && w.HasStatus() && !hasStatus {
		a.Object = maps.Clone(w.object)
		defaulting.Default(a.Object, w.structural)
	}
	return a
}

func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}
