package apiserver

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// hidesOthers reports whether the server may have skipped checks because of the refusal.
// The results of compiling a CEL rule come last, and hide nothing.
func (r Refusal) hidesOthers() bool {
	if r.Class == CELRule {
		compiled := r.Type != field.ErrorTypeRequired && (strings.HasSuffix(r.Keyword, ".rule") ||
			strings.HasSuffix(r.Keyword, ".messageExpression") || strings.HasSuffix(r.Keyword, ".optionalOldSelf"))
		return !compiled && r.Type != field.ErrorTypeInternal
	}
	return r.InSchema() && r.Class != CELCost
}

// damage is the refusals whose keywords have been stripped.
type damage []Refusal

// strip removes what the server refused from the CRD, and as little else as will do.
func (d *damage) strip(definition *CRD, r Refusal) {
	if !r.hidesOthers() {
		return
	}
	*d = append(*d, r)
	r.Path.Edit(SchemaOf(definition, r.Version), func(node *schemapath.Schema) {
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
		case r.Keyword == "type" && r.Detail == "must be string":
			*node = schemapath.Schema{Type: "string"}
		default:
			*node = schemapath.Schema{XPreserveUnknownFields: new(true)}
		}
	})
}

// caused reports whether a refusal may be an effect of stripping, rather than a fault of the CRD.
func (d *damage) caused(r Refusal) bool {
	return r.InSchema() && slices.ContainsFunc(*d, func(s Refusal) bool {
		if s.Version != r.Version {
			return false
		}
		switch s.Class {
		case Default:
			return r.Class == List && r.Keyword == "default" && len(s.Path) == len(r.Path)+2 && r.Path.Contains(s.Path) && r.Value == s.Path[len(s.Path)-1].Name
		case List:
			return s.Path.Contains(r.Path) && r.Uncorrelated()
		case Structure:
			return len(s.Path) > 0 && r.DependsOn(s.Path)
		}
		return false
	})
}

// Uncorrelated reports whether the fault is a use of oldSelf where the server cannot find the old value.
func (r Refusal) Uncorrelated() bool { return strings.Contains(r.Detail, "uncorrelatable") }

// DependsOn reports whether the refusal could come from the node at the path having lost its type.
func (r Refusal) DependsOn(path schemapath.Path) bool {
	switch {
	case !r.Path.Contains(path):
		return false
	case r.Class == Structure:
		return len(path) == len(r.Path) || r.Keyword == "properties"
	case r.Class == List:
		return len(path) <= len(r.Path)+1 || len(path) == len(r.Path)+2 && path[len(path)-1].Name == r.Value
	case r.Class == Default:
		return strings.Contains(r.Detail, "unknown field") || strings.Contains(r.Detail, "evaluating rule")
	case r.Class != CELRule && r.Class != CELCost:
		return false
	case r.Uncorrelated() || strings.Contains(r.Detail, "Syntax error") || strings.Contains(r.Detail, "undeclared reference"):
		return false
	}
	// A rule is affected only if it names every field on the way down. A total names none.
	return r.rule == "" || !slices.ContainsFunc(path[len(r.Path):], func(step schemapath.Step) bool {
		return step.Edge == schemapath.Property && !strings.Contains(letters(r.rule), letters(step.Name))
	})
}

// letters undoes CEL's escaping of field names, and ignores case, since a name may be a guess.
func letters(text string) string {
	return strings.ToLower(strings.NewReplacer("__dash__", "-", "__dot__", ".", "__slash__", "/", "__underscores__", "__").Replace(text))
}
