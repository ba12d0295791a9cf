package breaking

import (
	"context"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
	"github.com/crdlint/crdlint/internal/markers"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// Compare reports how an API breaks the users of its old CRDs, at the Go lines that cause it.
func Compare(ctx context.Context, old []*apiserver.CRD, model *api.API) ([]report.Finding, error) {
	r := &reporter{model: model, rules: Rules(), seen: map[reported]bool{}}
	for i, kind := range Match(old, model) {
		if kind == nil {
			r.removed(old[i])
			continue
		}
		changes, err := compare(ctx, old[i], kind.CRD, hasConversion(kind))
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			r.report(kind, c)
		}
	}
	return r.findings, nil
}

// Match returns the kind that each old CRD has become, or nil. A CRD is known by its name, and failing that by its
// kind, so that a rename is not taken for a removal.
func Match(old []*apiserver.CRD, model *api.API) []*api.Kind {
	matches, taken := make([]*api.Kind, len(old)), map[*api.Kind]bool{}
	for _, identity := range []func(*apiserver.CRD) string{
		func(d *apiserver.CRD) string { return d.Spec.Names.Plural + "." + d.Spec.Group },
		func(d *apiserver.CRD) string { return d.Spec.Names.Kind + "." + d.Spec.Group },
		func(d *apiserver.CRD) string { return d.Spec.Names.Kind },
	} {
		free := map[string]*api.Kind{}
		for _, kind := range model.Kinds {
			if !taken[kind] {
				free[identity(kind.CRD)] = kind
			}
		}
		for i, definition := range old {
			if kind := free[identity(definition)]; kind != nil && matches[i] == nil {
				matches[i], taken[kind] = kind, true
			}
		}
	}
	return matches
}

// hasConversion looks for the methods from which controller-runtime serves a conversion webhook. The generated CRD
// cannot tell, since projects patch the webhook in afterwards.
func hasConversion(kind *api.Kind) bool {
	return slices.ContainsFunc(kind.Versions, func(v *api.Version) bool {
		return slices.ContainsFunc([]string{"Hub", "ConvertTo"}, func(name string) bool {
			method, _, _ := types.LookupFieldOrMethod(v.Type.Object(), true, nil, name)
			return method != nil
		})
	})
}

type reporter struct {
	model    *api.API
	rules    report.Catalog
	seen     map[reported]bool
	findings []report.Finding
}

// reported identifies an edit, which many kinds, versions and paths may reach.
type reported struct {
	at                token.Pos
	rule, field, what string
}

func (r *reporter) removed(old *apiserver.CRD) {
	// The package of its group is where a kind would be put back.
	home := r.model.Kinds[0].Main().Type.Pkg
	if i := slices.IndexFunc(r.model.Packages, func(pkg *api.Package) bool { return pkg.Own && pkg.Group == old.Spec.Group }); i >= 0 {
		home = r.model.Packages[i]
	}
	f := r.model.Finding(r.rules.Select(crdRemoved)[0], r.model.PlaceOf(home.Markers.OnPackage.Get(markers.GroupName)),
		"the kind "+old.Spec.Names.Kind+" ("+old.Name+") was removed, so its manifests fail, and deleting its CRD deletes all of its objects",
		"keep the kind, with its versions marked +kubebuilder:deprecatedversion, until its users have moved on")
	f.Declaration = old.Name
	r.findings = append(r.findings, f)
}

func (r *reporter) report(kind *api.Kind, c change) {
	var at api.Place
	subject, field := kind.Name, ""
	if c.inSchema {
		at, field = r.placeInSchema(kind.Version(c.version).Root, c)
	} else if at = r.placeInKind(kind, c); kind.Version(c.version) == nil {
		field = c.version // several removed versions may share the place
	}
	if c.version != "" && (len(kind.Versions) > 1 || kind.Version(c.version) == nil) && c.rule != versionsDiffer {
		subject += " " + c.version
	}
	if len(c.path) > 0 {
		subject = c.path.String() + " of " + subject
	}
	key := reported{at.Start, c.rule, field, c.what}
	if r.seen[key] {
		return
	}
	r.seen[key] = true
	f := r.model.Finding(r.rules.Select(c.rule)[0], at, subject+" "+c.what, c.hint)
	if f.FieldPath = c.path.String(); field != "" {
		f.Declaration += "." + field
	}
	r.findings = append(r.findings, f)
}

// placeInSchema returns the changed marker or field, or the type that has lost a field. Where several changes can
// share that place, it also names the field.
func (r *reporter) placeInSchema(root *api.Node, c change) (at api.Place, field string) {
	node := root.Descend(c.path)
	gone := len(node.Path()) < len(c.path)
	if gone || node.Field != nil && !node.Field.Pkg.Own {
		field = schemapath.Path{c.path[len(c.path)-1]}.String()
	}
	if !gone {
		return r.model.Locate(node, likeliestFirst(node.Markers(c.keywords...), c.mention)), field
	}
	if parent := node.Expr.Struct(); parent != nil && parent.Pkg.Own {
		return parent.Place(), field
	}
	return node.Blame().Place(), field
}

func (r *reporter) placeInKind(kind *api.Kind, c change) api.Place {
	main := kind.Main()
	// A skipped version counts here, since its marker is what removed it.
	if i := slices.IndexFunc(kind.Versions, func(v *api.Version) bool { return v.Name == c.version && v.Type.Pkg.Own }); i >= 0 {
		main = kind.Versions[i]
	}
	candidates := slices.Concat(main.Type.Markers.All(c.keywords...), main.Type.Pkg.Markers.OnPackage.All(c.keywords...))
	for _, v := range kind.Versions {
		if c.version == "" && v.Type.Pkg.Own {
			candidates = append(candidates, v.Type.Markers.All(c.keywords...)...)
		}
	}
	if len(candidates) == 0 {
		return main.Type.Place()
	}
	return r.model.PlaceOf(likeliestFirst(candidates, c.mention)[0])
}

func likeliestFirst(candidates markers.List, mention string) markers.List {
	escaped := strings.Trim(strconv.Quote(mention), `"`)
	i := slices.IndexFunc(candidates, func(m *markers.Marker) bool {
		return strings.Contains(m.Text, mention) || strings.Contains(m.Text, escaped)
	})
	return candidates[max(i, 0):]
}
