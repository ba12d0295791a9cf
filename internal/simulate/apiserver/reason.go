package apiserver

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// The server's errors about a CRD have no codes, so they can only be told apart by their text. All matching of that text
// is kept in this file.

// Reason says what exactly is wrong, within the part of the CRD that a Refusal's Class names.
type Reason int

// The reasons.
const (
	// Unspecified is for errors that need no Reason, because their Class, Keyword and Detail describe them well enough.
	Unspecified Reason = iota
	PreservesUnknownFields
	StorageVersionCount

	BadEmbeddedResource
	MapTypeOnNonObject
	MissingType
	UnknownType
	// MustBeString means that the apiVersion or kind of a resource is declared with a type other than string.
	MustBeString
	MissingItems
	FieldsBesideMap
	// InsideJunctor means that allOf, anyOf or oneOf contains a keyword that is not allowed there.
	InsideJunctor
	NotAllowedAtRoot

	Lookaround

	NoMapKeys
	UnknownMapKey
	// For the next three reasons, Refusal.Value holds the name of the list's key field.
	KeyNotRequired
	KeyNullable
	KeyNotScalar
	ItemsNotObjects
	ItemsNotAtomic

	DefaultOfWrongType
	DefaultHasUnknownFields
	// DefaultOutOfRange means that a numeric default, or a bound of its field, is outside the range of the field's
	// format, such as int32.
	DefaultOutOfRange
	// DefaultBreaksRule means that a CEL rule cannot be evaluated on the default.
	DefaultBreaksRule

	// Uncorrelatable means that a rule uses oldSelf where the server cannot find the old value, such as in the items of
	// a list that has no keys.
	Uncorrelatable
	NoCELType
	DoesNotCompile

	RuleOverBudget
	// ContributesToTotal is reported for each of the costliest rules of a schema whose rules together are over budget.
	// TotalOverBudget is reported for the schema itself.
	ContributesToTotal
	TotalOverBudget
)

func (r Refusal) detailContains(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(r.Detail, phrase) })
}

// causeIn returns the essential part of a server message, without its preamble or its examples.
func causeIn(detail string) string {
	for _, preamble := range []string{"error parsing regexp: ", " in body "} {
		if _, rest, found := strings.Cut(detail, preamble); found {
			return rest
		}
	}
	cause, _, _ := strings.Cut(detail, " (e.g.")
	return cause
}

func (r Refusal) versionsReason() Reason {
	if r.detailContains("storage version") {
		return StorageVersionCount
	}
	return Unspecified
}

// classifySchemaError classifies an error inside a schema. The given text is the part of the error's field path below
// the root of the schema.
func (r *Refusal) classifySchemaError(text string, root *schemapath.Schema) {
	r.Path, r.Keyword = schemapath.ParseErrorPath(text, root)
	r.Index = firstIndexIn(r.Keyword)
	switch node := r.Path.In(root); {
	case strings.HasPrefix(r.Keyword, "x-kubernetes-validations"):
		r.classifyRuleError(node)
	case r.Keyword == "" && r.detailContains("estimated rule cost total"):
		r.Class, r.Reason = CELCost, TotalOverBudget
	case r.detailContains("in x-kubernetes-list-map-keys, so", "parent array's", "item of a list", "cannot be nullable when"):
		r.classifyListItemError()
	case strings.HasPrefix(r.Keyword, "default"):
		r.Class, r.Reason = Default, r.defaultReason(node)
		// The server also reports a rule that does not compile as an error of the default. CheckCRD finds the rule's own
		// error in a later round, after it has removed the default.
		r.isDuplicate = r.detailContains("rule compile error", "rule compiler initialization error")
	case strings.HasPrefix(r.Keyword, "x-kubernetes-list") || r.detailContains("x-kubernetes-list-type is"):
		r.Class, r.Reason = List, r.listReason()
	case strings.HasSuffix(r.Keyword, "pattern") && r.detailContains("regular expression"):
		r.Class = Pattern
		if r.detailContains("`(?!", "`(?=", "`(?<") {
			r.Reason = Lookaround
		}
	case strings.HasSuffix(r.Keyword, "uniqueItems"):
		r.Class = UniqueItems
	default:
		r.Class, r.Reason = Structure, r.structureReason()
	}
}

func (r *Refusal) classifyRuleError(node *schemapath.Schema) {
	if r.Index < len(node.XValidations) {
		r.rule = node.XValidations[r.Index].Rule + " " + node.XValidations[r.Index].MessageExpression
	}
	r.Class = CELRule
	switch {
	case r.Type == field.ErrorTypeForbidden && r.detailContains("contributed to estimated"):
		r.Class, r.Reason = CELCost, ContributesToTotal
	case r.Type == field.ErrorTypeForbidden && r.detailContains("cost"):
		r.Class, r.Reason = CELCost, RuleOverBudget
	case r.detailContains("uncorrelatable"):
		r.Reason = Uncorrelatable
	case r.detailContains("CEL declarations", "declType"):
		r.Reason = NoCELType
	case r.detailContains("compilation failed"):
		r.Reason, r.CEL = DoesNotCompile, readCELProblem(r.Detail)
	}
}

// classifyListItemError classifies an error that the server reports at a list's item or key field, although the cause is
// the list's x-kubernetes-list-type or its keys. It moves r.Path up to the list.
func (r *Refusal) classifyListItemError() {
	r.Class, r.Reason = List, r.listReason()
	if r.Reason == KeyNotRequired || r.Reason == KeyNullable || r.Reason == KeyNotScalar {
		r.Value = r.Path[len(r.Path)-1].Name
	}
	list := len(r.Path) - 1
	for list > 0 && r.Path[list].Edge != schemapath.Items {
		list--
	}
	r.Path = r.Path[:max(list, 0)]
}

func (r Refusal) listReason() Reason {
	isKey := r.detailContains("in x-kubernetes-list-map-keys, so")
	switch {
	case r.detailContains("must not be empty"):
		return NoMapKeys
	case r.detailContains("names of item properties"):
		return UnknownMapKey
	case isKey && r.Keyword == "nullable":
		return KeyNullable
	case isKey:
		return KeyNotRequired
	case r.detailContains("must be a scalar"):
		return KeyNotScalar
	case r.detailContains("must be object if parent"):
		return ItemsNotObjects
	case r.detailContains("must be atomic as item"):
		return ItemsNotAtomic
	}
	return Unspecified
}

func (r Refusal) defaultReason(node *schemapath.Schema) Reason {
	switch {
	case r.Type == field.ErrorTypeTypeInvalid && r.Keyword == "default" && r.detailContains("of type "+node.Type):
		return DefaultOfWrongType
	case r.detailContains(" with format ", " (default format) ") && r.detailContains("value must be of type"):
		return DefaultOutOfRange
	case r.detailContains("unknown field"):
		return DefaultHasUnknownFields
	case r.detailContains("evaluating rule"):
		return DefaultBreaksRule
	}
	return Unspecified
}

func (r Refusal) structureReason() Reason {
	switch {
	case r.detailContains("x-kubernetes-embedded-resource"):
		return BadEmbeddedResource
	case r.detailContains("x-kubernetes-map-type"):
		return MapTypeOnNonObject
	case r.Keyword == "type" && r.detailContains("must not be empty"):
		return MissingType
	case r.Keyword == "type" && r.detailContains("supported values", "null"):
		return UnknownType
	case r.Keyword == "type" && r.Detail == "must be string":
		return MustBeString
	case r.Keyword == "items":
		return MissingItems
	case r.Keyword == "additionalProperties" || r.detailContains("mutual exclusive"):
		return FieldsBesideMap
	case strings.Contains(r.Keyword, "Of["):
		return InsideJunctor
	case r.detailContains("allowed at the root"):
		return NotAllowedAtRoot
	}
	return Unspecified
}

// CostMessage is Message without the server's advice to add size limits. The server gives that advice even if no limit
// is missing.
func (r Refusal) CostMessage() string {
	message, _, _ := strings.Cut(r.Message(), " (try simplifying")
	return message
}
