// Package validate checks objects from YAML files as the API server would on a create or an update.
//
// Schemas collects the CRDs to validate against, from Go types and from files. A Validation sends each object of a set
// through the server's own code for its CRD, and turns each error into a problem at the YAML line, with the Go marker
// behind it. CheckDump does the same for the objects that a cluster has stored under an earlier CRD. The package applies no
// project settings: the runner does that to the Result.
package validate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Validation is one run over a set of objects.
type Validation struct {
	*Schemas
	// HasOtherFindings means that the caller has found something in the objects, so it is no error if none can be validated.
	HasOtherFindings bool

	inputs *objects.Set
	// stored holds the objects that the inputs update. It is nil if all are creates.
	stored *storedObjects

	problems  []objects.Problem
	validated int
	skipped   objects.Skips
	// unvalidated holds the objects that were skipped. unknownKinds counts, by kind, those that were skipped for lack of a
	// schema.
	unvalidated  []*objects.Object
	unknownKinds map[schema.GroupKind]int
	// sharedGroups is findSharedGroups, computed once all CRDs have been added.
	sharedGroups func() map[string]bool
}

// New starts a validation. It checks the CRDs among the inputs, and adds them to the schemas. A CRD for the same kind that
// is added later replaces them.
func New(ctx context.Context, in *objects.Set, release apiserver.Release) *Validation {
	v := &Validation{
		Schemas: NewSchemas(release), inputs: in, problems: slices.Concat(in.Problems, in.NotObjects),
		skipped: slices.Clone(in.Skipped), unknownKinds: map[schema.GroupKind]int{},
	}
	v.sharedGroups = sync.OnceValue(v.findSharedGroups)
	for _, d := range in.Definitions() {
		v.validated++
		problems, _ := v.addDefinition(ctx, d)
		if d.From.IsV1beta1() {
			problems = []objects.Problem{removedAPIProblem(d.From, "convert it with crdlint migrate --write")}
		} else {
			problems = append(problems, checkOnRelease(d, release)...)
		}
		v.problems = append(v.problems, problems...)
	}
	return v
}

// Run validates the objects. It returns an error if there was nothing to validate.
func (v *Validation) Run(ctx context.Context) (Result, error) {
	var samples []*objectValidation
	for _, o := range v.inputs.Objects {
		s, err := v.findSchema(ctx, o)
		if err != nil {
			return Result{}, err
		}
		if s != nil {
			samples = append(samples, s)
		}
	}
	if err := task.Each(ctx, samples, func(_ int, s *objectValidation) error { return s.validate(ctx) }); err != nil {
		return Result{}, err
	}
	suggestOptionalFields(samples)
	for _, s := range samples {
		v.problems, s.problems = append(v.problems, s.problems...), nil
		for _, at := range s.placeholders {
			v.skipped.Add(objects.SkippedPlaceholder, fmt.Sprintf("%s:%d", v.inputs.Paths.Display(at.File), at.Line))
		}
	}

	r := v.Result()
	r.Problems = append(v.problems, r.Problems...)
	r.Notes = slices.Concat(notesOnUnknownKinds(v.unknownKinds, v.groups), v.skipped.Notes(), v.stored.notes(samples), r.Notes)
	r.Coverage.add(v.inputs, v.unvalidated)
	r.Summary.Objects = v.validated
	r.Summary.Incomplete = r.Summary.Incomplete || v.skipped.Places(objects.SkippedBuild) != nil
	r.Summary.Skipped += len(v.skipped)
	for _, count := range v.unknownKinds {
		r.Summary.Skipped += count
	}
	if v.validated == 0 && !v.HasOtherFindings && !slices.ContainsFunc(r.Problems, objects.Problem.IsError) {
		return Result{}, v.errNothingValidated(r)
	}
	return r, nil
}

func (v *Validation) errNothingValidated(r Result) error {
	known := "no schema was found"
	if len(v.groups) > 0 {
		known = "there are schemas for " + report.Series(slices.Sorted(maps.Keys(v.groups)), "and")
	}
	lines := []string{fmt.Sprintf("nothing was validated (%d skipped), and %s; name manifests of custom resources, and their schemas with --api or --crds; "+
		"to read the Markdown files in a folder, pass --markdown", r.Summary.Skipped, known)}
	for _, p := range r.Problems {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", v.inputs.Paths.Display(p.File), p.Line, p.Message))
	}
	return errors.New(strings.Join(append(lines, r.Notes...), "\n"))
}

// SchemaNeeds reports whether any input could be a custom resource (custom), and whether any such input is in an API group
// that has no schema yet (uncovered). The caller uses this to decide whether to load the Go types.
func (v *Validation) SchemaNeeds() (custom, uncovered bool) {
	for _, o := range v.inputs.Objects {
		group := o.GroupVersionKind().Group
		if o.GetAPIVersion() == "" && o.GetKind() != "" {
			custom = true
		} else if strings.Contains(group, ".") && !slices.Contains([]string{objects.CRDGroup, webhookGroup, "rbac.authorization.k8s.io", "kustomize.config.k8s.io"}, group) {
			custom, uncovered = true, uncovered || v.groups[group] == nil
		}
	}
	return custom, uncovered
}

const webhookGroup = "admissionregistration.k8s.io"

func removedAPIProblem(o *objects.Object, hint string) objects.Problem {
	return o.NewProblem(objects.RemovedAPI, o.Locate("apiVersion").Position, "apiVersion",
		fmt.Sprintf("Kubernetes 1.22 removed %s, so no current cluster takes this %s", o.GetAPIVersion(), o.GetKind()), hint).AboutOldVersion(o)
}

func (v *Validation) knowsKind(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(v.kinds)), func(known schema.GroupKind) bool { return known.Kind == name })
}

// findSchema returns an object as a sample to validate, if there is a schema for it. Otherwise it returns nil, and records
// either a problem or the reason why the object is skipped.
func (v *Validation) findSchema(ctx context.Context, o *objects.Object) (*objectValidation, error) {
	name := o.GroupVersionKind()
	k := v.kindOf(name)
	if v.mayHaveAnotherCRD(name) {
		v.unknownKinds[name.GroupKind()]++
		v.unvalidated = append(v.unvalidated, o)
		return nil, nil
	}
	if f := v.checkKindAndVersion(o); f != nil {
		v.validated++
		v.problems = append(v.problems, *f)
		if k == nil {
			return nil, nil
		}
		disagreements, err := k.checkOverridden(ctx, o, nil, false)
		v.problems = append(v.problems, disagreements...)
		return nil, err
	}
	switch {
	case o.IsCRD() && o.IsPatch():
		v.skipped.Add(objects.SkippedPatch, v.inputs.Paths.Display(o.File.Name))
	case o.IsCRD():
	case name.Kind == "" || o.GetAPIVersion() == "":
		v.skipped.Add(objects.SkippedNonObject, v.inputs.Paths.Display(o.File.Name))
	case k == nil:
		v.unknownKinds[name.GroupKind()]++
	case k.blocker != nil:
		k.blocked++
	default:
		v.validated++
		return &objectValidation{Object: o, Target: Target{k, k.servedVersionIndex(name.Version)}, old: v.stored.updatedBy(o, k)}, nil
	}
	if !o.IsCRD() {
		v.unvalidated = append(v.unvalidated, o)
	}
	return nil, nil
}

// mayHaveAnotherCRD reports whether objects that the known CRDs of their group do not take may well be right. That is so if other
// projects define kinds in that group too, or if the known CRD is only an old v1beta1 copy.
func (v *Validation) mayHaveAnotherCRD(name schema.GroupVersionKind) bool {
	if k := v.kindOf(name); k != nil {
		return k.isV1beta1Copy() && k.blocker == nil && k.servedVersionIndex(name.Version) < 0
	}
	return name.Kind != "" && v.groups[name.Group] != nil && v.isForeignKind(name) && v.sharedGroups()[name.Group]
}

// isForeignKind reports whether a kind is neither known, in any group, nor a misspelling of one of its group.
func (v *Validation) isForeignKind(name schema.GroupVersionKind) bool {
	return !v.knowsKind(name.Kind) && suggest.ClosestWithin(name.Kind, v.groups[name.Group], 2) == ""
}

// findSharedGroups returns the groups in which other projects define kinds too: those of Cluster API's providers, and any of which
// the inputs use several kinds that are not known.
func (v *Validation) findSharedGroups() map[string]bool {
	const kindsOfSharedGroup = 3
	shared, foreign := map[string]bool{}, map[string]map[string]bool{}
	for _, o := range v.inputs.Objects {
		name := o.GroupVersionKind()
		if v.groups[name.Group] == nil || foreign[name.Group][name.Kind] || !v.isForeignKind(name) {
			continue
		}
		if foreign[name.Group] == nil {
			foreign[name.Group] = map[string]bool{}
		}
		foreign[name.Group][name.Kind] = true
		shared[name.Group] = len(foreign[name.Group]) >= kindsOfSharedGroup || strings.HasSuffix(name.Group, ".cluster.x-k8s.io")
	}
	return shared
}

// checkKindAndVersion returns a problem if the object's kind and apiVersion alone would make the server reject it.
func (v *Validation) checkKindAndVersion(o *objects.Object) *objects.Problem {
	name := o.GroupVersionKind()
	unknown := func(field, message, hint string) *objects.Problem {
		return new(o.NewProblem(objects.UnknownKind, o.Locate(field).Position, field, message, hint))
	}
	kinds := v.groups[name.Group]
	switch {
	case o.IsCRD():
		return nil
	case name.Group == webhookGroup && o.IsV1beta1() && strings.HasSuffix(name.Kind, "WebhookConfiguration"):
		return new(removedAPIProblem(o, "use "+webhookGroup+"/v1, and give each webhook admissionReviewVersions and sideEffects; failurePolicy then defaults to Fail"))
	case name.Group == "" && v.groups[o.GetAPIVersion()] != nil:
		return unknown("apiVersion", fmt.Sprintf("apiVersion %q names a group but no version", o.GetAPIVersion()), "write it as GROUP/VERSION")
	case kinds != nil && name.Kind == "":
		return unknown("apiVersion", "this object has no kind", "add kind: "+v.kindChoices(name.Group))
	case kinds == nil && (o.File.Named || v.knowsKind(o.GetKind())):
		return o.CheckTypeMeta()
	case kinds == nil:
		return nil
	}
	if mismatch := v.noSchemaReason(name); mismatch != nil {
		problem := unknown(mismatch.Field, mismatch.Message, mismatch.Hint)
		if isRetiredVersion := mismatch.Field == "apiVersion"; isRetiredVersion {
			*problem = problem.AboutOldVersion(o)
		}
		return problem
	}
	return nil
}
