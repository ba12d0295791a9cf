package apiserver

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/crdlint/crdlint/internal/schemapath"
)

// The server tells its errors about a CRD apart only by their words. This file alone reads those words.

// Reason says what is wrong within a class.
type Reason int

// The reasons.
const (
	// Unspecified is for errors that the class, the keyword and the server's own words describe well enough.
	Unspecified Reason = iota
	PreservesUnknownFields
	StorageVersionCount

	BadEmbeddedResource
	MapTypeOnNonObject
	MissingType
	UnknownType
	// MustBeString is about the apiVersion or kind of a resource.
	MustBeString
	MissingItems
	FieldsBesideMap
	// InsideJunctor is a keyword that may not stand in allOf, anyOf or oneOf.
	InsideJunctor
	NotAllowedAtRoot

	Lookaround

	NoMapKeys
	UnknownMapKey
	// The refusal's Value names the key for these three.
	KeyNotRequired
	KeyNullable
	KeyNotScalar
	ItemsNotObjects
	ItemsNotAtomic

	DefaultOfWrongType
	DefaultHasUnknownFields
	// DefaultOutOfRange means that a default, or a bound on it, does not fit the format of its number.
	DefaultOutOfRange
	// DefaultBreaksRule means that a CEL rule cannot be evaluated on the default.
	DefaultBreaksRule

	// Uncorrelatable is a use of oldSelf where the server cannot find the old value.
	Uncorrelatable
	NoCELType
	DoesNotCompile

	RuleOverBudget
	// SharesTotal marks one of the costliest rules of a schema that is over its budget, and TotalOverBudget the schema.
	SharesTotal
	TotalOverBudget
)

func (r Refusal) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(r.Detail, phrase) })
}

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
	if r.says("storage version") {
		return StorageVersionCount
	}
	return Unspecified
}

// inSchema classifies an error whose path, given as text, leads into a schema.
func (r *Refusal) inSchema(text string, root *schemapath.Schema) {
	r.Path, r.Keyword = schemapath.Parse(text, root)
	r.Index = indexIn(r.Keyword)
	switch node := r.Path.In(root); {
	case strings.HasPrefix(r.Keyword, "x-kubernetes-validations"):
		r.ofRule(node)
	case r.Keyword == "" && r.says("estimated rule cost total"):
		r.Class, r.Reason = CELCost, TotalOverBudget
	case r.says("in x-kubernetes-list-map-keys, so", "parent array's", "item of a list", "cannot be nullable when"):
		r.ofListItem()
	case strings.HasPrefix(r.Keyword, "default"):
		r.Class, r.Reason = Default, r.defaultReason(node)
		// A rule that does not compile is reported again, as itself, once the default is gone.
		r.echo = r.says("rule compile error", "rule compiler initialization error")
	case strings.HasPrefix(r.Keyword, "x-kubernetes-list") || r.says("x-kubernetes-list-type is"):
		r.Class, r.Reason = List, r.listReason()
	case strings.HasSuffix(r.Keyword, "pattern") && r.says("regular expression"):
		r.Class = Pattern
		if r.says("`(?!", "`(?=", "`(?<") {
			r.Reason = Lookaround
		}
	case strings.HasSuffix(r.Keyword, "uniqueItems"):
		r.Class = UniqueItems
	default:
		r.Class, r.Reason = Structure, r.structureReason()
	}
}

func (r *Refusal) ofRule(node *schemapath.Schema) {
	if r.Index < len(node.XValidations) {
		r.rule = node.XValidations[r.Index].Rule + " " + node.XValidations[r.Index].MessageExpression
	}
	r.Class = CELRule
	switch {
	case r.Type == field.ErrorTypeForbidden && r.says("contributed to estimated"):
		r.Class, r.Reason = CELCost, SharesTotal
	case r.Type == field.ErrorTypeForbidden && r.says("cost"):
		r.Class, r.Reason = CELCost, RuleOverBudget
	case r.says("uncorrelatable"):
		r.Reason = Uncorrelatable
	case r.says("CEL declarations", "declType"):
		r.Reason = NoCELType
	case r.says("compilation failed"):
		r.Reason, r.CEL = DoesNotCompile, readCELProblem(r.Detail)
	}
}

// ofListItem takes an error for which the server names an item or its key, though it is the list that asks too much.
func (r *Refusal) ofListItem() {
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
	isKey := r.says("in x-kubernetes-list-map-keys, so")
	switch {
	case r.says("must not be empty"):
		return NoMapKeys
	case r.says("names of item properties"):
		return UnknownMapKey
	case isKey && r.Keyword == "nullable":
		return KeyNullable
	case isKey:
		return KeyNotRequired
	case r.says("must be a scalar"):
		return KeyNotScalar
	case r.says("must be object if parent"):
		return ItemsNotObjects
	case r.says("must be atomic as item"):
		return ItemsNotAtomic
	}
	return Unspecified
}

func (r Refusal) defaultReason(node *schemapath.Schema) Reason {
	switch {
	case r.Type == field.ErrorTypeTypeInvalid && r.Keyword == "default" && r.says("of type "+node.Type):
		return DefaultOfWrongType
	case r.says(" with format ", " (default format) ") && r.says("value must be of type"):
		return DefaultOutOfRange
	case r.says("unknown field"):
		return DefaultHasUnknownFields
	case r.says("evaluating rule"):
		return DefaultBreaksRule
	}
	return Unspecified
}

func (r Refusal) structureReason() Reason {
	switch {
	case r.says("x-kubernetes-embedded-resource"):
		return BadEmbeddedResource
	case r.says("x-kubernetes-map-type"):
		return MapTypeOnNonObject
	case r.Keyword == "type" && r.says("must not be empty"):
		return MissingType
	case r.Keyword == "type" && r.says("supported values", "null"):
		return UnknownType
	case r.Keyword == "type" && r.Detail == "must be string":
		return MustBeString
	case r.Keyword == "items":
		return MissingItems
	case r.Keyword == "additionalProperties" || r.says("mutual exclusive"):
		return FieldsBesideMap
	case strings.Contains(r.Keyword, "Of["):
		return InsideJunctor
	case r.says("allowed at the root"):
		return NotAllowedAtRoot
	}
	return Unspecified
}

// CostMessage is Message without the server's advice to add bounds, which it gives even if they are all there.
func (r Refusal) CostMessage() string {
	message, _, _ := strings.Cut(r.Message(), " (try simplifying")
	return message
}
