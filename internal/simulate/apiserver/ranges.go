package apiserver

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/crdlint/crdlint/internal/base/lists"
	"github.com/crdlint/crdlint/internal/schemapath"
)

// RangesSince is the first release that checks a number against the range of its format, such as int32. It also checks
// the schema's minimum, maximum and multipleOf, and rejects every value if one of those is out of range. The linked
// library has no option to turn this off, so withoutRangeChecks imitates the older releases.
const RangesSince Release = 36

// IsInRange reports whether a number is in the range of a node's type and format.
func IsInRange(node *schemapath.Schema, number float64) bool {
	format := node.Format
	if !slices.Contains(UsualFormats(node.Type), format) {
		format = "" // the server ignores any other
	}
	return validate.IsValueValidAgainstRange(number, node.Type, format, "", "") == nil
}

// newSchemaValidator returns a validator that checks OpenAPI keywords as the given release does.
func newSchemaValidator(schema *apiextensions.JSONSchemaProps, release Release) (validation.SchemaValidator, error) {
	stripUnknownFormats := validation.StripUnsupportedFormatsPostProcessorForVersion(release.compatibilityVersion())
	converted := &spec.Schema{}
	err := validation.ConvertJSONSchemaPropsWithPostProcess(schema, converted, func(node *spec.Schema) error {
		if release < RangesSince {
			withoutRangeChecks(node)
		}
		return stripUnknownFormats(node)
	})
	if err != nil {
		return nil, err
	}
	return validation.NewSchemaValidatorFromOpenAPI(converted), nil
}

func withoutRangeChecks(node *spec.Schema) {
	if !node.Type.Contains("integer") && !node.Type.Contains("number") {
		return
	}
	node.Format = ""
	// Even without a format, the library checks that the bounds of an integer fit int64. It skips that check if the node
	// lists several types, so the type is listed twice.
	plain := &schemapath.Schema{Type: node.Type[0]}
	for _, bound := range []*float64{node.Minimum, node.Maximum, node.MultipleOf} {
		if bound != nil && !IsInRange(plain, *bound) && len(node.Type) == 1 {
			node.Type = spec.StringOrArray{plain.Type, plain.Type}
		}
	}
}

// FilterRefusals takes the newest release's refusals of a CRD, and returns the ones that also apply in release r.
func (r Release) FilterRefusals(refusals []Refusal) []Refusal {
	if r >= RangesSince {
		return refusals
	}
	return lists.Filter(refusals, func(refusal Refusal) bool { return refusal.Reason != DefaultOutOfRange })
}
