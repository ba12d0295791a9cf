package objects

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strictjson "sigs.k8s.io/json"

	"github.com/crdlint/crdlint/internal/base/jsontag"
	"github.com/crdlint/crdlint/internal/base/suggest"
	"github.com/crdlint/crdlint/internal/input/yamldoc"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// The group and the kind of a CRD itself.
const (
	CRDGroup = "apiextensions.k8s.io"
	CRDKind  = "CustomResourceDefinition"
)

// Definition is a CRD that was read from a file. A v1beta1 CRD is converted to v1.
type Definition struct {
	// CRD is nil if the document is too malformed to be one.
	CRD *apiextensionsv1.CustomResourceDefinition
	// Problems holds the problems found while decoding. If CRD is nil, the last problem is the reason.
	Problems []Problem

	From *Object
}

// IsCRD reports whether the object is a CustomResourceDefinition of any API version.
func (o *Object) IsCRD() bool {
	return o.GetKind() == CRDKind && o.GroupVersionKind().Group == CRDGroup
}

// IsV1beta1 reports whether the apiVersion of the object ends in v1beta1.
func (o *Object) IsV1beta1() bool { return o.GroupVersionKind().Version == "v1beta1" }

// IsPatch reports whether a CRD that was found by searching a folder is only a kustomize patch: it has neither a group
// nor names. kubebuilder scaffolds such patches, and leaves them commented out in the kustomization.
func (o *Object) IsPatch() bool {
	spec, _ := o.Object["spec"].(map[string]any)
	return !o.File.Named && spec["group"] == nil && spec["names"] == nil
}

// Definitions returns the CRDs in the set.
func (s *Set) Definitions() []*Definition {
	var all []*Definition
	for _, o := range s.Objects {
		if o.IsCRD() && !o.IsPatch() {
			all = append(all, o.decodeCRD())
		}
	}
	return all
}

func (o *Object) decodeCRD() *Definition {
	d := &Definition{From: o, Problems: o.DuplicateKeyProblems()}
	var err error
	switch o.GroupVersionKind().Version {
	case "v1":
		d.CRD = &apiextensionsv1.CustomResourceDefinition{}
		err = decodeInto(d, d.CRD)
	case "v1beta1":
		old := &v1beta1.CustomResourceDefinition{}
		if err = decodeInto(d, old); err == nil {
			d.CRD, err = convertToV1(old)
		}
	default:
		d.Problems = append(d.Problems, o.NewProblem(UnknownKind, o.Locate("apiVersion").Position, "apiVersion",
			"no cluster serves CRDs as "+o.GetAPIVersion(), "use "+CRDGroup+"/v1"))
	}
	if err != nil {
		path, message := "", err.Error()
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			path, message = wrong.Field, fmt.Sprintf("%s: a %s is not allowed here", wrong.Field, wrong.Value)
		}
		d.CRD = nil
		d.Problems = append(d.Problems, o.NewProblem(InvalidCRD, o.Locate(path).Position, path, message, "correct the type of the value; a string that looks like a number or boolean needs quotes"))
	}
	return d
}

func decodeInto[T any](d *Definition, into *T) error {
	encoded, err := json.Marshal(d.From.Object)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(encoded, into, strictjson.DisallowUnknownFields)
	for _, err := range unknown {
		if field, ok := errors.AsType[strictjson.FieldError](err); ok {
			path := field.FieldPath()
			d.Problems = append(d.Problems, d.From.NewProblem(UnknownField, d.From.Locate(path).Position, path, err.Error(),
				suggest.DidYouMeanOr(path[strings.LastIndexByte(path, '.')+1:], siblingFieldNames(reflect.TypeFor[T](), path), "remove it, or check its indentation")))
		}
	}
	return err
}

// DroppedKeys returns the paths of the keys in the CRD's spec that the server does not store, because they are unknown or have
// their zero value.
func (d *Definition) DroppedKeys() []string {
	if d.From.IsV1beta1() {
		return nil
	}
	var stored any
	encoded, _ := json.Marshal(fieldAs[apiextensionsv1.CustomResourceDefinitionSpec](d.From, "spec")) // it was decoded from JSON
	_ = json.Unmarshal(encoded, &stored)
	return keysMissingFrom(stored, d.From.Object["spec"], "spec")
}

func keysMissingFrom(stored, written any, path string) (missing []string) {
	switch written := written.(type) {
	case map[string]any:
		kept, _ := stored.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(written)) {
			if value, isKept := kept[key]; isKept {
				missing = append(missing, keysMissingFrom(value, written[key], path+"."+key)...)
			} else if written[key] != nil { // a null means that the key is not set
				missing = append(missing, path+"."+key)
			}
		}
	case []any:
		kept, _ := stored.([]any)
		for i := range min(len(written), len(kept)) {
			missing = append(missing, keysMissingFrom(kept[i], written[i], fmt.Sprintf("%s[%d]", path, i))...)
		}
	}
	return missing
}

// siblingFieldNames follows path through the Go type t, and returns the JSON names of the struct that should contain the path's
// last field. They are the candidates for a "did you mean" hint.
func siblingFieldNames(t reflect.Type, path string) (names []string) {
	step, rest, deeper := strings.Cut(path, ".")
	step, _, _ = strings.Cut(step, "[")
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() == reflect.Map && deeper {
		return siblingFieldNames(t.Elem(), rest)
	} else if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		name := jsontag.Parse(field.Tag).Name
		if deeper && name == step {
			return siblingFieldNames(field.Type, rest)
		}
		names = append(names, name)
	}
	return names
}

var perVersion = regexp.MustCompile(`^spec\.versions\[\d+\]\.(?:(schema)|(\w+))`)

// Locate finds a field in the document, given its path in the v1 CRD. A v1beta1 document may declare the field once for
// all versions: spec.versions[0].schema, for example, may be written as spec.validation.
func (d *Definition) Locate(path string) yamldoc.PathMatch {
	location := d.From.Locate(path)
	if match := perVersion.FindStringSubmatch(path); match != nil && d.From.IsV1beta1() && len(location.Steps) <= 3 {
		shared := "spec.validation"
		if match[1] == "" {
			shared = "spec." + match[2]
		}
		if other := d.From.Locate(shared + path[len(match[0]):]); len(other.Steps) > 1 {
			return other
		}
	}
	return location
}

// SchemaPosition returns the position of a node in the schema of the version with the given index. If the node is not in
// the document, it returns the position of the nearest ancestor.
func (d *Definition) SchemaPosition(version int, path schemapath.Path) report.Position {
	return d.Locate(schemapath.FieldPathInCRD(version, path)).Position
}

// GroupKind returns the group and kind that the CRD defines. It works even if the CRD could not be decoded.
func (d *Definition) GroupKind() schema.GroupKind {
	group, _, _ := unstructured.NestedString(d.From.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(d.From.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}
}

// File returns the name of the file that holds the CRD.
func (d *Definition) File() string { return d.From.File.Name }
