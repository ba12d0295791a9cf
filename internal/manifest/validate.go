package manifest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdlint/crdlint/internal/base/task"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/run/policy"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Validation is one run over some inputs.
type Validation struct {
	*Schemas
	inputs *Inputs
	// stored holds the objects that the inputs update. It is nil if all are creates.
	stored *storedObjects
	report *report.Report
}

// NewValidation judges the CRDs among the inputs, and takes their schemas. Schemas that are added later win.
func NewValidation(ctx context.Context, in *Inputs, release apiserver.Release) *Validation {
	v := &Validation{
		Schemas: NewSchemas(release), inputs: in,
		report: &report.Report{
			Findings: slices.Concat(in.Findings, in.notObjects), Checked: Rules().Names(), Source: in.Source, Covers: in.coverage(), ByFile: true,
		},
	}
	for _, d := range in.Definitions() {
		v.report.Summary.Objects++
		findings, _ := v.addDefinition(ctx, d)
		if d.from.isV1beta1() {
			findings = []report.Finding{d.from.removed("convert it with crdlint migrate --write")}
		} else {
			findings = append(findings, d.onRelease(release)...)
		}
		v.report.Findings = append(v.report.Findings, findings...)
	}
	return v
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
	for _, o := range v.inputs.objects {
		s, err := v.sort(ctx, o)
		if err != nil {
			return nil, err
		}
		if s != nil {
			samples = append(samples, s)
		}
	}
	if err := task.Each(ctx, samples, func(_ int, s *sample) error { return s.validate(ctx) }); err != nil {
		return nil, err
	}
	blameTypes(samples)
	r := v.report
	for _, s := range samples {
		r.Findings, s.findings = append(r.Findings, s.findings...), nil
	}
	r.Summary.Skipped, r.Notes = v.inputs.skipped.count, slices.Concat(v.inputs.skipped.notes(v.groups), v.stored.notes(samples))
	r.Summary.Incomplete = v.inputs.skipped.files[unbuilt] != nil
	v.AddTo(r)
	if r.Summary.Objects == 0 && r.Count(report.Error) == 0 {
		return nil, v.nothingValidated()
	}
	return r, nil
}

// Conclude applies a project's policy to the report. What cannot be validated because of an error that the policy
// suppresses is counted as skipped.
func (v *Validation) Conclude(p *policy.Policy) {
	r := v.report
	syntax, unknown := syntaxRule().Name, unknownKind().Name
	stops := map[report.Position]bool{}
	for _, f := range r.Findings {
		if f.Rule == syntax || f.Rule == unknown {
			stops[f.Position] = true
		}
	}
	p.Apply(r, nil)
	for _, f := range r.Findings {
		if f.Rule == syntax || f.Rule == unknown {
			delete(stops, f.Position)
		}
	}
	var skipped skips
	for _, at := range slices.SortedFunc(maps.Keys(stops), func(a, b report.Position) int { return strings.Compare(a.File, b.File) }) {
		skipped.addFile(suppressedError, v.inputs.paths.Display(at.File))
	}
	r.Summary.Skipped, r.Notes = r.Summary.Skipped+skipped.count, append(r.Notes, skipped.notes(nil)...)
}

func (v *Validation) nothingValidated() error {
	known := "no schema was found"
	if len(v.groups) > 0 {
		known = "there are schemas for " + report.Series(slices.Sorted(maps.Keys(v.groups)), "and")
	}
	lines := []string{fmt.Sprintf("nothing was validated (%d skipped), and %s; name manifests of custom resources, and their schemas with --api or --crds; "+
		"Markdown in a folder takes --markdown",
		v.report.Summary.Skipped, known)}
	for _, f := range v.report.Findings {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", v.inputs.paths.Display(f.File), f.Line, f.Message))
	}
	return errors.New(strings.Join(append(lines, v.report.Notes...), "\n"))
}

func (v *Validation) knowsKind(name string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(v.kinds)), func(known schema.GroupKind) bool { return known.Kind == name })
}

// sort counts an object, and returns it as a sample if there is a schema to validate it against.
func (v *Validation) sort(ctx context.Context, o *object) (*sample, error) {
	name := o.GroupVersionKind()
	k, skipped := v.kindOf(name), &v.inputs.skipped
	if f := v.refusal(o); f != nil {
		v.report.Summary.Objects++
		v.report.Findings = append(v.report.Findings, *f)
		if k == nil {
			return nil, nil
		}
		disputes, err := k.disputes(ctx, o, nil, false)
		v.report.Findings = append(v.report.Findings, disputes...)
		return nil, err
	}
	switch {
	case o.isCRD() && o.isPatch():
		skipped.addFile(patchFile, v.inputs.paths.Display(o.file.Name))
	case o.isCRD():
	case name.Kind == "" || o.GetAPIVersion() == "":
		skipped.addFile(notAnObject, v.inputs.paths.Display(o.file.Name))
	case k == nil:
		skipped.addKind(name.GroupKind())
	case k.obstacle != nil:
		k.blocked++
	default:
		v.report.Summary.Objects++
		return &sample{object: o, Target: Target{k, k.served(name.Version)}, old: v.stored.partner(o, k)}, nil
	}
	if !o.isCRD() {
		v.inputs.unjudged = append(v.inputs.unjudged, o)
	}
	return nil, nil
}

// refusal returns a finding if the object's kind and apiVersion alone keep it from being created.
func (v *Validation) refusal(o *object) *report.Finding {
	name := o.GroupVersionKind()
	unknown := func(field, message, hint string) *report.Finding {
		return new(o.finding(unknownKind(), o.locate(field).Position, field, message, hint))
	}
	kinds := v.groups[name.Group]
	switch {
	case o.isCRD():
		return nil
	case name.Group == webhookGroup && o.isV1beta1() && strings.HasSuffix(name.Kind, "WebhookConfiguration"):
		return new(o.removed("use " + webhookGroup + "/v1, and give each webhook admissionReviewVersions and sideEffects; failurePolicy then defaults to Fail"))
	case name.Group == "" && v.groups[o.GetAPIVersion()] != nil:
		return unknown("apiVersion", fmt.Sprintf("apiVersion %q names a group but no version", o.GetAPIVersion()), "write it as GROUP/VERSION")
	case kinds != nil && name.Kind == "":
		return unknown("apiVersion", "this object has no kind", "add kind: "+v.kindChoices(name.Group))
	case kinds == nil && (o.file.named || v.knowsKind(o.GetKind())):
		return o.checkIdentity()
	case kinds == nil:
		return nil
	}
	if mismatch := v.mismatch(name); mismatch != nil {
		return unknown(mismatch.Field, mismatch.Message, mismatch.Hint)
	}
	return nil
}
