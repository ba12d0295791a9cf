// Package breaking finds the changes between two sets of CRDs that hurt their users.
package breaking

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/schemapath"
)

type (
	version = apiextensionsv1.CustomResourceDefinitionVersion
	column  = apiextensionsv1.CustomResourceColumnDefinition
)

// comparison collects the changes of one CRD.
type comparison struct {
	old, now *apiserver.CRD
	changes  []Change
}

func (c *comparison) add(reason Reason, version string, keyword markers.Keyword, what, hint string) {
	c.changes = append(c.changes, Change{Reason: reason, Version: version, Keywords: []markers.Keyword{keyword}, What: what, Hint: hint})
}

// compare returns the changes of a CRD. converted means that a webhook converts between its versions.
func compare(ctx context.Context, old, now *apiserver.CRD, converted bool) ([]Change, error) {
	old = old.DeepCopy()
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&old.Spec)
	c := &comparison{old: old, now: now}
	c.names()
	for _, before := range old.Spec.Versions {
		c.version(before)
	}
	if before, after := storageOf(old), storageOf(now); before != after && schemapath.VersionIn(now, before) != nil {
		c.add(StorageMoved, after, markers.StorageVersion,
			fmt.Sprintf("is now the storage version, in place of %s, so a rollback to a release without %s cannot read new objects", before, after),
			"serve the new version for one release before storing it, and rewrite the stored objects before "+before+" goes")
	}
	if !converted && old.Spec.Conversion.Strategy != apiextensionsv1.WebhookConverter {
		c.skew()
	}
	return c.changes, c.update(ctx)
}

func storageOf(definition *apiserver.CRD) string {
	name, _ := apihelpers.GetCRDStorageVersion(definition) // "" will do if there is none
	return name
}

func (c *comparison) names() {
	before, after := c.old.Spec.Names, c.now.Spec.Names
	const orphans = ", which makes it a new CRD: existing objects, manifests and RBAC rules stay with the old one"
	switch {
	case c.old.Spec.Group != c.now.Spec.Group:
		c.add(CRDRenamed, "", markers.GroupName, fmt.Sprintf("has moved from the group %s to %s", c.old.Spec.Group, c.now.Spec.Group)+orphans,
			"keep +groupName="+c.old.Spec.Group)
	case before.Plural != after.Plural:
		c.add(CRDRenamed, "", markers.Resource, fmt.Sprintf("has changed its plural from %s to %s", before.Plural, after.Plural)+orphans,
			"keep it with +kubebuilder:resource:path="+before.Plural)
	case before.Kind != after.Kind:
		c.add(CRDRenamed, "", "", "was called "+before.Kind+", and the server refuses to change the kind of a CRD", "keep the name "+before.Kind)
	case before.ListKind != after.ListKind:
		c.add(OtherChange, "", "", fmt.Sprintf("has changed its list kind from %s to %s, which typed clients may not decode", before.ListKind, after.ListKind),
			"check the clients that list it")
	}
	if c.old.Spec.Scope != c.now.Spec.Scope {
		c.add(ScopeChanged, "", markers.Resource, fmt.Sprintf("has changed its scope from %s to %s, which the server refuses", c.old.Spec.Scope, c.now.Spec.Scope),
			"keep scope="+string(c.old.Spec.Scope)+", and add a new kind for the other scope")
	}
	lost := func(noun string, before, after []string) {
		for _, name := range without(before, after) {
			c.add(NameRemoved, "", markers.Resource, fmt.Sprintf("has lost the %s %q, so kubectl get %s no longer finds it", noun, name, name),
				"keep it in +kubebuilder:resource")
		}
	}
	lost("short name", before.ShortNames, after.ShortNames)
	lost("category", before.Categories, after.Categories)
	if before.Kind == after.Kind {
		lost("singular name", []string{before.Singular}, append([]string{after.Singular, strings.ToLower(after.Kind)}, after.ShortNames...))
	}
}

// without returns the items of a that b lacks.
func without(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return slices.Contains(b, item) })
}

func (c *comparison) version(before version) {
	name, after := before.Name, schemapath.VersionIn(c.now, before.Name)
	stored := before.Storage || slices.Contains(c.old.Status.StoredVersions, name)
	switch {
	case after == nil && stored:
		c.add(StoredVersionRemoved, name, markers.SkipVersion, "was removed, but objects are stored in it, so the server refuses the update",
			"keep "+name+", unserved if need be, until every cluster has rewritten its objects and dropped it from status.storedVersions")
	case after == nil && before.Served:
		c.add(VersionRemoved, name, markers.SkipVersion, "was removed, so its clients and manifests get 404",
			"keep it, marked +kubebuilder:deprecatedversion, until its users have moved on")
	case after == nil:
	case before.Served && !after.Served:
		c.add(VersionRemoved, name, markers.Unserved, "is no longer served, so its clients and manifests get 404",
			"serve it, marked +kubebuilder:deprecatedversion, until its users have moved on")
	case before.Served:
		c.endpoints(before, *after)
	}
	if after != nil && (before.Served && after.Served || stored) {
		for _, found := range compareSchemas(schemaOf(c.old, before), schemaOf(c.now, *after)) {
			found.Version = name
			c.changes = append(c.changes, found)
		}
	}
}

// schemaOf returns a version's schema. A CRD that a cluster has had since v1beta1 may have none, and keep everything.
func schemaOf(definition *apiserver.CRD, v version) *schemapath.Schema {
	root := schemapath.Schema{Type: "object", XPreserveUnknownFields: new(true)}
	if v.Schema != nil && v.Schema.OpenAPIV3Schema != nil {
		root = *v.Schema.OpenAPIV3Schema
	}
	if definition.Spec.PreserveUnknownFields {
		root.XPreserveUnknownFields = new(true)
	}
	return &root
}

// endpoints compares what a version offers besides its schema.
func (c *comparison) endpoints(before, after version) {
	name := before.Name
	none := &apiextensionsv1.CustomResourceSubresources{}
	had, has := cmp.Or(before.Subresources, none), cmp.Or(after.Subresources, none)
	switch {
	case had.Status != nil && has.Status == nil:
		c.add(SubresourceRemoved, name, "", "has lost the status subresource, so Status().Update gets 404", "keep +kubebuilder:subresource:status")
	case had.Status == nil && has.Status != nil:
		c.add(StatusAdded, name, markers.Status, "has gained the status subresource, so a plain create or update now silently drops the status",
			"make every writer use Status().Update, with RBAC for it; crdlint controllers finds those that do not")
	}
	switch {
	case had.Scale != nil && has.Scale == nil:
		c.add(SubresourceRemoved, name, "", "has lost the scale subresource, so kubectl scale and autoscalers get 404", "keep +kubebuilder:subresource:scale")
	case had.Scale != nil && !equality.Semantic.DeepEqual(had.Scale, has.Scale):
		c.add(OtherChange, name, markers.Scale, fmt.Sprintf("has changed its scale subresource from %s to %s", asJSON(had.Scale), asJSON(has.Scale)),
			"check the autoscalers that use it")
	}
	for _, field := range before.SelectableFields {
		if !slices.Contains(after.SelectableFields, field) {
			c.add(SelectableRemoved, name, "", "has lost the selectable field "+field.JSONPath+", so lists and watches that select by it fail",
				"keep its +kubebuilder:selectablefield marker")
		}
	}
	c.columns(name, before.AdditionalPrinterColumns, after.AdditionalPrinterColumns)
	if !before.Deprecated && after.Deprecated {
		c.add(OtherChange, name, markers.Deprecated, "is now deprecated, so its clients get a warning, which fails kubectl --warnings-as-errors", "announce it in the release notes")
	}
}

func (c *comparison) columns(version string, before, after []column) {
	shown := func(col column) column {
		col.Name, col.Description = strings.ToUpper(col.Name), "" // kubectl prints names in capitals
		return col
	}
	for _, old := range before {
		// Two columns may share a name.
		if slices.ContainsFunc(after, func(now column) bool { return shown(now) == shown(old) }) {
			continue
		}
		i := slices.IndexFunc(after, func(now column) bool { return shown(now).Name == shown(old).Name })
		if i < 0 {
			c.add(ColumnRemoved, version, "", fmt.Sprintf("has lost the printer column %q, which scripts that read kubectl get may use", old.Name),
				"keep its +kubebuilder:printcolumn marker")
			continue
		}
		c.add(OtherChange, version, markers.PrintColumn, fmt.Sprintf("has changed a printer column from %s to %s", asJSON(shown(old)), asJSON(shown(after[i]))),
			"check the scripts that read kubectl get")
		c.changes[len(c.changes)-1].Mention = after[i].JSONPath
	}
}

// update adds what the server refuses in the update, unless another change accounts for it.
func (c *comparison) update(ctx context.Context) error {
	if slices.ContainsFunc(c.changes, func(found Change) bool { return found.Reason == CRDRenamed }) {
		return nil // it is no update of the same CRD
	}
	refusals, err := apiserver.CheckUpdate(ctx, c.old, c.now)
	for _, r := range refusals {
		if r.Class == apiserver.Scope && c.old.Spec.Scope != c.now.Spec.Scope || strings.HasPrefix(r.Field, "status.storedVersions") && schemapath.VersionIn(c.old, r.Value) != nil {
			continue
		}
		found := Change{
			Reason: UpdateRefused, Path: r.Path, InSchema: r.InSchema(), Hint: "run crdlint, which explains what the server refuses in a CRD",
			What: "makes the server refuse the update: " + cmp.Or(r.Keyword, r.Field) + ": " + r.Message(),
		}
		if r.InVersion() {
			found.Version = c.now.Spec.Versions[r.VersionIndex].Name
		} else if strings.HasPrefix(r.Field, "status.storedVersions") {
			found.Hint = "restore the version " + r.Value + ", or rewrite the stored objects and drop it from status.storedVersions"
		}
		c.changes = append(c.changes, found)
	}
	return err
}
