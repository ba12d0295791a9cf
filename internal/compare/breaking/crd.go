// Package breaking decides which differences between an old and a new CRD can break users who upgrade, and writes the
// message and hint for each.
//
// Start at Compare, which takes pairs of CRDs and returns Changes. It gets the raw differences from package compare, and
// classifies them in crd.go and stored_versions.go (names and versions), schema.go and constraints.go (schemas). It adds two
// checks of its own: whether the API server would accept the update of the CRD, and whether the served versions have started
// to differ from each other (skew.go).
package breaking

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// comparison collects the changes of one CRD.
type comparison struct {
	Dialect
	old, now       *apiserver.CRD
	storageHistory func(version string) StorageHistory
	changes        []Change
}

// add records a change outside the schema. For such a change, the keyword is also the YAML path in Change.Field.
func (c *comparison) add(reason Reason, version string, delta Delta, what, hint string) *Change {
	c.changes = append(c.changes, Change{Reason: reason, Version: version, Delta: delta, Field: delta.Keyword, What: what, Hint: hint})
	return &c.changes[len(c.changes)-1]
}

func changesOf(ctx context.Context, pair Pair, dialect Dialect) ([]Change, error) {
	old, now := compare.WithDefaults(pair.Old), compare.WithDefaults(pair.New)
	if equality.Semantic.DeepEqual(old.Spec, now.Spec) && old.Status.StoredVersions == nil && !pair.LeavesPruningOff {
		return nil, nil
	}
	c := &comparison{Dialect: dialect, old: old, now: now, storageHistory: pair.StorageHistory}
	for _, d := range compare.CRDs(old, now) {
		earlier := len(c.changes)
		switch {
		case d.Version == nil:
			c.classifyInCRD(d)
		case d.Node == nil:
			c.classifyInVersion(d)
		case c.isSchemaInUse(d.Version):
			for _, found := range classifyInSchema(d, dialect) {
				found.Version = d.Version.Name
				c.changes = append(c.changes, found)
			}
		}
		for i := earlier; i < len(c.changes); i++ {
			c.changes[i].From = d.Key()
		}
	}
	if pair.LeavesPruningOff {
		c.add(OtherChange, "", Delta{"preserveUnknownFields", "true", "unset"},
			"replaces a CRD from v1beta1, whose preserveUnknownFields stays true in clusters after kubectl apply or helm upgrade, so the server prunes nothing, and refuses a schema with defaults",
			c.pick("set preserveUnknownFields: false in the CRD, with deprecatedV1beta1CompatibilityPreserveUnknownFields=false in crdOptions", "set preserveUnknownFields: false in its spec"))
	}
	hasWebhook := old.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter || now.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
	if skew := c.newVersionSkew(); skew != nil && !hasWebhook && (pair.Converted == nil || !pair.Converted()) {
		c.changes = append(c.changes, skew...)
	}
	c.checkConversionKept()
	err := c.checkUpdate(ctx)
	return c.changes, err
}

// checkConversionKept reports a conversion webhook that is gone while the versions still need it. CRDs that come from Go types
// never have one, since the build adds it.
func (c *comparison) checkConversionKept() {
	if c.Dialect != YAML || c.old.Spec.Conversion.Strategy != apiextensionsv1.WebhookConverter || c.now.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter {
		return
	}
	if lost, differs := compare.FirstFieldLostBetweenVersions(c.now); differs {
		c.add(ConversionRemoved, "", Delta{"conversion", string(apiextensionsv1.WebhookConverter), string(c.now.Spec.Conversion.Strategy)},
			"has lost its conversion webhook, so "+lost.Describe(),
			"keep spec.conversion until only one version is left; if your build adds it, compare the CRDs that the build makes")
	}
}

func (c *comparison) isStored(v *compare.CRDVersion) bool {
	return v.Storage || slices.Contains(c.old.Status.StoredVersions, v.Name)
}

// isSchemaInUse reports whether a version's schema can affect any object, because the version is served in both CRDs or
// objects are stored in it. An old CRD that names no storage version is incomplete, so all of its versions are assumed to
// be in use.
func (c *comparison) isSchemaInUse(v *compare.VersionPair) bool {
	return v.Old.Served && v.New.Served || c.isStored(v.Old) || compare.StorageVersion(c.old) == ""
}

func (c *comparison) isRenamed() bool {
	return slices.ContainsFunc(c.changes, func(found Change) bool { return found.Reason == CRDRenamed })
}

func (c *comparison) classifyInCRD(d compare.Difference) {
	before, after := d.Before(), d.After()
	delta := Delta{string(d.Keyword), before, after}
	switch d.Keyword {
	case compare.Group, compare.Plural, compare.Kind, compare.ListKind:
		// These names usually change together, so only the first rename is reported.
		if !c.isRenamed() {
			c.classifyRename(d.Keyword, delta)
		}
	case compare.Scope:
		c.add(ScopeChanged, "", delta, fmt.Sprintf("has changed its scope from %s to %s, which the server refuses", before, after),
			"keep "+c.pick("scope=", "scope: ")+before+", and add a new kind for the other scope")
	case compare.ShortNames:
		c.addLostNames("short name", d)
	case compare.Categories:
		c.addLostNames("category", d)
	case compare.Singular:
		names := c.now.Spec.Names
		isStillFound := before == strings.ToLower(names.Kind) || slices.Contains(names.ShortNames, before)
		if c.old.Spec.Names.Kind == names.Kind && !isStillFound {
			c.addLostNames("singular name", d)
		}
	case compare.Storage:
		if after != "" && schemapath.VersionIn(c.now, before) != nil {
			advice := "serve the new version for one release before storing it"
			if schemapath.VersionIn(c.old, after) != nil {
				advice = "the old API has " + after + " already, so accept this change if that API has been released"
			}
			c.add(StorageMoved, after, delta,
				fmt.Sprintf("is now the storage version, in place of %s, so a rollback to a release without %s cannot read new objects", before, after),
				advice+", and rewrite the stored objects before "+before+" goes")
		}
	}
}

func (c *comparison) classifyRename(keyword compare.Keyword, delta Delta) {
	const becomesNewCRD = ", which makes it a new CRD: existing objects, manifests and RBAC rules stay with the old one"
	switch before, after := delta.Before, delta.After; keyword {
	case compare.Group:
		c.add(CRDRenamed, "", delta, fmt.Sprintf("has moved from the group %s to %s", before, after)+becomesNewCRD, "keep "+c.pick("+groupName=", "group: ")+before)
	case compare.Plural:
		c.add(CRDRenamed, "", delta, fmt.Sprintf("has changed its plural from %s to %s", before, after)+becomesNewCRD,
			c.pick("keep it with +kubebuilder:resource:path=", "keep plural: ")+before)
	case compare.Kind:
		c.add(CRDRenamed, "", delta, "was called "+before+", and the server refuses to change the kind of a CRD", "keep the name "+before)
	default:
		c.add(OtherChange, "", delta, fmt.Sprintf("has changed its list kind from %s to %s, which typed clients may not decode", before, after), "check the clients that list it")
	}
}

func (c *comparison) addLostNames(noun string, d compare.Difference) {
	for _, name := range d.Removed {
		c.add(NameRemoved, "", Delta{string(d.Keyword), name, ""}, fmt.Sprintf("has lost the %s %q, so kubectl get %s no longer finds it", noun, name, name),
			"keep it in "+c.pick("+kubebuilder:resource", string(d.Keyword)))
	}
}

func (c *comparison) classifyInVersion(d compare.Difference) {
	switch name, old, now := d.Version.Name, d.Version.Old, d.Version.New; {
	case old == nil:
	case now == nil:
		c.classifyRemovedVersion(old)
	case !old.Served:
	case d.Keyword == compare.Served:
		c.add(VersionRemoved, name, Delta{"served", "true", "false"}, "is no longer served, so its clients and manifests get 404",
			"serve it, marked "+c.deprecatedSyntax()+", until its users have moved on")
	case now.Served:
		c.classifyInServedVersion(d)
	}
}

// classifyInServedVersion classifies a difference in a served version's subresources, selectable fields, printer columns or
// deprecation.
func (c *comparison) classifyInServedVersion(d compare.Difference) {
	name, delta := d.Version.Name, Delta{string(d.Keyword), d.Before(), d.After()}
	switch {
	case d.Keyword == compare.Status && d.Removed != nil:
		c.add(SubresourceRemoved, name, delta, "has lost the status subresource, so Status().Update gets 404", "keep "+c.pick("+kubebuilder:subresource:status", "subresources.status"))
	case d.Keyword == compare.Status:
		c.add(StatusAdded, name, delta, "has gained the status subresource, so a plain create or update now silently drops the status",
			"make every writer use Status().Update, with RBAC for it; crdlint controllers finds those that do not")
	case d.Keyword == compare.Scale && d.Added == nil:
		c.add(SubresourceRemoved, name, delta, "has lost the scale subresource, so kubectl scale and autoscalers get 404",
			"keep "+c.pick("+kubebuilder:subresource:scale", "subresources.scale"))
	case d.Keyword == compare.Scale && d.Removed != nil:
		c.add(OtherChange, name, delta, fmt.Sprintf("has changed its scale subresource from %s to %s", delta.Before, delta.After), "check the autoscalers that use it")
	case d.Keyword == compare.SelectableFields:
		for _, field := range d.Removed {
			c.add(SelectableRemoved, name, Delta{delta.Keyword, field, ""}, "has lost the selectable field "+field+", so lists and watches that select by it fail",
				c.pick("keep its +kubebuilder:selectablefield marker", "keep it in selectableFields")).jsonPath = field
		}
	case d.Keyword == compare.Columns:
		c.classifyColumns(d)
	case d.Keyword == compare.Deprecated && d.Added != nil:
		c.add(OtherChange, name, Delta{"deprecated", "false", "true"},
			"is now deprecated, so its clients get a warning, which fails kubectl --warnings-as-errors", "announce it in the release notes").Hardening = true
	}
}

func (c *comparison) classifyColumns(d compare.Difference) {
	keyword, columns := string(d.Keyword), d.Version.New.AdditionalPrinterColumns
	for _, old := range d.Version.Old.AdditionalPrinterColumns {
		if !slices.Contains(d.Removed, compare.ColumnValue(old)) {
			continue
		}
		i := slices.IndexFunc(columns, func(now apiextensionsv1.CustomResourceColumnDefinition) bool {
			return strings.EqualFold(now.Name, old.Name)
		})
		if i < 0 {
			found := c.add(ColumnRemoved, d.Version.Name, Delta{keyword, old.Name, ""},
				fmt.Sprintf("has lost the printer column %q, which scripts that read kubectl get may use", old.Name),
				c.pick("keep its +kubebuilder:printcolumn marker", "keep it in "+keyword))
			isRenamed := slices.ContainsFunc(columns, func(now apiextensionsv1.CustomResourceColumnDefinition) bool { return now.JSONPath == old.JSONPath })
			found.jsonPath, found.Hardening = old.JSONPath, isRenamed
			continue
		}
		delta := Delta{keyword, compare.ColumnValue(old), compare.ColumnValue(columns[i])}
		found := c.add(OtherChange, d.Version.Name, delta, fmt.Sprintf("has changed a printer column from %s to %s", delta.Before, delta.After), "check the scripts that read kubectl get")
		found.Hardening = true
		found.Field, found.MarkerText, found.jsonPath = fmt.Sprintf("%s[%d]", keyword, i), columns[i].JSONPath, old.JSONPath
	}
}

// checkUpdate adds the API server's reasons to reject an update from the old CRD to the new one. It skips a changed scope
// and a removed stored version, which have their own rules.
func (c *comparison) checkUpdate(ctx context.Context) error {
	if c.isRenamed() {
		return nil // a renamed CRD has already been reported, and is not an update of the old one
	}
	refusals, err := apiserver.CheckUpdate(ctx, c.old, c.now)
	for _, r := range refusals {
		isScopeChange := r.Class == apiserver.Scope && c.old.Spec.Scope != c.now.Spec.Scope
		isRemovedStoredVersion := strings.HasPrefix(r.Field, "status.storedVersions") && schemapath.VersionIn(c.old, r.Value) != nil
		if isScopeChange || isRemovedStoredVersion {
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
