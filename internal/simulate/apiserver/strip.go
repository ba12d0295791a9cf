package apiserver

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// hidesOthers reports whether the server may have skipped later checks because of this refusal. Compiling CEL rules is
// the last check, so its errors never hide others.
func (r Refusal) hidesOthers() bool {
	if r.Class == CELRule {
		compiled := r.Type != field.ErrorTypeRequired && (strings.HasSuffix(r.Keyword, ".rule") ||
			strings.HasSuffix(r.Keyword, ".messageExpression") || strings.HasSuffix(r.Keyword, ".optionalOldSelf"))
		return !compiled && r.Type != field.ErrorTypeInternal
	}
	return r.InSchema() && r.Class != CELCost
}

// strippedKeywords lists the refusals whose keywords CheckCRD has removed from its copy of the CRD.
type strippedKeywords []Refusal

// strip removes the rejected keyword from the CRD, and records the refusal. It removes as little else as possible.
func (stripped *strippedKeywords) strip(definition *CRD, r Refusal) {
	if !r.hidesOthers() {
		return
	}
	*stripped = append(*stripped, r)
	r.Path.Edit(schemapath.SchemaOf(definition, r.VersionIndex), func(node *schemapath.Schema) {
		switch {
		case strings.HasPrefix(r.Keyword, "allOf"):
			node.AllOf = nil
		case r.Class == Pattern:
			node.Pattern = ""
		case r.Class == Default:
			node.Default = nil
		case r.Class == List:
			node.XListType, node.XListMapKeys = nil, nil
		case r.Class == UniqueItems:
			node.UniqueItems = false
		case r.Class == CELRule && r.Index < len(node.XValidations):
			rule := strings.TrimSpace(node.XValidations[r.Index].Rule)
			if rule == "" {
				rule = "true"
			}
			node.XValidations[r.Index] = apiextensionsv1.ValidationRule{Rule: rule, Message: "stripped", OptionalOldSelf: node.XValidations[r.Index].OptionalOldSelf}
		case len(r.Path) == 0:
			*node = schemapath.Schema{Type: "object", Properties: node.Properties, Required: node.Required, XValidations: node.XValidations}
		case len(r.Path) == 1 && r.Path[0].Name == "metadata":
			*node = schemapath.Schema{Type: "object"}
		case r.Reason == MustBeString:
			*node = schemapath.Schema{Type: "string"}
		default:
			*node = schemapath.Schema{XPreserveUnknownFields: new(true)}
		}
	})
}

// caused reports whether a refusal may be a side effect of removing keywords, rather than an error in the original CRD.
func (stripped *strippedKeywords) caused(r Refusal) bool {
	return r.InSchema() && slices.ContainsFunc(*stripped, func(s Refusal) bool {
		if s.VersionIndex != r.VersionIndex {
			return false
		}
		switch s.Class {
		case Default:
			return r.Reason == KeyNotRequired && r.isAboutListKey(s.Path)
		case List:
			return s.Path.Contains(r.Path) && r.Reason == Uncorrelatable
		case Structure:
			return len(s.Path) > 0 && r.DependsOn(s.Path)
		}
		return false
	})
}

// isAboutListKey reports whether path leads to the key field that r, a refusal of a list, is about.
func (r Refusal) isAboutListKey(path schemapath.Path) bool {
	return slices.Equal(path, r.Path.Join(schemapath.Step{Edge: schemapath.Items}).Join(schemapath.Step{Name: r.Value}))
}

// DependsOn reports whether the refusal may depend on the node at path. If it does, replacing that node with a schema
// without a type could have caused the refusal.
func (r Refusal) DependsOn(path schemapath.Path) bool {
	switch {
	case !r.Path.Contains(path):
		return false
	case r.Class == Structure:
		return len(path) == len(r.Path) || r.Keyword == "properties"
	case r.Class == List:
		return len(path) <= len(r.Path)+1 || r.isAboutListKey(path)
	case r.Class == Default:
		return r.Reason == DefaultHasUnknownFields || r.Reason == DefaultBreaksRule
	case r.Class != CELRule && r.Class != CELCost:
		return false
	case r.Reason == Uncorrelatable || r.CEL.IndependentOfSchema:
		return false
	}
	// A rule depends on a node only if it names every field on the way down to it. The total cost of a schema has no
	// rule of its own, and depends on every node.
	return r.rule == "" || !slices.ContainsFunc(path[len(r.Path):], func(step schemapath.Step) bool {
		return step.Edge == schemapath.Property && !strings.Contains(unescapeAndLower(r.rule), unescapeAndLower(step.Name))
	})
}

// unescapeAndLower undoes CEL's escaping of field names, such as __dash__ for "-". It also converts to lower case, because the
// name that the text is compared with may be a guess.
func unescapeAndLower(text string) string {
	return strings.ToLower(strings.NewReplacer("__dash__", "-", "__dot__", ".", "__slash__", "/", "__underscores__", "__").Replace(text))
}
