package manifests

import (
	"github.com/crdlint/crdlint/internal/input/objects"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
)

// StoredRules describes what validate --stored reports. An object gets the first of these that applies.
func StoredRules() rules.Catalog {
	rule := func(problemType objects.ProblemType, severity report.Severity, summary, details string) rules.Rule {
		return rules.Rule{
			Name: string(problemType), Check: CheckForProblems(problemType), Group: rules.Manifests, Severity: severity,
			Summary: summary, Details: details + " Only `crdlint validate --stored` reports this, once for each kind and field.",
		}
	}
	return rules.Catalog{
		rule(objects.StoredUnreadable, report.Error, "The new Go types cannot decode a stored object.",
			"The server does not validate what it reads, so it returns the old value. One such object makes every list of its kind fail, which stops the controller. "+
				"The usual cause is a field whose type has changed. This needs the Go types, and does not check a type with its own unmarshaler."),
		rule(objects.StoredStuck, report.Error, "The new CRD rejects every update of a stored object.",
			"The server rejects even an update that only adds a label. The object's finalizers then cannot be removed, so it cannot be deleted either. "+
				"Ratcheting does not cover a rule or a required field at the root of the object, a rule that uses `oldSelf`, or any server before Kubernetes 1.30."),
		rule(objects.StoredPruned, report.Error, "The new CRD drops a value of a stored object.",
			"The field was removed or renamed, or its parent no longer keeps unknown fields. Clients stop seeing the value at once, and the next write removes it from storage."),
		rule(objects.StoredRatcheted, report.Warning, "A stored object is invalid under the new CRD, but can still be updated.",
			"Ratcheting accepts an update that leaves the invalid value unchanged. For a missing field that means its parent, and in a list without keys it means the whole list. "+
				"The object cannot be created again, for example from a backup."),
	}
}
