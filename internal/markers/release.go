package markers

import "golang.org/x/mod/semver"

// IntroducedIn returns the first release of controller-gen that knows a marker on a target. It returns "" if v0.16.5, the oldest
// release that was tested, already knows it. TestMarkerReleases compares this table with the real binaries.
func IntroducedIn(name string, target Target) string {
	switch name {
	case "kubebuilder:title":
		if target == OnField {
			return "v0.18.0"
		}
		return "v0.20.0"
	case "kubebuilder:validation:AtMostOneOf", "kubebuilder:validation:ExactlyOneOf":
		return "v0.19.0"
	case "k8s:optional", "k8s:required", "kubebuilder:validation:AtLeastOneOf":
		return "v0.20.0"
	case "k8s:enum", "k8s:immutable", "kubebuilder:externalDocs":
		return "v0.21.0"
	case "k8s:listMapKey", "k8s:listType":
		return "v0.22.0"
	case "k8s:maxItems", "k8s:maximum", "k8s:minimum":
		return "v0.23.0"
	}
	return ""
}

// ReleaseIfNewerThan returns the release of controller-gen that introduced the marker, if that is newer than the given release.
// Otherwise it returns "".
func (m *Marker) ReleaseIfNewerThan(release string) string {
	if since := IntroducedIn(m.Name, TargetOf(m.Node)); semver.IsValid(release) && semver.Compare(release, since) < 0 {
		return since
	}
	return ""
}
