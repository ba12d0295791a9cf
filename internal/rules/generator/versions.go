package generator

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/rules/example"
	"github.com/crdlint/crdlint/internal/schema"
)

func storageVersion() rules.Rule {
	twoVersions := "-- v1/types.go --\n" + example.Kind() + "\n\n-- v2/types.go --\n"
	return rules.Rule{
		Name: "storage-version", Group: rules.Generator, Severity: report.Error,
		Summary: "A kind with several versions has no storage version, or more than one.",
		Details: "Exactly one version is the form in which the server stores objects.",
		Bad:     twoVersions + example.Kind(),
		Good:    twoVersions + example.Kind("+kubebuilder:storageversion"),
		Check:   checkForFaults(explainStorageVersionCount),
	}
}

func explainStorageVersionCount(p *rules.Pass, fault schema.WrongStorageVersionCount) rules.Finding {
	if len(fault.StorageMarkers) == 0 {
		return rules.Finding{
			Message: fmt.Sprintf("%s has the versions %s, and none is the storage version", fault.Kind.Name, report.Series(fault.Versions, "and")),
			Hint:    "add +kubebuilder:storageversion to one of them: in a released API, the one that clusters store today",
		}
	}
	other := slices.IndexFunc(fault.StorageMarkers, func(m *markers.Marker) bool { return m.Pos != fault.Place().Start })
	return rules.Finding{
		Message: fmt.Sprintf("%s has %d storage versions, and the server takes exactly one", fault.Kind.Name, len(fault.StorageMarkers)),
		Hint:    "keep +kubebuilder:storageversion on one version only",
		Related: p.RelatedAt(p.PlaceOf(fault.StorageMarkers[other]), "also marked here"),
	}
}

func servedVersion() rules.Rule {
	return rules.Rule{
		Name: "served-version", Group: rules.Generator, Severity: report.Error,
		Summary: "Every version of a kind is skipped or unserved.",
		Details: "controller-gen fails if no version is served. If all are skipped, it writes an empty CRD named `_.yaml`, which the server refuses.",
		Bad:     example.Kind("+kubebuilder:skipversion"),
		Good:    example.Kind(),
		Check:   checkForFaults(explainNothingServed),
	}
}

func explainNothingServed(_ *rules.Pass, fault schema.NothingServed) rules.Finding {
	return rules.Finding{
		Message: "every version of " + fault.Kind.Name + " is skipped or unserved, so it has no usable CRD",
		Hint:    "remove this marker from one version; to generate nothing for a package, mark the package +kubebuilder:skip",
	}
}
