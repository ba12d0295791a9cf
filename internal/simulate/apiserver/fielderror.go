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

// The server's errors about an object have no codes, so they can only be told apart by their text. All matching of that
// text is kept in this file.

// FieldError is one reason for which the server rejects an object. Its Field is "" if the error is about the whole
// object.
type FieldError struct {
	field.Error
	// Keyword is the OpenAPI keyword that the value violates, such as maxLength. It is "" if the error does not come
	// from a keyword, or if the keyword is not known.
	Keyword string
	// FromRule means that a CEL rule gave the error.
	FromRule bool
	// WantsString means that the schema requires a string, and the value has another type.
	WantsString bool
	// HasBadBound means that a bound in the schema is outside the range of its format, so that no value can pass.
	HasBadBound bool
	// BlocksRules means that the server runs no CEL rule on an object with such an error.
	BlocksRules bool

	// original is the error exactly as the server returned it.
	original *field.Error
}

// ServerField returns the field path that the server reports. For some errors it is less precise than Field.
func (e FieldError) ServerField() string { return e.original.Field }

// ServerText returns the error as the server prints it.
func (e FieldError) ServerText() string { return e.original.Error() }

// Describe formats the error as the server does, but leaves out a long value and does not repeat the path. An error
// about the whole object starts with the given kind in place of a path.
func (e FieldError) Describe(kind string) string { return cmp.Or(e.Path(), kind) + ": " + e.Body() }

// Body is Describe without the path.
func (e FieldError) Body() string {
	short := e.Error
	const longestValue = 80
	if len(fmt.Sprint(e.BadValue)) > longestValue {
		short.BadValue = field.OmitValueType{}
	}
	return short.ErrorBody()
}

// Path returns Field without a leading dot. The paths of the scale subresource have one, as in ".spec.replicas".
func (e FieldError) Path() string { return strings.TrimPrefix(e.Field, ".") }

var missingKey = regexp.MustCompile(`^no such key: (\S+) evaluating rule`)

// MissingKey returns the name of the absent field that made a CEL rule fail with "no such key", spelled as in the rule.
// For any other error it returns "".
func (e FieldError) MissingKey() string {
	if match := missingKey.FindStringSubmatch(e.Detail); match != nil && e.FromRule {
		return match[1]
	}
	return ""
}

// isUncompiledRule reports whether an error is about a CEL rule itself, and not about the object.
func isUncompiledRule(err *field.Error) bool { return strings.HasPrefix(err.Detail, "rule compile") }

// RulesNotChecked is the message that the server adds when other errors keep it from running the CEL rules. See
// Admission.RulesSkipped.
const RulesNotChecked = "some validation rules were not checked because the object was invalid; correct the existing errors to complete validation"

var pathInDetail = regexp.MustCompile(`^"(.+?)" must (?:not )?validate|^(?:Checked|MultipleOf|\w+ boundary) value must be .* in (.+)$`)

var badBound = regexp.MustCompile(`^(?:MultipleOf|\w+ boundary) value must be`)

// fieldErrors converts the server's errors, of which ruleErrs come from CEL rules and errs from all other checks. Some
// errors name their field only in their text. Such an error gets that field as its Field, or is dropped if another error
// already reports the field.
func fieldErrors(errs, ruleErrs field.ErrorList) []FieldError {
	const noPath = "<nil>"
	var paths []string
	for _, err := range errs {
		paths = append(paths, err.Field)
	}
	slices.Sort(paths)
	var all []FieldError
	for i, err := range slices.Concat(errs, ruleErrs) {
		e := FieldError{Error: *err, FromRule: i >= len(errs), original: err}
		if e.Field == noPath {
			e.Field, e.BadValue = "", field.OmitValueType{}
		}
		// A status update validates only the status, so its errors without a path are reported at "status".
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

// RuleIndex returns the index of the CEL rule, among those given, that produced the error, or -1. It matches by message,
// which cannot work for a message that a messageExpression computed. If guess is true, any rule with a
// messageExpression also counts as a match.
func (e FieldError) RuleIndex(rules apiextensionsv1.ValidationRules, guess bool) int {
	return slices.IndexFunc(rules, func(rule apiextensionsv1.ValidationRule) bool {
		message, expression := strings.TrimSpace(rule.Message), strings.TrimSpace(rule.Rule)
		if e.Detail == cmp.Or(message, "failed rule: "+expression) {
			return true
		}
		// An error in evaluating the rule ends with its message, or else with its expression.
		return strings.HasSuffix(e.Detail, "rule: "+cmp.Or(message, expression)) || guess && rule.MessageExpression != ""
	})
}
