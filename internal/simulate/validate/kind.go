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
	// obstacle is the fault of a CRD in a file that keeps objects from being validated, and blocked counts those.
	obstacle *objects.Problem
	blocked  int
	// overruled holds the CRDs in files that define the same kind, and gave way to this one.
	overruled []*kind
	// sibling is the same kind in an earlier entry of apis, which may serve other versions, or nil.
	sibling *kind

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

// withSiblings returns the kind, and then the same kind in each earlier entry of apis. It returns none for nil.
func (k *kind) withSiblings() (all []*kind) {
	for ; k != nil; k = k.sibling {
		all = append(all, k)
	}
	return all
}

// disputes returns a warning if an overruled CRD would give an object the other verdict. old is nil for a create.
func (k *kind) disputes(ctx context.Context, o, old *objects.Object, accepted bool) ([]objects.Problem, error) {
	for _, other := range k.overruled {
		var admission apiserver.Admission
		version := other.served(o.GroupVersionKind().Version)
		if version >= 0 {
			var err error
			if admission, err = (Target{other, version}).admit(ctx, o, old); err != nil {
				return nil, err
			}
		}
		if accepted != (version >= 0 && admission.Accepted()) {
			return []objects.Problem{k.dispute(o, other, version, admission)}, nil
		}
	}
	return nil, nil
}

// dispute words how another CRD judges an object. Its version is -1 if it does not serve the object's.
func (k *kind) dispute(o *objects.Object, other *kind, version int, admission apiserver.Admission) objects.Problem {
	winner, hint := "the Go types, which were used, ", "if that CRD is the one that gets installed, pass it with --crds and leave out --api; else generate it again"
	if k.written != nil {
		winner, hint = "the later CRD, which was used, would ", "pass only the CRD that gets installed"
	}
	path, verdict := "", "accepts this object, but "+winner+"refuse it"
	refuses := func(field, why string) {
		path, verdict = field, "refuses this object ("+why+"), but "+winner+"accept it"
	}
	switch {
	case version < 0:
		refuses("apiVersion", "the version is not served")
	case len(admission.Unknown) > 0:
		refuses(admission.Unknown[0], fmt.Sprintf("unknown field %q", admission.Unknown[0]))
	case len(admission.Errors) > 0:
		first := slices.MinFunc(admission.Errors, func(a, b apiserver.FieldError) int { return strings.Compare(a.Field+a.Detail, b.Field+b.Detail) })
		refuses(first.Field, first.Describe(o.GetKind()))
	case !admission.Accepted():
		refuses("", "it is too large")
	}
	f := o.Problem(objects.CRDMismatch, o.Locate(path).Position, path, "a CRD in the input "+verdict, hint)
	f.Related = []report.Related{{Position: other.written.Locate("metadata.name").Position, Message: "the CRD that was overruled"}}
	return f
}
