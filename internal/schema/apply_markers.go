package schema

import (
	"fmt"
	"go/ast"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	ctmarkers "sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// registerMarkers gives controller-tools the markers that crdlint has already parsed, except for the hidden ones. They are
// wrapped, so that a marker that fails to apply is recorded with its own position and does not stop the generator.
func (g *generator) registerMarkers() error {
	for _, pkg := range g.Packages {
		// The collector has no way to set markers, but MarkersInPackage returns the map from its private cache, so writing
		// to that map has the same effect. The map starts empty because the package has no syntax until addSyntax below.
		byNode, err := g.collector.MarkersInPackage(g.view.loaderPackage(pkg))
		if err != nil {
			return err
		}
		g.collectorMaps[pkg] = byNode
	}
	g.view.addSyntax(g.API)
	for _, pkg := range g.Packages {
		if pkg.PlaceholderGroup {
			g.addMarker(pkg, pkg.Syntax[0], "groupName", pkg.Group)
			g.addMarker(pkg, pkg.Syntax[0], "versionName", pkg.Version)
		}
		for i, m := range pkg.Markers.All {
			if m.Active() && !m.AppliesToWholeCRD() {
				g.addMarker(pkg, m.Node, m.Name, g.wrapMarker(m, i-len(pkg.Markers.All)))
			}
		}
	}
	for _, kind := range g.Kinds {
		t := kind.MainVersion().Type
		g.addMarker(t.Pkg, t.Spec, "crdlint:kind", kindMarkers{g, kind})
	}
	return nil
}

func (g *generator) addMarker(pkg *api.Package, original ast.Node, name string, value any) {
	byNode, node := g.collectorMaps[pkg], g.view.copyOrOriginal(original)
	if byNode[node] == nil {
		byNode[node] = ctmarkers.MarkerValues{}
	}
	byNode[node][name] = append(byNode[node][name], value)
}

func (g *generator) wrapMarker(m *markers.Marker, order int) any {
	switch value := m.Value.(type) {
	case crdmarkers.ExactlyOneOf, crdmarkers.AtMostOneOf, crdmarkers.AtLeastOneOf:
		return value // the generator asks for these by type, and they cannot fail
	case crd.SchemaMarker:
		return wrappedMarker{generator: g, marker: m, apply: value, order: order}
	}
	return m.Value
}

// wrappedMarker wraps a marker that modifies a schema. It records an error or panic of the marker instead of returning it.
type wrappedMarker struct {
	generator *generator
	marker    *markers.Marker
	apply     crd.SchemaMarker
	// order is the marker's index in its package minus the number of markers, so it is negative and follows source order.
	order int
}

// ApplyToSchema implements crd.SchemaMarker.
func (w wrappedMarker) ApplyToSchema(ctx *crdmarkers.SchemaContext, schema *schemapath.Schema) error {
	if err := catchPanic(func() error { return w.apply.ApplyToSchema(ctx, schema) }); err != nil {
		onPlaceholder := schema.Ref != nil && *schema.Ref == crd.TypeRefLink("", placeholderName)
		w.generator.noteMarkerFailure(w.marker, markerFailure{cause: err.Error(), found: schema.Type, onPlaceholder: onPlaceholder})
	}
	return nil
}

// ApplyPriority keeps the order in which controller-tools applies markers, but breaks ties by source order, where
// controller-tools would use random map order. The OneOf markers are not wrapped, and a wrapped marker of the default
// priority still comes before them.
func (w wrappedMarker) ApplyPriority() crdmarkers.ApplyPriority {
	priority := crdmarkers.ApplyPriorityDefault
	if ranked, ok := w.apply.(crdmarkers.ApplyPriorityMarker); ok {
		priority = ranked.ApplyPriority()
	}
	return (priority-crdmarkers.ApplyPriorityDefault)<<24 + crdmarkers.ApplyPriority(w.order)
}

// kindMarkers is a synthetic marker that applies the CRD-level markers, such as printcolumn, of all versions of a kind in a
// fixed order. controller-tools would apply them in random map order.
type kindMarkers struct {
	generator *generator
	kind      *api.Kind
}

// ApplyToCRD implements crd.Marker.
func (k kindMarkers) ApplyToCRD(definition *apiextensionsv1.CustomResourceDefinition, _ string) error {
	for _, version := range k.kind.Versions {
		list := version.Type.Markers
		// skipversion is applied last: it removes the version from the CRD, and the other markers would then fail.
		others := lists.Filter(list, func(m *markers.Marker) bool { return m.Keyword != markers.SkipVersion })
		for _, m := range slices.Concat(others, list.AllActive(markers.SkipVersion)) {
			if !m.Active() {
				continue
			}
			if err := catchPanic(func() error { return applyToCRD(m, definition, version.Name) }); err != nil {
				k.generator.noteMarkerFailure(m, markerFailure{cause: err.Error()})
			}
		}
	}
	return nil
}

// ChangesCRD reports whether adding the marker m to the version v would change the kind's CRD, or would fail.
func ChangesCRD(m *markers.Marker, v *api.Version) bool {
	original, _ := schemapath.WithoutSchemas(v.Kind.CRD)
	changed := original.DeepCopy()
	return catchPanic(func() error { return applyToCRD(m, changed, v.Name) }) != nil || !reflect.DeepEqual(changed, original)
}

func applyToCRD(m *markers.Marker, definition *apiextensionsv1.CustomResourceDefinition, version string) error {
	switch value := m.Value.(type) {
	case crd.SpecMarker:
		return value.ApplyToCRD(&definition.Spec, version)
	case crd.Marker:
		return value.ApplyToCRD(definition, version)
	}
	return nil
}

// catchPanic calls a function, and turns a panic in controller-tools into an error.
func catchPanic(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the generator panics: %v", cause)
		}
	}()
	return step()
}
