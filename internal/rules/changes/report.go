package changes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/breaking"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/rules"
	"github.com/crdlint/crdlint/internal/schemapath"
)

func reportChanges(p *rules.Pass, reason breaking.Reason) {
	for _, c := range p.Changes {
		switch {
		case c.Reason != reason:
		case c.Kind == nil:
			reportRemoved(p, c.Old)
		default:
			reportChange(p, c)
		}
	}
}

func reportRemoved(p *rules.Pass, old *apiserver.CRD) {
	// The package of its group is where a kind would be put back.
	home := p.Kinds[0].Main().Type.Pkg
	if i := slices.IndexFunc(p.Packages, func(pkg *api.Package) bool { return pkg.Own && pkg.Group == old.Spec.Group }); i >= 0 {
		home = p.Packages[i]
	}
	p.Report(p.PlaceOf(home.Markers.OnPackage.Get(markers.GroupName)), rules.Finding{
		Message:     "the kind " + old.Spec.Names.Kind + " (" + old.Name + ") was removed, so its manifests fail, and deleting its CRD deletes all of its objects",
		Hint:        "keep the kind, with its versions marked +kubebuilder:deprecatedversion, until its users have moved on",
		Declaration: old.Name,
	})
}

func reportChange(p *rules.Pass, c breaking.Change) {
	version := c.Kind.Version(c.Version)
	at, member := placeInKind(p, c), ""
	switch {
	case c.InSchema:
		at, member = placeInSchema(p, version.Root, c)
	case version == nil:
		member = c.Version // several removed versions may share the place
	}
	subject := c.Kind.Name
	needsVersion := len(c.Kind.Versions) > 1 || version == nil
	if c.Version != "" && needsVersion && c.Reason != breaking.VersionsDiffer {
		subject += " " + c.Version
	}
	if len(c.Path) > 0 {
		subject = c.Path.String() + " of " + subject
	}
	f := rules.Finding{Message: subject + " " + c.What, Hint: c.Hint, FieldPath: c.Path.String()}
	if member != "" {
		f.Declaration = at.Declaration() + "." + member
	}
	// Many kinds, versions and paths may reach one edit.
	if p.Visit(at, member+" "+c.What) {
		p.Report(at, f)
	}
}

// placeInSchema returns the changed marker or field, or the type that has lost a field. Where several changes can
// share that place, it also names the field.
func placeInSchema(p *rules.Pass, root *api.Node, c breaking.Change) (at api.Place, field string) {
	node := root.Descend(c.Path)
	gone := len(node.Path()) < len(c.Path)
	if gone || node.Field != nil && !node.Field.Pkg.Own {
		field = schemapath.Path{c.Path[len(c.Path)-1]}.String()
	}
	if !gone {
		return p.Locate(node, likeliestFirst(node.Markers(c.Keywords...), c.Mention)), field
	}
	if parent := node.Expr.Struct(); parent != nil && parent.Pkg.Own {
		return parent.Place(), field
	}
	return node.Blame().Place(), field
}

func placeInKind(p *rules.Pass, c breaking.Change) api.Place {
	kind, main := c.Kind, c.Kind.Main()
	// A skipped version counts here, since its marker is what removed it.
	if i := slices.IndexFunc(kind.Versions, func(v *api.Version) bool { return v.Name == c.Version && v.Type.Pkg.Own }); i >= 0 {
		main = kind.Versions[i]
	}
	candidates := slices.Concat(main.Type.Markers.All(c.Keywords...), main.Type.Pkg.Markers.OnPackage.All(c.Keywords...))
	for _, v := range kind.Versions {
		if c.Version == "" && v.Type.Pkg.Own {
			candidates = append(candidates, v.Type.Markers.All(c.Keywords...)...)
		}
	}
	if len(candidates) == 0 {
		return main.Type.Place()
	}
	return p.PlaceOf(likeliestFirst(candidates, c.Mention)[0])
}

func likeliestFirst(candidates markers.List, mention string) markers.List {
	escaped := strings.Trim(strconv.Quote(mention), `"`)
	i := slices.IndexFunc(candidates, func(m *markers.Marker) bool {
		return strings.Contains(m.Text, mention) || strings.Contains(m.Text, escaped)
	})
	return candidates[max(i, 0):]
}
