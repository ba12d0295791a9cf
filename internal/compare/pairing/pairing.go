// Package pairing decides which old CRD each new one is to be compared with. That takes more than equal names: a kind may have
// been renamed, the old CRDs may come from a cluster that also has those of other projects, and a folder may have several
// channels with a CRD of the same name.
package pairing

import (
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/compare/breaking"
	"github.com/crdlint/crdlint/internal/report"
	"github.com/crdlint/crdlint/internal/schemapath"
	"github.com/crdlint/crdlint/internal/simulate/apiserver"
)

// Match pairs each old CRD with a new one, if it can. A CRD is known by its name, and failing that by its kind, so that
// a rename is not taken for a removal.
func Match(old, now []*apiserver.CRD) []breaking.Pair {
	pairs, taken := make([]breaking.Pair, len(old)), map[*apiserver.CRD]bool{}
	for _, identity := range []func(*apiserver.CRD) string{
		func(d *apiserver.CRD) string { return d.Spec.Names.Plural + "." + d.Spec.Group },
		func(d *apiserver.CRD) string { return d.Spec.Names.Kind + "." + d.Spec.Group },
		func(d *apiserver.CRD) string { return d.Spec.Names.Kind },
	} {
		free := map[string]*apiserver.CRD{}
		for _, definition := range now {
			if !taken[definition] {
				free[identity(definition)] = definition
			}
		}
		for i, definition := range old {
			pairs[i].Old = definition
			if match := free[identity(definition)]; match != nil && pairs[i].New == nil {
				pairs[i].New, taken[match] = match, true
			}
		}
	}
	return pairs
}

// OwnedBy returns the old CRDs of each of some APIs, since a cluster or a bundle also holds those of other projects.
// One goes to the API that has one of its versions, or else its kind, or else its group.
func OwnedBy(apis [][]*apiserver.CRD, all []*apiserver.CRD) ([][]*apiserver.CRD, error) {
	owned, taken := make([][]*apiserver.CRD, len(apis)), map[*apiserver.CRD]bool{}
	for _, matches := range []func(old, now *apiserver.CRD) bool{shareVersion, shareKind, shareGroup} {
		for i, current := range apis {
			for _, old := range all {
				isOurs := slices.ContainsFunc(current, func(now *apiserver.CRD) bool { return matches(old, now) })
				if isOurs && !taken[old] {
					owned[i], taken[old] = append(owned[i], old), true
				}
			}
		}
	}
	if len(taken) > 0 {
		return owned, nil
	}
	// With no group in common, a CRD of the same kind is one whose group has changed.
	for i, current := range apis {
		for _, pair := range Match(all, current) {
			if pair.New != nil {
				owned[i], taken[pair.Old] = append(owned[i], pair.Old), true
			}
		}
	}
	if len(taken) == 0 {
		return nil, fmt.Errorf("found %s, and none of this API; name the files of its released CRDs with --against-crds", report.Quantity(len(all), "CRD"))
	}
	return owned, nil
}

func shareGroup(a, b *apiserver.CRD) bool { return a.Spec.Group == b.Spec.Group }

func shareKind(a, b *apiserver.CRD) bool {
	return shareGroup(a, b) && a.Spec.Names.Kind == b.Spec.Names.Kind
}

func shareVersion(a, b *apiserver.CRD) bool {
	return shareKind(a, b) && slices.ContainsFunc(a.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return schemapath.VersionIn(b, v.Name) != nil
	})
}
