package breaking

import (
	"context"
	"go/types"
	"slices"

	"github.com/crdlint/crdlint/internal/api"
	"github.com/crdlint/crdlint/internal/apiserver"
)

// Compare returns the ways in which a compiled API differs from its old CRDs, and may break their users.
func Compare(ctx context.Context, old []*apiserver.CRD, model *api.API) ([]Change, error) {
	var all []Change
	for i, kind := range Match(old, model) {
		if kind == nil {
			all = append(all, Change{Reason: CRDRemoved, Old: old[i]})
			continue
		}
		changes, err := compare(ctx, old[i], kind.CRD, hasConversion(kind))
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			c.Old, c.Kind = old[i], kind
			all = append(all, c)
		}
	}
	return all, nil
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
