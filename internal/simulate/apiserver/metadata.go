package apiserver

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/storage/names"
)

// readMetadata decodes an object's metadata. When a value has the wrong type, the server's error does not name the
// field. In that case each field is decoded on its own, and those that fail are reported and deleted from the object.
func readMetadata(object Object) (meta *metav1.ObjectMeta, unknown []string, errs field.ErrorList) {
	options := objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true}
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object, options)
	if err != nil {
		path := field.NewPath("metadata")
		fields, ok := object["metadata"].(Object)
		if !ok {
			errs = append(errs, field.TypeInvalid(path, object["metadata"], "must be an object"))
		}
		maps.DeleteFunc(fields, func(name string, value any) bool {
			_, _, err := objectmeta.GetObjectMeta(Object{"metadata": Object{name: value}}, false)
			if err != nil {
				errs = append(errs, malformedMetadata(path.Child(name), value, err)...)
			}
			return err != nil
		})
		meta, _, unknown, _ = objectmeta.GetObjectMetaWithOptions(object, options)
	}
	return cmp.Or(meta, &metav1.ObjectMeta{}), unknown, errs
}

func malformedMetadata(path *field.Path, value any, cause error) (errs field.ErrorList) {
	if entries, ok := value.(Object); ok && (path.String() == "metadata.labels" || path.String() == "metadata.annotations") {
		for key, entry := range entries {
			if _, isString := entry.(string); !isString && entry != nil {
				errs = append(errs, field.TypeInvalid(path.Key(key), entry, "must be of type string"))
			}
		}
		return errs
	}
	return field.ErrorList{field.TypeInvalid(path, value, "must be of type "+cause.Error()[strings.LastIndexByte(cause.Error(), ' ')+1:])}
}

// normalizeMetadata changes the metadata as kubectl and the server do for every request, before validation.
func (v *Validator) normalizeMetadata(meta *metav1.ObjectMeta) {
	if !v.namespaced {
		meta.Namespace = ""
	} else if meta.Namespace == "" {
		meta.Namespace = metav1.NamespaceDefault
	}
	meta.OwnerReferences, meta.ManagedFields = withoutDuplicates(meta.OwnerReferences), nil
}

func withoutDuplicates(owners []metav1.OwnerReference) []metav1.OwnerReference {
	seen := map[string]bool{}
	return slices.DeleteFunc(owners, func(owner metav1.OwnerReference) bool {
		repeated := seen[owner.String()]
		seen[owner.String()] = true
		return repeated
	})
}

// initServerMetadata sets the metadata that the server controls, for a new object. The uid and the creation time stay
// empty, because real ones would make the output differ from run to run.
func initServerMetadata(meta *metav1.ObjectMeta) {
	if meta.Name == "" && meta.GenerateName != "" {
		// A fixed suffix, in place of the server's random one, keeps reports the same.
		meta.Name = meta.GenerateName[:min(len(meta.GenerateName), names.MaxGeneratedNameLength)] + "xxxxx"
	}
	meta.UID, meta.ResourceVersion, meta.CreationTimestamp = "", "", metav1.Time{}
	meta.Generation, meta.DeletionTimestamp, meta.DeletionGracePeriodSeconds = 1, nil, nil
}

// inheritServerMetadata sets the metadata that the server controls, for an update. The request is assumed to be based on
// the current state of the stored object, so its uid and resourceVersion never conflict.
func inheritServerMetadata(meta, stored *metav1.ObjectMeta) {
	meta.UID, meta.ResourceVersion, meta.CreationTimestamp = stored.UID, stored.ResourceVersion, stored.CreationTimestamp
	meta.Generation = stored.Generation
	meta.DeletionTimestamp = cmp.Or(stored.DeletionTimestamp, meta.DeletionTimestamp)
	meta.DeletionGracePeriodSeconds = cmp.Or(meta.DeletionGracePeriodSeconds, stored.DeletionGracePeriodSeconds)
}

func (v *Validator) checkNewMetadata(meta *metav1.ObjectMeta) field.ErrorList {
	return metavalidation.ValidateObjectMeta(meta, v.namespaced, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
}

func (v *Validator) checkChangedMetadata(meta, stored *metav1.ObjectMeta) field.ErrorList {
	path, versioned := field.NewPath("metadata"), *meta
	versioned.ResourceVersion = "1"
	anyName := func(string, bool) []string { return nil } // the name is already stored, and cannot change
	errs := metavalidation.ValidateObjectMeta(&versioned, v.namespaced, anyName, path)
	for _, err := range metavalidation.ValidateObjectMetaUpdate(&versioned, stored, path) {
		if !slices.ContainsFunc(errs, func(earlier *field.Error) bool { return earlier.Error() == err.Error() }) {
			errs = append(errs, err)
		}
	}
	return errs
}
