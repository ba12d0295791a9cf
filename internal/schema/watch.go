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

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// publishMarkers hands the generator every marker that is not withheld, wrapped so that a failure is recorded on the
// marker's own line and stops nothing.
func (g *generator) publishMarkers() error {
	for _, pkg := range g.Packages {
		// The collector has no setter, but returns the very map that it keeps. The package has no syntax yet.
		published, err := g.collector.MarkersInPackage(g.view.of(pkg))
		if err != nil {
			return err
		}
		g.published[pkg] = published
	}
	g.view.addSyntax(g.API)
	for _, pkg := range g.Packages {
		if pkg.PlaceholderGroup {
			g.publish(pkg, pkg.Syntax[0], "groupName", pkg.Group)
			g.publish(pkg, pkg.Syntax[0], "versionName", pkg.Version)
		}
		for i, m := range pkg.Markers.All {
			if m.Active() && !m.ShapesCRD() {
				g.publish(pkg, m.Node, m.Name, g.watch(m, i-len(pkg.Markers.All)))
			}
		}
	}
	for _, kind := range g.Kinds {
		t := kind.Main().Type
		g.publish(t.Pkg, t.Spec, "crdlint:kind", kindMarkers{g, kind})
	}
	return nil
}

func (g *generator) publish(pkg *api.Package, original ast.Node, name string, value any) {
	published, node := g.published[pkg], g.view.node(original)
	if published[node] == nil {
		published[node] = ctmarkers.MarkerValues{}
	}
	published[node][name] = append(published[node][name], value)
}

func (g *generator) watch(m *markers.Marker, order int) any {
	switch value := m.Value.(type) {
	case crdmarkers.ExactlyOneOf, crdmarkers.AtMostOneOf, crdmarkers.AtLeastOneOf:
		return value // the generator asks for these by type, and they cannot fail
	case crd.SchemaMarker:
		return watched{generator: g, marker: m, apply: value, order: order}
	}
	return m.Value
}

// watched is a marker that shapes a schema.
type watched struct {
	generator *generator
	marker    *markers.Marker
	apply     crd.SchemaMarker
	// order is negative, and grows down the source.
	order int
}

// ApplyToSchema implements crd.SchemaMarker.
func (w watched) ApplyToSchema(ctx *crdmarkers.SchemaContext, schema *schemapath.Schema) error {
	if err := guard(func() error { return w.apply.ApplyToSchema(ctx, schema) }); err != nil {
		onPlaceholder := schema.Ref != nil && *schema.Ref == crd.TypeRefLink("", placeholderName)
		w.generator.fail(w.marker, markerFailure{cause: err.Error(), found: schema.Type, onPlaceholder: onPlaceholder})
	}
	return nil
}

// ApplyPriority keeps the generator's priorities, and breaks its ties by source order instead of map order.
// Wrapped markers all come before the OneOf family, as they do unwrapped.
func (w watched) ApplyPriority() crdmarkers.ApplyPriority {
	priority := crdmarkers.ApplyPriorityDefault
	if ranked, ok := w.apply.(crdmarkers.ApplyPriorityMarker); ok {
		priority = ranked.ApplyPriority()
	}
	return (priority-crdmarkers.ApplyPriorityDefault)<<24 + crdmarkers.ApplyPriority(w.order)
}

// kindMarkers applies the markers that shape a CRD, of all its versions, in a fixed order. The generator would use
// map order.
type kindMarkers struct {
	generator *generator
	kind      *api.Kind
}

// ApplyToCRD implements crd.Marker.
func (k kindMarkers) ApplyToCRD(definition *apiextensionsv1.CustomResourceDefinition, _ string) error {
	for _, version := range k.kind.Versions {
		list := version.Type.Markers
		// Skipping comes last, because the other markers fail on a version that is gone.
		for _, m := range slices.Concat(slices.DeleteFunc(slices.Clone(list), func(m *markers.Marker) bool {
			return m.Keyword == markers.SkipVersion
		}), list.All(markers.SkipVersion)) {
			if !m.Active() {
				continue
			}
			if err := guard(func() error { return applyToCRD(m, definition, version.Name) }); err != nil {
				k.generator.fail(m, markerFailure{cause: err.Error()})
			}
		}
	}
	return nil
}

// ChangesCRD reports whether one more marker on a version would change its kind's CRD.
func ChangesCRD(m *markers.Marker, v *api.Version) bool {
	frame, _ := schemapath.WithoutSchemas(v.Kind.CRD)
	changed := frame.DeepCopy()
	return guard(func() error { return applyToCRD(m, changed, v.Name) }) != nil || !reflect.DeepEqual(changed, frame)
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

// guard turns a panic of the generator into an error.
func guard(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the generator panics: %v", cause)
		}
	}()
	return step()
}
