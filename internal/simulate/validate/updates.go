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

// storedObjects holds the objects that a cluster is assumed to have before the inputs are applied. A nil *storedObjects is
// empty.
type storedObjects struct {
	// byName indexes the objects by kind and name, and then by namespace. If an object occurs twice, the later one is
	// kept.
	byName map[objectName]map[string]*objects.Object
	// remarks are notes for the user about what was skipped in the files, and about objects that occur twice.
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

// SetStoredObjects sets the objects that the cluster already has. An input with the same kind, namespace and name as one of them
// is validated as an update, and not as a create. The old objects themselves are not validated.
func (v *Validation) SetStoredObjects(old *objects.Set) {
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
			repeated = append(repeated, o.KindAndName())
		}
		v.stored.byName[name][namespaceOf(o)] = o
	}
	if repeated != nil {
		v.stored.remarks = append(v.stored.remarks, "used the later of two old objects: "+report.ShortSeries(repeated, "other object"))
	}
}

// updatedBy returns the stored object that the input o updates, or nil if o is a create.
func (s *storedObjects) updatedBy(o *objects.Object, k *knownKind) *objects.Object {
	if s == nil || o.GetName() == "" {
		return nil
	}
	byNamespace := s.byName[nameOf(o)]
	if old := byNamespace[namespaceOf(o)]; old != nil || len(byNamespace) == 0 || k.crd.Spec.Scope != apiextensionsv1.ClusterScoped {
		return old
	}
	// The server ignores the namespace of a cluster-scoped object.
	return byNamespace[slices.Min(slices.Collect(maps.Keys(byNamespace)))]
}

// notes tells the user how many objects were validated as creates and as updates, and points out matches that may be
// unintended: the same name in another namespace, or an old object in another API version.
func (s *storedObjects) notes(samples []*objectValidation) []string {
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
				converted = append(converted, sample.KindAndName())
			}
		case sample.GetName() != "" && s.byName[nameOf(sample.Object)] != nil:
			elsewhere = append(elsewhere, sample.KindAndName())
		}
	}
	notes := s.remarks
	if creates := len(samples) - updates; creates > 0 {
		notes = append(notes, fmt.Sprintf("validated %s and %s", report.Quantity(updates, "update"), report.Quantity(creates, "create")))
	}
	if elsewhere != nil {
		notes = append(notes, "validated as creates, since the old objects of their names are in other namespaces: "+report.ShortSeries(elsewhere, "other object"))
	}
	if converted != nil {
		notes = append(notes, "read with no conversion, though the old objects are of other versions: "+report.ShortSeries(converted, "other object"))
	}
	return notes
}
