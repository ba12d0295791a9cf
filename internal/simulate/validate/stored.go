package validate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
)

// storedObjects is what a cluster holds before the inputs are applied. Its nil pointer holds nothing.
type storedObjects struct {
	// byName holds the objects of a name, by namespace. Of two with the same identity, the later was stored last.
	byName map[objectName]map[string]*objects.Object
	// remarks says what was skipped in the files, or is there twice.
	remarks []string
}

type objectName struct {
	schema.GroupKind
	name string
}

func nameOf(o *objects.Object) objectName {
	return objectName{o.GroupVersionKind().GroupKind(), o.GetName()}
}

func namespaceOf(o *objects.Object) string { return cmp.Or(o.GetNamespace(), metav1.NamespaceDefault) }

// UpdateFrom makes each input that has a partner among the old objects an update of it. Those are not judged.
func (v *Validation) UpdateFrom(old *objects.Set) {
	v.stored = &storedObjects{byName: map[objectName]map[string]*objects.Object{}}
	for _, note := range old.Skipped.Notes() {
		v.stored.remarks = append(v.stored.remarks, "among the old objects, "+note)
	}
	var repeated []string
	for _, o := range old.Objects {
		name := nameOf(o)
		if v.stored.byName[name] == nil {
			v.stored.byName[name] = map[string]*objects.Object{}
		}
		if earlier := v.stored.byName[name][namespaceOf(o)]; earlier != nil && name.name != "" {
			repeated = append(repeated, o.Declaration())
		}
		v.stored.byName[name][namespaceOf(o)] = o
	}
	if repeated != nil {
		v.stored.remarks = append(v.stored.remarks, "used the later of two old objects: "+report.Brief(repeated, "other object"))
	}
}

// partner returns the stored object that an input updates, or nil.
func (s *storedObjects) partner(o *objects.Object, k *kind) *objects.Object {
	if s == nil || o.GetName() == "" {
		return nil
	}
	byNamespace := s.byName[nameOf(o)]
	if partner := byNamespace[namespaceOf(o)]; partner != nil || len(byNamespace) == 0 || k.crd.Spec.Scope != apiextensionsv1.ClusterScoped {
		return partner
	}
	return byNamespace[slices.Min(slices.Collect(maps.Keys(byNamespace)))] // the server ignores the namespace of such a kind
}

// notes says how the samples were paired, and where that may not be what was meant.
func (s *storedObjects) notes(samples []*sample) []string {
	if s == nil {
		return nil
	}
	updates := 0
	var elsewhere, converted []string
	for _, sample := range samples {
		switch {
		case sample.old != nil:
			updates++
			if sample.old.GetAPIVersion() != sample.GetAPIVersion() {
				converted = append(converted, sample.Declaration())
			}
		case sample.GetName() != "" && s.byName[nameOf(sample.Object)] != nil:
			elsewhere = append(elsewhere, sample.Declaration())
		}
	}
	notes := s.remarks
	if creates := len(samples) - updates; creates > 0 {
		notes = append(notes, fmt.Sprintf("judged %s and %s", report.Quantity(updates, "update"), report.Quantity(creates, "create")))
	}
	if elsewhere != nil {
		notes = append(notes, "judged as creates, since the old objects of their names are in other namespaces: "+report.Brief(elsewhere, "other object"))
	}
	if converted != nil {
		notes = append(notes, "read with no conversion, though the old objects are of other versions: "+report.Brief(converted, "other object"))
	}
	return notes
}
