// Package pairing decides which old CRD each new CRD is compared with by crdlint breaking.
//
// Equal names are not enough. A kind may have been renamed, which Match handles. The old CRDs may come from a cluster that
// also has the CRDs of other projects, which PartitionByAPI filters out. And a folder may have several release
// channels, each with a CRD of the same name, which MatchFiles tells apart. The resulting pairs go to breaking.Compare.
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

// Match returns one pair for each old CRD, whose New is nil if the CRD was removed. It matches by plural and group, then
// by kind and group, and then by kind alone, so that a renamed CRD is not reported as removed.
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

// PartitionByAPI returns, for each API, those of the old CRDs (all) that belong to it. The others are dropped, since a cluster
// or bundle also has the CRDs of other projects. An old CRD belongs to the first API that has the same kind in one of
// the same versions, or failing that the same kind, or failing that the same group. It is an error if no old CRD
// belongs to any API.
func PartitionByAPI(apis [][]*apiserver.CRD, all []*apiserver.CRD) ([][]*apiserver.CRD, error) {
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
	// No old CRD is in any of the APIs' groups. The group may have been renamed, so match by kind alone.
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
