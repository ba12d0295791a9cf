package rules

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schema"
)

func storageVersion() Rule {
	twoVersions := "-- v1/types.go --\n" + report.ExampleKind() + "\n\n-- v2/types.go --\n"
	return Rule{
		Rule: report.Rule{
			Name: "storage-version", Group: report.Generator, Severity: report.Error,
			Summary: "A kind with several versions has no storage version, or more than one.",
			Details: "Exactly one version is the form in which the server stores objects.",
			Bad:     twoVersions + report.ExampleKind(),
			Good:    twoVersions + report.ExampleKind("+kubebuilder:storageversion"),
		},
		Check: onFaults(explainStorage),
	}
}

func explainStorage(p *Pass, fault schema.StorageVersions) Finding {
	if len(fault.Claims) == 0 {
		return Finding{
			Message: fmt.Sprintf("%s has the versions %s, and none is the storage version", fault.Kind.Name, report.Series(fault.Versions, "and")),
			Hint:    "add +kubebuilder:storageversion to one of them: in a released API, the one that clusters store today",
		}
	}
	other := slices.IndexFunc(fault.Claims, func(m *markers.Marker) bool { return m.Pos != fault.Place().Start })
	return Finding{
		Message: fmt.Sprintf("%s has %d storage versions, and the server takes exactly one", fault.Kind.Name, len(fault.Claims)),
		Hint:    "keep +kubebuilder:storageversion on one version only",
		Related: p.see(p.PlaceOf(fault.Claims[other]), "also marked here"),
	}
}

func servedVersion() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "served-version", Group: report.Generator, Severity: report.Error,
			Summary: "Every version of a kind is skipped or unserved.",
			Details: "controller-gen fails if no version is served. If all are skipped, it writes an empty CRD named `_.yaml`, which the server refuses.",
			Bad:     report.ExampleKind("+kubebuilder:skipversion"),
			Good:    report.ExampleKind(),
		},
		Check: onFaults(explainNothingServed),
	}
}

func explainNothingServed(_ *Pass, fault schema.NothingServed) Finding {
	return Finding{
		Message: "every version of " + fault.Kind.Name + " is skipped or unserved, so it has no usable CRD",
		Hint:    "remove this marker from one version; to generate nothing for a package, mark the package +kubebuilder:skip",
	}
}
