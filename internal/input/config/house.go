package config

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The names of the rules that are configured by the lists under the houseRules setting.
const (
	ForbiddenMarker  = "forbidden-marker"
	PreferredMarker  = "preferred-marker"
	ExclusiveMarkers = "exclusive-markers"
	DependentMarker  = "dependent-marker"
	ForbiddenName    = "forbidden-name"
)

// HouseRule is one entry of the houseRules setting, in which a project states its own conventions.
type HouseRule struct {
	// Rule is one of the names above.
	Rule string
	// Marker is the forbidden, preferred or dependent marker, without its plus sign.
	Marker string
	// Others depends on Rule. It holds the markers that Marker should replace (PreferredMarker), the markers that exclude
	// each other (ExclusiveMarkers), or the markers that Marker requires (DependentMarker).
	Others []string
	// Name matches the forbidden names.
	Name   *regexp.Regexp
	Reason string
}

// houseRuleKeys returns the lists under houseRules.
func (r *reader) houseRuleKeys() []settingKey {
	var entry HouseRule
	markerNames := func(n *yaml.Node) (names []string) {
		for _, name := range r.texts(n) {
			names = append(names, strings.TrimPrefix(name, "+"))
		}
		return names
	}
	marker := func(doc string) settingKey {
		return settingKey{"marker", doc, stringSchema(), func(n *yaml.Node) { entry.Marker = strings.TrimPrefix(r.text(n), "+") }}
	}
	others := func(name, doc string) settingKey {
		return settingKey{name, doc, listOf(stringSchema()), func(n *yaml.Node) { entry.Others = markerNames(n) }}
	}
	pattern := settingKey{"pattern", "A regular expression, matched against Go and JSON names.", stringSchema(), func(n *yaml.Node) {
		var err error
		entry.Name, err = regexp.Compile(r.text(n))
		r.failOnError(n, err)
	}}
	reason := settingKey{"reason", "Why, shown in the finding.", stringSchema(), func(n *yaml.Node) { entry.Reason = r.text(n) }}

	list := func(name, rule, doc string, needed ...settingKey) settingKey {
		keys := slices.Concat(needed, []settingKey{reason})
		return settingKey{name, doc, listOf(objectOf(keys)), func(n *yaml.Node) {
			for _, item := range items(n) {
				entry = HouseRule{Rule: rule}
				given := r.readMapping(item, keys)
				for _, k := range needed {
					if !given[k.name] {
						r.fail(item, "an entry of %s needs the key %s", name, k.name)
					}
				}
				r.House = append(r.House, entry)
			}
		}}
	}
	return []settingKey{
		list("forbiddenMarkers", ForbiddenMarker, "Markers that may not be used.", marker("The marker. Add a value to forbid the marker only with that value.")),
		list("preferredMarkers", PreferredMarker, "Markers to use in place of others.", marker("The marker to use."), others("insteadOf", "The markers that it replaces.")),
		list("exclusiveMarkers", ExclusiveMarkers, "Markers that may not be used together.", others("markers", "At most one of these may be on a declaration.")),
		list("dependentMarkers", DependentMarker, "Markers that require other markers on the same declaration.", marker("The marker."), others("needs", "All of these must be there too.")),
		list("forbiddenNames", ForbiddenName, "Names that fields may not have.", pattern),
	}
}
