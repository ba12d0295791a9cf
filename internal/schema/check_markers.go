package schema

import (
	"slices"
	"strings"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// checkMarkers records a fault for each marker that does not parse or that would make the generator panic, and hides those
// markers from the generator.
func (c *compiler) checkMarkers() {
	for _, pkg := range c.Packages {
		for _, m := range pkg.Markers.All {
			if m.ParseErr != nil {
				c.hideMarkers(m)
				c.recordFault(UnparsedMarker{c.atMarker(m), m})
			}
		}
	}
	for _, t := range c.Types {
		if t.Version != nil {
			c.checkMetadataMarkers(t)
		}
		c.checkConstants(t)
	}
}

func (c *compiler) checkMetadataMarkers(t *api.Type) {
	for _, m := range t.Markers.AllActive(markers.Metadata) {
		metadata := m.Value.(crdmarkers.Metadata)
		entries := slices.Concat(metadata.Labels, metadata.Annotations)
		if i := slices.IndexFunc(entries, func(entry string) bool { return !strings.Contains(entry, "=") }); i >= 0 {
			c.hideMarkers(m)
			c.recordFault(MetadataWithoutValue{c.atMarker(m), entries[i]})
		}
	}
}

func (c *compiler) checkConstants(t *api.Type) {
	m := t.K8sEnumMarker()
	if m == nil {
		return
	}
	for _, constant := range t.Constants() {
		if _, isText := constant.Value.(string); isText && constant.Written == nil {
			c.hideMarkers(m)
			c.recordFault(ImplicitConstant{at(t.PlaceOf(constant.Name)), constant})
		}
	}
}

func (c *compiler) checkOneOfs() {
	for _, t := range c.Types {
		if t.Expr == nil || t.Expr.Shape != api.Struct {
			continue
		}
		for _, m := range t.Markers.AllActive(markers.ExactlyOneOf, markers.AtMostOneOf, markers.AtLeastOneOf) {
			if f := c.oneOfFault(t, m); f != nil {
				c.hideMarkers(m)
				c.recordFault(f)
			}
		}
	}
}

func (c *compiler) oneOfFault(t *api.Type, m *markers.Marker) Fault {
	names := choicesOf(m)
	if i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, ".") }); i >= 0 {
		return OneOfNested{c.atMarker(m), m, names[i]}
	}
	var known []string
	for _, property := range t.Properties() {
		known = append(known, property.Field.JSONName)
	}
	// A name with "__" may be a field name in CEL's escaped form, such as a__dash__b, so it does not count as unknown. No
	// name counts as unknown if the struct's list of JSON names may be incomplete, as when a field lacks its tag.
	unknown := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(known, name) && !strings.Contains(name, "__") })
	knowsAllNames := t.Version == nil && !slices.ContainsFunc(t.Fields, func(f *api.Field) bool { return f.HasPlaceholderOrGuessedName() || f.Inline() })
	if unknown >= 0 && knowsAllNames {
		return OneOfUnknown{c.atMarker(m), m, names[unknown], known}
	}
	required := lists.Filter(t.Fields, func(f *api.Field) bool { return f.Required() && slices.Contains(names, f.Tag.Name) })
	if len(required) > 0 {
		return OneOfRequired{c.atMarker(m), m, required}
	}
	return nil
}

func choicesOf(m *markers.Marker) []string {
	switch value := m.Value.(type) {
	case crdmarkers.ExactlyOneOf:
		return value
	case crdmarkers.AtMostOneOf:
		return value
	case crdmarkers.AtLeastOneOf:
		return value
	}
	return nil
}
