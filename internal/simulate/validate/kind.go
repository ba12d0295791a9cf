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

// knownKind is a CRD that objects are validated against, from Go types or from a file.
type knownKind struct {
	crd *apiserver.CRD
	// validators compiles each version once, on first use.
	validators []func() (*apiserver.Validator, error)
	// blocker is the problem that makes this CRD unusable for validating objects, or nil. Only a CRD from a file can have
	// one. blocked counts the objects that were skipped because of that problem.
	blocker *objects.Problem
	blocked int
	// overridden holds the CRDs from files that define the same kind differently, and that this definition has replaced.
	overridden []*knownKind
	// sibling is the same kind as defined by an earlier entry of the apis setting, or nil. That entry may serve other
	// versions.
	sibling *knownKind

	// model, goKind and codec are used for a kind that comes from Go types, and written for one that comes from a CRD
	// file.
	model   *api.API
	goKind  *api.Kind
	codec   gojson.Codec
	written *objects.Definition
}

func (k *knownKind) compileLazily(release apiserver.Release) {
	for i := range k.crd.Spec.Versions {
		k.validators = append(k.validators, sync.OnceValues(func() (*apiserver.Validator, error) { return apiserver.NewValidator(k.crd, i, release) }))
	}
}

// isV1beta1Copy reports whether the CRD is in a form that no current cluster takes, so that users must have another.
func (k *knownKind) isV1beta1Copy() bool { return k.written != nil && k.written.From.IsV1beta1() }

// servedVersionIndex returns the index of a version, or -1 if it is not served.
func (k *knownKind) servedVersionIndex(name string) int {
	return slices.IndexFunc(k.crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served && v.Name == name })
}

// withSiblings returns k, followed by the same kind from each earlier entry of the apis setting. A nil k gives an empty
// list.
func (k *knownKind) withSiblings() (all []*knownKind) {
	for ; k != nil; k = k.sibling {
		all = append(all, k)
	}
	return all
}

// checkOverridden returns a crd-mismatch warning if one of the overridden CRDs disagrees with k about whether to accept an
// object. The accepted flag is k's own answer. The old object is the stored one for an update, and nil for a create.
func (k *knownKind) checkOverridden(ctx context.Context, o, old *objects.Object, accepted bool) ([]objects.Problem, error) {
	for _, other := range k.overridden {
		if other.isV1beta1Copy() {
			continue
		}
		var admission apiserver.Admission
		version := other.servedVersionIndex(o.GroupVersionKind().Version)
		if version >= 0 {
			var err error
			if admission, err = (Target{other, version}).simulateWrite(ctx, o, old); err != nil {
				return nil, err
			}
		}
		if accepted != (version >= 0 && admission.Accepted()) {
			return []objects.Problem{k.disagreementProblem(o, other, version, admission)}, nil
		}
	}
	return nil, nil
}

// disagreementProblem describes how an overridden CRD (other) treats an object differently from k. The version argument is the
// index of the object's version in that CRD, or -1 if it is not served there.
func (k *knownKind) disagreementProblem(o *objects.Object, other *knownKind, version int, admission apiserver.Admission) objects.Problem {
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
	f := o.NewProblem(objects.CRDMismatch, o.Locate(path).Position, path, "a CRD in the input "+verdict, hint)
	f.Related = []report.Related{{Position: other.written.Locate("metadata.name").Position, Message: "the CRD that was overruled"}}
	return f
}
