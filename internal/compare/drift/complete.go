package drift

import (
	"cmp"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// PredictShipped predicts the CRD that the project would ship if it ran its build on the current Go types. The result is the
// shipped copy, including whatever the build patched in, plus everything that the generated CRD has and the copy lacks.
// The rules run on this result, so that an outdated copy cannot hide a mistake in a new field.
//
// A field of a dependency that is optional in the copy stays optional. No marker can reach such a field, so builds edit the CRD.
func PredictShipped(generated, copied *compare.CRD, isInDependency func(version string, field schemapath.Path) bool) *compare.CRD {
	gaps := Gaps(generated, copied)
	completed := *copied
	completed.Spec.Scope, completed.Spec.Versions = generated.Spec.Scope, nil
	if slices.ContainsFunc(gaps, func(g Gap) bool { return g.Type == OtherKind }) {
		completed.Spec.Names = generated.Spec.Names
	}
	for _, wanted := range generated.Spec.Versions {
		version := versionGaps{outdated: map[string]bool{}, madeOptional: map[string]bool{}}
		for _, g := range gaps {
			if g.Type == LacksConstraint && g.Version == wanted.Name && !slices.Contains(standaloneKeywords(), g.Keyword) {
				version.outdated[g.Path.ServerNotation()] = true
			}
			if g.Type == NotRequired && g.Version == wanted.Name && isInDependency(g.Version, g.Path) {
				version.madeOptional[g.Path.ServerNotation()] = true
			}
		}
		completed.Spec.Versions = append(completed.Spec.Versions, version.completeVersion(wanted, schemapath.VersionIn(copied, wanted.Name)))
	}
	return &completed
}

// versionGaps holds the schema paths of one version at which the shipped copy differs from the generated CRD.
type versionGaps struct {
	// outdated is where the copy lacks a constraint, and madeOptional where the build has dropped a requirement.
	outdated, madeOptional map[string]bool
}

// completeVersion merges a generated version (wanted) with the same version in the shipped copy (found, which may be nil).
func (v versionGaps) completeVersion(wanted compare.CRDVersion, found *compare.CRDVersion) compare.CRDVersion {
	if !isServedByCopy(&compare.VersionPair{Old: &wanted, New: found}) {
		return wanted
	}
	var none apiextensionsv1.CustomResourceSubresources
	ours, theirs := cmp.Or(wanted.Subresources, &none), cmp.Or(found.Subresources, &none)
	if *theirs != none {
		wanted.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: cmp.Or(ours.Status, theirs.Status), Scale: cmp.Or(ours.Scale, theirs.Scale)}
	}
	if found.Schema != nil && found.Schema.OpenAPIV3Schema != nil {
		wanted.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: v.completeNode(wanted.Schema.OpenAPIV3Schema, found.Schema.OpenAPIV3Schema, nil)}
	}
	return wanted
}

func (v versionGaps) completeNode(wanted, found *schemapath.Schema, path schemapath.Path) *schemapath.Schema {
	if hasNoContentToCompare(wanted, found) {
		return found
	}
	if (&compare.Node{Old: wanted, New: found}).HasOtherJSONType() {
		return wanted
	}
	completed := *found
	if len(v.outdated) > 0 && v.outdated[path.ServerNotation()] {
		completed = *wanted
		completed.Description = found.Description
	}
	copyStandaloneKeywords(&completed, wanted)
	completed.Items, completed.AdditionalProperties = cmp.Or(found.Items, wanted.Items), cmp.Or(found.AdditionalProperties, wanted.AdditionalProperties)
	completed.Required = slices.Concat(found.Required, lists.Filter(lists.Without(wanted.Required, found.Required), func(name string) bool {
		return !v.madeOptional[path.Join(schemapath.Step{Edge: schemapath.Property, Name: name}).ServerNotation()]
	}))
	completed.Properties = maps.Clone(found.Properties)
	if completed.Properties == nil && wanted.Properties != nil {
		completed.Properties = map[string]schemapath.Schema{}
	}
	for step, child := range schemapath.Children(wanted) {
		if theirs := step.In(found); theirs != nil {
			child = v.completeNode(child, theirs, path.Join(step))
		}
		if step.Edge == schemapath.Property {
			completed.Properties[step.Name] = *child
		} else {
			completed = *schemapath.WithChild(&completed, step, child)
		}
	}
	return &completed
}

// standaloneKeywords returns the keywords that copyStandaloneKeywords copies. They say nothing about a node's other keywords, so
// a copy that lacks one still keeps what the build has patched into that node.
func standaloneKeywords() []compare.Keyword {
	return []compare.Keyword{compare.MapType, "x-kubernetes-embedded-resource", "uniqueItems", "not", "oneOf", "anyOf"}
}

func copyStandaloneKeywords(completed, wanted *schemapath.Schema) {
	completed.XMapType, completed.Not = cmp.Or(wanted.XMapType, completed.XMapType), cmp.Or(wanted.Not, completed.Not)
	completed.XEmbeddedResource = completed.XEmbeddedResource || wanted.XEmbeddedResource
	completed.UniqueItems = completed.UniqueItems || wanted.UniqueItems
	if wanted.OneOf != nil {
		completed.OneOf = wanted.OneOf
	}
	if wanted.AnyOf != nil {
		completed.AnyOf = wanted.AnyOf
	}
}
