package apiserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/storage/names"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// Object is a resource as JSON has it.
type Object = map[string]any

// Validator takes the server's steps for creating objects of one version of a CRD. It is safe for concurrent use.
type Validator struct {
	namespaced   bool
	subresources apiextensionsv1.CustomResourceSubresources
	structural   *structuralschema.Structural
	openAPI      validation.SchemaValidator
	rules        *cel.Validator
	// deprecation is the warning for every object of the version, if there is one.
	deprecation []Warning
}

// Admission is the server's answer to a create with strict field validation.
type Admission struct {
	// Unknown holds the paths of the fields that the schema lacks.
	Unknown []string
	Errors  []FieldError
	// Warnings are sent with the answer, and refuse nothing.
	Warnings []Warning
	// Bytes is the size of the request, or that of the object as it would be stored. Over StorageLimit, it is refused.
	Bytes int
}

// Accepted reports whether the server would create the object.
func (a Admission) Accepted() bool {
	return len(a.Unknown) == 0 && len(a.Errors) == 0 && a.Bytes <= StorageLimit
}

// NewValidator compiles the schema of a version that the server would accept.
func NewValidator(definition *CRD, version int, release Release) (*Validator, error) {
	schema := SchemaOf(definition, version)
	if schema == nil {
		return nil, errors.New("it has no schema")
	}
	internal, err := internalSchema(schema)
	if err != nil {
		return nil, err
	}
	v := &Validator{namespaced: definition.Spec.Scope != apiextensionsv1.ClusterScoped, deprecation: deprecation(definition, version)}
	if subresources := definition.Spec.Versions[version].Subresources; subresources != nil {
		v.subresources = *subresources
	}
	if v.structural, err = structuralschema.NewStructural(internal); err != nil {
		return nil, err
	}
	v.structural = v.structural.DeepCopy() // it shares its defaults with internal
	if err := defaulting.PruneDefaults(v.structural); err != nil {
		return nil, err
	}
	v.rules = cel.NewValidator(v.structural, true, celconfig.PerCallLimit)
	v.openAPI, _, err = validation.NewSchemaValidatorForVersion(internal, release.compatibility())
	return v, err
}

// Create judges an object, which it does not change. The server stops at unknown fields; Create goes on.
func (v *Validator) Create(ctx context.Context, submitted Object) Admission {
	var a Admission
	if size := valueSize(submitted); size > RequestLimit {
		return Admission{Bytes: size}
	}
	object := runtime.DeepCopyJSON(submitted)
	meta, unknown, errs := readMetadata(object)
	a.Unknown = unknown
	a.Unknown = append(a.Unknown, pruning.PruneWithOptions(object, v.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, v.structural)
	malformed, unknown := objectmeta.CoerceWithOptions(nil, object, v.structural, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	a.Unknown = append(a.Unknown, unknown...)
	v.prepare(meta)
	if err := objectmeta.SetObjectMeta(object, meta); err != nil {
		errs = append(errs, field.InternalError(field.NewPath("metadata"), err))
	}
	defaulting.Default(object, v.structural)
	if v.subresources.Status != nil {
		delete(object, "status")
	}

	a.Bytes, a.Warnings = valueSize(object), slices.Concat(v.deprecation, finalizerWarnings(meta.Finalizers))

	leftOut := map[string]bool{}
	for _, err := range errs {
		leftOut[err.Field] = true
	}
	for _, err := range metavalidation.ValidateObjectMeta(meta, v.namespaced, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata")) {
		if !leftOut["metadata"] && !leftOut[err.Field] {
			errs = append(errs, err)
		}
	}
	errs = slices.Concat(errs, validation.ValidateCustomResource(nil, object, v.openAPI), v.checkScale(object),
		listtype.ValidateListSetsAndMaps(nil, v.structural, object))
	if malformed != nil {
		errs = append(errs, malformed)
	} else {
		errs = append(errs, objectmeta.Validate(ctx, nil, object, v.structural, false)...)
	}
	var ofRules field.ErrorList
	if v.rules != nil && !slices.ContainsFunc(errs, blocksRules) {
		ofRules, _ = v.rules.Validate(ctx, nil, v.structural, object, nil, celconfig.RuntimeCELCostBudget)
	}
	a.Errors = fieldErrors(errs, ofRules)
	return a
}

func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}

// readMetadata decodes the metadata. The server's error for a value of the wrong type names no field, so each is
// tried alone, reported, and left out.
func readMetadata(object Object) (meta *metav1.ObjectMeta, unknown []string, errs field.ErrorList) {
	options := objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true}
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object, options)
	if err != nil {
		path := field.NewPath("metadata")
		fields, ok := object["metadata"].(Object)
		if !ok {
			errs = append(errs, field.TypeInvalid(path, object["metadata"], "must be an object"))
		}
		maps.DeleteFunc(fields, func(name string, value any) bool {
			_, _, err := objectmeta.GetObjectMeta(Object{"metadata": Object{name: value}}, false)
			if err != nil {
				errs = append(errs, malformedMetadata(path.Child(name), value, err)...)
			}
			return err != nil
		})
		meta, _, unknown, _ = objectmeta.GetObjectMetaWithOptions(object, options)
	}
	return cmp.Or(meta, &metav1.ObjectMeta{}), unknown, errs
}

func malformedMetadata(path *field.Path, value any, cause error) (errs field.ErrorList) {
	if entries, ok := value.(Object); ok && (path.String() == "metadata.labels" || path.String() == "metadata.annotations") {
		for key, entry := range entries {
			if _, isString := entry.(string); !isString && entry != nil {
				errs = append(errs, field.TypeInvalid(path.Key(key), entry, "must be of type string"))
			}
		}
		return errs
	}
	return field.ErrorList{field.TypeInvalid(path, value, "must be of type "+cause.Error()[strings.LastIndexByte(cause.Error(), ' ')+1:])}
}

// prepare fills in and clears what kubectl and the server do before they validate.
func (v *Validator) prepare(meta *metav1.ObjectMeta) {
	if !v.namespaced {
		meta.Namespace = ""
	} else if meta.Namespace == "" {
		meta.Namespace = metav1.NamespaceDefault
	}
	if meta.Name == "" && meta.GenerateName != "" {
		// A fixed suffix, in place of the server's random one, keeps reports the same.
		meta.Name = meta.GenerateName[:min(len(meta.GenerateName), names.MaxGeneratedNameLength)] + "xxxxx"
	}
	meta.OwnerReferences = withoutRepeats(meta.OwnerReferences)
	meta.Generation, meta.ManagedFields, meta.DeletionTimestamp, meta.DeletionGracePeriodSeconds = 1, nil, nil, nil
}

func withoutRepeats(owners []metav1.OwnerReference) []metav1.OwnerReference {
	seen := map[string]bool{}
	return slices.DeleteFunc(owners, func(owner metav1.OwnerReference) bool {
		repeated := seen[owner.String()]
		seen[owner.String()] = true
		return repeated
	})
}

func (v *Validator) checkScale(object Object) (errs field.ErrorList) {
	scale := v.subresources.Scale
	if scale == nil {
		return nil
	}
	for _, path := range []string{scale.SpecReplicasPath, scale.StatusReplicasPath} {
		if replicas, _, err := unstructured.NestedInt64(object, schemapath.Names(path)...); err != nil || replicas < 0 || replicas > math.MaxInt32 {
			value, _, _ := unstructured.NestedFieldNoCopy(object, schemapath.Names(path)...)
			errs = append(errs, field.Invalid(field.NewPath(path), value, fmt.Sprintf("the scale subresource needs an integer from 0 to %d", math.MaxInt32)))
		}
	}
	if path := scale.LabelSelectorPath; path != nil {
		if _, _, err := unstructured.NestedString(object, schemapath.Names(*path)...); err != nil {
			errs = append(errs, field.Invalid(field.NewPath(*path), field.OmitValueType{}, "the scale subresource needs a string"))
		}
	}
	return errs
}
