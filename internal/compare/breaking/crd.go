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

	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

type (
	version = apiextensionsv1.CustomResourceDefinitionVersion
	column  = apiextensionsv1.CustomResourceColumnDefinition
)

// comparison collects the changes of one CRD.
type comparison struct {
	Dialect
	old, now *apiserver.CRD
	changes  []Change
}

// add records a change outside the schema, whose keyword is also its field.
func (c *comparison) add(reason Reason, version string, delta Delta, what, hint string) *Change {
	c.changes = append(c.changes, Change{Reason: reason, Version: version, Delta: delta, Field: delta.Keyword, What: what, Hint: hint})
	return &c.changes[len(c.changes)-1]
}

func withDefaults(definition *apiserver.CRD) *apiserver.CRD {
	frame := *definition
	frame.Spec.Conversion = definition.Spec.Conversion.DeepCopy()
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&frame.Spec)
	return &frame
}

func compare(ctx context.Context, pair Pair, dialect Dialect) ([]Change, error) {
	old, now := withDefaults(pair.Old), withDefaults(pair.New)
	if equality.Semantic.DeepEqual(old.Spec, now.Spec) && old.Status.StoredVersions == nil {
		return nil, nil
	}
	c := &comparison{Dialect: dialect, old: old, now: now}
	c.names()
	for _, before := range old.Spec.Versions {
		c.version(before)
	}
	if before, after := storageOf(old), storageOf(now); before != after && after != "" && schemapath.VersionIn(now, before) != nil {
		c.add(StorageMoved, after, Delta{"storage", before, after},
			fmt.Sprintf("is now the storage version, in place of %s, so a rollback to a release without %s cannot read new objects", before, after),
			"serve the new version for one release before storing it, and rewrite the stored objects before "+before+" goes")
	}
	hasWebhook := old.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter || now.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
	if skew := c.skew(); skew != nil && !hasWebhook && (pair.Converted == nil || !pair.Converted()) {
		c.changes = append(c.changes, skew...)
	}
	err := c.update(ctx)
	return c.changes, err
}

func storageOf(definition *apiserver.CRD) string {
	name, _ := apihelpers.GetCRDStorageVersion(definition) // "" will do if there is none
	return name
}

func (c *comparison) names() {
	before, after := c.old.Spec.Names, c.now.Spec.Names
	const orphans = ", which makes it a new CRD: existing objects, manifests and RBAC rules stay with the old one"
	switch group := c.old.Spec.Group; {
	case group != c.now.Spec.Group:
		c.add(CRDRenamed, "", Delta{"group", group, c.now.Spec.Group}, fmt.Sprintf("has moved from the group %s to %s", group, c.now.Spec.Group)+orphans,
			"keep "+c.pick("+groupName=", "group: ")+group)
	case before.Plural != after.Plural:
		c.add(CRDRenamed, "", Delta{"names.plural", before.Plural, after.Plural}, fmt.Sprintf("has changed its plural from %s to %s", before.Plural, after.Plural)+orphans,
			c.pick("keep it with +kubebuilder:resource:path=", "keep plural: ")+before.Plural)
	case before.Kind != after.Kind:
		c.add(CRDRenamed, "", Delta{"names.kind", before.Kind, after.Kind}, "was called "+before.Kind+", and the server refuses to change the kind of a CRD", "keep the name "+before.Kind)
	case before.ListKind != after.ListKind:
		c.add(OtherChange, "", Delta{"names.listKind", before.ListKind, after.ListKind},
			fmt.Sprintf("has changed its list kind from %s to %s, which typed clients may not decode", before.ListKind, after.ListKind), "check the clients that list it")
	}
	if scope := string(c.old.Spec.Scope); c.old.Spec.Scope != c.now.Spec.Scope {
		c.add(ScopeChanged, "", Delta{"scope", scope, string(c.now.Spec.Scope)}, fmt.Sprintf("has changed its scope from %s to %s, which the server refuses", scope, c.now.Spec.Scope),
			"keep "+c.pick("scope=", "scope: ")+scope+", and add a new kind for the other scope")
	}
	lost := func(noun, keyword string, before, after []string) {
		for _, name := range without(before, after) {
			c.add(NameRemoved, "", Delta{keyword, name, ""}, fmt.Sprintf("has lost the %s %q, so kubectl get %s no longer finds it", noun, name, name),
				"keep it in "+c.pick("+kubebuilder:resource", keyword))
		}
	}
	lost("short name", "names.shortNames", before.ShortNames, after.ShortNames)
	lost("category", "names.categories", before.Categories, after.Categories)
	if before.Kind == after.Kind {
		lost("singular name", "names.singular", []string{before.Singular}, append([]string{after.Singular, strings.ToLower(after.Kind)}, after.ShortNames...))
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
		c.add(StoredVersionRemoved, name, Delta{"version", "stored", ""}, "was removed, but objects are stored in it, so the server refuses the update",
			"keep "+name+", unserved if need be, until every cluster has rewritten its objects and dropped it from status.storedVersions")
	case after == nil && before.Served:
		c.add(VersionRemoved, name, Delta{"version", "served", ""}, "was removed, so its clients and manifests get 404",
			"keep it, marked "+c.deprecated()+", until its users have moved on")
	case after == nil:
	case before.Served && !after.Served:
		c.add(VersionRemoved, name, Delta{"served", "true", "false"}, "is no longer served, so its clients and manifests get 404",
			"serve it, marked "+c.deprecated()+", until its users have moved on")
	case before.Served:
		c.endpoints(before, *after)
	}
	// A file that names no storage version is a sketch, of which nothing tells which versions are in use.
	if after != nil && (before.Served && after.Served || stored || storageOf(c.old) == "") {
		for _, found := range compareSchemas(schemaOf(c.old, before), schemaOf(c.now, *after), c.Dialect) {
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
		c.add(SubresourceRemoved, name, Delta{"subresources.status", "{}", ""}, "has lost the status subresource, so Status().Update gets 404",
			"keep "+c.pick("+kubebuilder:subresource:status", "subresources.status"))
	case had.Status == nil && has.Status != nil:
		c.add(StatusAdded, name, Delta{"subresources.status", "", "{}"}, "has gained the status subresource, so a plain create or update now silently drops the status",
			"make every writer use Status().Update, with RBAC for it; crdlint controllers finds those that do not")
	}
	switch {
	case had.Scale != nil && has.Scale == nil:
		c.add(SubresourceRemoved, name, Delta{"subresources.scale", asJSON(had.Scale), ""}, "has lost the scale subresource, so kubectl scale and autoscalers get 404",
			"keep "+c.pick("+kubebuilder:subresource:scale", "subresources.scale"))
	case had.Scale != nil && !equality.Semantic.DeepEqual(had.Scale, has.Scale):
		c.add(OtherChange, name, Delta{"subresources.scale", asJSON(had.Scale), asJSON(has.Scale)},
			fmt.Sprintf("has changed its scale subresource from %s to %s", asJSON(had.Scale), asJSON(has.Scale)),
			"check the autoscalers that use it")
	}
	for _, field := range before.SelectableFields {
		if !slices.Contains(after.SelectableFields, field) {
			c.add(SelectableRemoved, name, Delta{"selectableFields", field.JSONPath, ""},
				"has lost the selectable field "+field.JSONPath+", so lists and watches that select by it fail",
				c.pick("keep its +kubebuilder:selectablefield marker", "keep it in selectableFields"))
		}
	}
	c.columns(name, before.AdditionalPrinterColumns, after.AdditionalPrinterColumns)
	if !before.Deprecated && after.Deprecated {
		c.add(OtherChange, name, Delta{"deprecated", "false", "true"},
			"is now deprecated, so its clients get a warning, which fails kubectl --warnings-as-errors", "announce it in the release notes")
	}
}

const columnsKeyword = "additionalPrinterColumns"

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
			c.add(ColumnRemoved, version, Delta{columnsKeyword, old.Name, ""},
				fmt.Sprintf("has lost the printer column %q, which scripts that read kubectl get may use", old.Name),
				c.pick("keep its +kubebuilder:printcolumn marker", "keep it in "+columnsKeyword))
			continue
		}
		delta := Delta{columnsKeyword, asJSON(shown(old)), asJSON(shown(after[i]))}
		found := c.add(OtherChange, version, delta, fmt.Sprintf("has changed a printer column from %s to %s", delta.Before, delta.After), "check the scripts that read kubectl get")
		found.Field, found.Mention = fmt.Sprintf("%s[%d]", columnsKeyword, i), after[i].JSONPath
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
			Reason: UpdateRefused, Path: r.Path, InSchema: r.InSchema(), Delta: Delta{cmp.Or(r.Keyword, r.Field), "accepted", "refused"},
			Field: cmp.Or(r.Keyword, strings.TrimPrefix(r.Field, "spec.")), Hint: "run " + c.pick("crdlint", "crdlint validate") + ", which explains what the server refuses in a CRD",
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
