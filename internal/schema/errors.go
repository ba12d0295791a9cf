package schema

import (
	"cmp"
	"go/ast"
	"regexp"
	"slices"
	"strings"

	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
)

// controller-tools has no error types, so its errors can be told apart only by their text. All code in this package that
// matches on that text is in this file.

// ListTypes returns the values that listType takes.
func ListTypes() []string { return []string{"atomic", "set", "map"} }

// markerFailure is why the generator could not apply a marker.
type markerFailure struct {
	cause string
	// found is the JSON type that the generator saw.
	found         string
	onPlaceholder bool
}

// noteMarkerFailure records the first failure of a marker, which the generator may apply many times.
func (g *generator) noteMarkerFailure(m *markers.Marker, failure markerFailure) {
	if !m.Failed {
		m.Failed, g.failures[m] = true, failure
		g.Replaced = append(g.Replaced, g.PlaceOf(m))
	}
}

// recordFailedMarkers records a fault for each marker that failed to apply, unless the failure follows from another fault.
func (g *generator) recordFailedMarkers() {
	for _, pkg := range g.Packages {
		for _, m := range pkg.Markers.All {
			if !m.Failed {
				continue
			}
			if f := g.markerFault(m, g.failures[m]); f != nil {
				g.recordFault(f)
			}
		}
	}
}

func (g *generator) markerFault(m *markers.Marker, failure markerFailure) Fault {
	d := g.DeclOf(m)
	switch {
	case m.Keyword == markers.ListType || m.Keyword == markers.ListMapKey:
		return g.listMarkerFault(m, failure)
	case !strings.HasPrefix(failure.cause, "must apply"):
		return BadMarkerValue{g.atMarker(m), m, failure.cause}
	case failure.onPlaceholder, slices.ContainsFunc(d.Markers.AllIncludingInactive(markers.Type, markers.Type.OnItems(), markers.IntOrString), isWithheld):
		return nil
	}
	return MarkerOnWrongType{g.atMarker(m), m, failure.found}
}

func (g *generator) listMarkerFault(m *markers.Marker, failure markerFailure) Fault {
	d := g.DeclOf(m)
	if m.Keyword == markers.ListMapKey {
		typeFailed := slices.ContainsFunc(d.Markers.AllIncludingInactive(markers.ListType), func(m *markers.Marker) bool { return !m.Active() })
		if typeFailed || m != d.Markers.AllIncludingInactive(markers.ListMapKey)[0] {
			return nil
		}
	}
	isList := failure.found == "array" || failure.onPlaceholder && api.WireType(d.GoType()) == "array"
	switch value, _ := m.Value.(crdmarkers.ListType); {
	case !isList:
		return ListMarkerOnNonList{g.atMarker(m), m, failure.found}
	case m.Keyword == markers.ListType && !slices.Contains(ListTypes(), string(value)):
		return UnknownListType{g.atMarker(m), m, string(value)}
	case m.Keyword == markers.ListMapKey && !failure.onPlaceholder:
		return KeyWithoutMapList{g.atMarker(m), m}
	}
	return nil
}

var itemsMarkerError = regexp.MustCompile(`^must apply (\S+) to an array value, found (.*)`)

// collectErrors turns the errors that controller-tools has added to the packages into faults, and clears those errors.
func (g *generator) collectErrors(kind *api.Kind) {
	for _, pkg := range g.Packages {
		shown := g.view.loaderPackage(pkg)
		if len(shown.Errors) == 0 {
			continue
		}
		decls := g.declsByPosition(pkg)
		for _, err := range shown.Errors {
			g.collectError(err.Msg, cmp.Or(decls[err.Pos], &kind.MainVersion().Type.Decl))
		}
		shown.Errors = nil
	}
}

func (g *generator) collectError(cause string, d *api.Decl) {
	switch items := itemsMarkerError.FindStringSubmatch(cause); {
	case items != nil && slices.ContainsFunc(d.Markers, func(m *markers.Marker) bool { return m.Name == items[1] }):
		for _, m := range d.Markers {
			if m.Name == items[1] {
				g.noteMarkerFailure(m, markerFailure{cause: cause, found: items[2], onPlaceholder: d.Expr != nil && d.Expr.Placeholder})
			}
		}
	case strings.HasPrefix(cause, "CRD for "):
		// The CRD has no storage version or no served version. checkKinds has already recorded that fault.
	case strings.HasPrefix(cause, "conflicting types in allOf"):
		g.recordFault(UnpredictedTypeConflict{at(d.Place()), cause})
	default:
		g.recordFault(UnclassifiedFailure{at(d.Place()), cause})
	}
}

// declsByPosition maps "file:line:column" to the declarations of a package. controller-tools locates its errors in that
// form.
func (g *generator) declsByPosition(pkg *api.Package) map[string]*api.Decl {
	decls := map[string]*api.Decl{}
	add := func(d *api.Decl, nodes ...ast.Node) {
		for _, node := range nodes {
			decls[g.Program.Fset.Position(node.Pos()).String()] = d
		}
	}
	for _, t := range pkg.Types {
		add(&t.Decl, t.Spec, g.view.copyOrOriginal(t.Spec).(*ast.TypeSpec).Type)
		for _, f := range t.Fields {
			shown := g.view.copyOrOriginal(f.Syntax).(*ast.Field)
			add(&f.Decl, shown, shown.Type)
		}
	}
	return decls
}
