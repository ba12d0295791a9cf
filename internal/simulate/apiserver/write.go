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

// The server's create and update strategies for custom resources are in a package that would link in etcd. This file
// therefore calls the same validation functions itself, in the same order.

// The first releases with validation ratcheting, for updates and for status updates. With ratcheting, the server accepts
// an invalid value if the update leaves it unchanged.
const (
	ratchetingSince       Release = 30
	statusRatchetingSince Release = 33
)

// Create simulates the creation of an object.
func (v *Validator) Create(ctx context.Context, submitted Object) Admission {
	if size := valueSize(submitted); size > RequestLimit {
		return Admission{Bytes: size}
	}
	w := v.decode(submitted, false)
	initServerMetadata(w.meta)
	w.copyStatusFrom(nil)
	w.setMetadata()
	w.addMetadataErrors(v.checkNewMetadata(w.meta))
	w.errs = slices.Concat(w.errs, validation.ValidateCustomResource(nil, w.object, v.openAPI), w.checkScale(true),
		listtype.ValidateListSetsAndMaps(nil, v.structural, w.object), w.checkEmbedded(ctx))
	return w.finish(nil, func(rules *cel.Validator) field.ErrorList {
		errs, _ := rules.Validate(ctx, nil, v.structural, w.object, nil, celconfig.RuntimeCELCostBudget)
		return errs
	})
}

// Update simulates replacing a stored object. If the version has the status subresource, the stored status is kept.
func (v *Validator) Update(ctx context.Context, stored, submitted Object) Admission {
	if size := valueSize(submitted); size > RequestLimit {
		return Admission{Bytes: size}
	}
	old, w := v.read(stored), v.decode(submitted, false)
	inheritServerMetadata(w.meta, old.meta)
	w.copyStatusFrom(old.object)
	if !equality.Semantic.DeepEqual(withoutMetadata(w.object), withoutMetadata(old.object)) {
		w.meta.Generation++
	}
	w.setMetadata()
	w.addMetadataErrors(v.checkChangedMetadata(w.meta, old.meta))
	return w.validateUpdate(ctx, old, w.correlate(old, ratchetingSince))
}

// validateUpdate checks everything in an update but its metadata. If correlation is nil, nothing is ratcheted.
func (w *writeRequest) validateUpdate(ctx context.Context, old *writeRequest, correlation *common.CorrelatedObject) Admission {
	w.errs = slices.Concat(w.errs, w.checkTypeMeta(), validateWithRatcheting(nil, w.object, old.object, w.openAPI, correlation), w.checkScale(true),
		w.checkChangedLists(old), w.checkEmbedded(ctx))
	return w.finish(old.meta.Finalizers, w.updateRuleRunner(ctx, old, correlation))
}

// UpdateStatus simulates a write to the status subresource, which the version must have. Everything outside the status
// keeps its stored value.
func (v *Validator) UpdateStatus(ctx context.Context, stored, submitted Object) Admission {
	if size := valueSize(submitted); size > RequestLimit {
		return Admission{Bytes: size}
	}
	old, request := v.read(stored), v.decode(submitted, false)
	w := &writeRequest{Validator: v, object: maps.Clone(old.object), meta: old.meta, unknown: request.unknown}
	w.copyStatusFrom(request.object)
	w.errs = slices.Concat(request.errs, request.checkTypeMeta(), request.malformed, w.checkScale(false), w.checkChangedLists(old))
	correlation := w.correlate(old, statusRatchetingSince)
	if status, ok := w.object["status"]; ok {
		w.errs = append(w.errs, validateWithRatcheting(field.NewPath("status"), status, old.object["status"], v.statusOpenAPI, correlation.Key("status"))...)
	}
	return w.finish(old.meta.Finalizers, w.updateRuleRunner(ctx, old, correlation))
}

// Read returns a stored object as the server returns it to a client: pruned and defaulted by the current schema, but not
// validated. An object that was stored in another version only gets a new apiVersion, as under the conversion strategy
// None.
func (v *Validator) Read(stored Object) Object { return v.read(stored).object }

func (v *Validator) read(stored Object) *writeRequest {
	w := v.decode(stored, true)
	w.object["apiVersion"], w.meta.Generation = v.apiVersion, max(w.meta.Generation, 1)
	w.setMetadata()
	return w
}

// writeRequest holds the state of one request while it is decoded and validated.
type writeRequest struct {
	*Validator
	object Object
	// meta is the decoded metadata. Changes to it reach object only when setMetadata is called.
	meta    *metav1.ObjectMeta
	unknown []string
	errs    field.ErrorList
	// malformed is the error of an embedded resource whose metadata cannot be decoded.
	malformed field.ErrorList
}

// decode prunes and defaults a copy of an object. Malformed metadata in an embedded resource is an error in a request,
// but is silently dropped if fromStorage is true.
func (v *Validator) decode(submitted Object, fromStorage bool) *writeRequest {
	w := &writeRequest{Validator: v, object: runtime.DeepCopyJSON(submitted)}
	w.meta, w.unknown, w.errs = readMetadata(w.object)
	v.normalizeMetadata(w.meta)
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

// copyStatusFrom replaces the object's status with that of the given object, or removes it if that object has none. It does
// nothing unless the version has the status subresource.
func (w *writeRequest) copyStatusFrom(from Object) {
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

func (w *writeRequest) setMetadata() {
	if err := objectmeta.SetObjectMeta(w.object, w.meta); err != nil {
		w.errs = append(w.errs, field.InternalError(field.NewPath("metadata"), err))
	}
}

// addMetadataErrors adds errs to the write's errors, except for fields that could not be decoded and so already have an
// error.
func (w *writeRequest) addMetadataErrors(errs field.ErrorList) {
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

func (w *writeRequest) checkTypeMeta() (errs field.ErrorList) {
	for _, want := range [][2]string{{"apiVersion", w.apiVersion}, {"kind", w.kind}} {
		if name, value := want[0], want[1]; w.object[name] != value {
			errs = append(errs, field.Invalid(field.NewPath(name), w.object[name], "must be "+value))
		}
	}
	return errs
}

func (w *writeRequest) checkEmbedded(ctx context.Context) field.ErrorList {
	if w.malformed != nil {
		return w.malformed
	}
	return objectmeta.Validate(ctx, nil, w.object, w.structural, false)
}

// correlate matches each part of the object with the same part of the stored object, which ratcheting needs. It returns
// nil, for no ratcheting, if the simulated release is older than the given one.
func (w *writeRequest) correlate(old *writeRequest, since Release) *common.CorrelatedObject {
	if w.release < since {
		return nil
	}
	return common.NewCorrelatedObject(w.object, old.object, &model.Structural{Structural: w.structural})
}

// validateWithRatcheting validates a value against an OpenAPI schema. If correlation is not nil, errors in unchanged values are
// ignored (ratcheting).
func validateWithRatcheting(path *field.Path, value, old any, schema validation.SchemaValidator, correlation *common.CorrelatedObject) field.ErrorList {
	if correlation == nil {
		return validation.ValidateCustomResource(path, value, schema)
	}
	return validation.ValidateCustomResourceUpdate(path, value, old, schema, validation.WithRatcheting(correlation))
}

// checkChangedLists reports duplicate entries in lists of type set or map. If the stored object already has a duplicate
// anywhere, the server skips this check, even in releases without ratcheting.
func (w *writeRequest) checkChangedLists(old *writeRequest) field.ErrorList {
	errs := listtype.ValidateListSetsAndMaps(nil, w.structural, w.object)
	if len(errs) > 0 && len(listtype.ValidateListSetsAndMaps(nil, w.structural, old.object)) > 0 {
		return nil
	}
	return errs
}

func (w *writeRequest) checkScale(withSpec bool) (errs field.ErrorList) {
	scale := w.subresources.Scale
	if scale == nil {
		return nil
	}
	paths := []string{scale.StatusReplicasPath}
	if withSpec {
		paths = []string{scale.SpecReplicasPath, scale.StatusReplicasPath}
	}
	for _, path := range paths {
		if replicas, _, err := unstructured.NestedInt64(w.object, schemapath.SplitJSONPath(path)...); err != nil || replicas < 0 || replicas > math.MaxInt32 {
			value, _, _ := unstructured.NestedFieldNoCopy(w.object, schemapath.SplitJSONPath(path)...)
			errs = append(errs, field.Invalid(field.NewPath(path), value, fmt.Sprintf("the scale subresource needs an integer from 0 to %d", math.MaxInt32)))
		}
	}
	if path := scale.LabelSelectorPath; path != nil {
		if _, _, err := unstructured.NestedString(w.object, schemapath.SplitJSONPath(*path)...); err != nil {
			errs = append(errs, field.Invalid(field.NewPath(*path), field.OmitValueType{}, "the scale subresource needs a string"))
		}
	}
	return errs
}

func (w *writeRequest) updateRuleRunner(ctx context.Context, old *writeRequest, correlation *common.CorrelatedObject) func(*cel.Validator) field.ErrorList {
	var options []cel.Option
	if correlation != nil {
		options = append(options, cel.WithRatcheting(correlation))
	}
	return func(rules *cel.Validator) field.ErrorList {
		errs, _ := rules.Validate(ctx, nil, w.structural, w.object, old.object, celconfig.RuntimeCELCostBudget, options...)
		return errs
	}
}

// finish runs the CEL rules, unless an earlier error prevents that, and returns the server's response.
func (w *writeRequest) finish(oldFinalizers []string, runRules func(*cel.Validator) field.ErrorList) Admission {
	a := Admission{
		Object: w.object, Unknown: w.unknown, Bytes: valueSize(w.object),
		Warnings: slices.Concat(w.deprecation, finalizerWarnings(w.meta.Finalizers, oldFinalizers)),
	}
	var ruleErrs field.ErrorList
	switch {
	case w.rules == nil:
	case slices.ContainsFunc(w.errs, blocksRules):
		a.RulesSkipped = true
	default:
		// The server rejects a CRD with a rule that does not compile, so only a SparseValidatorBuilder's Validator can
		// have such a rule.
		a.runRules, ruleErrs = runRules, slices.DeleteFunc(runRules(w.rules), isUncompiledRule)
	}
	a.Errors = fieldErrors(w.errs, ruleErrs)
	// The server reads its response back from storage, which applies defaults. A status that was dropped therefore gets
	// its default.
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
