package apiserver

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The server tells its errors about an object apart only by their words. This file alone reads those words.

// FieldError is one reason for which the server refuses an object. Its Field is "" for the whole object.
type FieldError struct {
	field.Error
	// Keyword is the OpenAPI keyword that the value breaks, such as maxLength, or "" if it is none or not known.
	Keyword string
	// FromRule means that a CEL rule gave the error.
	FromRule bool
	// WantsString means that the value has another type where a string belongs.
	WantsString bool
	// HasBadBound means that a bound in the schema is outside the range of its format, so that no value can pass.
	HasBadBound bool
	// BlocksRules means that the server runs no CEL rule on an object with such an error.
	BlocksRules bool

	// original is the error as the server words it.
	original *field.Error
}

// ServerField returns the field as the server gives it, which for some errors is less exact.
func (e FieldError) ServerField() string { return e.original.Field }

// ServerText returns the error as the server prints it.
func (e FieldError) ServerText() string { return e.original.Error() }

// Describe words the error as the server does, but without a long value or a repeat of the path. It calls the whole
// object by its kind.
func (e FieldError) Describe(kind string) string {
	short := e.Error
	const longestValue = 80
	if len(fmt.Sprint(e.BadValue)) > longestValue {
		short.BadValue = field.OmitValueType{}
	}
	return cmp.Or(e.Path(), kind) + ": " + short.ErrorBody()
}

// Path returns the field without the leading dot that a path of the scale subresource has.
func (e FieldError) Path() string { return strings.TrimPrefix(e.Field, ".") }

var missingKey = regexp.MustCompile(`^no such key: (\S+) evaluating rule`)

// MissingKey returns the name of the absent field on which a CEL rule has failed, as the rule writes it, or "".
func (e FieldError) MissingKey() string {
	if match := missingKey.FindStringSubmatch(e.Detail); match != nil && e.FromRule {
		return match[1]
	}
	return ""
}

// isUncompiledRule reports whether an error is about a CEL rule itself, and not about the object.
func isUncompiledRule(err *field.Error) bool { return strings.HasPrefix(err.Detail, "rule compile") }

// RulesNotChecked is the error that the server adds when an Admission has RulesSkipped.
const RulesNotChecked = "some validation rules were not checked because the object was invalid; correct the existing errors to complete validation"

var pathInDetail = regexp.MustCompile(`^"(.+?)" must (?:not )?validate|^(?:Checked|MultipleOf|\w+ boundary) value must be .* in (.+)$`)

var badBound = regexp.MustCompile(`^(?:MultipleOf|\w+ boundary) value must be`)

// fieldErrors gives a path to the errors that name theirs only in words, and drops those that echo another.
func fieldErrors(errs, ofRules field.ErrorList) []FieldError {
	const noPath = "<nil>"
	var paths []string
	for _, err := range errs {
		paths = append(paths, err.Field)
	}
	slices.Sort(paths)
	var all []FieldError
	for i, err := range slices.Concat(errs, ofRules) {
		e := FieldError{Error: *err, FromRule: i >= len(errs), original: err}
		if e.Field == noPath {
			e.Field, e.BadValue = "", field.OmitValueType{}
		}
		// A status update has the status for its root.
		atRoot := e.Field == "" || e.Field == "status" && !e.FromRule
		if match := pathInDetail.FindStringSubmatch(err.Detail); match != nil && atRoot {
			e.Field, e.BadValue = strings.TrimPrefix(e.Field+"."+match[1]+match[2], "."), field.OmitValueType{}
			if next, _ := slices.BinarySearch(paths, e.Field); next < len(paths) && strings.HasPrefix(paths[next], e.Field) {
				continue
			}
		}
		if !e.FromRule {
			e.Keyword, e.WantsString = keywordOf(err), strings.Contains(err.Detail, "must be of type string")
			e.BlocksRules, e.HasBadBound = blocksRules(err), badBound.MatchString(err.Detail)
			e.Detail = strings.Replace(e.Detail, "type integer,integer", "type integer", 1) // see withoutRangeChecks
			// In a status update, the text names the field from the status down.
			for _, name := range []string{e.Field, strings.TrimPrefix(e.Field, "status.")} {
				e.Detail = strings.TrimPrefix(e.Detail, name+" in body ")
			}
		}
		all = append(all, e)
	}
	return all
}

func keywordOf(err *field.Error) string {
	_, said, ofSchema := strings.Cut(err.Detail, " in body ")
	switch {
	case err.Type == field.ErrorTypeRequired:
		return "required"
	case err.Type == field.ErrorTypeNotSupported:
		return "enum"
	case err.Type == field.ErrorTypeTooLong:
		return "maxLength"
	case !ofSchema:
		return ""
	case strings.HasPrefix(said, "should match"):
		return "pattern"
	case strings.HasPrefix(said, "should be greater"):
		return "minimum"
	case strings.HasPrefix(said, "should be less"):
		return "maximum"
	case strings.HasPrefix(said, "should be a multiple"):
		return "multipleOf"
	case strings.HasSuffix(said, "chars long"):
		return "minLength"
	case strings.HasSuffix(said, " items"):
		return "minItems"
	case strings.HasSuffix(said, " properties"):
		return "minProperties"
	}
	return ""
}

// Rule returns the index of the CEL rule that gave the error, among those of a node, or -1. For an error in words of a
// messageExpression, that is the first rule to have one, if guess is set.
func (e FieldError) Rule(rules apiextensionsv1.ValidationRules, guess bool) int {
	return slices.IndexFunc(rules, func(rule apiextensionsv1.ValidationRule) bool {
		message, expression := strings.TrimSpace(rule.Message), strings.TrimSpace(rule.Rule)
		if e.Detail == cmp.Or(message, "failed rule: "+expression) {
			return true
		}
		// An error in evaluating the rule ends with its message, or else with its expression.
		return strings.HasSuffix(e.Detail, "rule: "+cmp.Or(message, expression)) || guess && rule.MessageExpression != ""
	})
}
