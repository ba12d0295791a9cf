package validate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
	"github.com/crdlint/crdlint/internal/simulate/gojson"
)

// kind is a CRD that objects are validated against, from Go types or from a file.
type kind struct {
	crd *apiserver.CRD
	// validators compiles each version once, on first use.
	validators []func() (*apiserver.Validator, error)
	// blocker is the problem that makes this CRD unusable for validating objects, or nil. Only a CRD from a file can have
	// one. blocked counts the objects that were skipped because of that problem.
	blocker *objects.Problem
	blocked int
	// overridden holds the CRDs from files that define the same kind differently, and that this definition has replaced.
	overridden []*kind
	// sibling is the same kind as defined by an earlier entry of the apis setting, or nil. That entry may serve other
	// versions.
	sibling *kind

	// model, goKind and codec are used for a kind that comes from Go types, and written for one that comes from a CRD
	// file.
	model   *api.API
	goKind  *api.Kind
	codec   gojson.Codec
	written *objects.Definition
}

func (k *kind) compileLazily(release apiserver.Release) {
	for i := range k.crd.Spec.Versions {
		k.validators = append(k.validators, sync.OnceValues(func() (*apiserver.Validator, error) { return apiserver.NewValidator(k.crd, i, release) }))
	}
}

// served returns the index of a version, or -1 if it is not served.
func (k *kind) served(name string) int {
	return slices.IndexFunc(k.crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served && v.Name == name })
}

// withSiblings returns k, followed by the same kind from each earlier entry of the apis setting. A nil k gives an empty
// list.
func (k *kind) withSiblings() (all []*kind) {
	for ; k != nil; k = k.sibling {
		all = append(all, k)
	}
	return all
}

// checkOverridden returns a crd-mismatch warning if one of the overridden CRDs disagrees with k about whether to accept an
// object. accepted is k's answer. old is the stored object for an update, and nil for a create.
func (k *kind) checkOverridden(ctx context.Context, o, old *objects.Object, accepted bool) ([]objects.Problem, error) {
	for _, other := range k.overridden {
		var admission apiserver.Admission
		version := other.served(o.GroupVersionKind().Version)
		if version >= 0 {
			var err error
			if admission, err = (Target{other, version}).admit(ctx, o, old); err != nil {
				return nil, err
			}
		}
		if accepted != (version >= 0 && admission.Accepted()) {
			return []objects.Problem{k.disagreement(o, other, version, admission)}, nil
		}
	}
	return nil, nil
}

// disagreement describes how the overridden CRD, other, treats an object differently from k. version is the index of the
// object's version in other, or -1 if other does not serve that version.
func (k *kind) disagreement(o *objects.Object, other *kind, version int, admission apiserver.Admission) objects.Problem {
	winner, hint := "the Go types, which were used, ", "if that CRD is the one that gets installed, pass it with --crds and leave out --api; else generate it again"
	if k.written != nil {
		winner, hint = "the later CRD, which was used, would ", "pass only the CRD that gets installed"
	}
	path, verdict := "", "accepts this object, but "+winner+"refuse it"
	rejects := func(field, why string) {
		path, verdict = field, "refuses this object ("+why+"), but "+winner+"accept it"
	}
	switch {
	case version < 0:
		rejects("apiVersion", "the version is not served")
	case len(admission.Unknown) > 0:
		rejects(admission.Unknown[0], fmt.Sprintf("unknown field %q", admission.Unknown[0]))
	case len(admission.Errors) > 0:
		first := slices.MinFunc(admission.Errors, func(a, b apiserver.FieldError) int { return strings.Compare(a.Field+a.Detail, b.Field+b.Detail) })
		rejects(first.Field, first.Describe(o.GetKind()))
	case !admission.Accepted():
		rejects("", "it is too large")
	}
	f := o.Problem(objects.CRDMismatch, o.Locate(path).Position, path, "a CRD in the input "+verdict, hint)
	f.Related = []report.Related{{Position: other.written.Locate("metadata.name").Position, Message: "the CRD that was overruled"}}
	return f
}
