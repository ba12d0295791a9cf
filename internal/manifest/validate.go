package manifest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/suggest"
)

// Validation is one run over some inputs.
type Validation struct {
	inputs  *Inputs
	release apiserver.Release
	kinds   map[schema.GroupKind]*kind
	groups  map[string][]string
	report  *report.Report
}

// kind is a CRD that objects are validated against, from Go types or from a file.
type kind struct {
	crd *apiserver.CRD
	// validators compiles each version once, on first use. It is nil if the server would refuse the schemas.
	validators []func() (*apiserver.Validator, error)

	model   *api.API
	goKind  *api.Kind
	written *Definition
}

// NewValidation judges the CRDs among the inputs, and takes their schemas. Schemas that are added later win.
func NewValidation(ctx context.Context, in *Inputs, release apiserver.Release) *Validation {
	v := &Validation{
		inputs: in, release: release, kinds: map[schema.GroupKind]*kind{}, groups: map[string][]string{},
		report: &report.Report{Findings: slices.Clone(in.Findings), Checked: Rules(), Source: in.Source, Summary: report.Summary{Skipped: in.skipped}},
	}
	for _, d := range in.Definitions() {
		v.report.Summary.Objects++
		findings := v.addDefinition(ctx, d)
		if d.from.isV1beta1() {
			findings = []report.Finding{d.from.removed("convert it with crdlint migrate --write")}
		}
		v.report.Findings = append(v.report.Findings, findings...)
	}
	return v
}

// AddCRDs takes the schemas of CRD files, and returns how many there are.
func (v *Validation) AddCRDs(ctx context.Context, crds *Inputs) int {
	definitions := crds.Definitions()
	v.report.Findings = append(v.report.Findings, crds.Findings...)
	for _, d := range definitions {
		// Their faults matter here only if they keep objects from being validated.
		if findings := v.addDefinition(ctx, d); d.CRD == nil || v.kinds[groupKindOf(d.CRD)].validators == nil {
			v.report.Findings = append(v.report.Findings, findings...)
		}
	}
	earlier := v.report.Source
	v.report.Source = func(name string) []byte {
		if text := crds.Source(name); text != nil {
			return text
		}
		return earlier(name)
	}
	return len(definitions) + len(crds.Findings)
}

func (v *Validation) addDefinition(ctx context.Context, d *Definition) []report.Finding {
	refusals, usable := d.verdict(ctx)
	if d.CRD != nil {
		v.add(&kind{crd: d.CRD, written: d}, usable)
	}
	return slices.Concat(d.Findings, refusals)
}

// AddAPI takes the schemas of Go types, which the server must accept.
func (v *Validation) AddAPI(model *api.API) {
	for _, k := range model.Kinds {
		v.add(&kind{crd: k.CRD, model: model, goKind: k}, true)
	}
}

func groupKindOf(definition *apiserver.CRD) schema.GroupKind {
	return schema.GroupKind{Group: definition.Spec.Group, Kind: definition.Spec.Names.Kind}
}

func (v *Validation) add(k *kind, usable bool) {
	name := groupKindOf(k.crd)
	if v.kinds[name] == nil {
		v.groups[name.Group] = append(v.groups[name.Group], name.Kind)
	}
	v.kinds[name] = k
	for i := range k.crd.Spec.Versions {
		if usable {
			k.validators = append(k.validators, sync.OnceValues(func() (*apiserver.Validator, error) { return apiserver.NewValidator(k.crd, i, v.release) }))
		}
	}
}

// Needs reports whether the inputs have objects that could be custom resources, and whether any lacks a schema so far.
func (v *Validation) Needs() (custom, uncovered bool) {
	for _, o := range v.inputs.objects {
		group := o.GroupVersionKind().Group
		if o.GetAPIVersion() == "" && o.GetKind() != "" {
			custom = true
		} else if strings.Contains(group, ".") && !slices.Contains([]string{crdGroup, webhookGroup, "rbac.authorization.k8s.io", "kustomize.config.k8s.io"}, group) {
			custom, uncovered = true, uncovered || v.groups[group] == nil
		}
	}
	return custom, uncovered
}

const webhookGroup = "admissionregistration.k8s.io"

func (o *object) removed(wayOut string) report.Finding {
	return o.finding(removedAPI(), o.locate("apiVersion").Position, "apiVersion",
		fmt.Sprintf("Kubernetes 1.22 removed %s, so no current cluster takes this %s", o.GetAPIVersion(), o.GetKind()), wayOut)
}

// Run validates the objects, and returns the report.
func (v *Validation) Run(ctx context.Context) (*report.Report, error) {
	var samples []*sample
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	for _, o := range v.inputs.objects {
		if s := v.sort(o); s != nil && ctx.Err() == nil {
			samples = append(samples, s)
			work.Go(func() error { return s.validate(ctx) })
		}
	}
	if err := cmp.Or(work.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	blameTypes(samples)
	for _, s := range samples {
		v.report.Findings = append(v.report.Findings, s.findings...)
	}
	if v.report.Summary.CRDs = len(v.kinds); v.report.Summary.Objects == 0 && len(v.report.Findings) == 0 {
		return nil, v.nothingValidated()
	}
	return v.report, nil
}

func (v *Validation) nothingValidated() error {
	known := "no schema was found"
	if len(v.groups) > 0 {
		known = "there are schemas for " + report.Series(slices.Sorted(maps.Keys(v.groups)), "and")
	}
	return fmt.Errorf("nothing was validated (%d skipped), and %s; name manifests of custom resources, and their schemas with --api or --crds",
		v.report.Summary.Skipped, known)
}

func (v *Validation) knowsKind(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(v.kinds)), func(known schema.GroupKind) bool { return known.Kind == name })
}

// sort counts an object, and returns it as a sample if there is a schema to validate it against.
func (v *Validation) sort(o *object) *sample {
	name := o.GroupVersionKind()
	k := v.kinds[name.GroupKind()]
	refuse := func(f report.Finding) {
		v.report.Summary.Objects++
		v.report.Findings = append(v.report.Findings, f)
	}
	unknown := func(field, message, hint string) {
		refuse(o.finding(unknownKind(), o.locate(field).Position, field, message, hint))
	}
	switch kinds := v.groups[name.Group]; {
	case o.isCRD() && !o.isPatch():
	case name.Group == webhookGroup && o.isV1beta1() && strings.HasSuffix(name.Kind, "WebhookConfiguration"):
		refuse(o.removed("use " + webhookGroup + "/v1, and give each webhook admissionReviewVersions and sideEffects; failurePolicy then defaults to Fail"))
	case name.Group == "" && v.groups[o.GetAPIVersion()] != nil:
		unknown("apiVersion", fmt.Sprintf("apiVersion %q names a group but no version", o.GetAPIVersion()), "write it as GROUP/VERSION")
	case o.GetAPIVersion() == "" && v.knowsKind(name.Kind):
		unknown("kind", "this "+name.Kind+" has no apiVersion", "add apiVersion: GROUP/VERSION")
	case kinds != nil && name.Kind == "":
		unknown("apiVersion", "this object has no kind", "add kind: "+report.Series(slices.Sorted(slices.Values(kinds)), "or"))
	case kinds == nil || name.Group == "" || k != nil && k.validators == nil:
		v.report.Summary.Skipped++
	case k == nil:
		unknown("kind", fmt.Sprintf("the group %s has no kind %q", name.Group, name.Kind),
			suggest.Or(name.Kind, kinds, "use "+report.Series(slices.Sorted(slices.Values(kinds)), "or")+", or pass its CRD with --crds"))
	default:
		var served []string
		for i, version := range k.crd.Spec.Versions {
			if version.Served && version.Name == name.Version {
				v.report.Summary.Objects++
				return &sample{object: o, kind: k, version: i}
			} else if version.Served {
				served = append(served, name.Group+"/"+version.Name)
			}
		}
		unknown("apiVersion", fmt.Sprintf("%s is not served in the version %q", name.Kind, name.Version),
			"use "+cmp.Or(report.Series(served, "or"), "a CRD that serves a version"))
	}
	return nil
}
