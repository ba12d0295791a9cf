package markers

import (
	"slices"

	"golang.org/x/mod/semver"
)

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
	if since := IntroducedIn(m.Name, TargetOf(m.Node)); IsBefore(release, since) {
		return since
	}
	return ""
}

// IsBefore reports whether a pinned release is older than another. It is false if either is "".
func IsBefore(pinned, release string) bool {
	return semver.IsValid(pinned) && semver.Compare(pinned, release) < 0
}

// OmitZeroIsOptionalSince is the first release in which omitzero, like omitempty, makes a field optional.
const OmitZeroIsOptionalSince = "v0.22.0"

// AppliesToNamedTypeSince returns the first release that can apply a marker to a field whose type is a named one, such as
// MaxLength to a field of the type Color. Earlier releases fail, unless a Type marker tells them the field's JSON type. It
// returns "" if all releases can. TestMarkersOnNamedTypes compares this with the real binaries.
func AppliesToNamedTypeSince(keyword Keyword, hasTypeMarker bool) string {
	_, onItems := keyword.CutItemsPrefix()
	switch {
	case keyword == ListType || keyword == ListMapKey || keyword == MapType:
		return "v0.23.0" // some releases apply these before the Type marker
	case hasTypeMarker:
		return ""
	case onItems || slices.Contains([]Keyword{MinItems, MaxItems, UniqueItems, MinProperties, MaxProperties}, keyword):
		return "v0.23.0"
	case slices.Contains([]Keyword{MinLength, MaxLength, Pattern, Minimum, Maximum, ExclusiveMinimum, ExclusiveMaximum, MultipleOf}, keyword):
		return "v0.20.0"
	}
	return ""
}
