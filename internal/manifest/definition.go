package manifest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strictjson "sigs.k8s.io/json"

	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

const (
	crdGroup = "apiextensions.k8s.io"
	crdKind  = "CustomResourceDefinition"
)

// Definition is a CRD in a file, in its v1 form.
type Definition struct {
	// CRD is nil if the document is too malformed to be one.
	CRD *apiserver.CRD
	// Findings holds the faults of its decoding.
	Findings []report.Finding

	from *object
}

func (o *object) isCRD() bool {
	return o.GetKind() == crdKind && o.GroupVersionKind().Group == crdGroup
}

func (o *object) isV1beta1() bool { return o.GroupVersionKind().Version == "v1beta1" }

// isPatch reports whether a CRD met in a folder is only a kustomize patch, such as those that kubebuilder leaves
// commented out of its kustomization.
func (o *object) isPatch() bool {
	spec, _ := o.Object["spec"].(apiserver.Object)
	return !o.file.named && spec["group"] == nil && spec["names"] == nil
}

// Definitions returns the CRDs among the inputs.
func (in *Inputs) Definitions() []*Definition {
	var all []*Definition
	for _, o := range in.objects {
		if o.isCRD() && !o.isPatch() {
			all = append(all, o.definition())
		}
	}
	return all
}

func (o *object) definition() *Definition {
	d := &Definition{from: o, Findings: o.duplicates()}
	var err error
	switch o.GroupVersionKind().Version {
	case "v1":
		d.CRD = &apiserver.CRD{}
		err = decodeInto(d, d.CRD)
	case "v1beta1":
		old := &v1beta1.CustomResourceDefinition{}
		if err = decodeInto(d, old); err == nil {
			d.CRD, err = convert(old)
		}
	default:
		d.Findings = append(d.Findings, o.finding(unknownKind(), o.locate("apiVersion").Position, "apiVersion",
			"no cluster serves CRDs as "+o.GetAPIVersion(), "use "+crdGroup+"/v1"))
	}
	if err != nil {
		path, message := "", err.Error()
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			path, message = wrong.Field, fmt.Sprintf("%s: a %s is not allowed here", wrong.Field, wrong.Value)
		}
		d.CRD = nil
		d.Findings = append(d.Findings, o.finding(InvalidCRD(), o.locate(path).Position, path, message, "correct the type of the value; a string that looks like a number or boolean needs quotes"))
	}
	return d
}

func decodeInto[T any](d *Definition, into *T) error {
	encoded, err := json.Marshal(d.from.Object)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(encoded, into, strictjson.DisallowUnknownFields)
	for _, err := range unknown {
		if field, ok := errors.AsType[strictjson.FieldError](err); ok {
			path := field.FieldPath()
			d.Findings = append(d.Findings, d.from.finding(unknownField(), d.from.locate(path).Position, path, err.Error(),
				suggest.Or(path[strings.LastIndexByte(path, '.')+1:], siblings(reflect.TypeFor[T](), path), "remove it, or check its indentation")))
		}
	}
	return err
}

// siblings returns the JSON names that a Go type has beside the last field of a path.
func siblings(t reflect.Type, path string) (names []string) {
	step, rest, deeper := strings.Cut(path, ".")
	step, _, _ = strings.Cut(step, "[")
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() == reflect.Map && deeper {
		return siblings(t.Elem(), rest)
	} else if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if deeper && name == step {
			return siblings(field.Type, rest)
		}
		names = append(names, name)
	}
	return names
}

var perVersion = regexp.MustCompile(`^spec\.versions\[\d+\]\.(?:(schema)|(\w+))`)

// locate finds a field of the v1 CRD in the document, which as v1beta1 may have it once for all versions.
func (d *Definition) locate(path string) yamldoc.Spot {
	spot := d.from.locate(path)
	if match := perVersion.FindStringSubmatch(path); match != nil && d.from.isV1beta1() && len(spot.Steps) <= 3 {
		shared := "spec.validation"
		if match[1] == "" {
			shared = "spec." + match[2]
		}
		if other := d.from.locate(shared + path[len(match[0]):]); len(other.Steps) > 1 {
			return other
		}
	}
	return spot
}

// placeInSchema returns the line of a node in a version's schema, or of the nearest one above it that is written.
func (d *Definition) placeInSchema(version int, path schemapath.Path) report.Position {
	return d.locate(apiserver.SchemaField(version, path)).Position
}

// groupKind returns what the CRD defines, even if it is malformed.
func (d *Definition) groupKind() schema.GroupKind {
	group, _, _ := unstructured.NestedString(d.from.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(d.from.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}
}

// verdict returns the server's reasons to refuse the CRD, and the first of them that keeps objects from being
// validated against it, if any does. It passes over those for which skip is true.
func (d *Definition) verdict(ctx context.Context, release apiserver.Release, skip func(apiserver.Refusal) bool) (findings []report.Finding, obstacle *report.Finding) {
	if d.CRD == nil {
		return nil, &d.Findings[len(d.Findings)-1]
	}
	for _, r := range withoutCostEchoes(release.Among(apiserver.CheckCRD(ctx, d.CRD))) {
		if skip != nil && skip(r) {
			continue
		}
		spot := d.locate(r.Field)
		subject := r.Field
		if r.InSchema() && r.Keyword != "" {
			subject = fmt.Sprintf("%s of %s", r.Keyword, r.Path.Describe())
		}
		f := d.from.finding(InvalidCRD(), spot.Position, r.Field, subject+": "+r.Message(), refusalHint(r, spot))
		f.ErrorType = string(r.Type)
		if r.Class == apiserver.CELCost {
			f.Message = subject + ": " + r.CostMessage() + release.EstimateCaveat()
			f.Hint = costHint(r, apiserver.SchemaOf(d.CRD, r.VersionIndex), release)
		}
		findings = append(findings, f)
		// A rule whose estimated cost is too high still runs.
		if obstacle == nil && r.InSchema() && r.Class != apiserver.CELCost {
			obstacle = &f
		}
	}
	if size := apiserver.Measure(d.CRD); !size.Storable() {
		findings = append(findings, d.from.finding(InvalidCRD(), d.locate("metadata.name").Position, "",
			fmt.Sprintf("the CRD is %s bytes, which is more than the server takes or etcd stores by default", report.Number(size.Request)),
			"shorten its descriptions, or leave out the schemas of large fields"))
	}
	return findings, obstacle
}

// onRelease returns what a release lacks for the CRD, and what it warns of.
func (d *Definition) onRelease(release apiserver.Release) []report.Finding {
	if d.CRD == nil {
		return nil
	}
	var findings []report.Finding
	for _, lack := range release.Lacks(d.CRD) {
		message, hint := lack.Describe(release)
		findings = append(findings, d.from.finding(InvalidCRD(), d.locate(lack.Field).Position, lack.Field, message, hint))
	}
	for version := range d.CRD.Spec.Versions {
		root := apiserver.SchemaOf(d.CRD, version)
		if root == nil {
			continue
		}
		for _, need := range release.CostNeeds(root) {
			field := fmt.Sprintf("%s.x-kubernetes-validations[%d].rule", apiserver.SchemaField(version, need.Path), need.Index)
			message, hint := need.Describe()
			findings = append(findings, d.from.finding(InvalidCRD(), d.locate(field).Position, field, message, hint+"; or raise --kube-version to "+need.Since.String()))
		}
	}
	for _, w := range apiserver.Warnings(d.CRD, release) {
		findings = append(findings, d.from.warning(d.locate(w.Field).Position, w))
	}
	return findings
}

func refusalHint(r apiserver.Refusal, spot yamldoc.Spot) string {
	switch {
	case r.Class == apiserver.Approval:
		return "add the annotation api-approved.kubernetes.io, or use a group of your own"
	case r.Reason == apiserver.PreservesUnknownFields:
		return "remove it, and put x-kubernetes-preserve-unknown-fields: true on the nodes that need it"
	case r.Reason == apiserver.InsideJunctor:
		return "keep types, descriptions and defaults outside of allOf, anyOf and oneOf, and declare every field there too"
	case spot.Rest != "":
		return "add " + spot.Rest + " here"
	}
	return "correct or remove this value"
}
