package drift

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/compare"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// ExactGaps is Gaps for a copy to which the build adds nothing. It returns nil only if the specs of the two CRDs are the same,
// apart from their conversion settings and, unless withDescriptions is set, their descriptions.
func ExactGaps(generated, copied *compare.CRD, withDescriptions bool) (gaps []Gap) {
	wanted, found := comparableSpec(generated), comparableSpec(copied)
	if reflect.DeepEqual(wanted, found) {
		return nil
	}
	for _, d := range compare.CRDs(generated, copied) {
		lacking := gapsFor(d)
		if lacking == nil && (d.Version == nil || d.Version.Old == nil || isServedByCopy(d.Version) || d.Keyword == compare.Version) {
			lacking = []Gap{gapOf(d, Differs, strings.Join(d.Removed, ", "), strings.Join(d.Added, ", "))}
		}
		gaps = append(gaps, lacking...)
	}
	if withDescriptions {
		gaps = append(gaps, staleDescriptions(generated, copied)...)
	}
	if gaps != nil {
		return gaps
	}
	// What is left has no effect on which objects are valid, such as the message of a rule or the order of a list.
	walk := jsonComparison{withDescriptions}
	if path := walk.firstDifference(asJSON(wanted), asJSON(found), "spec", false); path != "" {
		return []Gap{{Type: OtherText, Wanted: path}}
	}
	return nil
}

// comparableSpec returns the spec with its defaults, and without what a copy may add or leave out.
func comparableSpec(definition *compare.CRD) apiextensionsv1.CustomResourceDefinitionSpec {
	spec := compare.WithDefaults(definition).Spec
	spec.Conversion = nil
	spec.Versions = lists.Map(spec.Versions, func(v compare.CRDVersion) compare.CRDVersion {
		if v.Subresources != nil && *v.Subresources == (apiextensionsv1.CustomResourceSubresources{}) {
			v.Subresources = nil
		}
		return v
	})
	return spec
}

func staleDescriptions(generated, copied *compare.CRD) (gaps []Gap) {
	for _, version := range generated.Spec.Versions {
		other := schemapath.VersionIn(copied, version.Name)
		if other == nil {
			continue
		}
		root := compare.SchemaOf(copied, other)
		schemapath.Walk(compare.SchemaOf(generated, &version), func(path schemapath.Path, node *schemapath.Schema) {
			if found := path.In(root); found != nil && found.Description != node.Description {
				gaps = append(gaps, Gap{Type: StaleDescription, Version: version.Name, Path: slices.Clone(path)})
			}
		})
	}
	return gaps
}

func asJSON(spec apiextensionsv1.CustomResourceDefinitionSpec) (value any) {
	encoded, _ := json.Marshal(spec) // the types of a CRD always encode
	_ = json.Unmarshal(encoded, &value)
	return value
}

type jsonComparison struct{ withDescriptions bool }

// firstDifference returns the path of the first value in which a and b differ, or "". holdsFields means that the keys of a and b
// are the names of a schema's fields, of which one may be called description.
func (c jsonComparison) firstDifference(a, b any, path string, holdsFields bool) string {
	first, isMap := a.(map[string]any)
	if second, ok := b.(map[string]any); isMap && ok {
		for _, key := range slices.Concat(slices.Sorted(maps.Keys(first)), slices.Sorted(maps.Keys(second))) {
			if key == "description" && !holdsFields && !c.withDescriptions {
				continue
			}
			if found := c.firstDifference(first[key], second[key], path+"."+key, key == "properties" && !holdsFields); found != "" {
				return found
			}
			delete(first, key) // so that a key of both is compared only once
			delete(second, key)
		}
		return ""
	}
	items, isList := a.([]any)
	if others, ok := b.([]any); isList && ok && len(items) == len(others) {
		for i := range items {
			if found := c.firstDifference(items[i], others[i], fmt.Sprintf("%s[%d]", path, i), false); found != "" {
				return found
			}
		}
		return ""
	}
	if reflect.DeepEqual(a, b) {
		return ""
	}
	return path
}
