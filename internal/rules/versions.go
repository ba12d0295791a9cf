package rules

import (
	"fmt"
	"slices"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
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
		Source: func(p *Pass) {
			for _, kind := range p.Kinds {
				checkStorageVersion(p, kind)
			}
		},
	}
}

func checkStorageVersion(p *Pass, kind *api.Kind) {
	var names []string
	var claims markers.List
	for _, v := range kind.Versions {
		if !v.Skipped() {
			names = append(names, v.Name)
			if written := v.Type.Markers.Written(markers.StorageVersion); written != nil {
				claims = append(claims, written[0])
			}
		}
	}
	switch {
	case len(names) > 1 && len(claims) == 0:
		p.Report(kind.Main().Type.Place(), Finding{
			Message: fmt.Sprintf("%s has the versions %s, and none is the storage version", kind.Name, report.Series(names, "and")),
			Hint:    "add +kubebuilder:storageversion to one of them: in a released API, the one that clusters store today",
		})
	case len(claims) > 1:
		last := len(claims) - 1
		if !p.PlaceOf(claims[last]).Pkg.Own {
			slices.Reverse(claims)
		}
		p.Report(p.PlaceOf(claims[last]), Finding{
			Message: fmt.Sprintf("%s has %d storage versions, and the server takes exactly one", kind.Name, len(claims)),
			Hint:    "keep +kubebuilder:storageversion on one version only",
			Related: p.see(p.PlaceOf(claims[0]), "also marked here"),
		})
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
		Source: func(p *Pass) {
			for _, kind := range p.Kinds {
				hiding := func(v *api.Version) *markers.Marker { return v.Type.Markers.Get(markers.SkipVersion, markers.Unserved) }
				if !slices.ContainsFunc(kind.Versions, func(v *api.Version) bool { return hiding(v) == nil }) {
					p.Report(p.PlaceOf(hiding(kind.Main())), Finding{
						Message: "every version of " + kind.Name + " is skipped or unserved, so it has no usable CRD",
						Hint:    "remove this marker from one version; to generate nothing for a package, mark the package +kubebuilder:skip",
					})
				}
			}
		},
	}
}

func versionName() Rule {
	return Rule{
		Rule: report.Rule{
			Name: "version-name", Group: report.Server, Severity: report.Error,
			Summary: "The server refuses a version's name or deprecation warning.",
			Details: "A version is named after its Go package unless `+versionName` says otherwise. The name must be a lower-case DNS label, and unique in its kind.",
			Bad:     "// +groupName=example.com\n// +versionName=v1.0\npackage v1",
			Good:    "// +groupName=example.com\n// +versionName=v1\npackage v1",
		},
		Schema: func(p *Pass) {
			for r := range p.refusals(apiserver.Versions) {
				t := r.version.Type
				switch {
				case r.Reason == apiserver.StorageVersionCount: // storage-version has reported it
				case r.Keyword == "deprecationWarning":
					p.ReportOnce(p.Locate(r.node, t.Markers.All(markers.Deprecated)), Finding{
						Message: "the server refuses the deprecation warning: it " + r.Detail,
						Hint:    "write a warning of 1 to 256 printable characters",
					})
				case r.Keyword == "name":
					p.ReportOnce(p.Locate(r.node, t.Pkg.Markers.OnPackage.All(markers.VersionName)), Finding{
						Message: fmt.Sprintf("the version name %q is not a lower-case DNS label that starts with a letter", r.Value),
						Hint:    "rename the package, or put a marker such as +versionName=v1alpha1 above its package clause",
					})
				default:
					p.ReportOnce(r.node.Blame().Place(), Finding{
						Message: fmt.Sprintf("the versions of %s %s", r.version.Kind.Name, r.Detail),
						Hint:    "give each package of the group its own name or +versionName, or mark one of them +kubebuilder:skip",
					})
				}
			}
		},
	}
}
