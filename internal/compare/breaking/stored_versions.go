package breaking

import (
	"fmt"

	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/report"
)

// StorageHistory says whether a version was ever the storage version of its CRD. The zero value means that this is not known.
type StorageHistory struct {
	// StoredAt names a time at which it was, such as a commit.
	StoredAt       string
	WasNeverStored bool
}

// classifyRemovedVersion classifies a version that only the old CRD has. A cluster refuses the new CRD for as long as its
// status.storedVersions lists that version, which it does if the version was ever its storage version.
func (c *comparison) classifyRemovedVersion(old *compare.CRDVersion) {
	const unserved = "was removed, so its clients and manifests get 404"
	const refusal = "a cluster that still lists it in status.storedVersions refuses the new CRD"
	name, asStored, asServed := old.Name, Delta{"version", "stored", ""}, Delta{"version", "served", ""}
	keepStored, keepServed := "keep "+name+", unserved if need be, until every cluster is migrated", "keep it, marked "+c.deprecatedSyntax()+", until its users have moved on"
	if c.isStored(old) {
		c.add(StoredVersionRemoved, name, asStored, "was removed, but objects are stored in it, so the server refuses the update", keepStored+c.migrationSteps(name))
		return
	}
	switch history := c.storageHistoryOf(name); {
	case history.WasNeverStored && old.Served:
		c.add(VersionRemoved, name, asServed, unserved, keepServed)
	case history.WasNeverStored:
	case history.StoredAt != "" && old.Served:
		c.add(VersionRemoved, name, asServed, unserved+"; it was also the storage version at "+history.StoredAt+", so "+refusal,
			keepServed+" and every cluster is migrated"+c.migrationSteps(name))
	case history.StoredAt != "":
		c.add(StoredVersionRemoved, name, asStored, "was removed, but it was the storage version at "+history.StoredAt+", so "+refusal, keepStored+c.migrationSteps(name))
	case old.Served:
		c.add(VersionRemoved, name, asServed, unserved, keepServed+"; also, if it was ever the storage version, "+refusal+c.howToFindOut())
	default:
		c.add(StoredVersionRemoved, name, asStored, "was removed; if it was ever the storage version, "+refusal+c.howToFindOut(), "").IsOnlyNote = true
	}
}

func (c *comparison) storageHistoryOf(version string) StorageHistory {
	switch {
	case len(c.old.Status.StoredVersions) > 0:
		// The old CRD comes from a cluster, which does not list the version.
		return StorageHistory{WasNeverStored: true}
	case c.storageHistory == nil:
		return StorageHistory{}
	}
	return c.storageHistory(version)
}

func (c *comparison) howToFindOut() string {
	return " (kubectl get crd " + report.ShellWord(c.old.Name) + " -o yaml shows that list)"
}

// migrationSteps returns the end of a hint, with the commands that let a cluster do without a version.
func (c *comparison) migrationSteps(removed string) string {
	storage := compare.StorageVersion(c.old)
	if storage == removed {
		storage = compare.StorageVersion(c.now)
	}
	return fmt.Sprintf("; to migrate a cluster, install a release that stores %s, rewrite the objects, and drop %s from status.storedVersions:\n"+
		"kubectl get %[3]s -A -o json | kubectl replace -f -\n"+
		`kubectl patch crd %[3]s --subresource=status --type=merge -p %[4]s`,
		storage, removed, report.ShellWord(c.old.Name), report.ShellWord(`{"status":{"storedVersions":[`+compare.CanonicalJSON(storage)+`]}}`))
}
