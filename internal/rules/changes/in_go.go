package changes

import (
	"cmp"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/compare/history"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/model/api"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// GoLocator is the Locator for new CRDs that were generated from Model. It finds the Go marker, field or type that caused each
// change.
type GoLocator struct {
	Model          *api.API
	IsInRepository func(dir string) bool
	// OldVersions holds the version of each module that the old side required, as far as that is known.
	OldVersions map[string]string
	// WasPlain holds the fields that the old side is known to declare, and not as pointers.
	WasPlain map[history.FieldName]bool
}

// Locate implements Locator.
func (g GoLocator) Locate(c breaking.Change) (Source, bool) {
	at, declaration := placeInGo(g.Model, c)
	source := Source{Place: Place{g.Model.Position(at), declaration}}
	if c.InSchema && c.Reason != breaking.VersionsDiffer {
		node := kindOf(g.Model, c).Version(c.Version).Root.Descend(c.Path)
		source.Upgrade, source.NewType = g.causeInDependency(node, c)
		if f := node.Field; f != nil {
			source.Pointer = new(f.Pointer() && !g.WasPlain[history.FieldName{Dir: f.Pkg.Dir, Struct: f.Struct.Name, JSONName: f.JSONName}])
			isUnsigned := api.IsBasic(api.Deref(f.GoType()), types.Uint, types.Uint8, types.Uint16, types.Uint32, types.Uint64)
			source.IsUnreadableAnyway = isUnsigned && c.Delta == breaking.Delta{Keyword: "minimum", After: "0"}
		}
	}
	return source, at.Pkg.Own
}

func kindOf(model *api.API, c breaking.Change) *api.Kind {
	return model.Kinds[slices.IndexFunc(model.Kinds, func(k *api.Kind) bool { return k.CRD == c.New })]
}

// placeInGo returns the Go code that caused a change, and the declaration name that identifies the finding in a baseline.
func placeInGo(model *api.API, c breaking.Change) (at api.Place, declaration string) {
	if c.New == nil {
		// A removed kind has no Go code left, so it is reported in a package of its API group, where it would be restored.
		home := model.Kinds[0].MainVersion().Type.Pkg
		if i := slices.IndexFunc(model.Packages, func(pkg *api.Package) bool { return pkg.Own && pkg.Group == c.Old.Spec.Group }); i >= 0 {
			home = model.Packages[i]
		}
		return model.PlaceOf(home.Markers.OnPackage.Get(markers.GroupName)), c.Old.Name
	}
	kind := kindOf(model, c)
	at, member := placeInKind(model, kind, c), ""
	switch version := kind.Version(c.Version); {
	case c.InSchema:
		at, member = placeInSchema(model, version.Root, c)
	case version == nil:
		member = c.Version // several removed versions may be reported at one place, so the version tells them apart
	}
	return at, strings.TrimSuffix(at.DeclarationID()+"."+member, ".")
}

// markerKeywordsOf returns the keywords of the markers that could have caused a change.
func markerKeywordsOf(c breaking.Change) []markers.Keyword {
	switch c.Keyword {
	case "minimum", "maximum":
		return []markers.Keyword{markers.Keyword(c.Keyword), markers.ExclusiveMinimum, markers.ExclusiveMaximum}
	case "type":
		return []markers.Keyword{markers.Type, markers.Schemaless}
	case breaking.Validations:
		return []markers.Keyword{markers.CEL, markers.Immutable, markers.ExactlyOneOf, markers.AtMostOneOf, markers.AtLeastOneOf}
	case breaking.MapType:
		return []markers.Keyword{markers.MapType, markers.StructType}
	case "additionalPrinterColumns":
		if c.After == "" {
			return nil
		}
	}
	spelledOtherwise := map[string]markers.Keyword{
		breaking.ListType: markers.ListType, breaking.ListMapKeys: markers.ListMapKey, "x-kubernetes-embedded-resource": markers.EmbeddedResource,
		"group": markers.GroupName, "scope": markers.Resource, "names.plural": markers.Resource, "names.singular": markers.Resource,
		"names.shortNames": markers.Resource, "names.categories": markers.Resource,
		"version": markers.SkipVersion, "served": markers.Unserved, "storage": markers.StorageVersion, "deprecated": markers.Deprecated,
		"subresources.status": markers.Status, "subresources.scale": markers.Scale, "additionalPrinterColumns": markers.PrintColumn,
	}
	return []markers.Keyword{cmp.Or(spelledOtherwise[c.Keyword], markers.Keyword(c.Keyword))}
}

// placeInSchema returns the marker or field that has changed, or the type that has lost a field. If the field was removed
// or is declared in a dependency, several changes can be reported at the same place, so the field's name is returned too.
func placeInSchema(model *api.API, root *api.Node, c breaking.Change) (at api.Place, field string) {
	node := root.Descend(c.Path)
	gone := len(node.Path()) < len(c.Path)
	if gone || node.Field != nil && !node.Field.Pkg.Own {
		field = schemapath.Path{c.Path[len(c.Path)-1]}.String()
	}
	if !gone {
		return model.PlaceForFinding(node, fromFirstMentioning(node.Markers(markerKeywordsOf(c)...), c.MarkerText)), field
	}
	if parent := node.Expr.Struct(); parent != nil && parent.Pkg.Own {
		return parent.Place(), field
	}
	return node.EditableDecl().Place(), field
}

func placeInKind(model *api.API, kind *api.Kind, c breaking.Change) api.Place {
	main := kind.MainVersion()
	// Versions with +kubebuilder:skipversion are searched too, because adding that marker is what removed the version.
	if i := slices.IndexFunc(kind.Versions, func(v *api.Version) bool { return v.Name == c.Version && v.Type.Pkg.Own }); i >= 0 {
		main = kind.Versions[i]
	}
	candidates := slices.Concat(main.Type.Markers.AllActive(markerKeywordsOf(c)...), main.Type.Pkg.Markers.OnPackage.AllActive(markerKeywordsOf(c)...))
	for _, v := range kind.Versions {
		if c.Version == "" && v.Type.Pkg.Own {
			candidates = append(candidates, v.Type.Markers.AllActive(markerKeywordsOf(c)...)...)
		}
	}
	if len(candidates) == 0 {
		return main.Type.Place()
	}
	return model.PlaceOf(fromFirstMentioning(candidates, c.MarkerText)[0])
}

// fromFirstMentioning returns the candidates starting at the first marker that contains the given text, or all of them if none
// does.
func fromFirstMentioning(candidates markers.List, mention string) markers.List {
	escaped := strings.Trim(strconv.Quote(mention), `"`)
	i := slices.IndexFunc(candidates, func(m *markers.Marker) bool {
		return strings.Contains(m.Text, mention) || strings.Contains(m.Text, escaped)
	})
	return candidates[max(i, 0):]
}
