package apiserver

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// CRD is a v1 CustomResourceDefinition.
type CRD = apiextensionsv1.CustomResourceDefinition

// Verdict is the server's response to the creation of a CRD. Each function computes its result on the first call, and
// caches it.
type Verdict struct {
	Refusals func() []Refusal
	Size     func() Size
}

// NewVerdict prepares to compute, on first use, why the server would reject a CRD and how large the CRD is. The Verdict
// on a nil CRD has no refusals and a size of zero.
func NewVerdict(ctx context.Context, definition *CRD) Verdict {
	if definition == nil {
		return Verdict{func() []Refusal { return nil }, func() Size { return Size{} }}
	}
	return Verdict{
		Refusals: sync.OnceValue(func() []Refusal { return CheckCRD(ctx, definition) }),
		Size:     sync.OnceValue(func() Size { return MeasureCRD(definition) }),
	}
}

// maxRounds limits how often CheckCRD validates a CRD. Each round reveals one more stage of the server's errors:
// structure, then defaults, then CEL.
const maxRounds = 12

// CheckCRD returns every reason for which the server would reject the creation of the CRD. It does not modify the CRD.
//
// The server validates in stages and stops after the first stage that has errors. To see the later errors too, CheckCRD
// removes each rejected keyword from a copy of the CRD and validates the copy again. Errors that the removal itself
// causes are left out.
func CheckCRD(ctx context.Context, definition *CRD) []Refusal {
	var found []Refusal
	var stripped strippedKeywords
	for round := range maxRounds {
		refusals := validateOnce(ctx, definition)
		progress := false
		for _, r := range refusals {
			if !r.isDuplicate && !stripped.caused(r) && !slices.ContainsFunc(found, r.isSameError) {
				found = append(found, r)
			}
			progress = progress || r.hidesOthers()
		}
		if !progress {
			break
		}
		if round == 0 {
			definition = definition.DeepCopy()
		}
		for _, r := range refusals {
			stripped.strip(definition, r)
		}
	}
	return found
}

// validateOnce runs the server's validation of a new CRD once, and classifies the errors.
func validateOnce(ctx context.Context, definition *CRD) []Refusal {
	internal, err := toInternal(definition)
	if err != nil {
		return []Refusal{{Class: Other, Detail: err.Error(), Type: field.ErrorTypeInvalid}}
	}
	return classifyAll(validation.ValidateCustomResourceDefinition(ctx, internal), definition)
}

func classifyAll(errs field.ErrorList, definition *CRD) []Refusal {
	slices.SortStableFunc(errs, func(a, b *field.Error) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Detail, b.Detail))
	})
	var refusals []Refusal
	for _, err := range errs {
		refusals = append(refusals, classify(err, definition)...)
	}
	// metadata.name is made of the plural and the group. If either is invalid, an error about the name only repeats
	// that.
	if slices.ContainsFunc(refusals, func(r Refusal) bool { return r.Class == Group || r.Field == "spec.names.plural" }) {
		refusals = slices.DeleteFunc(refusals, func(r Refusal) bool { return r.Field == "metadata.name" })
	}
	return refusals
}

// toInternal takes the steps that the server takes between decoding a new CRD and validating it.
func toInternal(definition *CRD) (*apiextensions.CustomResourceDefinition, error) {
	defaulted := *definition
	defaulted.Spec.Conversion = definition.Spec.Conversion.DeepCopy()
	defaulted.Status = apiextensionsv1.CustomResourceDefinitionStatus{}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(&defaulted)
	internal := &apiextensions.CustomResourceDefinition{}
	err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(&defaulted, internal, nil)
	internal.Namespace = "" // the server clears it, since CRDs have none
	return internal, err
}

// CheckUpdate returns the reasons for which the server would reject replacing an established old CRD with the updated
// one. It leaves out the errors that the old CRD has too, and errors about the api-approved.kubernetes.io annotation,
// which projects add after generating the CRD.
func CheckUpdate(ctx context.Context, old, updated *CRD) ([]Refusal, error) {
	before, err := toInternal(old)
	if err != nil {
		return nil, err
	}
	after, err := toInternal(updated)
	if err != nil {
		return nil, err
	}
	if len(old.Status.StoredVersions) > 0 {
		before.Status.StoredVersions = old.Status.StoredVersions
	}
	before.Status.Conditions = []apiextensions.CustomResourceDefinitionCondition{{Type: apiextensions.Established, Status: apiextensions.ConditionTrue}}
	after.Status.StoredVersions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Status.StoredVersions, after.Status.StoredVersions))))
	after.ResourceVersion, before.ResourceVersion = "1", "1"
	after.UID, after.CreationTimestamp, after.Generation = before.UID, before.CreationTimestamp, before.Generation
	onUpdate := classifyAll(validation.ValidateCustomResourceDefinitionUpdate(ctx, after, before), updated)
	if len(onUpdate) == 0 {
		return nil, nil
	}
	known := validateOnce(ctx, old)
	return slices.DeleteFunc(onUpdate, func(r Refusal) bool {
		return r.isDuplicate || r.Class == Approval || slices.ContainsFunc(known, r.isSameError)
	}), nil
}
