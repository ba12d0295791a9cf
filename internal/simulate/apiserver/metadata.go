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

// readMetadata decodes the metadata. The server's error for a value of the wrong type names no field, so each is
// tried alone, reported, and left out.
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

// normalize does to the metadata of every request what kubectl and the server do before they validate.
func (v *Validator) normalize(meta *metav1.ObjectMeta) {
	if !v.namespaced {
		meta.Namespace = ""
	} else if meta.Namespace == "" {
		meta.Namespace = metav1.NamespaceDefault
	}
	meta.OwnerReferences, meta.ManagedFields = withoutRepeats(meta.OwnerReferences), nil
}

func withoutRepeats(owners []metav1.OwnerReference) []metav1.OwnerReference {
	seen := map[string]bool{}
	return slices.DeleteFunc(owners, func(owner metav1.OwnerReference) bool {
		repeated := seen[owner.String()]
		seen[owner.String()] = true
		return repeated
	})
}

// startLife sets the metadata that the server owns, for a new object. A uid or a time would differ from run to run.
func startLife(meta *metav1.ObjectMeta) {
	if meta.Name == "" && meta.GenerateName != "" {
		// A fixed suffix, in place of the server's random one, keeps reports the same.
		meta.Name = meta.GenerateName[:min(len(meta.GenerateName), names.MaxGeneratedNameLength)] + "xxxxx"
	}
	meta.UID, meta.ResourceVersion, meta.CreationTimestamp = "", "", metav1.Time{}
	meta.Generation, meta.DeletionTimestamp, meta.DeletionGracePeriodSeconds = 1, nil, nil
}

// inherit sets the metadata that the server owns, for an update. The request is taken to be for this very object, as
// it is now, so neither its uid nor its resourceVersion can conflict.
func inherit(meta, stored *metav1.ObjectMeta) {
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
	anyName := func(string, bool) []string { return nil } // it is stored already, and cannot change
	errs := metavalidation.ValidateObjectMeta(&versioned, v.namespaced, anyName, path)
	for _, err := range metavalidation.ValidateObjectMetaUpdate(&versioned, stored, path) {
		if !slices.ContainsFunc(errs, func(earlier *field.Error) bool { return earlier.Error() == err.Error() }) {
			errs = append(errs, err)
		}
	}
	return errs
}
