package compare

import (
	"cmp"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// CRDs returns the differences between two CRDs, in this order: names and scope, each version, the storage version. It
// ignores metadata, status and conversion settings.
func CRDs(old, now *CRD) []Difference {
	old, now = WithDefaults(old), WithDefaults(now)
	var all differences
	for _, keyword := range []Keyword{Group, Plural, Kind, ListKind, Scope, ShortNames, Categories, Singular} {
		all.addIfDifferent(Difference{Keyword: keyword}, valuesInCRD(old, keyword), valuesInCRD(now, keyword))
	}
	for _, version := range pairVersions(old, now) {
		all.addIfDifferent(Difference{Keyword: Version, Version: version}, valueIf(version.Old != nil, version.Name), valueIf(version.New != nil, version.Name))
		if version.Old == nil || version.New == nil {
			continue
		}
		for _, keyword := range []Keyword{Served, Status, Scale, SelectableFields, Columns, Deprecated} {
			all.addIfDifferent(Difference{Keyword: keyword, Version: version}, valuesInVersion(version.Old, keyword), valuesInVersion(version.New, keyword))
		}
		for _, d := range Schemas(SchemaOf(old, version.Old), SchemaOf(now, version.New)) {
			d.Version = version
			all = append(all, d)
		}
	}
	all.addIfDifferent(Difference{Keyword: Storage}, valuesInCRD(old, Storage), valuesInCRD(now, Storage))
	return all
}

func pairVersions(old, now *CRD) (pairs []*VersionPair) {
	for _, v := range old.Spec.Versions {
		pairs = append(pairs, &VersionPair{Name: v.Name, Old: &v, New: schemapath.VersionIn(now, v.Name)})
	}
	for _, v := range now.Spec.Versions {
		if schemapath.VersionIn(old, v.Name) == nil {
			pairs = append(pairs, &VersionPair{Name: v.Name, New: &v})
		}
	}
	return pairs
}

func valuesInCRD(definition *CRD, keyword Keyword) []string {
	names, storage := definition.Spec.Names, StorageVersion(definition)
	return map[Keyword][]string{
		Group:      {definition.Spec.Group},
		Plural:     {names.Plural},
		Kind:       {names.Kind},
		ListKind:   {names.ListKind},
		Scope:      {string(definition.Spec.Scope)},
		ShortNames: names.ShortNames,
		Categories: names.Categories,
		Singular:   {names.Singular},
		Storage:    valueIf(storage != "", storage),
	}[keyword]
}

func valuesInVersion(v *CRDVersion, keyword Keyword) []string {
	subresources := cmp.Or(v.Subresources, &apiextensionsv1.CustomResourceSubresources{})
	switch keyword {
	case Served:
		return valueIf(v.Served, "true")
	case Deprecated:
		return valueIf(v.Deprecated, "true")
	case Status:
		return valueIf(subresources.Status != nil, "{}")
	case Scale:
		return valueIf(subresources.Scale != nil, CanonicalJSON(subresources.Scale))
	case SelectableFields:
		return lists.Map(v.SelectableFields, func(field apiextensionsv1.SelectableField) string { return field.JSONPath })
	}
	return lists.Map(v.AdditionalPrinterColumns, ColumnValue)
}

// ColumnValue returns the string that stands for a printer column in Difference.Removed and Difference.Added.
func ColumnValue(column apiextensionsv1.CustomResourceColumnDefinition) string {
	column.Name, column.Description = strings.ToUpper(column.Name), "" // kubectl prints names in capitals
	return CanonicalJSON(column)
}

// WithDefaults returns a shallow copy of a CRD with the defaults that the server would give it.
func WithDefaults(definition *CRD) *CRD {
	frame := *definition
	frame.Spec.Conversion = definition.Spec.Conversion.DeepCopy()
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&frame.Spec)
	return &frame
}

// StorageVersion returns the name of the version in which objects are stored, or "".
func StorageVersion(definition *CRD) string {
	name, _ := apihelpers.GetCRDStorageVersion(definition) // "" will do if there is none
	return name
}

// SchemaOf returns a version's schema. A CRD that was created as v1beta1 may have no schema. The result is then an object
// that preserves unknown fields, which is how the server treats such a CRD.
func SchemaOf(definition *CRD, v *CRDVersion) *schemapath.Schema {
	root := schemapath.Schema{Type: "object", XPreserveUnknownFields: new(true)}
	if v.Schema != nil && v.Schema.OpenAPIV3Schema != nil {
		root = *v.Schema.OpenAPIV3Schema
	}
	if definition.Spec.PreserveUnknownFields {
		root.XPreserveUnknownFields = new(true)
	}
	return &root
}
